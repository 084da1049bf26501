//! Finds the start tags of plain HTML without keeping track of open elements, which is most of
//! what the full parser spends its time on.
//!
//! It stops before anything whose meaning depends on them. The full parser goes on from there.

use std::ops::ControlFlow;

use super::tag::{NameBuffer, StartTag, ends_name, find_tag};

/// Their content is text up to their end tag.
#[rustfmt::skip]
fn raw_text_name(name: &[u8]) -> Option<&str> {
    matches!(
        name,
        b"script" | b"style" | b"title" | b"textarea" | b"iframe" | b"noscript" | b"noframes"
            | b"noembed" | b"xmp"
    )
    .then(|| std::str::from_utf8(name).ok())?
}

/// A start or an end tag.
pub(super) struct Skimmed<'html> {
    at_name: &'html str,
    name_len: usize,
    after: &'html str,
    is_end: bool,
}

impl<'html> StartTag<'html> for Skimmed<'html> {
    fn at_name(&self) -> &'html str {
        self.at_name
    }

    fn after(&self) -> &'html str {
        self.after
    }

    fn raw_attribute(&self, name: &str) -> Option<&'html str> {
        let mut rest = &self.at_name[self.name_len..];
        std::iter::from_fn(|| next_attribute(&mut rest))
            .find_map(|(written, value)| written.eq_ignore_ascii_case(name).then_some(value))
    }

    fn is_in_html(&self) -> bool {
        true
    }
}

/// Calls `on_tag` with each start tag and its name. Returns what is left for the full parser.
pub(super) fn skim<'html>(
    html: &'html str,
    mut on_tag: impl FnMut(&[u8], &Skimmed<'html>) -> ControlFlow<()>,
) -> &'html str {
    let mut rest = html;
    while let Some(tag) = next_tag(rest) {
        if tag.is_end {
            rest = tag.after;
            continue;
        }
        let mut buffer = NameBuffer::default();
        let name = tag.name(&mut buffer);
        let next = match (name, raw_text_name(name)) {
            (b"math" | b"plaintext", _) => None,
            (b"svg", _) => after_plain_drawing(tag.after),
            (_, Some(name)) => {
                let text = tag.raw_text(name);
                // After `<!-- <script>`, a script does not end at its first end tag.
                let may_go_on = name == "script" && find_tag(text, "<", name).is_some();
                (!may_go_on).then(|| &tag.after[text.len()..])
            }
            _ => Some(tag.after),
        };
        let Some(next) = next else {
            return rest;
        };
        if on_tag(name, &tag).is_break() {
            break;
        }
        rest = next;
    }
    ""
}

/// What follows `</svg>`, if the drawing is only shapes and a title, as an icon is.
fn after_plain_drawing(mut rest: &str) -> Option<&str> {
    let mut in_title = false;
    loop {
        let tag = next_tag(rest)?;
        // CDATA is a comment outside a drawing, but not in one.
        if rest[..rest.len() - tag.at_name.len()].contains("<![") {
            return None;
        }
        match tag.name(&mut NameBuffer::default()) {
            b"title" if in_title == tag.is_end => in_title = !in_title,
            _ if in_title => return None,
            b"svg" if tag.is_end => return Some(tag.after),
            b"path" | b"g" | b"circle" | b"ellipse" | b"rect" | b"line" | b"polyline"
            | b"polygon" | b"defs" | b"symbol" | b"use" => {}
            _ => return None,
        }
        rest = tag.after;
    }
}

/// The next whole tag, past any text and comments.
#[inline(always)]
fn next_tag(mut rest: &str) -> Option<Skimmed<'_>> {
    let (at_name, is_end) = loop {
        // Tags often follow one another closely, and then a search costs more than it saves.
        rest = match rest.as_bytes() {
            [b'<', ..] => &rest[1..],
            [_, b'<', ..] => &rest[2..],
            _ => after_byte(rest, b'<')?,
        };
        rest = match rest.as_bytes() {
            [first, ..] if first.is_ascii_alphabetic() => break (rest, false),
            [b'/', first, ..] if first.is_ascii_alphabetic() => break (&rest[1..], true),
            [b'!', b'-', b'-', ..] => after_comment(&rest[3..])?,
            [b'!' | b'?' | b'/', ..] => after_byte(rest, b'>')?,
            _ => rest,
        };
    };
    let name_len = at_name.bytes().position(ends_name)?;
    rest = &at_name[name_len..];
    while !rest.starts_with('>') && next_attribute(&mut rest).is_some() {}
    Some(Skimmed {
        at_name,
        name_len,
        after: rest.strip_prefix('>')?,
        is_end,
    })
}

fn after_byte(text: &str, byte: u8) -> Option<&str> {
    memchr::memchr(byte, text.as_bytes()).map(|at| &text[at + 1..])
}

/// `text` is what follows `<!--`.
fn after_comment(text: &str) -> Option<&str> {
    let ends = |before: &str| {
        matches!(before, "" | "-") || before.ends_with("--") || before.ends_with("--!")
    };
    let end = memchr::memchr_iter(b'>', text.as_bytes()).find(|&at| ends(&text[..at]))?;
    Some(&text[end + 1..])
}

/// Takes a name and its value off the front. With none, leaves `rest` at the `>` if the tag has one.
#[inline(always)]
fn next_attribute<'a>(rest: &mut &'a str) -> Option<(&'a str, &'a str)> {
    let start = rest
        .bytes()
        .position(|byte| byte == b'>' || !ends_name(byte))?;
    *rest = &rest[start..];
    if rest.starts_with('>') {
        return None;
    }
    // A name may start with `=`.
    let name_len =
        1 + (rest.as_bytes()[1..].iter()).position(|&byte| ends_name(byte) || byte == b'=')?;
    let (name, after_name) = rest.split_at(name_len);
    let Some(written) = after_name.trim_ascii_start().strip_prefix('=') else {
        *rest = after_name;
        return Some((name, ""));
    };
    let written = written.trim_ascii_start();
    let value;
    (value, *rest) = match *written.as_bytes().first()? {
        quote @ (b'"' | b'\'') => {
            let after = after_byte(&written[1..], quote)?;
            (&written[1..written.len() - after.len() - 1], after)
        }
        _ => written.split_at(
            written
                .bytes()
                .position(|byte| byte == b'>' || byte.is_ascii_whitespace())?,
        ),
    };
    Some((name, value))
}
