//! What a reader could see of a page, as a flat list in document order.

use std::ops::Range;

use scraper::node::Element;
use scraper::{ElementRef, Html, Node};

use super::formula::Formula;
use crate::page::directives::lists_any;
use crate::page::text;

/// Deeper elements give their text to the one at this depth, since the libraries recurse.
const DEEPEST: usize = 100;

pub(super) enum Item<'a> {
    Text(&'a str),
    Formula(Formula<'a>),
    /// A block of code, with its text exactly as it is shown.
    Code(ElementRef<'a>, String),
    /// Its descendants follow it, up to `end`.
    Element {
        element: &'a Element,
        end: usize,
    },
}

impl<'a> Item<'a> {
    /// Its own text, unless that is code.
    pub fn prose(&self) -> &'a str {
        match *self {
            Self::Text(text) | Self::Formula(Formula { tex: text, .. }) => text,
            Self::Code(..) | Self::Element { .. } => "",
        }
    }

    pub fn has_text(&self) -> bool {
        match self {
            Self::Code(_, code) => !code.trim().is_empty(),
            _ => !self.prose().trim().is_empty(),
        }
    }
}

/// Running sums over the items, which give the sum for any range at once.
pub(super) struct Tally(Vec<u32>);

impl Tally {
    pub fn of(items: impl Iterator<Item = impl Into<u32>>) -> Self {
        let mut sums = vec![0u32];
        items.for_each(|item| sums.push(sums[sums.len() - 1].saturating_add(item.into())));
        Self(sums)
    }

    pub fn sum(&self, range: &Range<usize>) -> u32 {
        self.0[range.end] - self.0[range.start]
    }

    pub fn any(&self, range: &Range<usize>) -> bool {
        self.sum(range) > 0
    }
}

#[derive(Default)]
pub(super) struct Outline<'a> {
    pub items: Vec<Item<'a>>,
    pub base: Option<&'a str>,
    pub title: Option<&'a str>,
    /// The page describes itself as a forum's thread, so its replies are content.
    pub is_thread: bool,
    /// It describes itself as an article, as news and most blogs do.
    pub is_article: bool,
}

impl<'a> Outline<'a> {
    /// With `has_tex`, any of its text may have formulas between delimiters.
    pub fn of(tree: &'a Html, has_tex: bool) -> Self {
        let mut outline = Self::default();
        outline.add(tree.root_element(), 0, has_tex);
        outline
    }

    /// Each element's name, and the indices of it and its descendants.
    pub fn elements(&self) -> impl Iterator<Item = (&'a Element, Range<usize>)> {
        self.items
            .iter()
            .enumerate()
            .filter_map(|(start, item)| match *item {
                Item::Element { element, end } => Some((element, start..end)),
                _ => None,
            })
    }

    pub fn elements_in(&self, range: Range<usize>) -> impl Iterator<Item = &'a Element> {
        self.items[range].iter().filter_map(|item| match *item {
            Item::Element { element, .. } => Some(element),
            _ => None,
        })
    }

    pub fn has_text(&self, range: Range<usize>) -> bool {
        self.items[range].iter().any(Item::has_text)
    }

    pub fn text(&self, range: Range<usize>) -> String {
        let texts = self.items[range].iter().map(|item| match item {
            Item::Element { element, .. } if element.name() == "br" => " ",
            _ => item.prose(),
        });
        texts.collect()
    }

    fn add(&mut self, node: ElementRef<'a>, depth: usize, has_tex: bool) {
        let (element, start) = (node.value(), self.items.len());
        match element.name() {
            "base" => self.base = self.base.or(element.attr("href")),
            "title" => self.title = self.title.or(node.text().next()),
            "meta" if element.attr("property") == Some("og:type") => {
                self.is_article = element.attr("content") == Some("article")
            }
            "script" if element.attr("type") == Some("application/ld+json") => {
                self.is_thread |= node
                    .text()
                    .any(|text| text.contains("\"DiscussionForumPosting\""));
            }
            _ if let Some(formula) = Formula::of_element(node) => {
                self.items.push(Item::Formula(formula))
            }
            _ if is_unseen(node) => {}
            _ if is_code(node) => self.items.push(Item::Code(node, code_of(node))),
            _ if depth == DEEPEST => self.items.extend(shown_text(node).map(Item::Text)),
            _ => {
                let has_tex = !is_inline_code(element)
                    && (has_tex || has_any(element, "class", &["math", "arithmatex"]));
                self.items.push(Item::Element { element, end: 0 });
                for child in node.children() {
                    match (child.value(), ElementRef::wrap(child)) {
                        (Node::Text(text), _) => self.add_text(text, has_tex),
                        (_, Some(child)) => self.add(child, depth + 1, has_tex),
                        _ => {}
                    }
                }
                self.items[start] = Item::Element {
                    element,
                    end: self.items.len(),
                };
            }
        }
    }

    fn add_text(&mut self, mut text: &'a str, has_tex: bool) {
        while has_tex && let Some((before, formula, after)) = Formula::first_in(text) {
            self.items
                .extend([Item::Text(before), Item::Formula(formula)]);
            text = after;
        }
        self.items.push(Item::Text(text));
    }
}

