//! A page's tree, built within limits on its size, its nesting and its time.

use std::cell::Cell;
use std::marker::PhantomData;
use std::time::{Duration, Instant};

use html5ever::driver::{ParseOpts, parse_document};
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::Tracer;
use scraper::{Html, HtmlTreeSink, Node};

use super::Limit;

const MAX_HTML_BYTES: usize = 8 << 20;
/// Nodes and attributes together.
const MAX_TREE_ITEMS: usize = 400_000;
const MAX_ATTRIBUTES: usize = 1_000;
/// Open elements, with formatting elements counted twice. Each tag may walk them all.
const MAX_DEPTH: usize = 1_024;
/// Stops what the other limits cannot see coming, such as a selector that compares all siblings.
pub(super) const MAX_TIME: Duration = Duration::from_secs(2);

/// Feeds the parser in pieces. One tag can add a copy of every open formatting element, so the more
/// there is to copy, the shorter the next piece.
pub(super) fn build_tree(html: &str, deadline: Instant) -> (Html, Result<(), Limit>) {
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
