//! The user's CSS selectors, over a tree that is built within limits.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;
use std::time::{Duration, Instant};

use html5ever::driver::{ParseOpts, parse_document};
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::Tracer;
use scraper::{ElementRef, Html, HtmlTreeSink, Node, Selector};

use super::{Limit, text};

const MAX_HTML_BYTES: usize = 8 << 20;
/// Nodes and attributes together.
const MAX_TREE_ITEMS: usize = 400_000;
const MAX_ATTRIBUTES: usize = 1_000;
/// Open elements, with formatting elements counted twice. Each tag may walk them all.
const MAX_DEPTH: usize = 1_024;
/// For all the values of one page.
const MAX_VALUE_BYTES: usize = 4 << 20;
/// Stops what the other limits cannot see coming, such as a selector that compares all siblings.
const MAX_TIME: Duration = Duration::from_secs(2);

/// A named field of each page, parsed from `NAME=SELECTOR` or `NAME=SELECTOR@ATTRIBUTE`.
#[derive(Clone, Debug)]
pub struct Extractor {
    name: String,
    query: String,
    selector: Selector,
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
        text::push_words(&all, &mut value);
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
    let (tree, built) = build_tree(html, deadline);
    let mut bytes = 0;
    for element in tree.tree.root().descendants().filter_map(ElementRef::wrap) {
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
        if Instant::now() > deadline {
            return built.and(Err(Limit::TooComplex));
        }
    }
    built
}

/// Feeds the parser in pieces. One tag can add a copy of every open formatting element, so the more
/// there is to copy, the shorter the next piece.
fn build_tree(html: &str, deadline: Instant) -> (Html, Result<(), Limit>) {
    /// Within a piece, what it opens and then copies stays under the limit on items.
    const LONGEST_PIECE: usize = 2048;

    let mut options = ParseOpts::default();
    options.tree_builder.scripting_enabled = false;
    let mut parser = parse_document(HtmlTreeSink::new(Html::new_document()), options);
    let (mut fed, mut nodes, mut added, mut items) = (0, 0, 0, 0);
    let (mut most_attributes, mut open) = (0, 0);
    let outcome = loop {
        if fed == html.len() {
            break Ok(());
        }
        let rest = &html[fed..];
        let window = &rest[..rest.ceil_char_boundary(LONGEST_PIECE)];
        let length = (MAX_TREE_ITEMS / ((open + 1) * (most_attributes + 1))).min(LONGEST_PIECE);
        let is_tag_end = |&byte: &u8| byte == b'>';
        let piece = match window.as_bytes().iter().take(length).rposition(is_tag_end) {
            // If the last piece added nothing, this one may end a tag with countless attributes.
            Some(last) if added > 0 => &window[..=last],
            _ => window.split_inclusive('>').next().unwrap_or(window),
        };
        parser.process(piece.into());
        fed += piece.len();

        let builder = &parser.tokenizer.sink;
        let so_far = builder.sink.0.borrow();
        let all = so_far.tree.values();
        added = all.len() - std::mem::replace(&mut nodes, all.len());
        items += added;
        for element in all.rev().take(added).filter_map(Node::as_element) {
            items += element.attrs.len();
            most_attributes = element.attrs.len().max(most_attributes);
        }
        if fed > MAX_HTML_BYTES || items > MAX_TREE_ITEMS || most_attributes > MAX_ATTRIBUTES {
            break Err(Limit::TooLarge);
        }
        let handles = HandleCount(Cell::new(0), PhantomData);
        builder.trace_handles(&handles);
        open = handles.0.get();
        if open > MAX_DEPTH {
            break Err(Limit::TooDeep);
        }
        if Instant::now() > deadline {
            break Err(Limit::TooComplex);
        }
    };
    (parser.finish(), outcome)
}

/// Counts the elements that the tree builder holds open.
struct HandleCount<Handle>(Cell<usize>, PhantomData<Handle>);

impl<Handle> Tracer for HandleCount<Handle> {
    type Handle = Handle;

    fn trace_handle(&self, _: &Handle) {
        self.0.update(|count| count + 1);
    }
}
