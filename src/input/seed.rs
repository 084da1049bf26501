//! Seeds: what a person types or lists, as URLs to request.

use std::iter;
use std::net::Ipv4Addr;
use std::path::Path;

use url::{Host, Url};

use super::text::is_comment;
use super::{Flaw, Format, InputError, List, Row, shown};
use crate::canon::suffix::has_known_suffix;

/// Top-level names that are in use on private networks or reserved for tests.
const PRIVATE_SUFFIXES: [&str; 8] = [
    "localhost",
    "local",
    "internal",
    "lan",
    "home",
    "corp",
    "test",
    "example",
];

/// One seed of a list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SeedLine {
    /// Where it is, counting from 1.
    pub line: u64,
    /// An absolute http(s) URL, with its name and password if it had them.
    pub url: Result<String, BadSeed>,
    /// It was given without a scheme, so its `https` is a guess.
    pub lacks_scheme: bool,
}

impl SeedLine {
    /// One seed that was typed, as [`seed_url`] reads it.
    pub fn of(text: &str) -> Self {
        Self {
            line: 1,
            url: seed_url(text),
            lacks_scheme: scheme(unwrapped(text)).is_none(),
        }
    }

    /// The seed as a crawl takes it: `//example.org/` if it lacks a scheme, and otherwise its URL.
    pub fn into_seed(self) -> Result<String, BadSeed> {
        self.url.map(|url| match url.strip_prefix("https:") {
            Some(rest) if self.lacks_scheme => rest.into(),
            _ => url,
        })
    }
}

/// Text that is no seed. Its message is safe for a terminal and shows no password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("\"{text}\" {fault}")]
pub struct BadSeed {
    text: String,
    fault: Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum Fault {
    #[error("is not a URL or a domain name; a URL starts with https:// or http://")]
    NotAUrl,
    #[error("is not an http or https URL")]
    OtherScheme,
    #[error("is not a valid URL: {0}")]
    Invalid(url::ParseError),
    #[error("holds more than one URL; put each on its own line")]
    Several,
    #[error("is not UTF-8; save the list as UTF-8")]
    NotUtf8,
    #[error("has nothing in the column or field of the URLs")]
    Missing,
    #[error("{0}")]
    Row(Flaw),
}

impl Fault {
    fn of(self, text: &[u8]) -> BadSeed {
        BadSeed {
            text: shown(text),
            fault: self,
        }
    }
}

/// Streams the seeds of a list, or of standard input for `-`. Blank lines, comments, and a table's
/// title and header are passed over. A bad line is an item like any other; an `Err` ends the list.
pub fn seeds(
    path: &Path,
) -> Result<impl Iterator<Item = Result<SeedLine, InputError>> + Send + use<>, InputError> {
    Ok(List::open(path, &Format::Detect)?.seeds())
}

impl List {
    /// The rows of this list as [`seeds`] gives them.
    pub fn seeds(mut self) -> impl Iterator<Item = Result<SeedLine, InputError>> + Send {
        let mut ready = Vec::new().into_iter();
        iter::from_fn(move || {
            loop {
                if let Some(seed) = ready.next() {
                    return Some(Ok(seed));
                }
                match self.next()? {
                    Ok(batch) => {
                        ready = batch
                            .rows()
                            .filter_map(seed_line)
                            .collect::<Vec<_>>()
                            .into_iter()
                    }
                    Err(error) => return Some(Err(error)),
                }
            }
        })
    }
}

fn seed_line(row: Row<'_>) -> Option<SeedLine> {
    let url = match row.value.map(str::from_utf8) {
        Ok(Ok(text)) if !text.is_empty() => seed_url(text),
        Ok(Ok(_)) => Err(Fault::Missing.of(row.text)),
        Ok(Err(_)) => Err(Fault::NotUtf8.of(row.text)),
        Err(flaw) => Err(Fault::Row(flaw).of(row.text)),
    };
    // A row of a table may well start with a `#`, as in "#1,https://example.org/".
    let commented = is_comment(row.text) && url.is_err();
    (!commented).then_some(SeedLine {
        line: row.line,
        url,
        lacks_scheme: row
            .value
            .is_ok_and(|text| scheme(unwrapped(&String::from_utf8_lossy(text))).is_none()),
    })
}

/// One seed as an absolute http(s) URL. A bare domain, with or without a port and a path, gets
/// `https://`. Quotes or angle brackets around it, and a ` # comment` after it, are dropped.
///
/// ```
/// use bloomcrawl::input::seed_url;
///
/// assert_eq!(seed_url("example.org:8443/docs").unwrap(), "https://example.org:8443/docs");
/// assert!(seed_url("seeds.txt").is_err());
/// ```
pub fn seed_url(text: &str) -> Result<String, BadSeed> {
    parse(unwrapped(text))
        .map(String::from)
        .map_err(|fault| fault.of(text.trim().as_bytes()))
}

/// How strongly a cell suggests that its column holds the URLs: 2 for a URL, 1 for a bare domain.
pub(super) fn url_weight(cell: &[u8]) -> usize {
    let cell = String::from_utf8_lossy(cell);
    let text = unwrapped(&cell);
    match parse(text) {
        Ok(_) if scheme(text).is_some() => 2,
        Ok(_) => 1,
        Err(_) => 0,
    }
}

fn unwrapped(text: &str) -> &str {
    // Text that was pasted or joined from several files brings invisible marks along.
    let padding =
        |letter: char| letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}');
    let comment = [" #", "\t#"]
        .iter()
        .filter_map(|mark| text.find(mark))
        .min();
    let text = text[..comment.unwrap_or(text.len())].trim_matches(padding);
    [('"', '"'), ('\'', '\''), ('<', '>'), ('“', '”')]
        .iter()
        .find_map(|&(open, close)| text.strip_circumfix(open, close))
        .map_or(text, str::trim)
}

