//! The text that a reader of a page sees, and the part of it that is the page's own.

use super::directives::lists_any;
use super::format::{Format, Source, decode, essence};
use super::tag::{NameBuffer, StartTag};
use super::tokenizer::{Token, Tokenizer, attributes};
use super::words::{push_words, words};
use crate::canon::strip_prefix_any_case;

/// Past this many open elements, all are taken to be closed.
const MOST_OPEN: usize = 100_000;
/// Once stray end tags have cost more than the page's size, an end tag closes only one of the last so many elements.
const SHORTEST_SEARCH: usize = 32;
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

#[derive(Clone, Copy, Default, PartialEq)]
enum Keep {
    #[default]
    All,
    Main,
}

/// What the elements around a piece of text make it.
#[derive(Clone, Copy, Default)]
struct Zone {
    hidden: bool,
    preformatted: bool,
    /// SVG or MathML, where a tag may close itself.
    foreign: bool,
    /// Navigation, a header, a footer or a sidebar.
    surround: bool,
    /// Marked by the page as its main content.
    main: bool,
}

/// An open element, and what its end has to undo.
struct Open<'html> {
    name: &'html str,
    outer_zone: Zone,
    is_block: bool,
    is_link: bool,
}

#[derive(Default)]
struct Collector<'html> {
    keep: Keep,
    open: Vec<Open<'html>>,
    /// How many more open elements may be compared with end tags that close none.
    search_budget: usize,
    zone: Zone,
    in_link: bool,
    /// The block being read, with its entities undecoded.
    block: String,
    block_has_unlinked_word: bool,
    lines: String,
    found_main: bool,
}

fn collect(html: &str, keep: Keep) -> String {
    let mut collector = Collector {
        keep,
        search_budget: html.len(),
        ..Collector::default()
    };
    let mut tokens = Tokenizer::of(html);
    while let Some(tag) = tokens.next() {
        collector.add_text(&tag.text());
        if tag.is_end {
            collector.close(tag.written_name());
        } else if !(collector.zone.foreign && tag.is_self_closing()) {
            let mut buffer = NameBuffer::default();
            let name = tag.name(&mut buffer);
            collector.open(name, &tag);
            if name == b"plaintext" {
                collector.add_text(&tag.after().replace('&', "&amp;"));
                tokens.pass(tag.after());
            }
            tokens.pass_raw_text(name, &tag);
        }
        tokens.is_in_foreign = collector.zone.foreign;
    }
    collector.add_text(&tokens.last_text());
    collector.end_block();
    collector.lines.pop();
    collector.lines
}

impl<'html> Collector<'html> {
    #[inline(always)]
    fn add_text(&mut self, text: &str) {
        if text.is_empty() || self.zone.hidden || self.zone.surround {
            return;
        }
        self.block.push_str(text);
        if self.keep == Keep::Main && !(self.in_link || self.block_has_unlinked_word) {
            self.block_has_unlinked_word =
                !text.trim_ascii().is_empty() && words(&htmlize::unescape(text)).next().is_some();
        }
    }

    fn open(&mut self, name: &[u8], tag: &Token<'html>) {
        let (is_block, is_link) = (is_block(name), name == b"a");
        if is_block {
            self.end_block();
        } else if matches!(name, b"td" | b"th") {
            self.block.push(CELL_START);
        } else if let Some(sign) = sign_before(name, &self.block, tag.after()) {
            self.block.push(sign);
        }
        if is_void(name) || matches!(name, b"svg" | b"math") && tag.is_self_closing() {
            return;
        }
        if self.open.len() == MOST_OPEN {
            self.close_from(0);
        }
        self.open.push(Open {
            name: tag.written_name(),
            outer_zone: self.zone,
            is_block,
            is_link,
        });
        if is_link {
            self.in_link = tag.raw_attribute("href").is_some();
        }
        self.zone = self.zone_inside(name, tag);
    }

    /// Closes the innermost element of this name, and all that is open inside it.
    fn close(&mut self, name: &str) {
        let reach = self.open.len().min(self.search_budget.max(SHORTEST_SEARCH));
        let is_named = |open: &Open| open.name.eq_ignore_ascii_case(name);
        match self.open.iter().rev().take(reach).position(is_named) {
            Some(inside) => self.close_from(self.open.len() - 1 - inside),
            None => self.search_budget = self.search_budget.saturating_sub(reach),
        }
    }

