//! Serves a Prometheus registry at `/metrics`.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use http::StatusCode;
use http::header::{CONTENT_TYPE, HeaderName};
use prometheus_client::encoding::text::encode;
use prometheus_client::registry::Registry;

use crate::listen::Background;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Answers scrapes until it is dropped. It has a thread of its own, so it answers however busy the
/// rest of the program is, and needs no runtime around it.
#[derive(Debug)]
pub struct Exporter(Background);

impl Exporter {
    /// Listens on `address`.
    pub fn start(address: SocketAddr, registry: Registry) -> io::Result<Self> {
        let routes = Router::new()
            .route("/metrics", get(scrape))
            .with_state(Arc::new(registry));
        let server = Background::start("metrics", address, routes)?;
        let address = server.address;
        tracing::info!("metrics at http://{address}/metrics");
        Ok(Self(server))
    }

    /// Where it listens, with the port that the system chose for port 0.
    pub fn address(&self) -> SocketAddr {
        self.0.address
    }
}

async fn scrape(
    State(registry): State<Arc<Registry>>,
) -> Result<([(HeaderName, &'static str); 1], String), StatusCode> {
    let mut text = String::new();
    encode(&mut text, &registry).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], text))
}
