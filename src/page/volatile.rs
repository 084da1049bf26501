//! The parts of a page that differ from one request to the next, which is no change of the page:
//!
//! - A sidebar, with its latest comments and random posts. That is an `<aside>` outside `<main>` and `<article>` that is not called a note.
//! - Breadcrumbs, which may list the pages that the visitor has seen.
//! - A footer that ends the page and shows the time, or how long the page took. Any other footer counts.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::{Finder, find};
use regex::bytes::Regex;

use super::barrier::pattern;
use super::directives::lists_any;
use super::tag::{NameBuffer, StartTag};
use super::text::{has_name, visible_text};
use super::tokenizer::Tokenizer;
use super::words::words;

/// Each costs a search of the page, and a page with more has notes, not sidebars.
const MOST_ASIDES: usize = 8;
/// Breadcrumbs are sought in so many bytes at the start of a page, and a footer at its end.
const REACH: usize = 32 << 10;
/// Each place where such a name is written may cost a walk through those bytes.
const MOST_MENTIONS: usize = 32;
/// An element with more is around the page's content, whatever it is called.
const MOST_WORDS: usize = 100;

#[derive(Default)]
pub(super) struct Volatile {
    /// Their addresses in memory.
    found: Vec<Range<usize>>,
    asides: usize,
    /// Where the last `<main>` and the last `<article>` start.
    content_starts: [Option<usize>; 2],
}

impl Volatile {
    /// Finds the breadcrumbs and footers. Any `<div>` may be one, so a search for their names is quicker than a look at each tag.
    pub fn of(html: &str) -> Self {
        static BREADCRUMB: LazyLock<Finder> = LazyLock::new(|| Finder::new("breadcrumb"));
        static FOOTER: LazyLock<Finder> = LazyLock::new(|| Finder::new("footer"));
        static TIMER: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"\d\s*(ms|secs?|(milli)?se[ckg][ou]nd[a-z]{0,2})\b|\d[.,]\d+\s*s\b|\d:\d\d:\d\d",
            )
        });
        let start = &html[..html.floor_char_boundary(REACH)];
        let end = &html[html.floor_char_boundary(html.len().saturating_sub(REACH))..];
        let trails = elements(start, &BREADCRUMB, &["breadcrumb", "breadcrumbs"]);
        let footers = elements(end, &FOOTER, &["footer"])
            .filter(|footer| TIMER.is_match(footer.text.as_bytes()) && ends_page(footer.after));
        Self {
            found: Vec::from_iter(
                trails
                    .chain(footers)
                    .map(|part| addresses(part.markup.as_bytes())),
            ),
            ..Self::default()
        }
    }

    /// Takes the start tags of `html` in their order.
    #[inline(always)]
    pub fn note(&mut self, html: &str, name: &[u8], at_tag: &str) {
        let start = html.len() - at_tag.len();
        match name {
            b"main" => self.content_starts[0] = Some(start),
            b"article" => self.content_starts[1] = Some(start),
            b"aside" if self.asides < MOST_ASIDES => {
                self.asides += 1;
                self.found
                    .extend(self.sidebar(html.as_bytes().split_at(start)));
            }
            _ => {}
        }
    }

    /// The search is rough, and where it is unsure the text counts as the page's own.
    fn sidebar(&self, (before, aside): (&[u8], &[u8])) -> Option<Range<usize>> {
        let (tag, whole) = (
            &aside[..find(aside, b">")?],
            &aside[..find(aside, b"</aside")?],
        );
        let is_open = |(start, end_tag): (Option<usize>, &str)| {
            start.is_some_and(|start| find(&before[start..], end_tag.as_bytes()).is_none())
        };
        let is_content = find(tag, b"note").is_some()
            || self
                .content_starts
                .into_iter()
                .zip(["</main", "</article"])
                .any(is_open)
            || find(whole, b"<main").or(find(whole, b"<h1")).is_some();
        (!is_content).then(|| addresses(whole))
    }

    /// Whether a part of the page starts in one.
    #[inline(always)]
    pub fn holds(&self, part: &[u8]) -> bool {
        self.found
            .iter()
            .any(|found| found.contains(&part.as_ptr().addr()))
    }
}

fn addresses(part: &[u8]) -> Range<usize> {
    let Range { start, end } = part.as_ptr_range();
    start.addr()..end.addr()
}

/// The footer of a post or a card has more of the page after it.
fn ends_page(after: &str) -> bool {
    !after.contains("</main") && !after.contains("</article") && visible_text(after).is_empty()
}

struct Element<'html> {
    markup: &'html str,
    text: String,
    after: &'html str,
}

/// Each element that has one of `names` in a tag where `word` is written.
fn elements<'html>(
    html: &'html str,
    word: &Finder,
    names: &[&str],
) -> impl Iterator<Item = Element<'html>> {
    let mentions = word.find_iter(html.as_bytes()).take(MOST_MENTIONS);
    mentions.filter_map(move |at| {
        let start = memchr::memrchr2(b'<', b'>', &html.as_bytes()[..at])?;
        let from_tag = Some(&html[start..]).filter(|rest| rest.starts_with('<'))?;
        named_element(from_tag, names)
    })
}

/// The element that starts `html`, unless it is never closed or is around the page's content.
fn named_element<'html>(html: &'html str, names: &[&str]) -> Option<Element<'html>> {
    let mut tokens = Tokenizer::of(html);
    let first = tokens.next().filter(|tag| !tag.is_end)?;
    let own_name = first.written_name();
    if lists_any(own_name, &["html", "body"]) {
        return None;
    }
    let written = [
        Some(own_name),
        first.raw_attribute("class"),
        first.raw_attribute("id"),
    ];
    if !written
        .into_iter()
        .flatten()
        .any(|list| has_name(list, names))
    {
        return None;
    }
    let (mut open, mut text) = (1, String::new());
    while let Some(tag) = tokens.next() {
        text.extend([&*tag.text(), " "]);
        if tag.written_name().eq_ignore_ascii_case(own_name) {
            open += if tag.is_end { -1 } else { 1 };
        }
        if open == 0 {
            let (markup, after) = html.split_at(html.len() - tag.at_tag().len());
            let is_short = words(&text).nth(MOST_WORDS).is_none();
            return is_short.then_some(Element {
                markup,
                text,
                after,
            });
        }
        match tag.name(&mut NameBuffer::default()) {
            [b'h', b'1'..=b'3'] | b"main" | b"article" | b"pre" | b"table" => return None,
            name if !tag.is_end => _ = tokens.pass_raw_text(name, &tag),
            _ => {}
        }
    }
    None
}
