//! The short cuts agree with the WHATWG parser, and a key's key is itself.

use std::sync::LazyLock;

use bloomcrawl::canon::{KeyRules, Normalizer, Parts, Resolver, Rule, request_url};
use encoding_rs::UTF_8;
use proptest::prelude::*;
use url::{Position, Url};

use crate::support::{RULE_SETS, joined, seeded};

#[rustfmt::skip]
const HOST: &[&str] = &[
    "a", "a", "h.test", "h.test", "www.", "www.", ".", "-", "_", "A", "1", "0x", "127.0.0.1", "256",
    "xn--", "xn--bcher-kva", "é", "%41", "[::1]", "u:p@", ":", ":80", ":443", ":8080", ":080",
];
#[rustfmt::skip]
const TAIL: &[&str] = &[
    "/a-long/ordinary_Path.0", "abcdefghijklmn",
    "/", "/", "/", "/", "a", "B", "c:", "C|", ".", "..", "../", "./", "%2e", "%2E", "%", "%4", "%31",
    "%41", "%2f", "%C3", "?", "?", "&", "&", "=", "#", "#!", ";", "index.html", "utm_x", "from",
    ";jsessionid=0123456789abcdef", "(S(0123456789abcdef))", "PHPSESSID=0123456789abcdef", "\\",
];

fn tail() -> impl Strategy<Value = String> {
    let odd = prop_oneof![3 => Just(String::new()), 1 => "[\\x00-\\x7fé]"];
    (joined(TAIL, 6), odd, joined(TAIL, 4)).prop_map(|(a, b, c)| a + &b + &c)
}

fn url() -> impl Strategy<Value = String> {
    let scheme = prop::sample::select(&["http://", "https://", "https://", "HTTP://", "http:"][..]);
    let host = prop_oneof![Just("www.h.test".to_owned()), joined(HOST, 3)];
    (scheme, host, tail()).prop_map(|(scheme, host, tail)| format!("{scheme}{host}/{tail}"))
}

static NORMALIZERS: LazyLock<[Normalizer; 3]> = LazyLock::new(|| {
    let lists = "ignore-params = ['from', '/a*?B']\nhosts.'h.test:443'.ignore-params = ['a']";
    let lists: KeyRules = toml::from_str(lists).unwrap();
    RULE_SETS.map(|rules| {
        Normalizer::new(&KeyRules {
            rules,
            ..lists.clone()
        })
    })
});

fn as_request(url: Url) -> Option<String> {
    let rest = &url[Position::BeforeHost..Position::AfterQuery];
    matches!(url.scheme(), "http" | "https").then(|| format!("{}://{rest}", url.scheme()))
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn a_keys_key_is_itself(url in url()) {
        for normalizer in &*NORMALIZERS {
            if let Ok(key) = normalizer.key(&url) {
                prop_assert_eq!(key.fired.is_empty(), key.text == url);
                let again = normalizer.key(&key.text).unwrap();
                prop_assert_eq!(&again.text, &key.text);
                prop_assert!(again.fired.is_empty());
            }
        }
    }

    #[test]
    fn skipping_the_parser_changes_no_key(url in url()) {
        // A leading space means nothing, but only the parser knows that.
        let padded = format!(" {url}");
        for normalizer in &*NORMALIZERS {
            let [quick, parsed] = [&url, &padded].map(|url| {
                normalizer.key(url).map(|key| (key.text, key.fired.without(Rule::Syntax)))
            });
            prop_assert_eq!(quick, parsed);
        }
        prop_assert_eq!(request_url(&url).ok(), Url::parse(&url).ok().and_then(as_request));
    }

    #[test]
    fn resolving_equals_joining(base in url(), href in prop_oneof![
        4 => tail(), 1 => url(), 1 => url().prop_map(|url| url.replace("https:", ""))
    ]) {
        // `join` takes a segment such as `c:` for a drive that `..` cannot leave; browsers do not.
        let has_drive = |base: &str| base.contains(":/") || base.contains("|/");
        if let Ok(base) = request_url(&base)
            && !(has_drive(Parts::of(&base).path()) && href.starts_with('.'))
        {
            let mut out = String::new();
            let resolved = Resolver::new(&base, UTF_8).unwrap().resolve(&href, &mut out);
            // `join` refuses a third slash, which browsers skip.
            let base = Url::parse(&base).unwrap();
            let href = href.trim_matches(|c| c <= ' ');
            let has_host = href.replace('\\', "/").starts_with("//");
            let joined = match has_host {
                true => Url::parse(&format!("{}:{href}", base.scheme())),
                false => base.join(href),
            };
            let joined = joined.ok().and_then(as_request);
            prop_assert_eq!(resolved.ok().map(|_| out), joined);
        }
    }

    #[test]
    fn parts_equal_the_parsers(text in url()) {
        // Text that is not in form has no right answer, but must not panic.
        let raw = Parts::of(&text);
        let _ = (raw.host(), raw.port(), raw.params().count());
        if let Ok(url) = Url::parse(&text) {
            let parts = Parts::of(url.as_str());
            prop_assert_eq!(parts.is_https(), url.scheme() == "https");
            prop_assert_eq!(parts.origin(), &url[..Position::BeforePath]);
            prop_assert_eq!(parts.authority(), &url[Position::BeforeHost..Position::AfterPort]);
            prop_assert_eq!(Some(parts.host()), url.host_str());
            prop_assert_eq!(Some(parts.port()), url.port_or_known_default());
            prop_assert_eq!((parts.path(), parts.query()), (url.path(), url.query()));
            prop_assert_eq!(parts.params().count(), url.query_pairs().count());
        }
    }
}
