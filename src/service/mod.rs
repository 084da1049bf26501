//! A [`SeenSet`] over HTTP, for crawlers in any language.
//!
//! `POST /dedup`, `/lookup` and `/forget` take lines, and answer those that were new, seen or
//! forgotten. A change is in the journal before its answer is sent.

mod body;
mod gate;
mod meters;
mod routes;
mod shared;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

pub use body::{MAX_BODY_BYTES, MAX_LINES};
pub use gate::Token;

use crate::dedup::{IDLE_COMMIT, SeenSet};
use crate::listen;
use crate::store::StoreError;
use gate::Gate;
use shared::Shared;

/// How long requests that have begun may take once the service is told to stop.
const GRACE: Duration = Duration::from_secs(2);

/// Why the service could not start, or had to stop.
#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    /// Other machines could reach the address, and no token was given.
    #[error(
        "{0} is not a loopback address, so it needs a token; set BLOOMCRAWL_TOKEN or give --token-file"
    )]
    NeedsToken(SocketAddr),
    /// The address is taken, or is not this machine's.
    #[error("cannot listen on {0}: {1}; choose another address with --listen")]
    Listen(SocketAddr, io::Error),
    /// The set failed. All that was answered is in its journal.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// A bound address, ready to serve a set.
pub struct Service {
    listener: TcpListener,
    address: SocketAddr,
    gate: Gate,
    meters: meters::Meters,
}

impl Service {
    /// Listens on `address`. Any but a loopback address needs a token.
    pub async fn bind(address: SocketAddr, token: Option<Token>) -> Result<Self, ServiceError> {
        let gate = Gate::new(address, token)?;
        let cannot_listen = |error| ServiceError::Listen(address, error);
        let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        Ok(Self {
            listener,
            address,
            gate,
            meters: meters::Meters::default(),
        })
    }

    /// Where it listens, with the port that the system chose for port 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The service's metrics, for an [`Exporter`](crate::metrics::Exporter).
    pub fn metrics(&self) -> Registry {
        self.meters.registry()
    }

    /// Serves `set` until `stop` resolves or the set fails, and then closes it.
    pub async fn run<T>(
        self,
        set: SeenSet,
        stop: impl Future<Output = T>,
    ) -> Result<T, ServiceError> {
        let shared = Arc::new(Shared::new(set, self.gate, self.meters));
        let (stop_serving, told_to_stop) = oneshot::channel::<()>();
        let routes = routes::router(shared.clone());
        let server = tokio::spawn(listen::serve(self.listener, routes, told_to_stop));

        let mut stop = std::pin::pin!(stop);
        let mut ticks = tokio::time::interval(IDLE_COMMIT);
        let outcome = loop {
            tokio::select! {
                stopped = &mut stop => break Ok(stopped),
                _ = ticks.tick() => if let Err(error) = shared.resume().await {
                    break Err(error);
                },
            }
        };
        drop(stop_serving);
        // A request that outlasts the grace finds the set closed, and its client retries.
        tokio::time::timeout(GRACE, server).await.ok();
        let closed = shared.close().await;
        Ok(outcome.and_then(|stopped| closed.map(|()| stopped))?)
    }
}
