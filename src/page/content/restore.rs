//! Puts back what the extractor should not have dropped. It is made for articles, and takes a
//! manual's section on shared memory for a button to share the page.

use std::ops::Range;

use foldhash::HashSet;
use scraper::node::Element;

use super::outline::{Item, Outline, Tally, is_link};
use crate::page::text::is_block;

/// `chosen` runs from the first text that the extractor has kept to the last.
pub(super) fn restore(outline: &Outline, chosen: Range<usize>, kept: &mut [bool]) {
    let holds = |outer: &Range<usize>| outer.start <= chosen.start && chosen.end <= outer.end;
    let innermost = |is_wanted: fn(&str) -> bool| {
        outline
            .elements()
            .filter(|(element, range)| is_wanted(element.name()) && holds(range))
            .last()
            .map(|(_, range)| range)
    };
    // An article's heading is often in a header, beside the element that has its text.
    let around = innermost(|name| matches!(name, "article" | "main"))
        .or_else(|| innermost(|name| matches!(name, "html" | "body" | "section" | "div")))
        .unwrap_or(chosen.clone());
    let marked = Tally::of(kept.iter().copied());
    Gaps::of(outline, &marked).fill(&chosen, kept);
    for (element, range) in outline.elements() {
        let is_whole = match element.name() {
            "p" | "h2" | "h3" | "h4" | "h5" | "h6" | "td" | "th" | "tr" => {
                marked.any(&range) && is_one_block(outline, &range)
            }
            "dt" => chosen.contains(&range.start),
            _ => around.contains(&range.start) && is_note(element),
        };
        if is_whole {
            kept[range].fill(true);
        }
    }
    let title = outline.elements().filter(|(element, range)| {
        element.name() == "h1" && around.contains(&range.start) && range.start <= chosen.start
    });
    title
        .last()
        .into_iter()
        .for_each(|(_, range)| kept[range].fill(true));
    for (item, kept) in outline.items.iter().zip(kept) {
        *kept |= matches!(item, Item::Code(..));
    }
}

fn is_one_block(outline: &Outline, range: &Range<usize>) -> bool {
    let mut elements = outline.items[range.clone()]
        .iter()
        .filter_map(Item::element);
    !elements.any(|element| matches!(element.name(), "div" | "table" | "ul" | "form"))
}

fn is_note(element: &Element) -> bool {
    matches!(
        element.attr("role"),
        Some("note" | "doc-footnote" | "doc-endnotes")
    )
}

/// Tells which of the elements between the chosen texts are content too.
struct Gaps<'a> {
    outline: &'a Outline<'a>,
    marked: &'a Tally,
    /// The classes of the elements around the chosen text. An advert or a teaser has its own.
    classes: HashSet<&'a str>,
    /// The sizes of the texts, and of those in links.
    sizes: [Tally; 2],
    /// The page has code, so its boxes are warnings and examples.
    is_manual: bool,
}

impl<'a> Gaps<'a> {
    fn of(outline: &'a Outline<'a>, marked: &'a Tally) -> Self {
        let size = |item: &Item| match item {
            Item::Text(text) => text.trim().len() as u32,
            _ => 0,
        };
        let mut link_end = 0;
        let in_links = outline.items.iter().enumerate().map(|(index, item)| {
            if let Item::Element { element, end } = *item
                && is_link(element)
            {
                link_end = end;
            }
            size(item) * u32::from(index < link_end)
        });
        let around_chosen = outline.elements().filter(|(_, range)| marked.any(range));
        Self {
            outline,
            marked,
            classes: around_chosen
                .filter_map(|(element, _)| element.attr("class"))
                .collect(),
            sizes: [
                Tally::of(outline.items.iter().map(size)),
                Tally::of(in_links),
            ],
            is_manual: outline
                .items
                .iter()
                .any(|item| matches!(item, Item::Code(..))),
        }
    }

    fn fill(&self, chosen: &Range<usize>, kept: &mut [bool]) {
        let mut index = chosen.start;
        while index < chosen.end {
            match self.outline.items[index] {
                Item::Element { element, end }
                    if !self.marked.any(&(index..end))
                        && !self.is_content(element, &(index..end)) =>
                {
                    index = end
                }
                _ => (kept[index], index) = (true, index + 1),
            }
        }
    }

    fn is_content(&self, element: &Element, range: &Range<usize>) -> bool {
        let is_hidden = element.attr("hidden").is_some()
            || element.attr("aria-hidden") == Some("true")
            || element
                .attr("style")
                .is_some_and(|style| style.replace(' ', "").contains("display:none"));
        let is_familiar = element
            .attr("class")
            .is_none_or(|class| self.classes.contains(class));
        let [all, in_links] = self.sizes.each_ref().map(|sizes| sizes.sum(range));
        let is_prose = all / 2 > in_links;
        match element.name() {
            _ if is_hidden => false,
            "form" | "aside" | "footer" | "button" | "svg" | "figure" => false,
            "thead" | "tbody" | "tr" | "td" | "th" => true,
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => is_prose || self.is_manual,
            "table" | "ul" | "ol" | "dl" | "li" => is_prose,
            name if is_block(name.as_bytes()) => is_prose && (is_familiar || self.is_manual),
            _ => true,
        }
    }
}
