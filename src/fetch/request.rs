//! What the caller decides about one request.

use http::header::{self, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};

use super::Head;

/// One GET request.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// An absolute http or https URL. Its userinfo and fragment are not sent.
    pub url: &'a str,
    /// How far the user has vouched for the URL's origin.
    pub trust: Trust,
    /// Whether the connection may stay open afterwards.
    pub connection: Connection,
    /// Makes the request conditional.
    pub validators: Option<&'a Validators>,
    /// Says from the head whether the body's bytes are needed. If not, it is counted and hashed.
    pub keep: fn(&Head) -> bool,
    /// Replaces the fetcher's limit on the body's size.
    pub max_body: Option<u64>,
}

/// How far the user has vouched for an origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// A seed names it: it gets the user's headers, cookies and login, and may be private.
    Named,
    /// It may be a private address, but gets no secrets.
    Address,
    /// A link or a redirect led to it: it must be public, and gets no secrets.
    Found,
}

/// What becomes of a connection after the reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, enum_map::Enum)]
pub enum Connection {
    /// It waits for another request, for at most [`IDLE_TIMEOUT`](super::IDLE_TIMEOUT).
    Keep,
    /// It is closed at once, and so holds no file descriptor.
    Close,
}

/// What a server said about a page's version, to ask later whether it has changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Validators {
    /// The reply's `ETag`.
    pub etag: Option<String>,
    /// The reply's `Last-Modified`.
    pub last_modified: Option<String>,
}

impl Validators {
    /// The headers of a conditional request.
    pub(super) fn conditions(&self) -> impl Iterator<Item = (HeaderName, HeaderValue)> {
        [
            (header::IF_NONE_MATCH, &self.etag),
            (header::IF_MODIFIED_SINCE, &self.last_modified),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some((name, value.as_ref()?.parse().ok()?)))
    }
}
