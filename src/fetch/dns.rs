//! Host names to addresses, by the system's configuration, with a cache of bounded size.

use std::error::Error;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hickory_resolver::TokioResolver;
use hickory_resolver::config::LookupIpStrategy;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use super::guard::{self, Reach};

/// A host takes two entries, of about a kilobyte each.
const CACHE_ENTRIES: u64 = 8192;
/// A shorter life would cost a lookup for nearly each connection. Browsers keep answers as long.
const SHORTEST_LIFE: Duration = Duration::from_secs(60);

/// The resolver's answer that a name has no address.
#[derive(Debug, thiserror::Error)]
#[error("no such name")]
pub(super) struct NoSuchName;

#[derive(Debug, thiserror::Error)]
#[error("DNS failed: {0}")]
struct LookupFailed(String);

/// It is set up by the first lookup, which a crawl of an address never makes.
#[derive(Clone, Default)]
pub(super) struct Dns(Arc<OnceLock<Option<TokioResolver>>>);

impl Dns {
    /// The addresses of `host` that are within reach, each with the port 0.
    pub async fn lookup(
        &self,
        host: &str,
        reach: Reach,
    ) -> Result<Vec<SocketAddr>, Box<dyn Error + Send + Sync>> {
        // Such names come from multicast or a directory, which only the system can ask.
        let is_local = !host.contains('.') || host.ends_with(".local");
        let found: Vec<_> = if let Some(address) = guard::literal_address(host) {
            vec![(address, 0).into()]
        } else if !is_local && let Some(resolver) = self.0.get_or_init(system_resolver) {
            match resolver.lookup_ip(host).await {
                Ok(found) => found.iter().map(|address| (address, 0).into()).collect(),
                Err(error) if error.is_no_records_found() => return Err(NoSuchName.into()),
                Err(error) => return Err(LookupFailed(error.to_string()).into()),
            }
        } else {
            tokio::net::lookup_host((host, 0)).await?.collect()
        };
        Ok(reach.allowed(found)?)
    }
}

fn system_resolver() -> Option<TokioResolver> {
    let mut builder = TokioResolver::builder_tokio().ok()?;
    let options = builder.options_mut();
    options.ip_strategy = LookupIpStrategy::Ipv4AndIpv6;
    options.cache_size = CACHE_ENTRIES;
    (options.positive_min_ttl, options.negative_min_ttl) =
        (Some(SHORTEST_LIFE), Some(SHORTEST_LIFE));
    options.negative_max_ttl = Some(SHORTEST_LIFE);
    builder.build().ok()
}

/// What a connection itself resolves with, so that a name cannot pass with one address and connect with another.
pub(super) struct Resolver(pub Dns, pub Reach);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let (dns, reach) = (self.0.clone(), self.1);
        Box::pin(async move {
            Ok(Box::new(dns.lookup(name.as_str(), reach).await?.into_iter()) as Addrs)
        })
    }
}
