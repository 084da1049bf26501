//! Finds the start tags of plain HTML without keeping track of open elements, which is most of
//! what the full parser spends its time on.
//!
//! It stops before anything whose meaning depends on them. The full parser goes on from there.

use std::borrow::Cow;
use std::ops::ControlFlow;

use super::fingerprint::Fingerprinter;
use super::tag::{NameBuffer, StartTag};
use super::tokenizer::{Token, Tokenizer};
use super::volatile::Volatile;
use super::wording::Wording;

/// The start tags that a caller needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    /// Those that [`may_matter`].
    Few,
    All,
}

/// By its first letters, whether a tag is a start tag that may hold a link or change how the page is
/// read. Most are `span`, `div`, `li` and the like, and are not worth a closer look.
#[inline(always)]
fn may_matter(tag: &Token) -> bool {
    /// For each first letter, a bit for each second. A `*` stands for any.
    const STARTS: [u32; 32] = {
        let (mut table, mut rest) = (
            [0; 32],
            b"a* ba fr h1 ht if ma me no pl sc st sv te ti xm ".as_slice(),
        );
        while let [first, second, _, more @ ..] = rest {
            table[*first as usize % 32] |= if *second == b'*' {
                !0
            } else {
                1 << (*second % 32)
            };
            rest = more;
        }
        table
    };
    let [first, second, third] = tag.first_letters();
    let is_link =
        u32::from_le_bytes([first, second, third, 0]) | 0x2020_2020 == u32::from_le_bytes(*b"lin ");
    // An end tag has a slash for its first letter, which shares its row with `o`.
    (STARTS[usize::from(first % 32)] >> (second % 32) & 1 != 0) | is_link
}

/// Calls `on_tag` with each start tag that is `wanted`, its name, and the volatile parts so far. Returns what is left for the full
/// parser. `text` and `wording` get the whole page, as a rough reading of any markup will do for them.
pub(super) fn skim<'html>(
    html: &'html str,
    wanted: Wanted,
    mut text: Option<&mut Fingerprinter>,
    wording: &mut Wording,
    mut on_tag: impl FnMut(&[u8], &Token<'html>, &Volatile) -> ControlFlow<()>,
) -> &'html str {
    let (mut tokens, mut unread, mut after_drawing) = (Tokenizer::of(html), "", usize::MAX);
    while let Some(tag) = match (&mut text, wanted) {
        (None, Wanted::Few) => next_that_matters(&mut tokens, wording),
        (text, _) => tokens.next().inspect(|token| {
            wording.add_text_of(token);
            text.iter_mut().for_each(|text| text.add_token(token));
        }),
    } {
        if tag.is_end || wanted == Wanted::Few && !may_matter(&tag) {
            continue;
        }
        let mut buffer = NameBuffer::default();
        let name = tag.name(&mut buffer);
        wording.volatile.note(html, name, tag.at_tag());
        if unread.is_empty() {
            match name {
                b"svg" if let Some(after) = after_plain_drawing(&tag) => {
                    after_drawing = after.len()
                }
                b"svg" | b"math" | b"plaintext" => unread = tag.at_tag(),
                _ => {}
            }
        }
        let is_drawing_title = name == b"title" && tag.after().len() > after_drawing;
        if unread.is_empty()
            && !is_drawing_title
            && on_tag(name, &tag, &wording.volatile).is_break()
        {
            return "";
        }
        if unread.is_empty() || !tag.is_self_closing() {
            tokens.pass_raw_text(name, &tag);
        }
    }
    let last_text = tokens.last_text();
    wording.add_around_comments(tokens.rest(), &last_text);
    text.into_iter().for_each(|text| text.add_text(&last_text));
    unread
}

/// As [`skim`], for a caller who wants only the tags that [`may_matter`].
pub(super) fn skim_tags<'html>(
    html: &'html str,
    mut on_tag: impl FnMut(&[u8], &Token<'html>) -> ControlFlow<()>,
) -> &'html str {
    skim(
        html,
        Wanted::Few,
        None,
        &mut Wording::default(),
        |name, tag, _| on_tag(name, tag),
    )
}

/// This is where most of a page is passed, so it is a loop of its own.
#[inline(always)]
fn next_that_matters<'html>(
    tokens: &mut Tokenizer<'html>,
    wording: &mut Wording,
) -> Option<Token<'html>> {
    loop {
        let token = tokens.next()?;
        wording.add_text_of(&token);
        if may_matter(&token) {
            return Some(token);
        }
    }
}

/// The text of a short element of this name, given what follows its start tag. An image counts by its `alt`.
pub(super) fn inner_text<'html>(after: &'html str, name: &[u8]) -> Cow<'html, str> {
    const MOST_MARKUP: usize = 1024;
    let mut text = Cow::Borrowed("");
    for tag in Tokenizer::of(&after[..after.floor_char_boundary(MOST_MARKUP)]) {
        text += tag.text();
        match tag.name(&mut NameBuffer::default()) {
            own if own == name => return text,
            b"img" if !tag.is_end => text += tag.raw_attribute("alt").unwrap_or_default(),
            _ => {}
        }
    }
    Cow::Borrowed("")
}

/// What follows `</svg>`, if the drawing is only shapes, labels and a title, as an icon or a diagram is.
fn after_plain_drawing<'html>(svg: &Token<'html>) -> Option<&'html str> {
    if svg.is_self_closing() {
        return Some(svg.after());
    }
    let mut in_title = false;
    for tag in Tokenizer::of(svg.after()) {
        // CDATA is a comment outside a drawing, but not in one.
        if tag.written_text().contains("<![") {
            return None;
        }
        match tag.name(&mut NameBuffer::default()) {
            b"title" if in_title == tag.is_end => in_title = !in_title,
            _ if in_title => return None,
            b"svg" if tag.is_end => return Some(tag.after()),
            b"path" | b"g" | b"circle" | b"ellipse" | b"rect" | b"line" | b"polyline"
            | b"polygon" | b"defs" | b"symbol" | b"use" | b"text" | b"tspan" | b"clippath"
            | b"mask" | b"marker" | b"stop" => {}
            _ => return None,
        }
    }
    None
}