fn scheme(text: &str) -> Option<&str> {
    let (scheme, _) = text.split_once("://")?;
    scheme
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"+-".contains(&byte))
        .then_some(scheme)
}

fn parse(text: &str) -> Result<Url, Fault> {
    let url = match scheme(text) {
        Some(_) => Url::parse(text).map_err(Fault::Invalid)?,
        None => bare_domain(text.trim_prefix("//")).ok_or(Fault::NotAUrl)?,
    };
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Fault::OtherScheme);
    }
    if text
        .split_whitespace()
        .skip(1)
        .any(|word| scheme(word).is_some())
    {
        return Err(Fault::Several);
    }
    // The parser would drop a tab and join what it separates, and lets `a.org,b.org` be a host.
    let odd_host = url
        .domain()
        .is_some_and(|host| host.contains([',', ';', '"', '\'', '*', '=']));
    if odd_host || text.contains(['\t', '\n', '\r']) {
        return Err(Fault::NotAUrl);
    }
    Ok(url)
}

/// Nearly any word parses as a host, so this asks for a sign that a host was meant.
fn bare_domain(text: &str) -> Option<Url> {
    let url = Url::parse(&format!("https://{text}")).ok()?;
    let authority = text.split(['/', '?', '#']).next()?;
    let meant = match url.host()? {
        Host::Domain(name) => {
            let name = name.trim_end_matches('.');
            let public = name.contains('.') && has_known_suffix(name);
            let private = name
                .rsplit_once('.')
                .is_some_and(|(_, last)| PRIVATE_SUFFIXES.contains(&last));
            let port = authority
                .rsplit_once(':')
                .is_some_and(|(_, port)| port.parse::<u16>().is_ok());
            public || private || port || name == "localhost"
        }
        // The parser also takes "3.14" and "2024" for addresses.
        Host::Ipv4(_) => authority.split(':').next()?.parse::<Ipv4Addr>().is_ok(),
        Host::Ipv6(_) => true,
    };
    (meant && !authority.is_empty() && !authority.contains('@')).then_some(url)
}
