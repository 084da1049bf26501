//! Finds the start tags of plain HTML without keeping track of open elements, which is most of
//! what the full parser spends its time on.
//!
//! It stops before anything whose meaning depends on them. The full parser goes on from there.

use std::borrow::Cow;
use std::ops::ControlFlow;

use wide::u8x16;

use super::fingerprint::Fingerprinter;
use super::tag::{NameBuffer, StartTag, ends_name, find_tag};
use super::wording::Wording;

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
    after: &'html str,
    is_end: bool,
    /// The text before it has a comment or a stray `<`.
    follows_markup: bool,
}

impl<'html> StartTag<'html> for Skimmed<'html> {
    fn at_name(&self) -> &'html str {
        self.at_name
    }

    fn after(&self) -> &'html str {
        self.after
    }

    fn raw_attribute(&self, name: &str) -> Option<&'html str> {
        attributes(self.at_name)
            .find_map(|(written, value)| written.eq_ignore_ascii_case(name).then_some(value))
    }

    fn is_in_html(&self) -> bool {
        true
    }
}

/// By its first two letters, whether a tag may hold a link or change how the page is read. Most
/// are `span`, `div`, `li` and the like, and are not worth a closer look.
#[inline(always)]
fn may_matter(at_name: &[u8]) -> bool {
    let [first, second, ..] = *at_name else {
        return false;
    };
    matches!(
        &[first | 0x20, second | 0x20],
        [b'a' | b'f' | b'm' | b'n' | b'x', _]
            | b"ba"
            | b"ht"
            | b"h1"
            | b"if"
            | b"pl"
            | b"sc"
            | b"st"
            | b"sv"
            | b"te"
            | b"ti"
    ) || at_name
        .get(..3)
        .is_some_and(|start| start.eq_ignore_ascii_case(b"lin"))
}

/// The start tags that a caller needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    /// Those that [`may_matter`], and none inside a drawing.
    Few,
    All,
}

/// Calls `on_tag` with each start tag that is `wanted`, and its name. Returns what is left for the full
/// parser. `text` and `wording` get the whole page.
pub(super) fn skim<'html>(
    html: &'html str,
    wanted: Wanted,
    mut text: Option<&mut Fingerprinter>,
    wording: &mut Wording,
    mut on_tag: impl FnMut(&[u8], &Skimmed<'html>) -> ControlFlow<()>,
) -> &'html str {
    let mut rest = html;
    while let Some(tag) = if text.is_none() && wanted == Wanted::Few {
        next_tag_that_matters(&mut rest, wording)
    } else {
        next_tag(rest)
    } {
        tag.tell(rest, text.as_deref_mut(), wording);
        if tag.is_end || wanted == Wanted::Few && !may_matter(tag.at_name.as_bytes()) {
            rest = tag.after;
            continue;
        }
        let mut buffer = NameBuffer::default();
        let name = tag.name(&mut buffer);
        let next = match (name, raw_text_name(name)) {
            (b"math" | b"plaintext", _) => None,
            (b"svg", _) if wanted == Wanted::All => None,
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
            text_from(&tag, text, wording);
            return rest;
        };
        if on_tag(name, &tag).is_break() {
            break;
        }
        rest = next;
    }
    text.into_iter().for_each(|text| text.text(rest));
    wording.add_around_comments(rest);
    ""
}

/// Moves `rest` up to that tag. This is where most of a page is passed, so it is a loop of its own.
#[inline(always)]
fn next_tag_that_matters<'html>(
    rest: &mut &'html str,
    wording: &mut Wording,
) -> Option<Skimmed<'html>> {
    loop {
        let tag = next_tag(rest)?;
        if !tag.is_end && may_matter(tag.at_name.as_bytes()) {
            return Some(tag);
        }
        tag.tell_wording(rest, wording);
        *rest = tag.after;
    }
}

impl<'html> Skimmed<'html> {
    #[inline(always)]
    fn text_before<'a>(&self, from: &'a str) -> &'a str {
        &from[..from.len() - self.at_name.len() - if self.is_end { "</" } else { "<" }.len()]
    }

    #[inline(always)]
    fn tell_wording(&self, from: &str, wording: &mut Wording) {
        match self.follows_markup {
            false => wording.add(self.text_before(from)),
            true => wording.add_around_comments(self.text_before(from)),
        }
    }

    /// Passes on the text that comes before this tag in `from`, and then the tag.
    fn tell(&self, from: &str, text: Option<&mut Fingerprinter>, wording: &mut Wording) {
        self.tell_wording(from, wording);
        if let Some(text) = text {
            text.text(self.text_before(from));
            text.tag(self, self.is_end);
        }
    }

    /// What follows this tag, and the raw text that it starts.
    fn after_raw_text(&self) -> &'html str {
        let mut buffer = NameBuffer::default();
        let name = raw_text_name(self.name(&mut buffer)).filter(|_| !self.is_end);
        &self.after[name.map_or(0, |name| self.raw_text(name).len())..]
    }
}

