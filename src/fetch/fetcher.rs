//! Sends a request and reads its reply.

use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use http::header::{self, HeaderMap, HeaderValue};
use http::{Method, StatusCode, Version};
use hyper_util::client::legacy::connect::HttpInfo;
use hyper_util::client::proxy::matcher::Intercept;
use tokio::time::{Instant, Sleep};
use url::Url;

use super::body::{BodySpace, BodyWriter};
use super::buffers::{LARGE_BODY, ReadBuffers};
use super::clients::{Clients, HAS_CONNECTED, Mode, Tls};
use super::encoding::Encoding;
use super::error::{causes, has_kind};
use super::guard::{self, NotPublic, Reach};
use super::proxy::Proxies;
use super::{
    Cause, Connection, CookieJar, Cut, Failure, FetchError, FetchSettings, Head, Reply, Request,
    SetupError, Trust, Validators, header_text,
};

/// Makes HTTP exchanges. One fetcher serves all the tasks of a crawl.
pub struct Fetcher {
    pub(super) clients: Clients,
    pub(super) proxies: Proxies,
    cookies: Arc<CookieJar>,
    space: Arc<BodySpace>,
    buffers: ReadBuffers,
    common_headers: Arc<HeaderMap>,
    timeout: Duration,
    max_body: u64,
    allow_private: bool,
}

