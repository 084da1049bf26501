//! What the start tag of an element must look like if a selector is to match it. Most selectors want
//! a heading or a price, so the tree need only be built as far as the last such tag.

use scraper::selector::{Parser, Simple};
use selectors::parser::{Component, ParseRelative, Selector, SelectorList};

use super::tokenizer::Token;

/// A parser makes these up where a page has no tag for them.
const IMPLIED: [&str; 9] = [
    "html", "head", "body", "p", "br", "img", "tbody", "tr", "colgroup",
];

/// The last compound of a selector, such as `span.price` in `main > span.price`.
#[derive(Clone, Debug, Default)]
pub(super) struct Subject {
    name: Option<String>,
    /// A class or an id.
    word: Option<String>,
}

impl Subject {
    /// One for each selector of a list. `None` if the rest of a page could change what one of them matches.
    pub fn of_list(css: &str) -> Option<Vec<Self>> {
        let list =
            SelectorList::parse(&Parser, &mut cssparser::Parser::new(css), ParseRelative::No)
                .ok()?;
        list.slice().iter().map(Self::of).collect()
    }

    fn of(selector: &Selector<Simple>) -> Option<Self> {
        use Component::*;
        // Pseudo-classes such as `:last-child` and `:has` look ahead.
        let only_looks_back = selector.iter_raw_match_order().all(|part| {
            matches!(
                part,
                LocalName(_)
                    | ID(_)
                    | Class(_)
                    | Combinator(_)
                    | ExplicitUniversalType
                    | AttributeInNoNamespace { .. }
                    | AttributeInNoNamespaceExists { .. }
            )
        });
        // A page may write other characters as entities.
        let is_plain = |word: &str| {
            word.bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        let mut subject = Self::default();
        for part in selector.iter() {
            match part {
                LocalName(name) => {
                    subject.name = Some(name.lower_name.0.to_string())
                        .filter(|name| !IMPLIED.contains(&&**name))
                }
                ID(word) | Class(word) if is_plain(&word.0) => {
                    subject.word = Some(word.0.to_string())
                }
                _ => {}
            }
        }
        only_looks_back
            .then_some(subject)
            .filter(|subject| subject.name.is_some() || subject.word.is_some())
    }

    pub fn may_be(&self, tag: &Token) -> bool {
        !tag.is_end
            && self
                .name
                .as_ref()
                .is_none_or(|name| tag.written_name().eq_ignore_ascii_case(name))
            && self
                .word
                .as_ref()
                .is_none_or(|word| tag.written_tag().contains(word))
    }
}
