//! The reqwest clients behind a fetcher, each built when it is first needed.

use std::cell::Cell;
use std::sync::{OnceLock, PoisonError, RwLock};
use std::time::Duration;

use enum_map::{Enum, EnumMap};
use http::header::{self, HeaderMap, HeaderValue};
use hyper_util::client::proxy::matcher::Intercept;
use reqwest::{Client, ClientBuilder};
use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;

use super::dns::{Dns, Resolver};
use super::guard::Reach;
use super::{Connection, Failure, FetchError, FetchSettings, SetupError, proxy, tls};

/// How long after its last reply a kept connection is sure to be closed.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(5);

/// The pool sweeps once in this time for connections this old, so one can last twice as long.
const POOL_TIMEOUT: Duration = Duration::from_secs(2);

/// Real sites exceed hyper's default of 100 with cookies and preload links.
const MAX_HEADERS: usize = 256;

/// Chromium's limit.
const MAX_HEAD_BYTES: u32 = 256 << 10;

/// What sets one client apart. Each has its own pool, so a request under the guard never
/// inherits a connection that was opened without it.
#[derive(Clone, Copy, Enum)]
struct Kind {
    tls: Tls,
    mode: Mode,
    route: Route,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
pub(super) enum Mode {
    Usual(Connection),
    /// On a connection of its own, which offers no HTTP/2.
    Resend,
}

tokio::task_local! {
    /// Whether the request that is being made has opened a connection, and not taken a kept one.
    pub(super) static HAS_CONNECTED: Cell<bool>;
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
pub(super) enum Tls {
    None,
    Checked,
    Unchecked,
}

#[derive(Clone, Copy, Enum)]
enum Route {
    Direct(Reach),
    Proxied,
}

pub(super) struct Clients {
    built: RwLock<EnumMap<Kind, Option<Client>>>,
    /// By whether it accepts any certificate. Clones share the sessions that can be resumed.
    tls_configs: EnumMap<bool, OnceLock<Result<ClientConfig, rustls::Error>>>,
    extra_roots: Vec<CertificateDer<'static>>,
    headers: HeaderMap,
    per_host: usize,
    pub(super) connect_timeout: Duration,
    pub(super) dns: Dns,
}

impl Clients {
    /// `headers` go with every request that does not set its own.
    pub(super) fn new(settings: &FetchSettings, headers: HeaderMap) -> Result<Self, SetupError> {
        let extra_roots = match &settings.ca_file {
            Some(path) => tls::read_roots(path).map_err(|reason| SetupError::CaFile {
                path: path.clone(),
                reason,
            })?,
            None => Vec::new(),
        };
        Ok(Self {
            built: RwLock::default(),
            tls_configs: EnumMap::default(),
            extra_roots,
            headers,
            per_host: settings.per_host,
            connect_timeout: settings.timeout / 3,
            dns: Dns::default(),
        })
    }

    pub(super) fn get(
        &self,
        tls: Tls,
        mode: Mode,
        reach: Reach,
        proxy: Option<&Intercept>,
    ) -> Result<Client, FetchError> {
        let kind = Kind {
            tls,
            mode,
            route: proxy.map_or(Route::Direct(reach), |_| Route::Proxied),
        };
        if let Some(client) = &self.built.read().unwrap_or_else(PoisonError::into_inner)[kind] {
            return Ok(client.clone());
        }
        let client = self
            .build(kind, proxy)
            .map_err(|error| FetchError::caused_by(&*error, Failure::Unreachable))?;
        Ok(
            self.built.write().unwrap_or_else(PoisonError::into_inner)[kind]
                .get_or_insert(client)
                .clone(),
        )
    }

    /// A pool lasts as long as its client, so this is the one way to close its connections.
    pub(super) fn close_idle(&self) {
        self.built
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .clear();
    }

    fn build(
        &self,
        kind: Kind,
        proxy: Option<&Intercept>,
    ) -> Result<Client, Box<dyn std::error::Error>> {
        let mut headers = self.headers.clone();
        let idle = match kind.mode {
            Mode::Usual(Connection::Keep) => self.per_host,
            Mode::Usual(Connection::Close) | Mode::Resend => {
                headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
                0
            }
        };
        let mut client = builder()
            .default_headers(headers)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(self.connect_timeout)
            .pool_idle_timeout(POOL_TIMEOUT)
            .pool_max_idle_per_host(idle)
            .connector_layer(tower::util::MapRequestLayer::new(|request| {
                HAS_CONNECTED.try_with(|has| has.set(true)).ok();
                request
            }))
            // Accept and send what browsers do.
            .http2_max_header_list_size(MAX_HEAD_BYTES)
            .http1_title_case_headers()
            .http1_max_headers(MAX_HEADERS)
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true);
        if let Route::Direct(reach) = kind.route {
            client = client.dns_resolver(Resolver(self.dns.clone(), reach));
        }
        if let Some(proxy) = proxy {
            client = client.proxy(proxy::to_reqwest(proxy)?);
        }
        if kind.tls != Tls::None
            || proxy.is_some_and(|proxy| proxy.uri().scheme_str() == Some("https"))
        {
            // reqwest's own retry stays on. It resends only what an HTTP/2 server declares
            // unprocessed, as happens whenever one retires a busy connection.
            let accepts_any = kind.tls == Tls::Unchecked;
            let mut config = self.tls_configs[accepts_any]
                .get_or_init(|| tls::config(&self.extra_roots, accepts_any))
                .clone()?;
            config
                .alpn_protocols
                .retain(|protocol| kind.mode != Mode::Resend || protocol != b"h2");
            Ok(client.tls_backend_preconfigured(config).build()?)
        } else {
            // Loading the system's roots takes longer than a small crawl.
            let client = client.tls_certs_only([]);
            Ok(client.retry(reqwest::retry::never()).build()?)
        }
    }
}

/// A builder that has its cryptography and reads no proxy variables of its own.
pub(super) fn builder() -> ClientBuilder {
    tls::install_cryptography();
    Client::builder().no_proxy()
}
