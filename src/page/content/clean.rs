//! Writes what is kept of a page as plain HTML, and that as Markdown.

use std::fmt::Write;
use std::ops::Range;
use std::sync::LazyLock;

use encoding_rs::Encoding;
use htmd::HtmlToMarkdown;
use htmd::element_handler::{Element, Handlers};
use htmd::options::{BulletListMarker, HrStyle, Options};
use scraper::ElementRef;
use url::Url;

use super::outline::{Item, Outline, Tally};
use crate::page::text;

/// The elements that Markdown can express. Any other is a plain block, or only its text.
const EXPRESSED: [&str; 26] = [
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
    "p",
    "ul",
    "ol",
    "li",
    "blockquote",
    "br",
    "hr",
    "em",
    "i",
    "strong",
    "b",
    "code",
    "sup",
    "sub",
    "table",
    "caption",
    "thead",
    "tr",
    "td",
    "th",
];

pub(super) fn html(
    outline: &Outline,
    kept: &[bool],
    url: &str,
    encoding: &'static Encoding,
) -> String {
    let own = Url::parse(url).ok();
    let base = outline
        .base
        .and_then(|base| own.as_ref()?.join(base).ok())
        .or(own);
    let kept = Tally::of(
        outline
            .items
            .iter()
            .zip(kept)
            .map(|(item, &kept)| kept && item.has_text()),
    );
    let mut writer = Writer {
        outline,
        kept,
        base,
        encoding,
        html: String::new(),
    };
    writer.write(0..outline.items.len(), false);
    writer.html
}

pub(super) fn markdown(html: &str) -> Option<String> {
    static CONVERTER: LazyLock<HtmlToMarkdown> = LazyLock::new(|| {
        let options = Options {
            bullet_list_marker: BulletListMarker::Dash,
            hr_style: HrStyle::Dashes,
            ul_bullet_spacing: 1,
            ol_number_spacing: 1,
            pad_table_cells: false,
            ..Options::default()
        };
        // Markdown has no syntax of its own for these.
        let as_html = |handlers: &dyn Handlers, element: &Element| {
            let (name, inner) = (
                element.tag,
                handlers.walk_children_content(element.node, element.context),
            );
            Some(format!("<{name}>{inner}</{name}>").into())
        };
        // The library would put a backslash before each `&`, which only a Markdown parser undoes.
        let link = |handlers: &dyn Handlers, element: &Element| {
            let (words, href) = (
                handlers.walk_children_content(element.node, element.context),
                element.node.attr("href")?,
            );
            let href = href
                .replace('(', "%28")
                .replace(')', "%29")
                .replace('\\', "%5C")
                .replace(' ', "%20");
            let (before, after) = (
                &words[..words.len() - words.trim_start().len()],
                &words[words.trim_end().len()..],
            );
            Some(format!("{before}[{}]({href}){after}", words.trim()).into())
        };
        HtmlToMarkdown::builder()
            .add_handler(vec!["a"], link)
            .options(options)
            .add_handler(vec!["sup", "sub"], as_html)
            .build()
    });
    CONVERTER.convert(html).ok()
}

struct Writer<'a> {
    outline: &'a Outline<'a>,
    /// The items whose text is kept.
    kept: Tally,
    base: Option<Url>,
    encoding: &'static Encoding,
    html: String,
}

