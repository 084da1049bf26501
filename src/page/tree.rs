//! A page's tree, built within limits on its size, its nesting and its time.
//!
//! html5ever builds it, but from our own tokens, since its tokenizer would take half of the time.

use std::borrow::Cow;
use std::cell::Cell;
use std::marker::PhantomData;
use std::time::{Duration, Instant};

use html5ever::driver::{ParseOpts, Parser, parse_document};
use html5ever::tendril::TendrilSink;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{self as standard, TagKind, TokenSink, TokenSinkResult};
use html5ever::tree_builder::Tracer;
use html5ever::{Attribute, LocalName, QualName, ns};
use scraper::{Html, HtmlTreeSink, Node};

use super::Limit;
use super::tag::{StartTag, find_tag};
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

pub(super) fn build_tree(html: &str, deadline: Instant) -> (Html, Result<(), Limit>) {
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
    let outcome = builder.read(&with_plain_lines(start), deadline);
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
    fn read(&mut self, html: &str, deadline: Instant) -> Result<(), Limit> {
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
                self.check_depth()?;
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

    fn check_depth(&self) -> Result<(), Limit> {
        let handles = HandleCount(Cell::new(0), PhantomData);
        self.parser.tokenizer.sink.trace_handles(&handles);
        if handles.0.get() > MAX_DEPTH {
            Err(Limit::TooDeep)
        } else {
            Ok(())
        }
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

/// Counts the elements that the tree builder holds open.
struct HandleCount<Handle>(Cell<usize>, PhantomData<Handle>);

impl<Handle> Tracer for HandleCount<Handle> {
    type Handle = Handle;

    fn trace_handle(&self, _: &Handle) {
        self.0.update(|count| count + 1);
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
            let (ours, outcome) = build_tree(&html, Instant::now() + Duration::from_secs(60));
            assert_eq!(
                (ours.html(), outcome),
                (without_comments(theirs), Ok(())),
                "{html:?}"
            );
        }
    }
}
