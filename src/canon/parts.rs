//! A view of the pieces of a URL that is already in WHATWG form.

use super::split_before;

/// The pieces of a request URL or a key, found without parsing or allocating.
///
/// Any other text gives pieces that mean little, but never a panic.
#[derive(Clone, Copy, Debug)]
pub struct Parts<'a> {
    /// The URL less its fragment.
    url: &'a str,
    scheme_end: usize,
    path_start: usize,
}

impl<'a> Parts<'a> {
    /// Finds the pieces of `url`.
    pub fn of(url: &'a str) -> Self {
        let (url, _) = split_before(url, b'#');
        let scheme_end = ["https://", "http://"]
            .into_iter()
            .find(|scheme| url.starts_with(scheme))
            .map_or(0, str::len);
        let (authority, _) = split_before(&url[scheme_end..], b'/');
        Self {
            url,
            scheme_end,
            path_start: scheme_end + authority.len(),
        }
    }

    /// Whether the scheme is `https`.
    pub fn is_https(self) -> bool {
        self.scheme_end == "https://".len()
    }

    /// All before the path: `http://host:8080`. Only a key may have userinfo in it.
    pub fn origin(self) -> &'a str {
        &self.url[..self.path_start]
    }

    /// The host, and the port unless it is the default: `host:8080`.
    pub fn authority(self) -> &'a str {
        let all = &self.url[self.scheme_end..self.path_start];
        memchr::memrchr(b'@', all.as_bytes()).map_or(all, |at| &all[at + 1..])
    }

    /// The host; an IPv6 address keeps its brackets.
    pub fn host(self) -> &'a str {
        split_port(self.authority()).0
    }

    /// The port, or the scheme's default.
    pub fn port(self) -> u16 {
        let default = if self.is_https() { 443 } else { 80 };
        split_port(self.authority()).1.unwrap_or(default)
    }

    /// The path, from its first slash.
    pub fn path(self) -> &'a str {
        split_before(self.path_and_query(), b'?').0
    }

    /// What follows the `?`, if there is one.
    pub fn query(self) -> Option<&'a str> {
        split_before(self.path_and_query(), b'?').1.get(1..)
    }

    /// What a request line carries.
    pub fn path_and_query(self) -> &'a str {
        &self.url[self.path_start..]
    }

    /// Each parameter's name and its whole `name=value` pair, both undecoded.
    pub fn params(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        pairs(self.query().unwrap_or_default()).filter(|(_, pair)| !pair.is_empty())
    }

    /// The pairs as the site itself most likely reads them. Some, such as gitweb, separate them with `;`.
    #[cfg(feature = "crawl")]
    pub(crate) fn likely_pairs(self) -> impl Iterator<Item = &'a str> {
        let query = self.query().unwrap_or_default();
        let has_semicolons = !query.contains('&')
            && query
                .split_once(';')
                .is_some_and(|(_, rest)| rest.contains('='));
        (query.split(if has_semicolons { ';' } else { '&' })).filter(|pair| !pair.is_empty())
    }
}

/// The name and the whole of each piece between `&`s, empty pieces too.
pub(super) fn pairs(query: &str) -> impl Iterator<Item = (&str, &str)> {
    // Pairs are short, so a plain loop beats setting up a search.
    let before = |text: &str, mark| {
        text.bytes()
            .position(|byte| byte == mark)
            .unwrap_or(text.len())
    };
    let mut rest = Some(query);
    std::iter::from_fn(move || {
        let (pair, more) = rest?.split_at(before(rest?, b'&'));
        rest = more.get(1..);
        Some((&pair[..before(pair, b'=')], pair))
    })
}

pub(super) fn split_port(authority: &str) -> (&str, Option<u16>) {
    let before_digits = authority.trim_end_matches(|c: char| c.is_ascii_digit());
    match before_digits.strip_suffix(':') {
        Some(host) => (host, authority[before_digits.len()..].parse().ok()),
        None => (authority, None),
    }
}
