//! What the user decides about every request.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use http::header::{self, HeaderName, HeaderValue};

use super::{ProxyUrl, SetupError, header_text};

/// The limits and the access settings of a [`Fetcher`](super::Fetcher).
#[derive(Clone, Debug)]
pub struct FetchSettings {
    /// The `User-Agent` of every request.
    pub user_agent: String,
    /// The time for a whole request, body included. Connecting may take a third of it.
    pub timeout: Duration,
    /// The most bytes read of one body, counted after decoding.
    pub max_body: u64,
    /// Lets any request reach a private address.
    pub allow_private: bool,
    /// The most idle connections kept to one host.
    pub per_host: usize,
    /// Carries every request. Without it, the usual proxy variables apply.
    pub proxy: Option<ProxyUrl>,
    /// PEM certificates to trust beside the system's.
    pub ca_file: Option<PathBuf>,
    /// The bytes that all bodies together may hold in memory.
    pub body_memory: u64,
    /// Where bodies beyond `body_memory` wait, in unnamed files.
    pub spool_dir: PathBuf,
}

/// A request header of the user's, parsed from `Name: value`. Its value is never shown.
#[derive(Clone, PartialEq, Eq)]
pub struct Header {
    pub(crate) name: HeaderName,
    pub(crate) value: HeaderValue,
}

impl Header {
    /// The header's name, in lower case.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }
}

impl FromStr for Header {
    type Err = SetupError;

    fn from_str(line: &str) -> Result<Self, SetupError> {
        let (name, value) = line.split_once(':').ok_or(SetupError::HeaderForm)?;
        let name = HeaderName::from_str(name.trim()).map_err(|_| SetupError::HeaderForm)?;
        // These would promise a body that no request has.
        if name == header::CONTENT_LENGTH || name == header::TRANSFER_ENCODING {
            return Err(SetupError::HeaderReserved(name));
        }
        let Some(mut value) = header_text::to_value(value.trim()) else {
            return Err(SetupError::HeaderValue(name));
        };
        value.set_sensitive(true);
        Ok(Self { name, value })
    }
}

impl fmt::Debug for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: <hidden>", self.name)
    }
}
