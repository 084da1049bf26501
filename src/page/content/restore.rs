//! Puts back what the extractor should not have dropped. It is made for articles, and takes a
//! manual's section on shared memory for a button to share the page.

use std::ops::Range;

use scraper::node::Element;

use super::gaps::Gaps;
use super::outline::{Item, Outline, Tally, has_any};

const CONTAINERS: &[&str] = &["html", "body", "main", "article", "section", "div"];

/// `chosen` runs from the first text that the extractor has kept to the last.
pub(super) fn restore(outline: &Outline, chosen: Range<usize>, kept: &mut [bool]) {
    let innermost = |start: usize, names: &[&str]| {
        let holds = |outer: &Range<usize>| outer.start <= start && chosen.end <= outer.end;
        let elements = outline
            .elements()
            .filter(|(element, range)| names.contains(&element.name()) && holds(range));
        elements.last().map(|(_, range)| range)
    };
    let headline = headline(outline, chosen.end).filter(|&start| start < chosen.start);
    let container =
        innermost(headline.unwrap_or(chosen.start), CONTAINERS).unwrap_or(chosen.clone());
    let marked = Tally::of(kept.iter().copied());
    Gaps::of(outline, &marked, chosen.clone())
        .fill(headline.unwrap_or(container.start)..container.end, kept);
    // An article's heading is often in a header, beside the element that has its text.
    let around = innermost(chosen.start, &["article", "main"]).unwrap_or(container);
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

/// The last heading before `end` that makes up a good part of a manual's title.
fn headline(outline: &Outline, end: usize) -> Option<usize> {
    let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    // Below an article's headline come its byline and its buttons, and below a manual's its summary.
    let title = outline.title.filter(|_| !outline.is_article);
    let title = title.map(words).filter(|title| !title.is_empty())?;
    let is_headline = |(element, range): &(&Element, Range<usize>)| {
        matches!(element.name(), "h1" | "h2") && range.start < end && {
            let text = words(&outline.text(range.clone()));
            text.len() * 3 > title.len() && (title.contains(&text) || text.starts_with(&title))
        }
    };
    let last = outline.elements().filter(is_headline).last();
    last.map(|(_, range)| range.start)
}

fn is_one_block(outline: &Outline, range: &Range<usize>) -> bool {
    let mut elements = outline.elements_in(range.clone());
    !elements.any(|element| matches!(element.name(), "div" | "table" | "ul" | "form"))
}

fn is_note(element: &Element) -> bool {
    has_any(element, "role", &["note", "doc-footnote", "doc-endnotes"])
        || has_any(element, "class", &["footnotes", "admonition"])
}
