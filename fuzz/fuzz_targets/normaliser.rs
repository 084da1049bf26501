//! A key's key is itself, and a link is requested in a form that needs no further change.
#![no_main]

use bloomcrawl::canon::{KeyRules, Normalizer, Resolver, RuleSet, request_url};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (url, href) = text.split_once('\0').unwrap_or((text, ""));
    for rules in [RuleSet::Safe, RuleSet::Standard, RuleSet::Aggressive] {
        let normalizer = Normalizer::new(&KeyRules {
            rules,
            ignore_params: vec!["x*".into()],
            ..KeyRules::default()
        });
        if let Ok(key) = normalizer.key(url) {
            assert_eq!(
                normalizer.key(&key.text).map(|again| again.text),
                Ok(key.text.clone()),
                "{rules}"
            );
        }
    }
    let mut link = String::new();
    if Resolver::new(url, encoding_rs::UTF_8)
        .and_then(|base| base.resolve(href, &mut link))
        .is_ok()
    {
        assert_eq!(request_url(&link), Ok(link.clone()));
    }
});
