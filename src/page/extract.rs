//! The user's CSS selectors.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::time::Instant;

use scraper::{ElementRef, Node, Selector};

use super::subject::Subject;
use super::tree::{CHECK_EVERY, Interest, MAX_TIME, build_tree};
use super::{Limit, words};

/// For all the values of one page.
const MAX_VALUE_BYTES: usize = 4 << 20;

/// A named field of each page, parsed from `NAME=SELECTOR` or `NAME=SELECTOR@ATTRIBUTE`.
#[derive(Clone, Debug)]
pub struct Extractor {
    name: String,
    query: String,
    selector: Selector,
    subjects: Option<Vec<Subject>>,
    attribute: Option<String>,
}

/// Why a text is no [`Extractor`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExtractorError {
    /// The name or its `=` is missing.
    #[error("{0:?} has no name: write NAME=SELECTOR, such as heading=h1 or image=img@src")]
    NoName(String),
    /// What follows the name is no CSS selector.
    #[error("{0:?} is not a CSS selector: write one such as h1, .price or \"a[rel=author]@href\"")]
    BadSelector(String),
}

impl Extractor {
    /// The field's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn value(&self, element: ElementRef<'_>) -> Option<String> {
        if let Some(attribute) = &self.attribute {
            return element.attr(attribute).map(str::to_owned);
        }
        // The code of a script is not its parent's text, but may itself be what is selected.
        let is_code = |parent: Option<ElementRef<'_>>| {
            parent.is_some_and(|one| {
                one != element && matches!(one.value().name(), "script" | "style")
            })
        };
        let mut all = String::new();
        for node in element.descendants() {
            match node.value() {
                Node::Text(text) if !is_code(node.parent().and_then(ElementRef::wrap)) => {
                    all.push_str(text);
                }
                Node::Element(inner) if inner.name() == "br" => all.push(' '),
                _ => {}
            }
        }
        let mut value = String::new();
        words::push_words(&all, &mut value);
        Some(value)
    }
}

impl FromStr for Extractor {
    type Err = ExtractorError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_name = |name: &str| {
            let is_plain = |c: char| c.is_alphanumeric() || "-_.: ".contains(c);
            !name.trim().is_empty() && name.chars().all(is_plain)
        };
        let (name, query) = (text.split_once('='))
            .filter(|(name, _)| is_name(name))
            .ok_or_else(|| ExtractorError::NoName(text.to_owned()))?;
        let query = query.trim();
        let (css, attribute) = match query.rsplit_once('@') {
            Some((css, attribute)) if is_name(attribute) => (css, Some(attribute.trim())),
            _ => (query, None),
        };
        Ok(Self {
            name: name.trim().to_owned(),
            query: query.to_owned(),
            selector: Selector::parse(css)
                .map_err(|_| ExtractorError::BadSelector(query.to_owned()))?,
            subjects: Subject::of_list(css),
            attribute: attribute.map(str::to_ascii_lowercase),
        })
    }
}

impl fmt::Display for Extractor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.query)
    }
}

/// Fills `fields`, with what comes before the limit if the page goes past one.
pub(super) fn run(
    html: &str,
    extractors: &[Extractor],
    fields: &mut BTreeMap<String, Vec<String>>,
) -> Result<(), Limit> {
    for extractor in extractors {
        fields.entry(extractor.name.clone()).or_default();
    }
    let deadline = Instant::now() + MAX_TIME;
    let subjects = || {
        extractors
            .iter()
            .filter_map(|one| one.subjects.as_ref())
            .flatten()
    };
    let interest = Interest {
        in_tag: &|tag| subjects().any(|subject| subject.may_be(tag)),
        in_element: &|element| extractors.iter().any(|one| one.selector.matches(&element)),
    };
    let is_known = extractors.iter().all(|one| one.subjects.is_some());
    let (tree, built) = build_tree(html, is_known.then_some(interest), deadline);
    let mut bytes = 0;
    let elements = tree.tree.root().descendants().filter_map(ElementRef::wrap);
    for (index, element) in elements.enumerate() {
        let matching = extractors
            .iter()
            .filter(|one| one.selector.matches(&element));
        for extractor in matching {
            let Some(value) = extractor.value(element) else {
                continue;
            };
            bytes += value.len();
            if bytes > MAX_VALUE_BYTES {
                return built.and(Err(Limit::TooLarge));
            }
            (fields.entry(extractor.name.clone()).or_default()).push(value);
        }
        if index % CHECK_EVERY == CHECK_EVERY - 1 && Instant::now() > deadline {
            return built.and(Err(Limit::TooComplex));
        }
    }
    built
}
