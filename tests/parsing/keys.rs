//! Each rule, and the user's lists.

use std::borrow::Cow;

use bloomcrawl::canon::Rule::*;
use bloomcrawl::canon::RuleSet::{Aggressive, Safe, Standard};
use bloomcrawl::canon::{
    AppliedRules, KeyRules, MAX_URL_BYTES, Normalizer, Parts, Resolver, Rule, RuleSet, UrlError,
    request_url,
};
use encoding_rs::UTF_8;

use crate::support::normalizer;

fn configured(toml: &str) -> Normalizer {
    Normalizer::new(&toml::from_str(toml).unwrap())
}

#[test]
fn each_rule_fires_alone_and_only_from_its_own_set() {
    #[rustfmt::skip]
    let cases: &[(RuleSet, Rule, &str, &str)] = &[
        (Safe, Fragment, "https://h/p#a b", "https://h/p"),
        (Safe, Syntax, "HTTPS://H:443/a/../p", "https://h/p"),
        (Safe, Syntax, "https://bücher.test", "https://xn--bcher-kva.test/"),
        (Safe, Escapes, "https://h/%7e%2f?%61=%e9", "https://h/~%2F?a=%E9"),
        (Standard, EmptyQuery, "https://h/p?", "https://h/p"),
        (Standard, EmptyQuery, "https://h/p?a=1&&b&", "https://h/p?a=1&b"),
        (Standard, ParamOrder, "https://h/p?z=2&a=9&z=1", "https://h/p?a=9&z=2&z=1"),
        (Standard, Tracking, "https://h/p?UTM_Source=x&a=1&fbclid", "https://h/p?a=1"),
        (Standard, SessionId, "https://h/p;jsessionid=0123456789ABCDEF.n1?a", "https://h/p?a"),
        (Standard, SessionId, "https://h/(S(lit3py55t21z5v55vlm25s55))/p", "https://h/p"),
        (Standard, SessionId, "https://h/p?sid=0123456789abcdef0123456789abcdef", "https://h/p"),
        (Standard, SessionId, "https://h/p?ASPSESSIONIDQQGGGNCU=ABCDEFGHIJKLMNOP", "https://h/p"),
        (Aggressive, Scheme, "http://u:p@h:8080/p", "https://u:p@h:8080/p"),
        (Aggressive, Www, "https://www.h.test/p", "https://h.test/p"),
        (Aggressive, TrailingSlash, "https://h/p/?a", "https://h/p?a"),
        (Aggressive, IndexFile, "https://h/Index.PHP?a", "https://h/?a"),
        (Aggressive, PathCase, "https://h/A%C3%A9B?Q", "https://h/a%C3%A9b?Q"),
    ];
    for &(rules, rule, url, expected) in cases {
        let key = normalizer(rules).key(url).unwrap();
        assert_eq!((&*key.text, key.fired), (expected, rule.into()), "{url}");
        let weaker = match rules {
            Safe => continue,
            Standard => Safe,
            Aggressive => Standard,
        };
        assert_eq!(normalizer(weaker).key(url).unwrap().text, url);
    }
}

#[test]
fn what_real_sites_tell_apart_is_its_own_key_and_is_not_copied() {
    for url in [
        "http://www.h.test/Img/A.png",
        "http://h/a//b/",
        "http://h/a%2Fb?k=%252F&q=a+b%20c%E9",
        "http://h/item?a=&b&id=1&ref=x&source=y",
        "http://h/talk?session_id=3f2b8c1e-5d4a-4e7b-9c0d-1a2b3c4d5e6f&sid=1234",
        "http://h/story?sid=507f1f77bcf86cd799439011",
        "http://h/p;jsessionid=1?PHPSESSID=short",
        "http://h/wiki/Mercury_(planet);v=2",
        "http://h/90%+of%%341",
        "http://127.0.0.1:8080/.well-known/index.html",
    ] {
        let key = normalizer(Standard).key(url).unwrap();
        assert!(
            matches!(key.text, Cow::Borrowed(text) if text == url),
            "{url}"
        );
        assert!(key.fired.is_empty(), "{url}");
    }
}

#[test]
fn routes_and_userinfo_stay_in_a_key_but_not_in_a_request() {
    for url in ["http://h/#!/a", "http://h/#/a?z&b", "http://u:p@h/"] {
        assert_eq!(normalizer(Standard).key(url).unwrap().text, url);
        assert_eq!(request_url(url).unwrap(), "http://h/");
    }
    assert_eq!(request_url("http://H/?z&a").unwrap(), "http://h/?z&a");
}

