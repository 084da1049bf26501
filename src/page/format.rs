//! What a body is, and its text, as a browser decides them.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use lol_html::Selector;
use memchr::memmem::Finder;
use regex::{Captures, Regex};

use super::markup;
use super::skim::skim_tags;
use super::tag::StartTag;
use crate::canon::strip_prefix_any_case;

/// How far into a page a `<meta>` may name the encoding.
const META_REACH: usize = 64 * 1024;

/// What a `Content-Type` says a body is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// `text/html`.
    Html,
    /// `application/xhtml+xml`.
    Xhtml,
    /// `text/css`.
    Css,
    /// No type was given, so the body is read as HTML if it starts like HTML.
    Unknown,
    /// Nothing with links in it.
    Other,
}

impl Format {
    /// The format for the value of a `Content-Type` header.
    pub fn of(content_type: Option<&str>) -> Self {
        let essence = essence(content_type);
        let is = |name: &str| essence.eq_ignore_ascii_case(name);
        if is("text/html") {
            Self::Html
        } else if is("application/xhtml+xml") {
            Self::Xhtml
        } else if is("text/css") {
            Self::Css
        } else if !essence.contains('/')
            || is("unknown/unknown")
            || is("application/unknown")
            || is("*/*")
        {
            Self::Unknown
        } else {
            Self::Other
        }
    }

    /// Whether it is HTML or XHTML.
    pub fn is_html(self) -> bool {
        matches!(self, Self::Html | Self::Xhtml)
    }

    /// Whether a body of this format is read as a page, if it looks like one.
    pub fn may_be_html(self) -> bool {
        self.is_html() || self == Self::Unknown
    }

    /// As [`of`](Self::of), but a body of no type that starts like markup is that.
    pub(super) fn of_body(body: &[u8], content_type: Option<&str>) -> Self {
        static HTML_START: LazyLock<Regex> = LazyLock::new(|| {
            let tags = "html|head|script|iframe|h1|div|font|table|a|style|title|b|body|br|p|meta";
            pattern(&format!(
                r"(?i)^\s*(<\?xml[^>]*>\s*)?(<!--|<(!doctype\s+html|{tags})[\s>])"
            ))
        });
        let format = Self::of(content_type);
        if format != Self::Unknown {
            return format;
        }
        let (start, _, _) = UTF_8.decode(&body[..body.len().min(1445)]);
        match HTML_START.captures(&start) {
            Some(found) if found.get(1).is_some() => Self::Xhtml,
            Some(_) => Self::Html,
            None => Self::Unknown,
        }
    }
}

/// A type that is not HTML, and has words in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Plain,
    Markdown,
    Json,
    Xml,
    Table { delimiter: u8 },
}

impl Syntax {
    pub fn of(content_type: Option<&str>) -> Option<Self> {
        match &*essence(content_type).to_ascii_lowercase() {
            "text/plain" => Some(Self::Plain),
            "text/markdown" => Some(Self::Markdown),
            "text/csv" => Some(Self::Table { delimiter: b',' }),
            "text/tab-separated-values" => Some(Self::Table { delimiter: b'\t' }),
            name if name.ends_with("json") => Some(Self::Json),
            name => (name.ends_with("xml") && !name.starts_with("image/")).then_some(Self::Xml),
        }
    }
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a built-in pattern is valid")
}

/// The type without its parameters. Of several types, the last counts.
pub(super) fn essence(content_type: Option<&str>) -> &str {
    let values = content_type.unwrap_or_default().rsplit([',']);
    let mut types = values.filter_map(|value| value.trim_ascii().split([';', ' ', '\t']).next());
    types
        .find(|name| name.contains('/') && *name != "*/*" && !name.contains('"'))
        .unwrap_or_default()
}

/// The text of a body, in the encoding that its BOM, its header or the body itself names.
///
/// With none named it is UTF-8 if it is valid as that, and otherwise windows-1252.
pub fn decode<'a>(body: &'a [u8], content_type: Option<&str>) -> Cow<'a, str> {
    Source::of(body, content_type, Format::of_body(body, content_type)).text
}

/// A decoded body.
pub(super) struct Source<'a> {
    pub text: Cow<'a, str>,
    pub encoding: &'static Encoding,
}