    fn close_from(&mut self, depth: usize) {
        while self.open.len() > depth
            && let Some(element) = self.open.pop()
        {
            if element.is_block {
                self.end_block();
            }
            self.in_link &= !element.is_link;
            self.zone = element.outer_zone;
        }
    }

    fn zone_inside(&self, name: &[u8], tag: &Token) -> Zone {
        let mut zone = self.zone;
        match name {
            _ if is_hidden(name) => zone.hidden = true,
            b"pre" => zone.preformatted = true,
            b"svg" | b"math" => zone.foreign = true,
            // These are often left unclosed, and would then claim all that follows.
            b"html" | b"body" | b"p" | b"li" | b"dt" | b"dd" | b"tr" | b"td" | b"th"
            | b"option" => return zone,
            _ => {}
        }
        let (mut role, mut names) = (None, [None; 2]);
        for (attribute, value) in attributes(tag.at_name()) {
            let is = |known: &str| attribute.eq_ignore_ascii_case(known);
            if is("class") {
                names[0].get_or_insert(value);
            } else if is("id") {
                names[1].get_or_insert(value);
            } else if is("role") {
                role.get_or_insert(value);
            } else {
                zone.hidden |= is("hidden");
            }
        }
        if self.keep == Keep::Main {
            if name == b"main"
                || role.is_some_and(|role| role.trim_ascii().eq_ignore_ascii_case("main"))
            {
                (zone.main, zone.surround) = (true, false);
            } else if is_surround(name, role, names, zone.main) {
                zone.surround = true;
            }
        }
        zone
    }

    fn end_block(&mut self) {
        let has_unlinked_word = std::mem::take(&mut self.block_has_unlinked_word);
        let is_wanted = match self.keep {
            Keep::All => !self.block.trim_ascii().is_empty(),
            Keep::Main => has_unlinked_word && (self.zone.main || !self.found_main),
        };
        if is_wanted {
            if self.zone.main && !std::mem::replace(&mut self.found_main, true) {
                self.lines.clear();
            }
            let text = htmlize::unescape(&self.block);
            // Only the words of the main text count, so its spacing is not worth tidying.
            if self.zone.preformatted || self.keep == Keep::Main {
                (self.lines).push_str(text.trim_start_matches(['\r', '\n']).trim_end());
            } else {
                let cells = text
                    .split(CELL_START)
                    .skip_while(|cell| cell.trim_ascii().is_empty());
                for (index, cell) in cells.enumerate() {
                    self.lines.extend((index > 0).then_some('\t'));
                    push_words(cell, &mut self.lines);
                }
            }
            self.lines.push('\n');
        }
        self.block.clear();
    }
}

#[rustfmt::skip]
fn is_void(name: &[u8]) -> bool {
    matches!(
        name,
        b"area" | b"base" | b"basefont" | b"bgsound" | b"br" | b"col" | b"embed" | b"frame" | b"hr"
            | b"img" | b"input" | b"keygen" | b"link" | b"meta" | b"param" | b"source" | b"track" | b"wbr"
    )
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

/// `names` are its class and its id.
fn is_surround(name: &[u8], role: Option<&str>, names: [Option<&str>; 2], in_main: bool) -> bool {
    #[rustfmt::skip]
    const ROLES: [&str; 5] = ["navigation", "banner", "contentinfo", "complementary", "search"];
    #[rustfmt::skip]
    const NAMES: [&str; 12] = [
        "nav", "navbar", "navigation", "navheader", "navfooter", "menu", "header", "masthead",
        "footer", "sidebar", "breadcrumb", "breadcrumbs",
    ];
    match name {
        b"nav" | b"aside" | b"footer" | b"select" => true,
        // Inside the main content, a header is the page's own heading.
        b"header" => !in_main,
        b"div" | b"ul" | b"ol" | b"section" | b"table" | b"form" => {
            role.is_some_and(|role| lists_any(role, &ROLES))
                || !in_main
                    && names
                        .into_iter()
                        .flatten()
                        .any(|list| has_name(list, &NAMES))
        }
        _ => false,
    }
}

/// Whether a class or an id ends in one of `names`. `site-footer` is a footer, but `has-sidebar` is around the whole page.
pub(super) fn has_name(list: &str, names: &[&str]) -> bool {
    list.split_ascii_whitespace().any(|token| {
        let mut parts = token.split(['-', '_']).rev();
        parts.next().is_some_and(|last| lists_any(last, names))
            && !parts.any(|part| {
                lists_any(
                    part,
                    &["has", "with", "no", "not", "for", "and", "show", "sticky"],
                )
            })
    })
}
