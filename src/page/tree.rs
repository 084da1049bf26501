//! A page's tree, built within limits on its size, its nesting and its time.
//!
//! html5ever builds it, but from our own tokens, since its tokenizer would take half of the time.

use std::borrow::Cow;
use std::cell::RefCell;
use std::time::{Duration, Instant};

use html5ever::driver::{ParseOpts, Parser, parse_document};
use html5ever::tendril::TendrilSink;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{self as standard, TagKind, TokenSink, TokenSinkResult};
use html5ever::tree_builder::{Tracer, TreeSink};
use html5ever::{Attribute, LocalName, QualName, ns};
use scraper::{ElementRef, Html, HtmlTreeSink, Node};

use super::Limit;
use super::tag::{NameBuffer, StartTag, find_tag};
use super::tokenizer::{Token, Tokenizer, attributes};

const MAX_HTML_BYTES: usize = 8 << 20;
/// Nodes and attributes together.
const MAX_TREE_ITEMS: usize = 400_000;
const MAX_ATTRIBUTES: usize = 1_000;
/// Open elements, with formatting elements counted twice. Each tag may walk them all.
const MAX_DEPTH: usize = 1_024;
/// Stops what the other limits cannot see coming, such as a selector that compares all siblings.
pub(super) const MAX_TIME: Duration = Duration::from_secs(2);
/// The depth and the clock are looked at once in so many elements.
pub(super) const CHECK_EVERY: usize = 16;

/// The elements that a caller has use for. The tree ends soon after the last of them.
#[derive(Clone, Copy)]
pub(super) struct Interest<'a> {
    /// Each one's start tag passes this test, though others may too.
    pub in_tag: &'a dyn Fn(&Token) -> bool,
    pub in_element: &'a dyn Fn(ElementRef) -> bool,
}

impl Interest<'_> {
    /// How much of the page follows the last tag that may be of interest.
    fn bytes_after(self, html: &str) -> usize {
        let (mut tokens, mut after) = (Tokenizer::of(html), html.len());
        while let Some(tag) = tokens.next() {
            if (self.in_tag)(&tag) {
                after = tag.after().len();
            }
            let mut buffer = NameBuffer::default();
            let name = tag.name(&mut buffer);
            // In a drawing, raw text is markup after all.
            if !tag.is_end
                && name != b"noscript"
                && let Some(raw_text) = tokens.pass_raw_text(name, &tag)
                && raw_text.contains('<')
                && (name != b"script" || Tokenizer::of(raw_text).any(|inner| (self.in_tag)(&inner)))
            {
                after = tokens.rest().len();
            }
        }
        after
    }
}

/// Without an `interest`, it is the tree of the whole page.
pub(super) fn build_tree(
    html: &str,
    interest: Option<Interest>,
    deadline: Instant,
) -> (Html, Result<(), Limit>) {
    let mut options = ParseOpts::default();
    options.tree_builder.scripting_enabled = false;
    let parser = parse_document(HtmlTreeSink::new(Html::new_document()), options);
    let mut builder = Builder {
        parser,
        nodes: 0,
        items: 0,
    };
    let start = &html[..html.floor_char_boundary(MAX_HTML_BYTES)];
    let fits = if start.len() == html.len() {
        Ok(())
    } else {
        Err(Limit::TooLarge)
    };
    let outcome = builder.read(&with_plain_lines(start), interest, deadline);
    (builder.parser.finish(), outcome.and(fits))
}

/// A parser sees only LF for a line's end, and keeps no NUL.
fn with_plain_lines(html: &str) -> Cow<'_, str> {
    match memchr::memchr2(b'\r', 0, html.as_bytes()) {
        Some(_) => html
            .replace("\r\n", "\n")
            .replace('\r', "\n")
            .replace('\0', "")
            .into(),
        None => html.into(),
    }
}

struct Builder {
    parser: Parser<HtmlTreeSink>,
    /// The nodes that have been counted in `items`.
    nodes: usize,
    items: usize,
}

impl Builder {
    fn read(
        &mut self,
        html: &str,
        interest: Option<Interest>,
        deadline: Instant,
    ) -> Result<(), Limit> {
        let needless_bytes = interest.map_or(0, |interest| interest.bytes_after(html));
        let (mut tokens, mut count) = (Tokenizer::of(html), 0);
        while let Some(tag) = tokens.next() {
            if count == 0 {
                self.add_doctype(tag.written_text());
            }
            self.add_text(&htmlize::unescape(tag.text()));
            let raw_text = || tag.raw_text(&lower_case(tag.written_name()));
            let builder = &self.parser.tokenizer.sink;
            let (raw_text, has_entities) = match builder.process_token(standard_tag(&tag)?, 1) {
                TokenSinkResult::RawData(kind) => (raw_text(), kind == RawKind::Rcdata),
                TokenSinkResult::Plaintext => (tag.after(), false),
                _ => ("", false),
            };
            if !raw_text.is_empty() {
                self.add_text(&if has_entities {
                    htmlize::unescape(raw_text)
                } else {
                    raw_text.into()
                });
                tokens.pass(raw_text);
            }
            tokens.is_in_foreign =
                builder.adjusted_current_node_present_but_not_in_html_namespace();
            // One tag can add a copy of every open formatting element, so the size is checked after each.
            self.check_size()?;
            count += 1;
            if count % CHECK_EVERY == 0 {
                let open = self.open_elements()?;
                let is_wanted = |interest: Interest| {
                    let so_far = self.parser.tokenizer.sink.sink.0.borrow();
                    open.iter()
                        .filter_map(|&id| ElementRef::wrap(so_far.tree.get(id)?))
                        .any(interest.in_element)
                };
                if tokens.rest().len() <= needless_bytes
                    && interest.is_some_and(|interest| !is_wanted(interest))
                {
                    return Ok(());
                }
                if Instant::now() > deadline {
                    return Err(Limit::TooComplex);
                }
            }
        }
        self.add_text(&htmlize::unescape(tokens.last_text()));
        Ok(())
    }

