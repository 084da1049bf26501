//! Finding a host's server before its first request, and whether anything listens there.

use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Cause, Failure, FetchError, Fetcher, Request, Trust, site_of};

/// Port 80 is tried too once port 443 has been silent for this part of its time.
const HEAD_START: u32 = 5;
const MOST_ADDRESSES: usize = 4;

/// Stands for one server, however many host names lead to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ServerId(pub u64);

/// Whether to open a connection and close it again. A silent host then costs a socket, and no request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Preconnect {
    No,
    Yes,
    /// If port 443 is closed, port 80 is tried too, and the error says so if that is open.
    OrHttp,
}

/// How a host is looked for.
#[derive(Clone, Copy)]
pub(crate) struct Search {
    pub preconnect: Preconnect,
    /// It has had the full time to connect and has never answered, so it gets half.
    pub is_repeat: bool,
}

impl Fetcher {
    /// Finds which server a URL leads to: its address and port, with 80 and 443 as one. Behind a
    /// proxy nothing is resolved, and the registrable domain stands in for the address.
    pub async fn locate(&self, url: &str, trust: &Trust) -> Result<ServerId, FetchError> {
        self.reach(
            url,
            trust,
            Search {
                preconnect: Preconnect::No,
                is_repeat: false,
            },
        )
        .await
    }

    pub(crate) async fn reach(
        &self,
        url: &str,
        trust: &Trust,
        Search {
            preconnect,
            is_repeat,
        }: Search,
    ) -> Result<ServerId, FetchError> {
        let (url, reach) = self.check(url, trust)?;
        let (host, time) = (
            url.host_str().unwrap_or_default(),
            self.clients.connect_timeout,
        );
        let odd_port = url.port().filter(|port| ![80, 443].contains(port));
        let id = |server: &str| {
            ServerId(xxh3_64_with_seed(
                server.as_bytes(),
                odd_port.unwrap_or(0).into(),
            ))
        };
        if self.proxies.for_url(&url).is_some() {
            return Ok(id(site_of(host)));
        }
        let found = timeout(time, Box::pin(self.clients.dns.lookup(host, reach)))
            .await
            .map_err(|_| FetchError::new(Failure::Unreachable, "DNS timed out"))?
            .map_err(|error| FetchError::caused_by(&*error, Failure::Unreachable))?;
        let time = time / (1 + u32::from(is_repeat));
        let has_name = url.domain().is_some();
        let connected = match (preconnect, url.port_or_known_default().unwrap_or(0)) {
            (Preconnect::No, _) => Ok(()),
            (Preconnect::OrHttp, 443) => connect_or_find_http(&found, time).await,
            (_, port) => connect(&found, port, time).await,
        };
        connected.map_err(|error| match error.cause {
            Cause::Unknown if has_name => error.because(Cause::Silent),
            _ => error,
        })?;
        // The lowest, because resolvers rotate their answers.
        let address = found.iter().map(|address| address.ip()).min();
        Ok(address.map_or(id(host), |address| id(&address.to_canonical().to_string())))
    }

    /// How a host fails at those of its addresses that there is a route to. reqwest tells only of the last that it tried.
    pub(super) async fn routed_failure(&self, request: &Request<'_>) -> Option<FetchError> {
        let search = Search {
            preconnect: Preconnect::Yes,
            is_repeat: false,
        };
        let reached = self.reach(request.url, request.trust, search).await;
        reached.err().filter(|error| !error.lacks_route)
    }
}

async fn connect_or_find_http(found: &[SocketAddr], time: Duration) -> Result<(), FetchError> {
    let (mut https, head_start) = (pin!(connect(found, 443, time)), time / HEAD_START);
    let (https, http) = match select(https.as_mut(), pin!(sleep(head_start))).await {
        Either::Left((Ok(()), _)) => return Ok(()),
        Either::Left((https, _)) => (https, connect(found, 80, time).await),
        Either::Right(_) => tokio::join!(https, connect(found, 80, time - head_start)),
    };
    https.map_err(|error| {
        if http.is_ok() {
            error.because(Cause::NoHttps)
        } else {
            error
        }
    })
}

/// Tries the addresses in turn, each for its share of the time. The error is that of the first that there is a route to.
async fn connect(found: &[SocketAddr], port: u16, time: Duration) -> Result<(), FetchError> {
    let (found, mut errors) = (&found[..found.len().min(MOST_ADDRESSES)], Vec::new());
    for address in found {
        let error = match timeout(
            time / found.len() as u32,
            TcpStream::connect((address.ip(), port)),
        )
        .await
        {
            Ok(Ok(_)) => return Ok(()),
            Ok(Err(error)) => FetchError::caused_by(&error, Failure::Unreachable),
            Err(_) => FetchError::new(Failure::Unreachable, "timed out while connecting"),
        };
        errors.push(error);
    }
    errors
        .into_iter()
        .min_by_key(|error| error.lacks_route)
        .map_or(Ok(()), Err)
}
