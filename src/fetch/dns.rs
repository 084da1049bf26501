//! Host names to addresses, by the system's configuration, with a cache of bounded size.

use std::error::Error;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use hickory_resolver::TokioResolver;
use hickory_resolver::config::LookupIpStrategy;
use hickory_resolver::net::NetError;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use super::guard::{self, Reach};

/// Half of the names in the cache, which take about 150 bytes each.
const GENERATION: usize = 16_384;
const MOST_ADDRESSES: usize = 16;
/// A shorter life would cost a lookup for nearly each connection. Browsers keep answers as long.
const SHORTEST_LIFE: Duration = Duration::from_secs(60);

/// The resolver's answer that a name has no address.
#[derive(Debug, thiserror::Error)]
#[error("no such name")]
pub(super) struct NoSuchName;

#[derive(Debug, thiserror::Error)]
#[error("DNS failed: {0}")]
pub(super) struct LookupFailed(NetError);

impl LookupFailed {
    /// Whether this machine could not even ask a name server.
    pub fn is_offline(&self) -> bool {
        matches!(self.0, NetError::Io(_) | NetError::NoConnections)
    }
}

/// It is set up by the first lookup, which a crawl of an address never makes.
#[derive(Clone, Default)]
pub(super) struct Dns {
    resolver: Arc<OnceLock<Option<TokioResolver>>>,
    /// The newer names, and the older. hickory's own cache admits no new name once it is full.
    cache: Arc<Mutex<[Names; 2]>>,
}

type Names = HashMap<Box<str>, Known>;

#[derive(Clone)]
struct Known {
    /// None at all if there is no such name.
    addresses: Box<[IpAddr]>,
    until: Instant,
}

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
        } else if !is_local && let Some(resolver) = self.resolver.get_or_init(system_resolver) {
            match &self.ask(resolver, host).await?[..] {
                [] => return Err(NoSuchName.into()),
                found => found.iter().map(|&address| (address, 0).into()).collect(),
            }
        } else {
            tokio::net::lookup_host((host, 0)).await?.collect()
        };
        Ok(reach.allowed(found)?)
    }

    async fn ask(
        &self,
        resolver: &TokioResolver,
        host: &str,
    ) -> Result<Box<[IpAddr]>, LookupFailed> {
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let known = cache().iter().find_map(|names| names.get(host).cloned());
        if let Some(known) = known.filter(|known| Instant::now() < known.until) {
            return Ok(known.addresses);
        }
        let (addresses, until): (Box<[_]>, _) = match resolver.lookup_ip(host).await {
            Ok(found) => (
                found.iter().take(MOST_ADDRESSES).collect(),
                found.valid_until(),
            ),
            Err(error) if error.is_no_records_found() => (Box::default(), Instant::now()),
            Err(error) => return Err(LookupFailed(error)),
        };
        let [newer, older] = &mut *cache();
        if newer.len() >= GENERATION {
            *older = std::mem::take(newer);
        }
        newer.insert(
            host.into(),
            Known {
                addresses: addresses.clone(),
                until: until.max(Instant::now() + SHORTEST_LIFE),
            },
        );
        Ok(addresses)
    }
}

fn system_resolver() -> Option<TokioResolver> {
    let mut builder = TokioResolver::builder_tokio().ok()?;
    let options = builder.options_mut();
    options.ip_strategy = LookupIpStrategy::Ipv4AndIpv6;
    options.cache_size = 0;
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
