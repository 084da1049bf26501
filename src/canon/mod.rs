//! URL to key, with the rules that were applied. No I/O.
//!
//! A *request URL* is what a browser would send for: WHATWG form, no fragment, no userinfo. A
//! *key* is the one spelling that stands for all URLs of the same page. Keys are only compared,
//! never requested. They are stored on disk, so a change to any rule is a change of format.
//!
//! ```
//! use bloomcrawl::canon::{KeyRules, Normalizer, Rule};
//!
//! let normalizer = Normalizer::new(&KeyRules::default());
//! let key = normalizer.key("HTTPS://Example.com/p?z=1&utm_source=mail&a=2#top")?;
//! assert_eq!(key.text, "https://example.com/p?a=2&z=1");
//! assert_eq!(key.fired.strongest(), Some(Rule::Tracking));
//! # Ok::<(), bloomcrawl::canon::UrlError>(())
//! ```

mod aggressive;
mod escapes;
mod junk;
mod key;
mod param_lists;
mod parts;
mod resolve;
mod rule;
mod scan;
mod settings;
pub(crate) mod suffix;

#[cfg(feature = "crawl")]
pub(crate) use aggressive::without_www;
pub use key::{Key, Normalizer};
pub use parts::Parts;
pub use resolve::{Resolver, page_url, request_url};
pub use rule::{AppliedRules, Rule};
pub use settings::{HostParams, KeyRules, RuleSet};

use url::Url;

/// The longest URL that is accepted, in bytes, not counting a fragment that is dropped.
pub const MAX_URL_BYTES: usize = 16 * 1024;

/// Why a text is no URL to crawl. It never holds the text, which may have a password in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UrlError {
    /// It does not parse, or is relative with nothing to resolve it against.
    #[error("not a URL")]
    Invalid,
    /// Its scheme is another, such as `mailto:`.
    #[error("not an http or https URL")]
    NotHttp,
    /// It is longer than [`MAX_URL_BYTES`].
    #[error("URL is longer than {MAX_URL_BYTES} bytes")]
    TooLong,
}

fn check_length(url: &str) -> Result<(), UrlError> {
    if url.len() > MAX_URL_BYTES {
        return Err(UrlError::TooLong);
    }
    Ok(())
}

fn only_http(parsed: Result<Url, url::ParseError>) -> Result<Url, UrlError> {
    let url = parsed.map_err(|_| UrlError::Invalid)?;
    match url.scheme() {
        "http" | "https" => Ok(url),
        _ => Err(UrlError::NotHttp),
    }
}

/// Splits before the first `mark`; the second half is empty if there is none.
fn split_before(text: &str, mark: u8) -> (&str, &str) {
    text.split_at(memchr::memchr(mark, text.as_bytes()).unwrap_or(text.len()))
}

/// What follows `prefix`, if `text` starts with it in any letter case.
pub(crate) fn strip_prefix_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}
