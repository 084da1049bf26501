//! A start tag, whoever found it.

use std::borrow::Cow;

use crate::canon::strip_prefix_any_case;

/// Longer than any tag name that HTML has.
pub(super) type NameBuffer = [u8; 12];

/// A start tag whose pieces are slices of the page.
pub(super) trait StartTag<'html> {
    /// The page from this tag's name on.
    fn at_name(&self) -> &'html str;

    /// The page after this tag.
    fn after(&self) -> &'html str;

    /// The value of the first attribute of this name, as it is written.
    fn raw_attribute(&self, name: &str) -> Option<&'html str>;

    /// Inside SVG or MathML no element is raw text.
    fn is_in_html(&self) -> bool;

    /// The name in lower case, or nothing if it is too long to be one of HTML's.
    fn name<'a>(&self, buffer: &'a mut NameBuffer) -> &'a [u8] {
        for (len, byte) in self.at_name().bytes().take(buffer.len()).enumerate() {
            if ends_name(byte) {
                return &buffer[..len];
            }
            buffer[len] = byte.to_ascii_lowercase();
        }
        &[]
    }

    /// The value of an attribute, with its entities decoded.
    fn attribute(&self, name: &str) -> Option<Cow<'html, str>> {
        self.raw_attribute(name).map(htmlize::unescape_attribute)
    }

    fn attribute_is(&self, name: &str, value: &str) -> bool {
        (self.attribute(name)).is_some_and(|found| found.trim_ascii().eq_ignore_ascii_case(value))
    }

    /// What is between this tag and `</name`, for an element that holds only text. This spares a
    /// text handler, which would slow the whole page.
    fn raw_text(&self, name: &str) -> &'html str {
        let rest = self.after();
        let end = if name == "script" {
            script_end(rest)
        } else {
            find_tag(rest, "</", name)
        };
        &rest[..end.unwrap_or(rest.len())]
    }
}

/// The name of an element whose content is text up to its end tag.
#[rustfmt::skip]
pub(super) fn raw_text_name(name: &[u8]) -> Option<&str> {
    matches!(
        name,
        b"script" | b"style" | b"title" | b"textarea" | b"iframe" | b"noscript" | b"noframes"
            | b"noembed" | b"xmp"
    )
    .then(|| std::str::from_utf8(name).ok())?
}

/// After `<!-- <script>`, a script does not end at its first end tag.
fn script_end(code: &str) -> Option<usize> {
    enum State {
        Plain,
        Escaped,
        Nested,
    }
    let (mut state, mut last) = (State::Plain, 0);
    for at in memchr::memchr_iter(b'<', code.as_bytes()) {
        if !matches!(state, State::Plain) && code[last..at].contains("-->") {
            state = State::Plain;
        }
        let (rest, is_end) = (&code[at..], is_tag(&code[at..], "</", "script"));
        state = match state {
            State::Nested if is_end => State::Escaped,
            _ if is_end => return Some(at),
            State::Plain if rest.starts_with("<!--") => State::Escaped,
            State::Escaped if is_tag(rest, "<", "script") => State::Nested,
            same => same,
        };
        last = at;
    }
    None
}

/// Where the first tag of this name starts, given `<` or `</` as its `opening`.
pub(super) fn find_tag(text: &str, opening: &str, name: &str) -> Option<usize> {
    memchr::memchr_iter(b'<', text.as_bytes()).find(|&at| is_tag(&text[at..], opening, name))
}

fn is_tag(text: &str, opening: &str, name: &str) -> bool {
    let after = text
        .strip_prefix(opening)
        .and_then(|after| strip_prefix_any_case(after, name));
    after.is_some_and(|after| after.bytes().next().is_some_and(ends_name))
}

#[inline(always)]
pub(super) fn ends_name(byte: u8) -> bool {
    byte.is_ascii_whitespace() || matches!(byte, b'/' | b'>')
}