/// How a body came in.
struct Arrival {
    cut: Option<Cut>,
    was_flowing: bool,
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
            buffers: ReadBuffers::new(settings.body_memory),
            space: BodySpace::new(settings.body_memory, settings.spool_dir),
            common_headers: Arc::new(common_headers),
            timeout: settings.timeout,
            max_body: settings.max_body,
            allow_private: settings.allow_private,
        })
    }

    /// How many requests the memory for read buffers allows at once, by the size of recent pages.
    pub fn room(&self) -> usize {
        self.buffers.room()
    }

    /// Makes one exchange. Once a head has arrived, a fault in the body is a [`Cut`], not an error.
    pub async fn get(&self, request: Request<'_>) -> Result<Reply, FetchError> {
        let (url, reach) = self.check(request.url, request.trust)?;
        let proxy = self.proxies.for_url(&url);
        let start = Instant::now();
        let mut deadline = pin!(tokio::time::sleep_until(start + self.timeout));
        let mut response = tokio::select! {
            biased;
            response = self.send(url, reach, proxy.as_ref(), &request) => response?,
            () = &mut deadline => {
                return Err(FetchError::new(Failure::NoReply, "timed out waiting for a reply"));
            }
        };
        if proxy.is_some() && response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            let message = "the proxy wants a valid user name and password";
            return Err(FetchError::new(Failure::Unreachable, message));
        }

        let mut head = Head {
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
        let writer = |keeps: bool, expected_len: u64| match keeps {
            true => BodyWriter::keeping(&self.space, expected_len.min(limit)),
            false => BodyWriter::counting(),
        };
        let (encoding, keeps) = (Encoding::of(&head.headers), (request.keep)(&head));
        let mut body = writer(
            keeps || matches!(encoding, Encoding::Known(_)),
            response.content_length().unwrap_or(0),
        );
        let cannot_spool = |error| {
            FetchError::new(
                Failure::Local,
                format!("cannot put a body on disk: {error}"),
            )
        };
        let read = self.read_body(&mut response, &head, &mut body, limit, deadline);
        let Arrival {
            mut cut,
            was_flowing,
        } = read.await.map_err(cannot_spool)?;
        let (mut body, took) = (body.finish(), start.elapsed());
        if head.status == 200 && request.max_body.is_none() {
            self.buffers.note_page(body.len());
        }
        if let Some(info) = response.extensions().get::<HttpInfo>()
            && body.len() >= LARGE_BODY
            && head.version < Version::HTTP_2
            && request.connection == Connection::Keep
            && self.buffers.are_too_many_with(info.local_addr())
        {
            self.clients.close_idle();
        }
        match encoding {
            Encoding::Identity => {}
            Encoding::Unknown => cut = cut.or((!body.is_empty()).then_some(Cut::Undecodable)),
            Encoding::Known(codings) => {
                let mut decoded = writer(keeps, body.len() * 4);
                let fault = codings
                    .decode(&body, &mut decoded, limit)
                    .map_err(cannot_spool)?;
                (body, cut) = (
                    decoded.finish(),
                    fault
                        .filter(|&fault| fault == Cut::TooLarge)
                        .or(cut)
                        .or(fault),
                );
                head.headers.remove(header::CONTENT_ENCODING);
                head.headers.remove(header::CONTENT_LENGTH);
            }
        }
        Ok(Reply {
            head,
            body,
            cut,
            was_flowing,
            took,
        })
    }

    /// Reads up to `limit` bytes. Only a failure to spool them is an error.
    async fn read_body(
        &self,
        response: &mut reqwest::Response,
        head: &Head,
        body: &mut BodyWriter,
        limit: u64,
        mut deadline: Pin<&mut Sleep>,
    ) -> io::Result<Arrival> {
        let is_http_1 = head.version < Version::HTTP_2;
        let has_stated_end = || {
            !is_http_1
                || [header::CONTENT_LENGTH, header::TRANSFER_ENCODING]
                    .iter()
                    .any(|name| head.headers.contains_key(name))
        };
        let mut last_chunk = None;
        let cut = loop {
            let chunk = tokio::select! {
                biased;
                chunk = response.chunk() => chunk,
                () = &mut deadline => break Some(Cut::TimedOut),
            };
            match chunk {
                Ok(Some(chunk)) if body.push_within(&chunk, limit)? => {
                    last_chunk = Some(Instant::now())
                }
                Ok(Some(_)) => break Some(Cut::TooLarge),
                Ok(None) => break None,
                // Many servers end TLS without saying so, and browsers take that for the body's end.
                Err(error)
                    if !has_stated_end() && has_kind(&error, &[ErrorKind::UnexpectedEof]) =>
                {
                    break None;
                }
                Err(_) => break Some(Cut::Broken),
            };
        };
        Ok(Arrival {
            cut,
            was_flowing: cut == Some(Cut::TimedOut)
                && last_chunk.is_some_and(|at| at.elapsed() < self.timeout / 3),
        })
    }

    /// Sends a request, and sends it once more if the connection was at fault and not the page.
    async fn send(
        &self,
        mut url: Url,
        reach: Reach,
        proxy: Option<&Intercept>,
        request: &Request<'_>,
    ) -> Result<reqwest::Response, FetchError> {
        let tls = match (url.scheme(), request.trust.is_insecure) {
            ("https", true) => Tls::Unchecked,
            ("https", false) => Tls::Checked,
            _ => Tls::None,
        };
        let mut mode = Mode::Usual(request.connection);
        loop {
            let client = self.clients.get(tls, mode, reach, proxy)?;
            let outgoing = {
                let headers = self.headers_for(&url, request);
                let mut outgoing = reqwest::Request::new(Method::GET, url);
                *outgoing.headers_mut() = headers;
                outgoing
            };
            let sent = async {
                (
                    client.execute(outgoing).await,
                    HAS_CONNECTED.with(Cell::get),
                )
            };
            let (error, has_connected) = match HAS_CONNECTED.scope(Cell::new(false), sent).await {
                (Ok(response), _) => return Ok(response),
                (Err(error), has_connected) => (error, has_connected),
            };
            // reqwest does not pass on the reason of an HTTP/2 reset, so this goes by wording.
            let wants_http_1 =
                causes(&error).any(|cause| cause.to_string().contains("requires HTTP/1.1"));
            let mut error = FetchError::of_request(error);
            if error.lacks_route && proxy.is_none() {
                error = Box::pin(self.routed_failure(request))
                    .await
                    .unwrap_or(error);
            }
            if mode == Mode::Resend
                || !wants_http_1 && (has_connected || error.kind != Failure::NoReply)
            {
                // What a proxy refuses says nothing of the host behind it.
                return Err(if proxy.is_some() && error.cause == Cause::Refused {
                    error.because(Cause::Unknown)
                } else {
                    error
                });
            }
            (mode, url) = (Mode::Resend, self.check(request.url, request.trust)?.0);
        }
    }

    /// Parses a URL, guards its host as far as its spelling tells, and picks who guards the rest.
    pub(super) fn check(&self, url: &str, trust: &Trust) -> Result<(Url, Reach), FetchError> {
        let mut url = Url::parse(url).map_err(|e| FetchError::new(Failure::BadRequest, e))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(FetchError::new(Failure::BadRequest, "not http or https"));
        }
        if has_userinfo(&url) {
            // Neither can fail on an http URL.
            let _ = (url.set_username(""), url.set_password(None));
        }
        if self.allow_private || trust.may_be_private {
            Ok((url, Reach::AnyAddress))
        } else if url.host_str().is_some_and(guard::names_private_address) {
            Err(FetchError::new(Failure::PrivateAddress, NotPublic))
        } else {
            Ok((url, Reach::PublicOnly))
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
