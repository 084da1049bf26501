//! The text that a reader of a page sees, and the part of it that is the page's own.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::LazyLock;

use lol_html::Selector;
use lol_html::html_content::{TextChunk, TextType};

use super::directives::lists_any;
use super::format::{Format, Source, decode, essence};
use super::markup::{self, Tag, TextSink};
use super::tag::StartTag;
use crate::canon::strip_prefix_any_case;

/// It becomes a tab. As white space it is nothing to the checks for an empty block.
const CELL_START: char = '\x0c';

/// The visible text of an HTML page with each block on its own line and a tab between cells, or a plain text as it is.
/// Anything else has none.
pub fn readable_text(body: &[u8], content_type: Option<&str>) -> String {
    match Format::of_body(body, content_type) {
        format @ (Format::Html | Format::Xhtml) => {
            let source = Source::of_markup(body, content_type, format);
            visible_text(&source.text)
        }
        Format::Unknown if !body.contains(&0) => decode(body, content_type).into_owned(),
        Format::Other if strip_prefix_any_case(essence(content_type), "text/").is_some() => {
            decode(body, content_type).into_owned()
        }
        Format::Css | Format::Unknown | Format::Other => String::new(),
    }
}

pub(super) fn visible_text(html: &str) -> String {
    collect(html, Keep::All)
}

/// The visible text less what a site repeats around each page.
pub(super) fn main_text(html: &str) -> String {
    collect(html, Keep::Main)
}

/// Appends the words of `text` with one space between them.
pub(super) fn push_words(text: &str, out: &mut String) {
    for (index, word) in text.split_ascii_whitespace().enumerate() {
        if index > 0 {
            out.push(' ');
        }
        out.push_str(word);
    }
}

/// The words of a text. In scripts that are written without spaces, each character is one.
pub(super) fn words(mut rest: &str) -> impl Iterator<Item = &str> {
    let stands_alone = |c: char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{9fff}');
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let first = rest.chars().next()?;
        let end = rest.find(|c: char| !c.is_alphanumeric() || stands_alone(c));
        let word;
        (word, rest) = rest.split_at(end.unwrap_or(rest.len()).max(first.len_utf8()));
        Some(word)
    })
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Keep {
    #[default]
    All,
    Main,
}

/// What the elements around a piece of text make it.
#[derive(Clone, Copy, Default, PartialEq)]
struct Zone {
    hidden: bool,
    preformatted: bool,
    /// Navigation, a header, a footer or a sidebar.
    surround: bool,
    /// Marked by the page as its main content.
    main: bool,
}

#[derive(Default)]
struct Collector {
    keep: Keep,
    zones: Vec<Zone>,
    in_link: bool,
    /// The block being read, with its entities undecoded.
    block: String,
    block_has_unlinked_word: bool,
    lines: String,
    found_main: bool,
}

fn collect(html: &str, keep: Keep) -> String {
    static ALL: LazyLock<Selector> = LazyLock::new(|| markup::selector("*"));
    let shared = Rc::new(RefCell::new(Collector {
        keep,
        ..Collector::default()
    }));
    let on_tag = |tag: Tag<'_, '_, '_, '_>| {
        if let Some(close) = shared.borrow_mut().open(&tag) {
            let shared = Rc::clone(&shared);
            let added = tag.element.on_end_tag(Box::new(move |_| {
                shared.borrow_mut().close(close);
                Ok(())
            }));
            // Only a void element refuses, and that opened nothing.
            added.ok();
        }
        ControlFlow::Continue(())
    };
    markup::stream(html, &ALL, on_tag, Some(&*shared));
    let mut collector = shared.take();
    collector.end_block();
    collector.lines.pop();
    collector.lines
}

/// What an element's end has to undo.
#[derive(Clone, Copy)]
struct Close {
    zones: usize,
    ends_block: bool,
    ends_link: bool,
}

impl Collector {
    fn zone(&self) -> Zone {
        self.zones.last().copied().unwrap_or_default()
    }

    fn open(&mut self, tag: &Tag<'_, '_, '_, '_>) -> Option<Close> {
        let mut buffer = Default::default();
        let name = tag.name(&mut buffer);
        let close = Close {
            zones: self.zones.len(),
            ends_block: is_block(name),
            ends_link: name == b"a",
        };
        if close.ends_block {
            self.end_block();
        } else if matches!(name, b"td" | b"th") {
            self.block.push(CELL_START);
        } else if let Some(sign) = sign_before(name, &self.block, tag.after()) {
            self.block.push(sign);
        }
        if !tag.element.can_have_content() {
            return None;
        }
        if close.ends_link {
            self.in_link = tag.attribute("href").is_some();
        }
        let zone = self.zone_inside(name, tag);
        let is_new_zone = zone != self.zone();
        if is_new_zone {
            self.zones.push(zone);
        }
        (is_new_zone || close.ends_block || close.ends_link).then_some(close)
    }

    fn close(&mut self, close: Close) {
        if close.ends_block {
            self.end_block();
        }
        self.in_link &= !close.ends_link;
        self.zones.truncate(close.zones);
    }

