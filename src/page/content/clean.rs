//! Writes what is kept of a page as plain HTML, which has only what Markdown can express.

use std::fmt::Write;
use std::ops::Range;

use encoding_rs::Encoding;
use scraper::ElementRef;
use scraper::node::Element;
use url::Url;

use super::outline::{Item, Outline, Tally, is_inline_code};
use super::table::Grid;
use crate::page::text;

/// The elements that Markdown can express as they are. Any other is a plain block, or only its text.
#[rustfmt::skip]
const EXPRESSED: &[&str] = &["h1", "h2", "h3", "h4", "h5", "h6", "p", "ul", "ol", "li", "blockquote", "br", "hr", "em", "i", "strong", "b", "sup", "sub"];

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
    writer.write(0..outline.items.len());
    writer.html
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
    fn write(&mut self, mut siblings: Range<usize>) {
        while !siblings.is_empty() {
            let start = siblings.start;
            let item = &self.outline.items[start];
            siblings.start = if let Item::Element { end, .. } = item {
                *end
            } else {
                start + 1
            };
            let whole = start..siblings.start;
            match (item, self.kept.any(&whole)) {
                (Item::Text(text), true) => self.html += &htmlize::escape_text(*text),
                (Item::Text(_) | Item::Formula(_), false) => self.write_space(),
                (Item::Formula(formula), true) => {
                    let tex = htmlize::escape_text(formula.written());
                    _ = match formula.is_block {
                        true => write!(self.html, "<div><var>{tex}</var></div>"),
                        false => write!(self.html, "<var>{tex}</var>"),
                    };
                }
                (Item::Code(pre, code), true) => {
                    let (language, code) = (
                        language_of(*pre).unwrap_or_default(),
                        htmlize::escape_text(code.trim_end_matches('\n')),
                    );
                    _ = write!(
                        self.html,
                        "<pre><code class=\"language-{language}\">{code}</code></pre>"
                    );
                }
                (Item::Code(..), false) => {}
                (Item::Element { element, .. }, true) => {
                    self.write_element(element, start + 1..whole.end)
                }
                (Item::Element { element, .. }, false) => self.write_wordless(element, whole),
            }
        }
    }

    fn write_element(&mut self, element: &Element, inside: Range<usize>) {
        let mut attributes = String::new();
        let name = match element.name() {
            "table" if let Some(grid) = Grid::of(self.outline, inside.clone()) => {
                return self.write_table(grid);
            }
            // Many headings link to themselves.
            "a" if self.is_in_heading()
                && element.attr("href").is_some_and(|href| href.contains('#')) =>
            {
                return self.write(inside);
            }
            // A link of Markdown cannot hold blocks, as a card's does.
            "a" if !self.has_block(&inside)
                && let Some(href) = element.attr("href").and_then(|href| self.resolve(href)) =>
            {
                attributes = format!(" href=\"{href}\"");
                "a"
            }
            "ol" if let Some(Ok(first)) = element.attr("start").map(str::parse::<u32>) => {
                attributes = format!(" start={first}");
                "ol"
            }
            _ if is_inline_code(element) && !self.has_block(&inside) => {
                return self.write_code(inside);
            }
            // Four tildes would open a block of code.
            "del" | "s" | "strike" if !self.has_block(&inside) && !self.html.ends_with("<del>") => {
                "del"
            }
            name if EXPRESSED.contains(&name) => name,
            name if text::is_block(name.as_bytes())
                || matches!(name, "td" | "th")
                || is_tab(element) =>
            {
                "div"
            }
            _ => return self.write(inside),
        };
        self.enclose(name, &attributes, inside);
    }

    /// Markdown has no marks inside code, so a link goes around it, if it is the only one.
    fn write_code(&mut self, inside: Range<usize>) {
        let elements = self.outline.elements_in(inside.clone());
        let mut hrefs = elements.filter_map(|element| element.attr("href"));
        let only = hrefs.next().filter(|_| hrefs.next().is_none());
        let link = only.and_then(|href| self.resolve(href));
        let code = htmlize::escape_text(self.outline.text(inside));
        _ = match link {
            Some(href) => write!(self.html, "<a href=\"{href}\"><code>{code}</code></a>"),
            None => write!(self.html, "<code>{code}</code>"),
        };
    }

    fn enclose(&mut self, name: &str, attributes: &str, inside: Range<usize>) {
        let trim = |html: &mut String| {
            if text::is_block(name.as_bytes()) {
                html.truncate(html.trim_ascii_end().len());
            }
        };
        trim(&mut self.html);
        _ = write!(self.html, "<{name}{attributes}>");
        self.write(inside);
        trim(&mut self.html);
        _ = write!(self.html, "</{name}>");
    }

    /// Writes what counts of an element that has no kept text.
    fn write_wordless(&mut self, element: &Element, whole: Range<usize>) {
        let (outline, is_in_content) = (self.outline, self.is_in_content(whole.start));
        let named = |name| {
            let elements = outline.elements_in(whole.clone());
            elements.filter(move |element| element.name() == name)
        };
        let starts_list_item = || {
            ["<li>", "<li><p>"]
                .iter()
                .any(|tags| self.html.trim_ascii_end().ends_with(tags))
        };
        match element.name() {
            "br" if self.kept.any(&(0..whole.start)) => self.html += "<br>",
            "img" if is_in_content => self.write_image(element),
            name @ ("figure" | "p")
                if is_in_content && (name == "figure" || !outline.has_text(whole.clone())) =>
            {
                self.html += "<div>";
                named("img").for_each(|image| self.write_image(image));
                self.html += "</div>";
            }
            "input" | "label"
                if starts_list_item()
                    && let Some(checkbox) =
                        named("input").find(|input| input.attr("type") == Some("checkbox")) =>
            {
                self.html += checkbox
                    .attr("checked")
                    .map_or("<input>", |_| "<input checked>")
            }
            name if text::is_block(name.as_bytes()) => self.html += "<div></div>",
            _ => self.write_space(),
        }
    }

    /// One is enough, and a long run would have to be passed at each look back.
    fn write_space(&mut self) {
        if !self.html.ends_with(' ') {
            self.html.push(' ');
        }
    }

    /// The converter would drop any `<th>` below the first row, and knows no spans.
    fn write_table(&mut self, Grid { caption, mut rows }: Grid) {
        self.html += "<table>";
        if let Some(caption) = caption.filter(|caption| self.kept.any(caption)) {
            self.enclose("caption", "", caption);
        }
        rows.retain(|row| self.kept.any(&row.items));
        for (number, row) in rows.into_iter().enumerate() {
            let name = if number == 0 && row.is_header {
                "th"
            } else {
                "td"
            };
            // A table in Markdown must have a header, so one without gets an empty one.
            self.html += if number == 0 && !row.is_header {
                "<thead></thead><tr>"
            } else {
                "<tr>"
            };
            let mut next = 0;
            for (column, inside) in row.cells {
                (next..column).for_each(|_| self.enclose(name, "", 0..0));
                self.enclose(name, "", inside);
                next = column + 1;
            }
        }
        self.html += "</table>";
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
                Item::Formula(formula) => formula.is_block,
                item => matches!(item, Item::Code(..)),
            })
    }

    /// Whether kept text comes both before and after an item.
    fn is_in_content(&self, index: usize) -> bool {
        self.kept.any(&(0..index)) && self.kept.any(&(index..self.outline.items.len()))
    }

    fn write_image(&mut self, image: &Element) {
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

/// Whether an element names one of several panels, such as an example's languages.
fn is_tab(element: &Element) -> bool {
    element.attr("role") == Some("tab")
        || element.name() == "label" && element.attr("for").is_some()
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