#[test]
fn the_users_lists_apply_by_name_prefix_path_and_host() {
    let normalizer = configured(
        r#"
        ignore-params = ["from", "x_*", "/shop/*/item-*.html?view", "f[é]"]
        keep-params = ["x_page", "utm_id", "jsessionid"]
        hosts."A.test" = { ignore-params = ["a"], keep-params = ["from"] }
        hosts."b.test:80" = { ignore-params = ["b"] }
        "#,
    );
    for (url, query) in [
        ("http://h/p?from=nav&fromage", "fromage"),
        ("http://h/p?x_a&x_page=2", "x_page=2"),
        ("http://h/p?utm_id=1&utm_term=2", "utm_id=1"),
        ("http://h/p?f%5B%C3%A9%5D=1&g", "g"),
        ("http://h/shop/hats/item-7.html?view=1&w", "w"),
        ("http://h/shop/a/b/item-7.html?view=1", "view=1"),
        ("http://a.test:81/?a&b&from", "b&from"),
        ("http://b.test/?a&b", "a"),
        ("https://b.test/?a&b", "a&b"),
    ] {
        let key = normalizer.key(url).unwrap();
        assert_eq!(Parts::of(&key.text).query(), Some(query), "{url}");
    }
    let kept = "http://h/p;jsessionid=0123456789ABCDEF";
    assert_eq!(normalizer.key(kept).unwrap().text, kept);

    let safe = configured("rules = 'safe'\nignore-params = ['from']");
    let key = safe.key("http://h/p?from=nav").unwrap();
    assert_eq!((&*key.text, key.fired), ("http://h/p", IgnoredParam.into()));
}

#[test]
fn entries_still_match_when_aggressive_rules_respell_the_url() {
    let normalizer =
        configured("rules = 'aggressive'\nhosts.'www.h.test:80'.ignore-params = ['/List/?v']");
    let key = normalizer.key("http://www.h.test/List/?v=1").unwrap();
    assert_eq!(key.text, "https://h.test/list");
}

#[test]
fn settings_with_one_meaning_are_equal_and_can_be_stored() {
    let tidy = |text| toml::from_str::<KeyRules>(text).unwrap().tidied();
    let one = tidy("ignore-params = ['b', 'a', 'b']\nhosts.'Bücher.test'.keep-params = ['k']");
    let other = tidy(
        "ignore-params = ['a', 'b']\nhosts.'xn--bcher-kva.test'.keep-params = ['k']\n[hosts.x]",
    );
    assert_eq!(one, other);
    let stored = postcard::to_vec(&one).unwrap();
    assert_eq!(postcard::from_bytes::<KeyRules>(&stored).unwrap(), one);
    assert!(toml::from_str::<KeyRules>("ignore-param = []").is_err());
}

#[test]
fn errors_name_their_cause() {
    let long = format!("http://h/{}", "a".repeat(MAX_URL_BYTES));
    let grows = format!("http://h/{}", "é".repeat(MAX_URL_BYTES / 4));
    let resolver = Resolver::new("http://h/", UTF_8).unwrap();
    for (url, error) in [
        ("http://a b/", UrlError::Invalid),
        ("mailto:a@h", UrlError::NotHttp),
        (&long, UrlError::TooLong),
        (&grows, UrlError::TooLong),
    ] {
        assert_eq!(normalizer(Standard).key(url), Err(error));
        assert_eq!(request_url(url), Err(error));
        let mut out = String::from("kept");
        assert_eq!(resolver.resolve(url, &mut out), Err(error));
        assert_eq!(out, "kept");
    }
    assert_eq!(
        request_url(&format!("http://h/#{long}")).unwrap(),
        "http://h/"
    );
}

#[test]
fn resolving_reports_only_what_was_respelled() {
    let resolver = Resolver::new("http://h/d/p", UTF_8).unwrap();
    let fired = |href| resolver.resolve(href, &mut String::new()).unwrap();
    for href in ["../a b", " http://h/a ", "//H/a", "http://[::1]/"] {
        assert_eq!(fired(href), AppliedRules::default(), "{href}");
    }
    assert_eq!(fired("#top"), Fragment.into());
    let both = fired("HTTP://h:80/#top");
    assert_eq!(both.iter().collect::<Vec<_>>(), [Fragment, Syntax]);
    assert_eq!(both.strongest(), Some(Syntax));
    assert_eq!(both ^ Syntax.into(), both.without(Syntax));
}
