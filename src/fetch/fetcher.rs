//! Sends a request and reads its reply.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use http::header::{self, HeaderMap, HeaderValue};
use http::{Method, StatusCode};
use url::Url;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::body::{BodySpace, BodyWriter};
use super::clients::{Clients, Tls};
use super::error::causes;
use super::guard::{self, NotPublic, Resolver};
use super::proxy::Proxies;
use super::{
    CookieJar, Cut, Failure, FetchError, FetchSettings, Head, Reply, Request, SetupError, Trust,
    Validators, header_text, site_of,
};

/// Stands for one server, however many host names lead to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ServerId(pub u64);

/// Makes HTTP exchanges. One fetcher serves all the tasks of a crawl.
pub struct Fetcher {
    clients: Clients,
    proxies: Proxies,
    cookies: Arc<CookieJar>,
    space: Arc<BodySpace>,
    common_headers: Arc<HeaderMap>,
    timeout: Duration,
    max_body: u64,
    allow_private: bool,
}

impl Fetcher {
    /// Checks the settings. It opens no connection.
    pub fn new(settings: FetchSettings, cookies: Arc<CookieJar>) -> Result<Self, SetupError> {
        let user_agent = header_text::to_value(&settings.user_agent)
            .ok_or(SetupError::HeaderValue(header::USER_AGENT))?;
        let accept = HeaderValue::from_static("text/html,application/xhtml+xml,*/*;q=0.8");
        let encodings = HeaderValue::from_static("gzip, deflate, br, zstd");
        let common_headers = HeaderMap::from_iter([
            (header::USER_AGENT, user_agent),
            (header::ACCEPT, accept),
            (header::ACCEPT_ENCODING, encodings),
        ]);
        Ok(Self {
            clients: Clients::new(&settings, common_headers.clone())?,
            proxies: Proxies::new(settings.proxy.as_ref())?,
            cookies,
            space: BodySpace::new(settings.body_memory, settings.spool_dir),
            common_headers: Arc::new(common_headers),
            timeout: settings.timeout,
            max_body: settings.max_body,
            allow_private: settings.allow_private,
        })
    }

    /// Makes one exchange. Once a head has arrived, a fault in the body is a [`Cut`], not an error.
    pub async fn get(&self, request: Request<'_>) -> Result<Reply, FetchError> {
        let (url, resolver) = self.check(request.url, request.trust)?;
        let proxy = self.proxies.for_url(&url);
        let tls = match (url.scheme(), request.trust.is_insecure) {
            ("https", true) => Tls::Unchecked,
            ("https", false) => Tls::Checked,
            _ => Tls::None,
        };
        let client = (self.clients).get(tls, request.connection, resolver, proxy.as_ref())?;
        let headers = self.headers_for(&url, &request);
        let mut outgoing = reqwest::Request::new(Method::GET, url);
        *outgoing.headers_mut() = headers;

        let mut deadline = pin!(tokio::time::sleep(self.timeout));
        let mut response = tokio::select! {
            biased;
            response = client.execute(outgoing) => response.map_err(FetchError::of_request)?,
            () = &mut deadline => {
                return Err(FetchError::new(Failure::NoReply, "timed out waiting for a reply"));
            }
        };
        if proxy.is_some() && response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            let message = "the proxy wants a valid user name and password";
            return Err(FetchError::new(Failure::Unreachable, message));
        }

        let head = Head {
            status: response.status().as_u16(),
            version: response.version(),
            headers: std::mem::take(response.headers_mut()),
            peer: response.remote_addr().filter(|_| proxy.is_none()),
            signed_in: request.trust.signed_in,
            common_headers: Arc::clone(&self.common_headers),
            asked_with: request.validators.cloned(),
        };
        self.cookies.store(response.url(), &request, &head);

