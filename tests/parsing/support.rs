//! What several topics need.

use bloomcrawl::canon::{KeyRules, Normalizer, RuleSet};
use bloomcrawl::page::{self, Document, Links, Wants};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

pub const PAGE_URL: &str = "http://h.test/d/p.html";
pub const HTML: Option<&str> = Some("text/html");
pub const RULE_SETS: [RuleSet; 3] = [RuleSet::Safe, RuleSet::Standard, RuleSet::Aggressive];

pub fn normalizer(rules: RuleSet) -> Normalizer {
    Normalizer::new(&KeyRules {
        rules,
        ..KeyRules::default()
    })
}

pub fn read_as(body: impl AsRef<[u8]>, content_type: Option<&str>) -> Document {
    let wants = Wants {
        agent: "bloomcrawl".into(),
        ..Wants::default()
    };
    page::read(body.as_ref(), PAGE_URL, content_type, &wants)
}

pub fn read(body: impl AsRef<[u8]>) -> Document {
    read_as(body, HTML)
}

/// The URLs, less the test host's origin.
pub fn paths(links: &Links) -> Vec<&str> {
    let urls = links.iter().map(|link| link.url);
    urls.map(|url| url.trim_prefix("http://h.test")).collect()
}

/// Seeded; `PROPTEST_CASES` asks for a longer run.
pub fn seeded(cases: u32) -> Config {
    let default = Config::default();
    Config {
        cases: cases.max(default.cases),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..default
    }
}

/// Up to `most` of the `pieces`, in any order.
pub fn joined(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 0..=most).prop_map(|all| all.concat())
}

/// The pages of Debian's PostgreSQL and Python manuals.
pub fn manual_pages() -> Vec<(String, Vec<u8>)> {
    let mut pages = Vec::new();
    for folder in ["postgresql-doc-15/html", "python3/html/library"] {
        for entry in std::fs::read_dir(format!("/usr/share/doc/{folder}")).unwrap() {
            let path = entry.unwrap().path();
            if path.extension().is_some_and(|ending| ending == "html") {
                pages.push((path.display().to_string(), std::fs::read(path).unwrap()));
            }
        }
    }
    pages.sort();
    pages
}