/// Goes on with the text alone, for which a rough reading of any markup will do.
fn text_from(first: &Skimmed, mut text: Option<&mut Fingerprinter>, wording: &mut Wording) {
    let mut rest = first.after_raw_text();
    while let Some(tag) = next_tag(rest) {
        tag.tell(rest, text.as_deref_mut(), wording);
        rest = tag.after_raw_text();
    }
    text.into_iter().for_each(|text| text.text(rest));
    wording.add_around_comments(rest);
}

/// Each attribute of the tag whose name starts this text, as it is written.
pub(super) fn attributes(at_name: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = after_name(at_name);
    std::iter::from_fn(move || next_attribute(&mut rest))
}

/// The text of a short link, given what follows its start tag. An image counts by its `alt`.
pub(super) fn inner_text(after: &str) -> Cow<'_, str> {
    const MOST_MARKUP: usize = 1024;
    let (mut text, mut rest) = (
        Cow::Borrowed(""),
        &after[..after.floor_char_boundary(MOST_MARKUP)],
    );
    while let Some(tag) = next_tag(rest) {
        text += &rest[..rest.find('<').unwrap_or(0)];
        match tag.name(&mut NameBuffer::default()) {
            b"a" => return text,
            b"img" if !tag.is_end => text += tag.raw_attribute("alt").unwrap_or_default(),
            _ => {}
        }
        rest = tag.after;
    }
    Cow::Borrowed("")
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
    let mut follows_markup = false;
    let (at_name, is_end) = loop {
        rest = after_byte(rest, b'<')?;
        rest = match rest.as_bytes() {
            [first, ..] if first.is_ascii_alphabetic() => break (rest, false),
            [b'/', first, ..] if first.is_ascii_alphabetic() => break (&rest[1..], true),
            [b'!', b'-', b'-', ..] => after_comment(&rest[3..])?,
            [b'!' | b'?' | b'/', ..] => after_byte(rest, b'>')?,
            _ => rest,
        };
        follows_markup = true;
    };
    let after = after_plain_tag(at_name).or_else(|| {
        let mut rest = after_name(at_name);
        while next_attribute(&mut rest).is_some() {}
        rest.strip_prefix('>')
    })?;
    Some(Skimmed {
        at_name,
        after,
        is_end,
        follows_markup,
    })
}

/// What follows a tag whose every value is written ` name="value"`, as nearly all are.
#[inline(always)]
fn after_plain_tag(mut rest: &str) -> Option<&str> {
    loop {
        let at = find_either(rest.as_bytes(), b'>', b'=')?;
        match rest.as_bytes().split_at(at) {
            (_, [b'>', ..]) => return Some(&rest[at + 1..]),
            (before @ [.., last], [_, b'"', ..])
                if last.is_ascii_alphanumeric() && before.contains(&b' ') =>
            {
                rest = after_byte(&rest[at + 2..], b'"')?;
            }
            _ => return None,
        }
    }
}

fn after_name(at_name: &str) -> &str {
    &at_name[at_name.bytes().position(ends_name).unwrap_or(at_name.len())..]
}

#[inline(always)]
fn after_byte(text: &str, byte: u8) -> Option<&str> {
    find_either(text.as_bytes(), byte, byte).map(|at| &text[at + 1..])
}

/// What is sought is mostly a few bytes away, where a call to memchr costs more than the search.
/// So the first bytes are tested here, sixteen at a time.
#[inline(always)]
fn find_either(bytes: &[u8], one: u8, other: u8) -> Option<usize> {
    let mut start = 0;
    for chunk in bytes.as_chunks::<16>().0.iter().take(4) {
        let chunk = u8x16::from_array(*chunk);
        let found =
            (chunk.simd_eq(u8x16::splat(one)) | chunk.simd_eq(u8x16::splat(other))).to_bitmask();
        if found != 0 {
            return Some(start + found.trailing_zeros() as usize);
        }
        start += 16;
    }
    memchr::memchr2(one, other, &bytes[start..]).map(|at| start + at)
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
