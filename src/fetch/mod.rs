//! One HTTP exchange within limits.
//!
//! A [`Fetcher`] sends one request and reads one reply. It follows no redirect and keeps no pace:
//! those decisions belong to the crawl loop.

mod body;
mod buffers;
mod clients;
mod cookies;
mod dns;
mod encoding;
mod error;
mod fetcher;
pub mod guard;
mod header_text;
mod locate;
mod proxy;
mod reply;
mod request;
mod robots;
mod settings;
mod tls;

pub use body::Body;
pub use clients::IDLE_TIMEOUT;
pub use cookies::{CookieError, CookieJar, CookieScope};
pub use error::{Cause, Failure, FetchError, SetupError};
pub use fetcher::Fetcher;
pub use locate::ServerId;
pub(crate) use locate::{Preconnect, Search};
pub use proxy::ProxyUrl;
pub use reply::{Cut, Head, Reply, is_transient};
pub use request::{Connection, Request, Trust, Validators};
pub use robots::{ROBOTS_MAX_BYTES, Robots, product_token};
pub use settings::{FetchSettings, Header};
#[cfg(feature = "redis")]
pub(crate) use tls::install_cryptography;

/// The registrable domain of a host, or the host itself if it has none, as an address has not.
fn site_of(host: &str) -> &str {
    match guard::literal_address(host) {
        Some(_) => host,
        None => crate::canon::suffix::registrable_domain(host),
    }
}