        let limit = request.max_body.unwrap_or(self.max_body);
        let mut body = if (request.keep)(&head) {
            let expected_len = response.content_length().unwrap_or(0);
            BodyWriter::keeping(&self.space, expected_len.min(limit))
        } else {
            BodyWriter::counting()
        };
        let cut = tokio::select! {
            biased;
            cut = read_body(&mut response, &mut body, limit) => cut.map_err(|error| {
                FetchError::new(Failure::Local, format!("cannot put a body on disk: {error}"))
            })?,
            () = &mut deadline => Some(Cut::TimedOut),
        };
        let body = body.finish();
        Ok(Reply { head, body, cut })
    }

    /// Finds which server a URL leads to: its address and port, with 80 and 443 as one. Behind a
    /// proxy nothing is resolved, and the registrable domain stands in for the address.
    pub async fn locate(&self, url: &str, trust: &Trust) -> Result<ServerId, FetchError> {
        let (url, resolver) = self.check(url, trust)?;
        let host = url.host_str().unwrap_or_default();
        let port = url.port().filter(|port| ![80, 443].contains(port));
        let id = |server: &str| xxh3_64_with_seed(server.as_bytes(), port.unwrap_or(0).into());
        if self.proxies.for_url(&url).is_some() {
            return Ok(ServerId(id(site_of(host))));
        }
        let address = match guard::literal_address(host) {
            Some(address) => Some(address),
            None => {
                let lookup = resolver.lookup(host);
                let found = tokio::time::timeout(self.clients.connect_timeout, lookup)
                    .await
                    .map_err(|_| FetchError::new(Failure::Unreachable, "DNS timed out"))?
                    .map_err(|error| FetchError::caused_by(&*error, Failure::Unreachable))?;
                // The lowest, because resolvers rotate their answers.
                found.iter().map(|address| address.ip()).min()
            }
        };
        let server = address.map(|address| address.to_canonical().to_string());
        Ok(ServerId(id(server.as_deref().unwrap_or(host))))
    }

    /// Parses a URL, guards its host as far as its spelling tells, and picks who guards the rest.
    fn check(&self, url: &str, trust: &Trust) -> Result<(Url, Resolver), FetchError> {
        let mut url = Url::parse(url).map_err(|e| FetchError::new(Failure::BadRequest, e))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(FetchError::new(Failure::BadRequest, "not http or https"));
        }
        if has_userinfo(&url) {
            // Neither can fail on an http URL.
            let _ = (url.set_username(""), url.set_password(None));
        }
        if self.allow_private || trust.may_be_private {
            Ok((url, Resolver::AnyAddress))
        } else if url.host_str().is_some_and(guard::names_private_address) {
            Err(FetchError::new(Failure::PrivateAddress, NotPublic))
        } else {
            Ok((url, Resolver::PublicOnly))
        }
    }

    /// The headers that differ from request to request.
    fn headers_for(&self, url: &Url, request: &Request<'_>) -> HeaderMap {
        let mut headers = request.trust.headers.clone();
        let given = headers.get(header::COOKIE);
        if let Some(cookies) = self.cookies.header_for(url, request, given) {
            headers.insert(header::COOKIE, cookies);
        }
        for (name, value) in request
            .validators
            .into_iter()
            .flat_map(Validators::conditions)
        {
            headers.insert(name, value);
        }
        headers
    }
}

fn has_userinfo(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// Reads up to `limit` decoded bytes. Only a failure to spool them is an error.
async fn read_body(
    response: &mut reqwest::Response,
    body: &mut BodyWriter,
    limit: u64,
) -> io::Result<Option<Cut>> {
    loop {
        let chunk = match response.chunk().await {
            Ok(Some(chunk)) => chunk,
            Ok(None) => return Ok(None),
            Err(error) => return Ok(Some(cut_by(&error))),
        };
        let room = limit - body.len();
        if chunk.len() as u64 > room {
            body.push(&chunk[..room as usize])?;
            return Ok(Some(Cut::TooLarge));
        }
        body.push(&chunk)?;
        // A decoder can give megabytes without touching the socket, and so without yielding.
        tokio::task::coop::consume_budget().await;
    }
}

/// A decoder's error is a bare `io::Error`, while the connection's comes wrapped in hyper's.
fn cut_by(error: &reqwest::Error) -> Cut {
    match causes(error).find(|cause| !cause.is::<reqwest::Error>()) {
        Some(cause) if cause.is::<io::Error>() => Cut::Undecodable,
        _ => Cut::Broken,
    }
}
