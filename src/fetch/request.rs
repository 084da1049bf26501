//! What the caller decides about one request.

use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use minicbor::{Decode, Encode};

use super::{CookieScope, Head, header_text};

/// One GET request.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// An absolute http or https URL. Its userinfo and fragment are not sent.
    pub url: &'a str,
    /// What it may reach and carry.
    pub trust: &'a Trust,
    /// Whether the connection may stay open afterwards.
    pub connection: Connection,
    /// Which later requests get the cookies that its reply sets.
    pub cookies: CookieScope,
    /// Makes the request conditional.
    pub validators: Option<&'a Validators>,
    /// Says from the head whether the body's bytes are needed. If not, it is counted and hashed.
    pub keep: fn(&Head) -> bool,
    /// Replaces the fetcher's limit on the body's size.
    pub max_body: Option<u64>,
}

/// What a request may reach and carry. The default is a public address, and no secret.
#[derive(Clone, Default)]
pub struct Trust {
    /// The host may have a private address.
    pub may_be_private: bool,
    /// Any certificate is accepted.
    pub is_insecure: bool,
    /// The user's headers and login for this origin.
    pub headers: HeaderMap,
    /// The user's own cookies go along.
    pub cookies: bool,
    /// The crawl has a secret of the user's for some origin, so a `Set-Cookie` may be one too.
    pub signed_in: bool,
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[rustfmt::skip]
pub struct Validators {
    /// The reply's `ETag`.
    #[n(0)] pub etag: Option<String>,
    /// The reply's `Last-Modified`.
    #[n(1)] pub last_modified: Option<String>,
}

impl Validators {
    /// The headers of a conditional request.
    pub(super) fn conditions(&self) -> impl Iterator<Item = (HeaderName, HeaderValue)> {
        [
            (header::IF_NONE_MATCH, &self.etag),
            (header::IF_MODIFIED_SINCE, &self.last_modified),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some((name, header_text::to_value(value.as_ref()?)?)))
    }
}
