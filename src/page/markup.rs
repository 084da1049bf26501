//! Streams markup through lol_html, in bounded memory and to its end whatever it holds.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::ControlFlow;

use lol_html::errors::RewritingError;
use lol_html::html_content::Element;
use lol_html::{ElementContentHandlers, HtmlRewriter, MemorySettings, Selector, Settings};

use super::tag::StartTag;

const CHUNK_BYTES: usize = 64 * 1024;
/// For the parser's stack of unclosed elements and the tag that it is reading.
const PARSER_BYTES: usize = 16 << 20;
/// The parser does not count the memory for attributes, so the gaps in one tag are counted here.
const MAX_GAPS_IN_TAG: usize = 200_000;

pub(super) fn selector(css: &str) -> Selector {
    css.parse().expect("a built-in selector is valid")
}

/// A start tag. Its pieces are slices of the page, where lol_html's own would be copies.
pub(super) struct Tag<'html, 'element, 'r, 't> {
    /// The page from where the parser began.
    html: &'html str,
    pub element: &'element mut Element<'r, 't>,
}

impl<'html> StartTag<'html> for Tag<'html, '_, '_, '_> {
    fn at_name(&self) -> &'html str {
        let start = self.element.source_location().bytes().start + 1;
        self.html.get(start..).unwrap_or_default()
    }

    fn after(&self) -> &'html str {
        let start = self.element.source_location().bytes().end;
        self.html.get(start..).unwrap_or_default()
    }

    fn raw_attribute(&self, name: &str) -> Option<&'html str> {
        let attribute = self.element.attributes().iter().find(|attribute| {
            let written = attribute.name_source_location();
            (written.and_then(|at| self.html.get(at.bytes())))
                .is_some_and(|written| written.eq_ignore_ascii_case(name))
        })?;
        let value = attribute.value_source_location();
        Some((value.and_then(|at| self.html.get(at.bytes()))).unwrap_or_default())
    }

    fn is_in_html(&self) -> bool {
        self.element.namespace_uri() == "http://www.w3.org/1999/xhtml"
    }
}

/// Calls `on_tag` for each start tag that `selector` matches, until it breaks.
///
/// A page that outgrows the parser's memory, as with 100,000 unclosed tags, is taken up by a new
/// parser where the last one stopped.
pub(super) fn each_tag<'html>(
    mut html: &'html str,
    selector: &Selector,
    mut on_tag: impl FnMut(Tag<'html, '_, '_, '_>) -> ControlFlow<()>,
) {
    while !html.is_empty()
        && let Some(stop) = parse(html, selector, &mut on_tag)
    {
        html = &html[html.ceil_char_boundary(stop)..];
    }
}

/// Runs one parser. Returns where another has to go on, if it could not finish.
fn parse<'html>(
    html: &'html str,
    selector: &Selector,
    mut on_tag: impl FnMut(Tag<'html, '_, '_, '_>) -> ControlFlow<()>,
) -> Option<usize> {
    // The parser echoes what it is done with, which tells how far it has come.
    let (echoed, handled) = (Cell::new(0), Cell::new(0));
    let on_element = |element: &mut Element<'_, '_>| {
        handled.set(element.source_location().bytes().end);
        match on_tag(Tag { html, element }) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err(std::fmt::Error.into()),
        }
    };
    let memory = MemorySettings::new()
        .with_preallocated_parsing_buffer_size(0)
        .with_max_allowed_memory_usage(PARSER_BYTES);
    let settings = Settings::new()
        // Strict mode gives up on sloppy markup.
        .with_strict(false)
        .with_memory_settings(memory)
        .append_element_content_handler((
            Cow::Borrowed(selector),
            ElementContentHandlers::default().element(on_element),
        ));
    let mut parser = HtmlRewriter::new(settings, |bytes: &[u8]| {
        echoed.set(echoed.get() + bytes.len());
    });

    let (mut fed, mut gaps) = (0, 0);
    for chunk in html.as_bytes().chunks(CHUNK_BYTES) {
        let echoed_before = echoed.get();
        let outcome = parser.write(chunk);
        fed += chunk.len();
        let is_in_long_tag = echoed.get() == echoed_before;
        gaps = match is_in_long_tag {
            true => {
                gaps + chunk
                    .iter()
                    .filter(|&&byte| may_end_attribute(byte))
                    .count()
            }
            false => 0,
        };
        match outcome {
            Ok(()) if gaps <= MAX_GAPS_IN_TAG => {}
            Err(RewritingError::ContentHandlerError(_)) => return None,
            _ => {
                let reached = echoed.get().max(handled.get()).min(fed);
                // With no progress at all, the first tag is the trouble, and is left behind.
                let before_chunk = (fed - chunk.len()).max(1);
                return Some(if reached == 0 { before_chunk } else { reached });
            }
        }
    }
    // All that can fail now is an unfinished tag, which counts for nothing.
    parser.end().ok();
    None
}

fn may_end_attribute(byte: u8) -> bool {
    byte.is_ascii_whitespace() || matches!(byte, b'/' | b'"' | b'\'')
}