impl<'a> Source<'a> {
    fn of(body: &'a [u8], content_type: Option<&str>, format: Format) -> Self {
        let in_body = || match format {
            Format::Html => meta_encoding(body).or_else(|| xml_encoding(body)),
            Format::Xhtml => xml_encoding(body).or_else(|| meta_encoding(body)),
            Format::Css => opening_encoding(body, "@charset", "charset"),
            Format::Unknown | Format::Other => xml_encoding(body),
        };
        let named = content_type.and_then(|value| encoding_after(value, "charset"));
        let encoding = named.or_else(in_body).unwrap_or_else(|| {
            // A body that was cut short may end in the middle of a character.
            match std::str::from_utf8(body).map_err(|error| error.error_len()) {
                Ok(_) | Err(None) => UTF_8,
                Err(Some(_)) => WINDOWS_1252,
            }
        });
        let (text, encoding, _) = encoding.decode(body);
        Self { text, encoding }
    }

    /// The text of an HTML or XHTML body, for an HTML parser to read.
    pub fn of_markup(body: &'a [u8], content_type: Option<&str>, format: Format) -> Self {
        let mut source = Self::of(body, content_type, format);
        if format == Format::Xhtml
            && let Cow::Owned(html) = xhtml_as_html(&source.text)
        {
            source.text = Cow::Owned(html);
        }
        source
    }
}

/// To an HTML parser `<script/>` never ends, CDATA may hold tags, and the end of a doctype's own entities is text.
fn xhtml_as_html(xhtml: &str) -> Cow<'_, str> {
    static XML_ONLY: LazyLock<Regex> = LazyLock::new(|| {
        let raw_text = "script|style|title|textarea|iframe|noscript|noframes|noembed|xmp";
        pattern(&format!(
            r"(?s)<({raw_text})(\s[^<>]*)?/>|<!\[CDATA\[(.*?)(?:\]\]>|$)|\A(?:<\?[^>]*>\s*)*<!DOCTYPE[^\[>]*\[[^\]]*\]\s*>"
        ))
    });
    XML_ONLY.replace_all(xhtml, |found: &Captures<'_>| match found.get(1) {
        Some(name) => format!("{}</{}>", &found[0], name.as_str()),
        None => found.get(3).map_or("<!DOCTYPE html>".into(), |data| {
            data.as_str().replace('<', "&lt;")
        }),
    })
}

/// The encoding that follows `word` in text such as `charset="utf-8"`.
fn encoding_after(text: &str, word: &str) -> Option<&'static Encoding> {
    let is_mark = |c: char| c.is_ascii_whitespace() || matches!(c, '=' | '"' | '\'' | ';' | ',');
    let value = (0..text.len()).find_map(|at| strip_prefix_any_case(text.get(at..)?, word))?;
    let label = value.split(is_mark).find(|piece| !piece.is_empty())?;
    Encoding::for_label_no_replacement(label.as_bytes())
}

/// The encoding in an XML declaration.
pub(super) fn xml_encoding(body: &[u8]) -> Option<&'static Encoding> {
    opening_encoding(body.trim_ascii_start(), "<?xml", "encoding")
}

fn opening_encoding(body: &[u8], opening: &str, word: &str) -> Option<&'static Encoding> {
    body.strip_prefix(opening.as_bytes())?;
    let end = memchr::memchr2(b'>', b';', body)?;
    // What could be read as ASCII is not the UTF-16 that it may claim to be.
    encoding_after(std::str::from_utf8(&body[..end]).ok()?, word).map(Encoding::output_encoding)
}

fn meta_encoding(body: &[u8]) -> Option<&'static Encoding> {
    static META: LazyLock<Selector> = LazyLock::new(|| markup::selector("meta"));
    static HINTS: LazyLock<[Finder<'_>; 3]> =
        LazyLock::new(|| ["harset", "HARSET", "harSet"].map(Finder::new));
    let start = &body[..body.len().min(META_REACH)];
    let hint = HINTS.iter().find_map(|hint| hint.find(start))?;
    // The first mention is nearly always the one, so the rest is seldom decoded.
    let near = &start[..start.len().min(hint + 128)];
    [near, start].into_iter().find_map(|bytes| {
        let mut found = None;
        let mut note = |encoding: Option<&'static Encoding>| {
            found = encoding;
            found.map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
        };
        let html = String::from_utf8_lossy(bytes);
        let rest = skim_tags(&html, |name, tag| {
            note((name == b"meta").then(|| named_by(tag)).flatten())
        });
        markup::each_tag(rest, &META, |tag| note(named_by(&tag)));
        found.map(Encoding::output_encoding)
    })
}

fn named_by<'a>(meta: &impl StartTag<'a>) -> Option<&'static Encoding> {
    match meta.attribute("charset") {
        Some(label) => Encoding::for_label_no_replacement(label.as_bytes()),
        None if meta.attribute_is("http-equiv", "content-type") => {
            encoding_after(&meta.attribute("content")?, "charset")
        }
        None => None,
    }
}
