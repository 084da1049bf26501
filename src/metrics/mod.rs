//! Serves a Prometheus registry at `/metrics`.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread;

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use http::StatusCode;
use http::header::{CONTENT_TYPE, HeaderName};
use prometheus_client::encoding::text::encode;
use prometheus_client::registry::Registry;
use tokio::sync::oneshot;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Answers scrapes until it is dropped. It has a thread of its own, so it answers however busy the
/// rest of the program is, and needs no runtime around it.
#[derive(Debug)]
pub struct Exporter {
    address: SocketAddr,
    _stop: oneshot::Sender<()>,
}

impl Exporter {
    /// Listens on `address`.
    pub fn start(address: SocketAddr, registry: Registry) -> io::Result<Self> {
        let listener = TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let routes = Router::new()
            .route("/metrics", get(scrape))
            .with_state(Arc::new(registry));
        let (stop, stopped) = oneshot::channel::<()>();
        let serve = async move {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            crate::listen::serve(listener, routes, stopped).await;
            Ok(())
        };
        thread::Builder::new()
            .name("metrics".into())
            .spawn(move || {
                let runtime = tokio::runtime::Builder::new_current_thread()
                    .enable_all()
                    .build();
                if let Err(error) = runtime.and_then(|runtime| runtime.block_on(serve)) {
                    tracing::warn!("metrics are no longer served: {error}");
                }
            })?;
        tracing::info!("metrics at http://{address}/metrics");
        Ok(Self {
            address,
            _stop: stop,
        })
    }

    /// Where it listens, with the port that the system chose for port 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

async fn scrape(
    State(registry): State<Arc<Registry>>,
) -> Result<([(HeaderName, &'static str); 1], String), StatusCode> {
    let mut text = String::new();
    encode(&mut text, &registry).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], text))
}
