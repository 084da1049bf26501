//! The address guard: a page must not be able to steer the crawler into a private network.
//!
//! Literals are checked before each request. Names are checked by the resolver that the
//! connection itself uses, so a name cannot pass with one address and connect with another.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// The IPv4 blocks that are not globally reachable, as network and prefix length.
const PRIVATE_V4: [([u8; 4], u32); 14] = [
    ([0, 0, 0, 0], 8),       // this network
    ([10, 0, 0, 0], 8),      // private
    ([100, 64, 0, 0], 10),   // carrier-grade NAT
    ([127, 0, 0, 0], 8),     // loopback
    ([169, 254, 0, 0], 16),  // link-local
    ([172, 16, 0, 0], 12),   // private
    ([192, 0, 0, 0], 24),    // protocol assignments
    ([192, 0, 2, 0], 24),    // documentation
    ([192, 88, 99, 0], 24),  // 6to4 relays
    ([192, 168, 0, 0], 16),  // private
    ([198, 18, 0, 0], 15),   // benchmarking
    ([198, 51, 100, 0], 24), // documentation
    ([203, 0, 113, 0], 24),  // documentation
    ([224, 0, 0, 0], 3),     // multicast, reserved and broadcast
];

/// Whether an address belongs to the public internet.
///
/// An IPv6 address that carries an IPv4 address is judged by the one it carries.
///
/// ```
/// use bloomcrawl::fetch::guard::is_public;
///
/// assert!(!is_public("::ffff:10.0.0.1".parse().unwrap()));
/// ```
pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    PRIVATE_V4.iter().all(|&(network, prefix)| {
        (address.to_bits() ^ u32::from_be_bytes(network)).leading_zeros() < prefix
    })
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // IPv4-mapped, NAT64 and 6to4.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => is_public_v4((u32::from(high) << 16 | u32::from(low)).into()),
        // Protocol assignments (Teredo among them) and documentation.
        [0x2001, 0..0x200 | 0xdb8, ..] | [0x3fff, 0..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

/// Whether a parsed URL's host is private on its face: a non-public literal or a localhost name.
pub fn names_private_address(host: &str) -> bool {
    if let Some(address) = literal_address(host) {
        return !is_public(address);
    }
    let last_label = host.trim_end_matches('.').rsplit('.').next();
    last_label.is_some_and(|label| label.eq_ignore_ascii_case("localhost"))
}

/// The address that a host spells out, with or without brackets.
pub(super) fn literal_address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// The guard's refusal.
#[derive(Debug, thiserror::Error)]
#[error("the address is not public and no seed names it")]
pub(super) struct NotPublic;

/// The addresses that a request may reach.
#[derive(Clone, Copy, PartialEq, Eq, enum_map::Enum)]
pub(super) enum Reach {
    AnyAddress,
    PublicOnly,
}

impl Reach {
    pub(super) fn allowed(
        self,
        found: impl IntoIterator<Item = SocketAddr>,
    ) -> Result<Vec<SocketAddr>, NotPublic> {
        let allowed: Vec<_> = found
            .into_iter()
            .filter(|address| self == Self::AnyAddress || is_public(address.ip()))
            .collect();
        if allowed.is_empty() {
            return Err(NotPublic);
        }
        Ok(allowed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fetch::{Failure, FetchError};

    #[test]
    fn special_addresses_are_not_public_however_they_are_wrapped() {
        let addresses = "0.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.9.9.9 169.254.0.1 \
            172.16.0.0 172.31.255.255 192.0.0.8 192.168.1.1 198.19.0.1 203.0.113.9 224.0.0.1 \
            255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 \
            2002:c0a8:101:: 2001::1 2001:db8::1 3fff::1 fc00::1 fd12::1 fe80::1 fec0::1 ff02::1";
        for address in addresses.split_whitespace() {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn the_neighbours_of_special_blocks_are_public() {
        let addresses = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 \
            172.32.0.0 192.0.1.1 198.20.0.0 223.255.255.255 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 \
            2002:b00:1:: 2001:200::1 2a00::1";
        for address in addresses.split_whitespace() {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn hosts_can_be_private_on_their_face() {
        for host in [
            "localhost",
            "LocalHost.",
            "a.localhost",
            "[::1]",
            "10.0.0.1",
        ] {
            assert!(names_private_address(host), "{host}");
        }
        for host in ["localhost.example", "notlocalhost", "11.0.0.1", ""] {
            assert!(!names_private_address(host), "{host}");
        }
    }

    #[test]
    fn a_name_with_mixed_addresses_keeps_only_the_public_ones() {
        let found: [SocketAddr; 2] = ["10.0.0.1:0", "11.0.0.1:0"].map(|a| a.parse().unwrap());
        assert_eq!(Reach::PublicOnly.allowed(found).unwrap(), found[1..]);
        assert_eq!(Reach::AnyAddress.allowed(found).unwrap(), found);
    }

    /// Goes below the check of names, so that only the resolver stands in the way.
    #[tokio::test]
    async fn the_resolver_stops_a_connection_to_a_private_name() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://localhost:{}", listener.local_addr().unwrap().port());
        let client = crate::fetch::clients::builder()
            .dns_resolver(crate::fetch::dns::Resolver(
                Default::default(),
                Reach::PublicOnly,
            ))
            .tls_certs_only([])
            .timeout(std::time::Duration::from_secs(5));
        let error = client.build().unwrap().get(url).send().await.unwrap_err();
        assert_eq!(FetchError::of_request(error).kind, Failure::PrivateAddress);
    }
}
