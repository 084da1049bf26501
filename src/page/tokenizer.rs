//! Cuts HTML into tags and the text between them, by the rules of the HTML standard.
//!
//! What follows a tag such as `<script>` depends on the elements that are open. The tokenizer does not
//! track those, so its caller says when to take raw text.

use std::borrow::Cow;

use super::brackets::{Brackets, is, mask};
use super::tag::{StartTag, ends_name, raw_text_name};

pub(super) struct Tokenizer<'html> {
    html: &'html str,
    /// Where the last token ends.
    at: usize,
    brackets: Brackets<'html>,
    /// Inside SVG or MathML, CDATA is text and not a comment.
    pub is_in_foreign: bool,
}

/// A start or an end tag, and the text before it.
#[derive(Clone, Copy)]
pub(super) struct Token<'html> {
    html: &'html str,
    text_start: usize,
    tag_start: usize,
    end: usize,
    pub is_end: bool,
    /// The text has a comment or a stray `<`.
    has_markup: bool,
    is_in_foreign: bool,
}

impl<'html> Tokenizer<'html> {
    pub fn of(html: &'html str) -> Self {
        Self {
            html,
            at: 0,
            brackets: Brackets::from(html.as_bytes(), 0),
            is_in_foreign: false,
        }
    }

    /// The page after the last token.
    pub fn rest(&self) -> &'html str {
        &self.html[self.at..]
    }

    /// Passes over the start of [`rest`](Self::rest).
    pub fn pass(&mut self, raw_text: &str) {
        self.seek(self.at + raw_text.len());
    }

    /// Given the last token and its name, passes over its element's content if that is only text, and returns it.
    #[inline(always)]
    pub fn pass_raw_text(&mut self, name: &[u8], tag: &Token<'html>) -> Option<&'html str> {
        let raw_text = tag.raw_text(raw_text_name(name)?);
        self.pass(raw_text);
        Some(raw_text)
    }

    /// The text after the last tag, once there are no more tokens.
    pub fn last_text(&self) -> String {
        without_comments(self.rest(), self.is_in_foreign)
    }

    #[inline(always)]
    fn seek(&mut self, at: usize) {
        (self.at, self.brackets) = (at, Brackets::from(self.html.as_bytes(), at));
    }

    /// The next token, if the next two brackets are a tag's own, as nearly all are.
    #[inline(always)]
    fn next_plain(&mut self) -> Option<Token<'html>> {
        let (open, close, bytes) = (
            self.brackets.next()?.at,
            self.brackets.next()?,
            self.html.as_bytes(),
        );
        let is_end = bytes[open + 1] == b'/';
        let has_name = bytes[open + 1 + usize::from(is_end)].is_ascii_alphabetic();
        let is_tag =
            (bytes[open] == b'<') & (bytes[close.at] == b'>') & has_name & !close.may_be_quoted;
        is_tag.then_some(Token {
            html: self.html,
            text_start: self.at,
            tag_start: open,
            end: close.at + 1,
            is_end,
            has_markup: false,
            is_in_foreign: false,
        })
    }
}

impl<'html> Iterator for Tokenizer<'html> {
    type Item = Token<'html>;

    #[inline(always)]
    fn next(&mut self) -> Option<Token<'html>> {
        if let Some(token) = self.next_plain() {
            self.at = token.end;
            return Some(token);
        }
        Token::first_after(self.html, self.at, self.is_in_foreign)
            .inspect(|token| self.seek(token.end))
    }
}

impl<'html> Token<'html> {
    /// Reads byte by byte.
    #[cold]
    fn first_after(html: &'html str, text_start: usize, is_in_foreign: bool) -> Option<Self> {
        let (mut rest, mut has_markup) = (after_byte(&html[text_start..], b'<')?, false);
        while !starts_tag(rest) {
            rest = after_byte(split_comment(rest, is_in_foreign).1, b'<')?;
            has_markup = true;
        }
        let (tag_start, is_end) = (html.len() - rest.len() - 1, rest.starts_with('/'));
        rest = after_name(&rest[usize::from(is_end)..]);
        while next_attribute(&mut rest).is_some() {}
        let end = html.len() - rest.strip_prefix('>')?.len();
        Some(Self {
            html,
            text_start,
            tag_start,
            end,
            is_end,
            has_markup,
            is_in_foreign,
        })
    }

