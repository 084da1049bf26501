//! Serves HTTP routes on a socket, and drops clients that connect and say nothing.

mod rejection;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use http::uri::Authority;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

pub(crate) use rejection::Rejection;

/// A connection may take this long over a request's headers, or be idle this long before them.
/// `axum::serve` has no such limit, so silent clients could use up the open files.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);

/// Serves until `stop` resolves, and then waits for the requests that have begun.
pub(crate) async fn serve(mut listener: TcpListener, routes: Router, stop: impl Future) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT);
    let (connections, mut stop) = (GracefulShutdown::new(), pin!(stop));
    loop {
        let (socket, _) = tokio::select! {
            accepted = Listener::accept(&mut listener) => accepted,
            _ = &mut stop => break,
        };
        let routes = TowerToHyperService::new(routes.clone());
        tokio::spawn(connections.watch(http.serve_connection(TokioIo::new(socket), routes)));
    }
    drop(listener);
    connections.shutdown().await;
}

/// Serves on a thread of its own, until it is dropped.
#[derive(Debug)]
pub(crate) struct Background {
    /// With the port that the system chose for port 0.
    pub address: SocketAddr,
    _stop: oneshot::Sender<()>,
}

impl Background {
    pub fn start(name: &'static str, address: SocketAddr, routes: Router) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let ((stop, stopped), address) = (oneshot::channel(), listener.local_addr()?);
        let run = async move {
            serve(TcpListener::from_std(listener)?, routes, stopped).await;
            Ok(())
        };
        std::thread::Builder::new()
            .name(name.into())
            .spawn(move || {
                let runtime = tokio::runtime::Builder::new_current_thread()
                    .enable_all()
                    .build();
                if let Err(error) = runtime.and_then(|runtime| runtime.block_on(run)) {
                    tracing::warn!("the {name} server has stopped: {error}");
                }
            })?;
        Ok(Self {
            address,
            _stop: stop,
        })
    }
}

/// Whether a `Host` header is one that no web page can have pointed at this machine.
pub(crate) fn names_loopback(host: &[u8]) -> bool {
    Authority::try_from(host).is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name
                .parse()
                .is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
    })
}
