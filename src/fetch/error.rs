//! Why a fetcher could not be set up, or a request got no reply.

use std::error::Error;
use std::path::PathBuf;
use std::{io, iter};

use http::HeaderName;

use super::dns::{LookupFailed, NoSuchName};
use super::guard::NotPublic;
use super::tls;

/// A setting that cannot be used. The message never holds a secret.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// A header is not `Name: value`.
    #[error("a header must be written as \"Name: value\", with no spaces in the name")]
    HeaderForm,
    /// A header's value cannot be sent.
    #[error("the value of the {0} header holds a line break or another control character")]
    HeaderValue(HeaderName),
    /// A header would break the framing of requests.
    #[error("the {0} header cannot be set, because requests have no body")]
    HeaderReserved(HeaderName),
    /// A proxy URL is malformed.
    #[error(
        "a proxy must be written as SCHEME://[USER:PASSWORD@]HOST[:PORT], where SCHEME is http, \
         https, socks4 or socks5 and special characters in the password are percent-encoded"
    )]
    ProxyForm,
    /// A proxy variable is malformed.
    #[error("the variable {0} does not hold an http, https, socks4 or socks5 proxy URL")]
    ProxyVariable(&'static str),
    /// The CA file cannot be used.
    #[error("cannot use the CA file {}: {reason}", path.display())]
    CaFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
}

/// A request that ended before a reply's head arrived.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FetchError {
    /// What kind of failure it was, which decides whether to try again.
    pub kind: Failure,
    /// What it says of the host.
    pub cause: Cause,
    /// The root cause in one short line, with no URL or secret.
    pub message: String,
    /// This machine has no way there, as when it is offline or lacks IPv6.
    pub(crate) lacks_route: bool,
}

/// The kinds of [`FetchError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The request never reached the server: DNS, connecting, TLS or the proxy failed.
    Unreachable,
    /// The server may have got the request, but hung up or took too long.
    NoReply,
    /// The server answered with something other than HTTP.
    NotHttp,
    /// The address guard refused the host.
    PrivateAddress,
    /// The URL cannot be sent.
    BadRequest,
    /// This machine ran out of disk or file descriptors. The page is not at fault.
    Local,
    /// The request was not made, since its host has never answered.
    GivenUp,
}

/// What a [`FetchError`] says of the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Nothing: our own network may be at fault.
    Unknown,
    /// Its name was resolved, and its address gave no answer.
    Silent,
    /// It has no address, refused the connection, or has a bad certificate.
    Refused,
    /// It listens, but does not speak TLS.
    NoHttps,
}

/// A certificate's names can be in a message, and a server chooses those.
const MAX_MESSAGE_CHARS: usize = 200;

/// `ENFILE` and `EMFILE`, for which `io::ErrorKind` has no name.
const OUT_OF_DESCRIPTORS: [i32; 2] = [23, 24];

/// `HostUnreachable` is not among these, since a router near the host sends it.
const NO_ROUTE: [io::ErrorKind; 3] = [
    io::ErrorKind::NetworkUnreachable,
    io::ErrorKind::NetworkDown,
    io::ErrorKind::AddrNotAvailable,
];

impl FetchError {
    pub(crate) fn new(kind: Failure, message: impl ToString) -> Self {
        let message = message.to_string();
        let printable = message.chars().filter(|c| !c.is_control());
        let message = printable.take(MAX_MESSAGE_CHARS).collect();
        Self {
            kind,
            cause: Cause::Unknown,
            message,
            lacks_route: false,
        }
    }

    pub(super) fn because(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    /// Names an error by its root cause. `otherwise` is its kind unless a cause tells more.
    pub(super) fn caused_by(error: &(dyn Error + 'static), otherwise: Failure) -> Self {
        let kind = if causes(error).any(|cause| cause.is::<NotPublic>()) {
            Failure::PrivateAddress
        } else if causes(error).any(is_out_of_descriptors) {
            Failure::Local
        } else {
            otherwise
        };
        let is_refusal = causes(error).any(|cause| cause.is::<NoSuchName>())
            || has_kind(error, &[io::ErrorKind::ConnectionRefused]);
        let lacks_route = has_kind(error, &NO_ROUTE)
            || causes(error)
                .filter_map(|cause| cause.downcast_ref())
                .any(LookupFailed::is_offline);
        Self {
            cause: if is_refusal {
                Cause::Refused
            } else {
                Cause::Unknown
            },
            lacks_route,
            ..Self::new(kind, causes(error).last().unwrap_or(error))
        }
    }

    pub(super) fn of_request(error: reqwest::Error) -> Self {
        let error = error.without_url();
        if error.is_connect() && error.is_timeout() {
            return Self::new(Failure::Unreachable, "timed out while connecting");
        }
        if let Some(rustls::Error::InvalidCertificate(fault)) = causes(&error).find_map(tls_error) {
            return Self::new(Failure::Unreachable, tls::describe(fault)).because(Cause::Refused);
        }
        if causes(&error).any(|cause| cause.to_string().contains("InvalidContentType")) {
            return Self::new(
                Failure::Unreachable,
                "the server does not speak TLS; if it speaks plain HTTP, the URL needs http://",
            )
            .because(Cause::NoHttps);
        }
        let hangs_up = has_kind(
            &error,
            &[io::ErrorKind::UnexpectedEof, io::ErrorKind::ConnectionReset],
        );
        if error.is_connect() && (hangs_up || causes(&error).find_map(tls_error).is_some()) {
            return Self::caused_by(&error, Failure::Unreachable).because(Cause::NoHttps);
        }
        let kind = if error.is_connect() {
            Failure::Unreachable
        } else if error.is_builder() {
            Failure::BadRequest
        } else if causes(&error).any(is_parse_error) {
            Failure::NotHttp
        } else {
            Failure::NoReply
        };
        Self::caused_by(&error, kind)
    }
}

/// An error, then its source, and so on down to the root cause.
pub(super) fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| error.source())
}

/// An `io::Error` does not give what it wraps as its source.
fn tls_error<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a rustls::Error> {
    let wrapped = || tls_error(error.downcast_ref::<io::Error>()?.get_ref()?);
    error.downcast_ref().or_else(wrapped)
}

/// Whether some cause is an `io::Error` of one of these kinds.
pub(super) fn has_kind(error: &(dyn Error + 'static), kinds: &[io::ErrorKind]) -> bool {
    causes(error)
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| {
            kinds.contains(&cause.kind())
                || cause
                    .get_ref()
                    .is_some_and(|wrapped| has_kind(wrapped, kinds))
        })
}

fn is_out_of_descriptors(error: &(dyn Error + 'static)) -> bool {
    let code = error.downcast_ref().and_then(io::Error::raw_os_error);
    code.is_some_and(|code| OUT_OF_DESCRIPTORS.contains(&code))
}

/// reqwest does not pass on hyper's `is_parse`, so this goes by wording, which a test pins.
fn is_parse_error(error: &(dyn Error + 'static)) -> bool {
    let text = error.to_string();
    text.contains(" parsed") || text.contains("head is too large")
}
