//! The key that replay tools look a URL up by.
//!
//! It merges far more than the crawl's own keys do. That is no choice of ours: a record is found
//! only if this gives what pywb computes from the URL.

use std::sync::LazyLock;

use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use regex::Regex;
use url::{Position, Url};

const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%');

static PATH_SESSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(.*/)\((?:(?:[a-z]\([0-9a-z]{24}\))+|[0-9a-z]{24})\)/([^?]+\.aspx.*)$")
        .expect("the pattern is valid")
});

static QUERY_SESSION: LazyLock<Regex> = LazyLock::new(|| {
    let ids = "(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}\
        |aspsessionid[a-z]{8}=[a-z]{24}\
        |cfid=[^&]+&cftoken=[^&]+";
    Regex::new(&format!("(?:{ids})(?:&|$)")).expect("the pattern is valid")
});

/// `http://www.Example.org/A/?b&a` becomes `org,example)/a?a&b`.
pub(super) fn surt(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    let host = without_www(host.trim_matches(['.', '[', ']']));
    let mut key = host.rsplit('.').collect::<Vec<_>>().join(",");
    key += &url[Position::AfterHost..Position::AfterPort];
    key.push(')');

    let path = respell(url.path());
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    let path = format!("/{}", segments.join("/"));
    if path.contains("/(") {
        key += &PATH_SESSION.replace(&path, "$1$2");
    } else {
        key += &path;
    }

    if let Some(query) = url.query().map(respell) {
        let query = QUERY_SESSION.replace_all(&query, "");
        let mut parameters: Vec<&str> = query.split('&').collect();
        parameters.sort_by_key(|pair| match pair.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (*pair, None),
        });
        if !query.is_empty() {
            key.push('?');
            key += &parameters.join("&");
        }
    }
    key
}

/// Drops `www.`, `www2.` and the like.
fn without_www(host: &str) -> &str {
    let after_www = host.strip_prefix("www").and_then(|rest| {
        let after_digits = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        after_digits.strip_prefix('.')
    });
    after_www.unwrap_or(host)
}

/// Decodes escapes until none is left, then escapes once, all in lower case.
fn respell(text: &str) -> String {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut bytes = Vec::with_capacity(text.len());
    for byte in text.bytes() {
        bytes.push(byte);
        // A decoded byte can complete an earlier escape. Catching that here keeps it to one pass.
        while let [.., b'%', high, low] = bytes[..]
            && let (Some(high), Some(low)) = (digit(high), digit(low))
        {
            bytes.truncate(bytes.len() - 3);
            bytes.push((high * 16 + low) as u8);
        }
    }
    let mut spelled: String = percent_encode(&bytes, ESCAPED).collect();
    spelled.make_ascii_lowercase();
    spelled
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_spelled_as_pywb_spells_them() {
        let token = "0123456789abcdef0123456789ABCDEF";
        for (url, key) in [
            ("http://www.Example.org/A/?b&a", "org,example)/a?a&b"),
            ("https://www2.a.test:8443//x//y?", "test,a:8443)/x/y"),
            ("http://127.0.0.1:81/", "1,0,0,127:81)/"),
            ("http://a.test/%2541 é%", "test,a)/a%20%c3%a9%25"),
            ("http://a.test/?a-b=1&a=2&a", "test,a)/?a&a=2&a-b=1"),
            (&format!("http://a.test/?PHPSESSID={token}&x"), "test,a)/?x"),
        ] {
            assert_eq!(surt(&url.parse().unwrap()), key);
        }
    }
}