impl Writer<'_> {
    /// Writes a run of siblings. In a table that Markdown can express, every cell is written.
    fn write(&mut self, mut siblings: Range<usize>, mut in_table: bool) {
        while !siblings.is_empty() {
            let start = siblings.start;
            let item = &self.outline.items[start];
            siblings.start = if let Item::Element { end, .. } = item {
                *end
            } else {
                start + 1
            };
            let (has_kept, inside) = (
                self.kept.any(&(start..siblings.start)),
                start + 1..siblings.start,
            );
            let element = match item {
                Item::Text(text) => {
                    self.html += &if has_kept {
                        htmlize::escape_text(*text)
                    } else {
                        " ".into()
                    };
                    continue;
                }
                Item::Code(pre, code) if has_kept => {
                    let (language, code) = (
                        language_of(*pre).unwrap_or_default(),
                        htmlize::escape_text(code.trim_end_matches('\n')),
                    );
                    _ = write!(
                        self.html,
                        "<pre><code class=\"language-{language}\">{code}</code></pre>"
                    );
                    continue;
                }
                Item::Code(..) => continue,
                Item::Element { element, .. } => element,
            };
            let was_in_table = in_table;
            if element.name() == "table" {
                in_table = self.is_plain_table(&inside);
            }
            let (mut name, mut attributes) = (element.name(), String::new());
            match name {
                "td" | "th" if in_table => {
                    for span in ["colspan", "rowspan"] {
                        let count = element
                            .attr(span)
                            .and_then(|count| count.parse::<u8>().ok());
                        count
                            .into_iter()
                            .for_each(|count| _ = write!(attributes, " {span}={count}"));
                    }
                }
                "br" if self.kept.any(&(0..start)) => self.html += "<br>",
                "img" if self.is_in_content(start) => self.write_image(element),
                _ if !has_kept => {
                    self.html += if text::is_block(name.as_bytes()) {
                        "<div></div>"
                    } else {
                        " "
                    }
                }
                // Many headings link to themselves.
                "a" if self.is_in_heading()
                    && element.attr("href").is_some_and(|href| href.contains('#')) =>
                {
                    name = ""
                }
                // A link of Markdown cannot hold blocks, as a card's does.
                "a" if !self.has_block(&inside)
                    && let Some(href) =
                        element.attr("href").and_then(|href| self.resolve(href)) =>
                {
                    attributes = format!(" href=\"{href}\"")
                }
                "ol" if let Some(Ok(first)) = element.attr("start").map(str::parse::<u32>) => {
                    attributes = format!(" start={first}")
                }
                "table" | "caption" | "thead" | "tr" | "td" | "th" if !in_table => name = "div",
                "tt" | "kbd" | "samp" => name = "code",
                _ if EXPRESSED.contains(&name) => {}
                _ if text::is_block(name.as_bytes()) => name = "div",
                _ => name = "",
            }
            if has_kept && name.is_empty() {
                self.write(inside, in_table);
            } else if has_kept || in_table && matches!(name, "td" | "th") {
                if text::is_block(name.as_bytes()) {
                    self.html.truncate(self.html.trim_ascii_end().len());
                }
                _ = write!(self.html, "<{name}{attributes}>");
                if name == "table" {
                    self.write_missing_header(&inside);
                }
                self.write(inside, in_table);
                if text::is_block(name.as_bytes()) {
                    self.html.truncate(self.html.trim_ascii_end().len());
                }
                _ = write!(self.html, "</{name}>");
            }
            in_table = was_in_table;
        }
    }

    /// Whether a heading has just been opened.
    fn is_in_heading(&self) -> bool {
        matches!(
            self.html.trim_ascii_end().as_bytes(),
            [.., b'<', b'h', b'1'..=b'6', b'>']
        )
    }

    fn has_block(&self, inside: &Range<usize>) -> bool {
        self.outline.items[inside.clone()]
            .iter()
            .any(|item| match item {
                Item::Element { element, .. } => text::is_block(element.name().as_bytes()),
                item => matches!(item, Item::Code(..)),
            })
    }

    /// Whether kept text comes both before and after an item.
    fn is_in_content(&self, index: usize) -> bool {
        self.kept.any(&(0..index)) && self.kept.any(&(index..self.outline.items.len()))
    }

    /// A table in Markdown must have a header, so one without gets an empty one.
    fn write_missing_header(&mut self, inside: &Range<usize>) {
        let names = self.outline.items[inside.clone()]
            .iter()
            .filter_map(|item| match item {
                Item::Element { element, .. } => Some(element.name()),
                _ => None,
            });
        let first_row = names
            .skip_while(|&name| name != "tr")
            .skip(1)
            .take_while(|&name| name != "tr");
        if first_row.clone().any(|name| name == "td") {
            let cells = first_row
                .filter(|name| matches!(*name, "td" | "th"))
                .count();
            _ = write!(self.html, "<thead><tr>{}</thead>", "<th>".repeat(cells));
        }
    }

    fn write_image(&mut self, image: &scraper::node::Element) {
        let source = image
            .attr("data-src")
            .or(image.attr("src"))
            .and_then(|source| self.resolve(source));
        if let Some((source, words)) =
            source.zip(image.attr("alt").filter(|words| !words.trim().is_empty()))
        {
            _ = write!(
                self.html,
                "<img src=\"{source}\" alt=\"{}\">",
                htmlize::escape_attribute(words)
            );
        }
    }

    /// A cell of Markdown has one line, so it cannot hold code, a heading or another table.
    fn is_plain_table(&self, inside: &Range<usize>) -> bool {
        let mut cells = 0;
        let is_plain = |item: &Item| match item {
            Item::Code(..) => false,
            Item::Element { element, .. } => {
                cells += usize::from(matches!(element.name(), "td" | "th"));
                !matches!(element.name(), "table" | "h1" | "h2" | "h3")
            }
            Item::Text(_) => true,
        };
        self.outline.items[inside.clone()].iter().all(is_plain) && cells > 1
    }

    /// An absolute URL with no login, escaped for an attribute. A script is no link.
    fn resolve(&self, href: &str) -> Option<String> {
        let encode: &dyn Fn(&str) -> std::borrow::Cow<[u8]> = &|text| self.encoding.encode(text).0;
        let mut url = Url::options()
            .base_url(self.base.as_ref())
            .encoding_override(Some(encode))
            .parse(href)
            .ok()?;
        _ = (url.set_username(""), url.set_password(None));
        matches!(url.scheme(), "http" | "https" | "ftp" | "mailto")
            .then(|| htmlize::escape_attribute(url.as_str()).into())
    }
}

/// Highlighters name it in a class: of the `<code>`, of the `<pre>`, or of what is around that.
fn language_of(pre: ElementRef<'_>) -> Option<&str> {
    let near = pre
        .child_elements()
        .take(1)
        .chain([pre])
        .chain(pre.ancestors().take(2).filter_map(ElementRef::wrap));
    let mut classes = near.flat_map(|node| node.value().classes());
    classes.find_map(|class| {
        let name = ["language-", "lang-", "highlight-source-", "highlight-"]
            .iter()
            .find_map(|start| class.strip_prefix(start))?;
        let is_name = name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "+-#_".contains(letter));
        (is_name && !matches!(name, "default" | "none")).then_some(name)
    })
}
