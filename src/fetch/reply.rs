//! What a server answered.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::Version;
use http::header::{self, HeaderMap, HeaderName};
use percent_encoding::{CONTROLS, percent_encode};

use super::{Body, Validators, header_text};

/// A longer `ETag` or date is not worth storing with every page.
const MAX_VALIDATOR_BYTES: usize = 512;

/// A reply whose head arrived.
#[derive(Debug)]
pub struct Reply {
    /// The status and the headers.
    pub head: Head,
    /// As much of the body as arrived, decoded.
    pub body: Body,
    /// Why the body is incomplete, if it is.
    pub cut: Option<Cut>,
    /// Its time ran out while the body was still arriving, as it would again.
    pub was_flowing: bool,
    /// From the start of the request to the end of the body.
    pub took: Duration,
}

/// Whether a status tells of the server's trouble, and says nothing of the page.
pub fn is_transient(status: u16) -> bool {
    matches!(status, 408 | 429 | 500..=599)
}

/// Why a body is incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    /// It passed the size limit.
    TooLarge,
    /// The request's time ran out.
    TimedOut,
    /// The connection ended early.
    Broken,
    /// Its compression is damaged, or of a kind that is not known.
    Undecodable,
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooLarge => "the body is larger than the limit",
            Self::TimedOut => "timed out while reading the body",
            Self::Broken => "the connection broke before the body ended",
            Self::Undecodable => "the body's compression is damaged or unknown",
        })
    }
}

/// A reply's status and headers.
#[derive(Clone)]
pub struct Head {
    /// The status code.
    pub status: u16,
    /// The protocol that the server spoke.
    pub version: Version,
    /// The headers, less `Content-Encoding` and `Content-Length` if the body was decoded.
    pub headers: HeaderMap,
    /// The server's address, unknown behind a proxy.
    pub peer: Option<SocketAddr>,
    /// The crawl uses a header, cookie or login of the user's, so a `Set-Cookie` may be a secret.
    pub signed_in: bool,
    pub(super) common_headers: Arc<HeaderMap>,
    pub(super) asked_with: Option<Validators>,
}

impl Head {
    /// The `Content-Type` as it was sent, parameters included. Of several, the last counts.
    pub fn content_type(&self) -> Option<&str> {
        self.values(header::CONTENT_TYPE)
            .filter(|value| !value.is_empty())
            .last()
    }

    /// Each value of a header that is text.
    pub fn values(&self, name: HeaderName) -> impl Iterator<Item = &str> {
        self.headers
            .get_all(name)
            .into_iter()
            .filter_map(|value| str::from_utf8(value.as_bytes()).ok())
    }

    /// The `Location`, unresolved, with raw bytes outside ASCII percent-encoded as browsers do.
    pub fn location(&self) -> Option<String> {
        let raw = self.headers.get(header::LOCATION)?.as_bytes();
        Some(percent_encode(raw, CONTROLS).to_string())
    }

    /// How long `Retry-After` asks to wait, whether in seconds or as a date. It is not capped.
    pub fn retry_after(&self, now: SystemTime) -> Option<Duration> {
        let text = self.text(header::RETRY_AFTER)?;
        if let Ok(seconds) = text.parse() {
            return Duration::try_from_secs_f64(seconds).ok();
        }
        let until = httpdate::parse_http_date(text).ok()?;
        // The server's own clock, where it is given, cancels any difference from ours.
        let server_now = self.text(header::DATE).map(httpdate::parse_http_date);
        let now = server_now.and_then(Result::ok).unwrap_or(now);
        Some(until.duration_since(now).unwrap_or_default())
    }

    /// What a later request can send to ask whether the page has changed.
    pub fn validators(&self) -> Validators {
        let short = |name: HeaderName| {
            let bytes = self.headers.get(name)?.as_bytes();
            (bytes.len() <= MAX_VALIDATOR_BYTES).then(|| header_text::from_bytes(bytes))
        };
        Validators {
            etag: short(header::ETAG),
            last_modified: short(header::LAST_MODIFIED),
        }
    }

    /// Whether a vendor's header says that the reply is a check for robots.
    pub fn is_challenge(&self) -> bool {
        [
            "cf-mitigated",
            "x-amzn-waf-action",
            "x-vercel-mitigated",
            "sg-captcha",
        ]
        .iter()
        .any(|&name| self.headers.contains_key(name))
    }

    /// Whether the reply sets a cookie.
    pub fn sets_cookie(&self) -> bool {
        self.headers.contains_key(header::SET_COOKIE)
    }

    /// The value of each `X-Robots-Tag` header.
    pub fn robots_tags(&self) -> impl Iterator<Item = &str> {
        const X_ROBOTS_TAG: HeaderName = HeaderName::from_static("x-robots-tag");
        self.values(X_ROBOTS_TAG)
    }

    /// The request's headers, less `Host`, cookies and everything that the user supplied.
    pub fn request_headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::clone(&self.common_headers);
        headers.extend(self.asked_with.iter().flat_map(Validators::conditions));
        headers
    }

    fn text(&self, name: HeaderName) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }
}

/// Leaves out the headers, which may hold the user's session.
impl fmt::Debug for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}", self.version, self.status)
    }
}
