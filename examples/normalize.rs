//! A URL's key under each rule set, with the rules that fired.
//!
//! `cargo run --example normalize -- URL`

use bloomcrawl::canon::{KeyRules, Normalizer, RuleSet, UrlError};

const SAMPLE: &str =
    "HTTP://www.Example.org:80/Docs/../Shop/index.html?z=1&utm_source=mail&a=%7e#top";

fn main() -> Result<(), UrlError> {
    let url = std::env::args().nth(1).unwrap_or_else(|| SAMPLE.into());
    for rules in [RuleSet::Safe, RuleSet::Standard, RuleSet::Aggressive] {
        let key = Normalizer::new(&KeyRules {
            rules,
            ..KeyRules::default()
        })
        .key(&url)?;
        println!("{rules}: {}", key.text);
        for rule in key.fired.iter() {
            println!("  {rule:<16}{}", rule.describe());
        }
    }
    Ok(())
}