    fn zone_inside(&self, name: &[u8], tag: &Tag<'_, '_, '_, '_>) -> Zone {
        let mut zone = self.zone();
        match name {
            _ if is_hidden(name) => zone.hidden = true,
            b"pre" => zone.preformatted = true,
            // These are often left unclosed, and would then claim all that follows.
            b"html" | b"body" | b"p" | b"li" | b"dt" | b"dd" | b"tr" | b"td" | b"th"
            | b"option" => return zone,
            _ => {}
        }
        zone.hidden |= tag.attribute("hidden").is_some();
        if self.keep == Keep::Main {
            if name == b"main" || tag.attribute_is("role", "main") {
                (zone.main, zone.surround) = (true, false);
            } else if is_surround(name, tag, zone.main) {
                zone.surround = true;
            }
        }
        zone
    }

    fn end_block(&mut self) {
        let has_unlinked_word = std::mem::take(&mut self.block_has_unlinked_word);
        let zone = self.zone();
        let is_wanted = match self.keep {
            Keep::All => !self.block.trim_ascii().is_empty(),
            Keep::Main => has_unlinked_word && (zone.main || !self.found_main),
        };
        if is_wanted {
            if zone.main && !std::mem::replace(&mut self.found_main, true) {
                self.lines.clear();
            }
            let text = htmlize::unescape(&self.block);
            match zone.preformatted {
                true => (self.lines).push_str(text.trim_start_matches(['\r', '\n']).trim_end()),
                false => {
                    for (index, cell) in text
                        .split(CELL_START)
                        .skip_while(|cell| cell.trim_ascii().is_empty())
                        .enumerate()
                    {
                        self.lines.extend((index > 0).then_some('\t'));
                        push_words(cell, &mut self.lines);
                    }
                }
            }
            self.lines.push('\n');
        }
        self.block.clear();
    }
}

impl TextSink for RefCell<Collector> {
    fn text(&self, chunk: &TextChunk<'_>) {
        let mut collector = self.borrow_mut();
        let zone = collector.zone();
        let is_shown = matches!(
            chunk.text_type(),
            TextType::Data | TextType::PlainText | TextType::CDataSection
        );
        if !is_shown || zone.hidden || zone.surround {
            return;
        }
        let text = chunk.as_str();
        collector.block.push_str(text);
        if !(collector.in_link || collector.block_has_unlinked_word) {
            collector.block_has_unlinked_word = words(&htmlize::unescape(text)).next().is_some();
        }
    }

    fn restart(&self) {
        let mut collector = self.borrow_mut();
        collector.end_block();
        collector.zones.clear();
    }
}

/// What keeps a superscript or a subscript from running into the text before it, as in 2^31.
fn sign_before(name: &[u8], before: &str, after: &str) -> Option<char> {
    let is_ordinal = || {
        ["st<", "nd<", "rd<", "th<"]
            .iter()
            .any(|ending| after.starts_with(ending))
    };
    let is_mark = || after.starts_with(['[', '®', '™']) || after.starts_with("<a");
    match name {
        b"sup"
            if before.ends_with(|letter: char| letter.is_alphanumeric() || letter == ')')
                && !is_ordinal()
                && !is_mark() =>
        {
            Some('^')
        }
        b"sub" if before.ends_with(char::is_numeric) && after.starts_with(char::is_numeric) => {
            Some('_')
        }
        _ => None,
    }
}

/// A drawing's `title`, `desc` and `metadata` are not shown, though its `text` is.
pub(super) fn is_hidden(name: &[u8]) -> bool {
    matches!(
        name,
        b"script" | b"style" | b"template" | b"datalist" | b"title" | b"desc" | b"metadata"
    )
}

#[rustfmt::skip]
pub(super) fn is_block(name: &[u8]) -> bool {
    matches!(
        name,
        b"address" | b"article" | b"aside" | b"blockquote" | b"br" | b"button" | b"caption"
            | b"center" | b"dd" | b"details" | b"dialog" | b"div" | b"dl" | b"dt" | b"fieldset"
            | b"figcaption" | b"figure" | b"footer" | b"form" | [b'h', b'1'..=b'6'] | b"header"
            | b"hr" | b"legend" | b"li" | b"main" | b"menu" | b"nav" | b"ol" | b"option" | b"p"
            | b"pre" | b"section" | b"select" | b"summary" | b"table" | b"text" | b"tr" | b"ul"
    )
}

fn is_surround(name: &[u8], tag: &Tag<'_, '_, '_, '_>, in_main: bool) -> bool {
    #[rustfmt::skip]
    const ROLES: [&str; 5] = ["navigation", "banner", "contentinfo", "complementary", "search"];
    #[rustfmt::skip]
    const NAMES: [&str; 12] = [
        "nav", "navbar", "navigation", "navheader", "navfooter", "menu", "header", "masthead",
        "footer", "sidebar", "breadcrumb", "breadcrumbs",
    ];
    // `site-footer` is a footer, but `has-sidebar` is around the whole page.
    let names_surround = |token: &str| {
        let mut parts = token.split(['-', '_']).rev();
        parts.next().is_some_and(|last| lists_any(last, &NAMES))
            && !parts.any(|part| lists_any(part, &["has", "with", "no", "for", "and"]))
    };
    match name {
        b"nav" | b"aside" | b"footer" | b"select" => true,
        // Inside the main content, a header is the page's own heading.
        b"header" => !in_main,
        b"div" | b"ul" | b"ol" | b"section" | b"table" | b"form" => {
            let names = ["id", "class"]
                .iter()
                .filter_map(|name| tag.attribute(name));
            (tag.attribute("role")).is_some_and(|role| lists_any(&role, &ROLES))
                || !in_main && { names }
                    .any(|list| list.split_ascii_whitespace().any(names_surround))
        }
        _ => false,
    }
}