/// Whether an attribute lists any of these words.
pub(super) fn has_any(element: &Element, attribute: &str, words: &[&str]) -> bool {
    element
        .attr(attribute)
        .is_some_and(|list| lists_any(list, words))
}

pub(super) fn is_link(element: &Element) -> bool {
    element.name() == "a" && element.attr("href").is_some()
}

pub(super) fn is_inline_code(element: &Element) -> bool {
    matches!(element.name(), "code" | "tt" | "kbd" | "samp")
}

/// Whether an element is not shown, or is only a means to get around.
fn is_unseen(node: ElementRef) -> bool {
    let element = node.value();
    // The mark that a heading has for a link to itself.
    let is_permalink = || {
        element
            .attr("href")
            .is_some_and(|href| href.starts_with('#'))
            && matches!(
                node.text().take(3).collect::<String>().trim(),
                "¶" | "#" | "§" | "🔗" | "\u{200b}"
            )
    };
    let is_preview = || {
        let next = node.next_siblings().find_map(ElementRef::wrap);
        next.and_then(Formula::of_element).is_some()
    };
    text::is_hidden(element.name().as_bytes())
        || has_any(element, "class", &["MathJax_Preview"]) && is_preview()
        || matches!(
            element.name(),
            "nav"
                | "meta"
                | "link"
                | "iframe"
                | "select"
                | "textarea"
                | "noembed"
                | "noframes"
                | "annotation"
        )
        || has_any(element, "role", &["navigation"])
        || has_any(
            element,
            "class",
            &["navheader", "navfooter", "mw-editsection"],
        )
        || element.name() == "a" && is_permalink()
        || element.name() == "td" && is_gutter(node)
}

/// Doxygen writes code as a `<div>` with another for each line.
fn is_code(node: ElementRef) -> bool {
    let is = |node: ElementRef, class| node.attr("class") == Some(class);
    node.value().name() == "pre"
        || is(node, "fragment")
            && node
                .child_elements()
                .next()
                .is_some_and(|line| is(line, "line"))
}

/// Whether a cell holds only the line numbers of the code in the next.
fn is_gutter(cell: ElementRef) -> bool {
    let is_pre = |node: ElementRef| node.value().name() == "pre";
    let holds_code = |cell: ElementRef| cell.descendent_elements().any(is_pre);
    let is_numbers = |text: &str| {
        text.chars()
            .all(|c| c.is_ascii_digit() || c.is_whitespace())
    };
    let mut cells = cell.next_siblings().filter_map(ElementRef::wrap);
    cell.text().all(is_numbers) && holds_code(cell) && cells.next().is_some_and(holds_code)
}

/// What code holds besides itself: its lines' numbers, and Doxygen's tooltips.
fn is_beside_code(element: &Element) -> bool {
    has_any(
        element,
        "class",
        &["linenos", "lineno", "linenumber", "ln", "lnt", "ttc"],
    )
}

/// The text below an element, with a line break for each `<br>`.
fn shown_text(node: ElementRef<'_>) -> impl Iterator<Item = &str> {
    let (root, mut stack) = (node, vec![*node]);
    std::iter::from_fn(move || {
        loop {
            let node = stack.pop()?;
            match (node.value(), ElementRef::wrap(node)) {
                (Node::Text(text), _) => return Some(&**text),
                (Node::Element(element), _) if element.name() == "br" => return Some("\n"),
                (Node::Element(element), Some(inner))
                    if inner == root
                        || element.name() != "button"
                            && !is_beside_code(element)
                            && !is_unseen(inner) =>
                {
                    stack.extend(node.children().rev())
                }
                _ => {}
            }
        }
    })
}

/// Some highlighters put each line in a block of its own, with no line break.
fn code_of(pre: ElementRef) -> String {
    let mut holder = pre;
    while let Some(code) = holder
        .child_elements()
        .find(|child| child.value().name() == "code")
    {
        holder = code;
    }
    let (code, lines) = (String::from_iter(shown_text(pre)), holder.child_elements());
    if code.contains('\n')
        || holder
            .child_elements()
            .filter(|line| line.value().name() == "div")
            .count()
            < 2
    {
        return code;
    }
    Vec::from_iter(lines.map(|line| String::from_iter(shown_text(line)))).join("\n")
}