    /// The doctype decides how some sloppy markup nests.
    fn add_doctype(&mut self, start: &str) {
        let doctype =
            find_tag(start, "<!", "doctype").and_then(|at| start[at..].split_inclusive('>').next());
        if let Some(doctype) = doctype.filter(|doctype| doctype.ends_with('>')) {
            self.parser.process(doctype.into());
        }
    }

    fn add_text(&self, text: &str) {
        if !text.is_empty() {
            _ = self
                .parser
                .tokenizer
                .sink
                .process_token(standard::CharacterTokens(text.into()), 1);
        }
    }

    fn check_size(&mut self) -> Result<(), Limit> {
        let so_far = self.parser.tokenizer.sink.sink.0.borrow();
        let all = so_far.tree.values();
        let added = all.len() - std::mem::replace(&mut self.nodes, all.len());
        let elements = all.rev().take(added).filter_map(Node::as_element);
        self.items += added + elements.map(|element| element.attrs.len()).sum::<usize>();
        if self.items > MAX_TREE_ITEMS {
            Err(Limit::TooLarge)
        } else {
            Ok(())
        }
    }

    /// With the formatting elements that may be opened again.
    fn open_elements(&self) -> Result<Vec<Handle>, Limit> {
        let handles = Handles::default();
        self.parser.tokenizer.sink.trace_handles(&handles);
        Some(handles.0.into_inner())
            .filter(|open| open.len() <= MAX_DEPTH)
            .ok_or(Limit::TooDeep)
    }
}

fn standard_tag(tag: &Token) -> Result<standard::Token, Limit> {
    let mut attrs = Vec::<Attribute>::new();
    for (index, (name, value)) in attributes(tag.at_name())
        .enumerate()
        .filter(|_| !tag.is_end)
    {
        if index == MAX_ATTRIBUTES {
            return Err(Limit::TooLarge);
        }
        let name = LocalName::from(lower_case(name));
        if attrs.iter().all(|earlier| earlier.name.local != name) {
            attrs.push(Attribute {
                name: QualName::new(None, ns!(), name),
                value: (*htmlize::unescape_attribute(value)).into(),
            });
        }
    }
    Ok(standard::TagToken(standard::Tag {
        kind: if tag.is_end {
            TagKind::EndTag
        } else {
            TagKind::StartTag
        },
        name: lower_case(tag.written_name()).into(),
        self_closing: tag.is_self_closing(),
        attrs,
        had_duplicate_attributes: false,
    }))
}

fn lower_case(name: &str) -> Cow<'_, str> {
    match name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        true => name.to_ascii_lowercase().into(),
        false => name.into(),
    }
}

type Handle = <HtmlTreeSink as TreeSink>::Handle;

#[derive(Default)]
struct Handles(RefCell<Vec<Handle>>);

impl Tracer for Handles {
    type Handle = Handle;

    fn trace_handle(&self, handle: &Handle) {
        self.0.borrow_mut().push(*handle);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "<p>", "</p>", "<B class=x>", "</b>", "<a href=\"x>y\" HREF=z>", "</a >", "<i t = '>\"' u=\"'\">", "<q r=s=\"t u=\">\">",
        "<table>", "<td>", "</table>", "<pre>\n", "<select>", "<option>", "<br/>", "<em v=w/>", "<template>", "</template>",
        "<svg>", "</svg>", "<g/>", "<g v=w/>", "<math>", "<![CDATA[&lt;><p>]]>", "<title>", "</title>", "<textarea>", "</textarea>",
        "<script>", "</script>", "<style>", "</STYLE>", "<noscript>", "<!--", "-->", "<!-->", "<?x>", "</>", "</ 3>",
        "text ", " \"", " '", "=", "<", ">", "&amp; &notit; ", "&#x41;", "é\r\n", "<div title=\"", "0123456789 0123456789 0123456789 0123456789 ",
    ];

    fn without_comments(mut tree: Html) -> String {
        let comments = tree.tree.nodes().filter(|node| node.value().is_comment());
        for id in Vec::from_iter(comments.map(|node| node.id())) {
            tree.tree.get_mut(id).unwrap().detach();
        }
        tree.html()
    }

    #[test]
    fn the_tree_is_that_of_html5evers_own_tokenizer() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..4000 {
            let doctype = ["", "<!DOCTYPE html>"][round % 2];
            let html = format!(
                "{doctype}<body>{}",
                String::from_iter((0..24).filter_map(|_| random.choice(PIECES).copied()))
            );
            let mut options = ParseOpts::default();
            options.tree_builder.scripting_enabled = false;
            let theirs =
                parse_document(HtmlTreeSink::new(Html::new_document()), options).one(&*html);
            let (ours, outcome) = build_tree(&html, None, Instant::now() + Duration::from_secs(60));
            assert_eq!(
                (ours.html(), outcome),
                (without_comments(theirs), Ok(())),
                "{html:?}"
            );
        }
    }
}
