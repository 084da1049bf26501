//! A port for a server that cannot choose its own, or for a host that is to be dead.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::atomic::{AtomicU32, Ordering};

/// These lie below the ports that systems hand out, so no other test's server or client takes one meanwhile.
const PORTS: std::ops::Range<u32> = 10_000..20_000;

pub fn free_port() -> u16 {
    free_address().port()
}

pub fn free_address() -> SocketAddr {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    loop {
        let offset = std::process::id()
            .wrapping_mul(97)
            .wrapping_add(TAKEN.fetch_add(1, Ordering::Relaxed));
        let address = SocketAddr::from((
            Ipv4Addr::LOCALHOST,
            (PORTS.start + offset % PORTS.len() as u32) as u16,
        ));
        if TcpListener::bind(address).is_ok() {
            return address;
        }
    }
}