    /// The text before the tag, with its entities undecoded and without comments.
    #[inline(always)]
    pub fn text(&self) -> Cow<'html, str> {
        match self.has_markup {
            false => self.written_text().into(),
            true => without_comments(self.written_text(), self.is_in_foreign).into(),
        }
    }

    #[inline(always)]
    pub fn written_text(&self) -> &'html str {
        &self.html[self.text_start..self.tag_start]
    }

    /// The page from the text on, and the text's length, unless it has comments.
    #[inline(always)]
    pub fn plain_text(&self) -> Option<(&'html [u8], usize)> {
        (!self.has_markup).then(|| {
            (
                &self.html.as_bytes()[self.text_start..],
                self.tag_start - self.text_start,
            )
        })
    }

    /// The page from the tag on.
    pub fn at_tag(&self) -> &'html str {
        &self.html[self.tag_start..]
    }

    /// The three bytes after the `<`, or zeros for a tag that ends the page.
    #[inline(always)]
    pub fn first_letters(&self) -> [u8; 3] {
        let bytes = &self.html.as_bytes()[self.tag_start + 1..];
        bytes.first_chunk().copied().unwrap_or_default()
    }

    pub fn written_tag(&self) -> &'html str {
        &self.html[self.tag_start..self.end]
    }

    pub fn written_name(&self) -> &'html str {
        let at_name = self.at_name();
        &at_name[..at_name.len() - after_name(at_name).len()]
    }

    pub fn is_self_closing(&self) -> bool {
        // The slash may end a value that has no quotes.
        let is_in_value = |(_, value): (&str, &str)| {
            let place = self.html.substr_range(value);
            !value.is_empty() && place.is_some_and(|place| place.end + 1 == self.end)
        };
        self.written_tag().ends_with("/>")
            && !attributes(self.at_name()).last().is_some_and(is_in_value)
    }
}

impl<'html> StartTag<'html> for Token<'html> {
    #[inline(always)]
    fn at_name(&self) -> &'html str {
        &self.html[self.tag_start + 1 + usize::from(self.is_end)..]
    }

    #[inline(always)]
    fn after(&self) -> &'html str {
        &self.html[self.end..]
    }

    fn raw_attribute(&self, name: &str) -> Option<&'html str> {
        attributes(self.at_name())
            .find_map(|(written, value)| written.eq_ignore_ascii_case(name).then_some(value))
    }

    fn is_in_html(&self) -> bool {
        true
    }
}

/// `text` is what follows a `<`.
fn starts_tag(text: &str) -> bool {
    text.trim_prefix('/')
        .starts_with(|first: char| first.is_ascii_alphabetic())
}

/// Given what follows a `<` that starts no tag: the text that it stands for, and what comes after it.
fn split_comment(text: &str, is_in_foreign: bool) -> (&str, &str) {
    if is_in_foreign && let Some(data) = text.strip_prefix("![CDATA[") {
        return data.split_once("]]>").unwrap_or((data, ""));
    }
    let after = match text.as_bytes() {
        [b'!', b'-', b'-', comment @ ..] => {
            let ends = |before: &[u8]| {
                matches!(
                    before,
                    b"" | b"-" | [.., b'-', b'-'] | [.., b'-', b'-', b'!']
                )
            };
            let end = memchr::memchr_iter(b'>', comment).find(|&at| ends(&comment[..at]));
            end.map(|end| &text[3 + end + 1..])
        }
        [b'!' | b'?', ..] | [b'/', _, ..] => after_byte(text, b'>'),
        _ => return ("<", text),
    };
    ("", after.unwrap_or_default())
}

/// A tag in `text` is one that the page's end has cut off, and counts for nothing.
#[cold]
fn without_comments(mut text: &str, is_in_foreign: bool) -> String {
    let mut plain = String::new();
    while let Some((before, markup)) = text.split_once('<') {
        let shown;
        (shown, text) = if starts_tag(markup) {
            ("", "")
        } else {
            split_comment(markup, is_in_foreign)
        };
        plain.extend([before, &shown.replace('&', "&amp;")]);
    }
    plain + text
}

/// Each attribute of the tag whose name starts this text, as it is written.
#[inline(always)]
pub(super) fn attributes(at_name: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = after_name(at_name);
    std::iter::from_fn(move || next_attribute(&mut rest))
}

#[inline(always)]
fn after_name(at_name: &str) -> &str {
    &at_name[at_name.bytes().position(ends_name).unwrap_or(at_name.len())..]
}

/// What is sought is mostly a few bytes away, where a call to memchr costs more than the search.
#[inline(always)]
fn after_byte(text: &str, byte: u8) -> Option<&str> {
    let near = text
        .as_bytes()
        .first_chunk::<64>()
        .map_or(0, |start| mask(start, |bytes| is(byte, bytes)));
    let at = match near {
        0 => memchr::memchr(byte, text.as_bytes())?,
        _ => near.trailing_zeros() as usize,
    };
    Some(&text[at + 1..])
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
