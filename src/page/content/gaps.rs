//! Which of the elements between and beside the chosen texts are content too.

use std::ops::Range;

use foldhash::HashSet;
use scraper::node::Element;

use super::choice::SHORTEST_PROSE;
use super::outline::{Item, Outline, Tally, has_any, is_link};
use crate::page::text::is_block;

const CALLOUTS: &[&str] = &["note", "warning", "tip", "caution", "important", "topic"];
const SEPARATORS: &[&str] = &["|", "·", "•", "-", "/", ">", "»"];

pub(super) struct Gaps<'a> {
    outline: &'a Outline<'a>,
    /// The texts that the extractor has chosen, and the range from the first to the last.
    marked: &'a Tally,
    chosen: Range<usize>,
    /// The classes of the elements around those texts. An advert or a teaser has its own.
    classes: HashSet<&'a str>,
    /// The sizes of all texts, and of those in links.
    sizes: [Tally; 2],
    /// The page has code, so its boxes are warnings and examples.
    is_manual: bool,
    /// Nothing marks the page as an article. Adverts and teasers break up those, and seldom other pages.
    is_application: bool,
}

impl<'a> Gaps<'a> {
    pub fn of(outline: &'a Outline<'a>, marked: &'a Tally, chosen: Range<usize>) -> Self {
        let size = |item: &Item| item.prose().trim().len() as u32;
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
            chosen,
            classes: around_chosen
                .filter_map(|(element, _)| element.attr("class"))
                .collect(),
            sizes: [
                Tally::of(outline.items.iter().map(size)),
                Tally::of(in_links),
            ],
            is_application: !outline.is_article
                && outline
                    .elements()
                    .all(|(element, _)| element.name() != "article"),
            is_manual: outline
                .items
                .iter()
                .any(|item| matches!(item, Item::Code(..))),
        }
    }

    /// Keeps all of a region but the elements that are no content.
    pub fn fill(&self, region: Range<usize>, kept: &mut [bool]) {
        // Up to `restored_end` lies an element that was taken for content as a whole.
        let (mut index, mut restored_end) = (region.start, 0);
        while index < region.end {
            let is_inside = self.chosen.contains(&index) || index < restored_end;
            match self.outline.items[index] {
                Item::Element { element, end } if !self.marked.any(&(index..end)) => {
                    let is_content = self.is_content(element, &(index..end), is_inside);
                    restored_end = restored_end.max(if is_content { end } else { 0 });
                    index = if is_content { index + 1 } else { end };
                }
                _ => {
                    kept[index] |= is_inside || !self.is_separator(index);
                    index += 1
                }
            }
        }
    }

    /// Whether an item is the bar or the dot between the links of a menu.
    fn is_separator(&self, index: usize) -> bool {
        matches!(self.outline.items[index], Item::Text(text) if SEPARATORS.contains(&text.trim()))
    }

    /// Whether words come right before or after an element.
    fn is_in_sentence(&self, range: &Range<usize>) -> bool {
        let has_words = |index| match self.outline.items.get(index) {
            Some(Item::Text(text)) => text.contains(char::is_alphabetic),
            _ => false,
        };
        has_words(range.start.saturating_sub(1)) || has_words(range.end)
    }

    fn is_content(&self, element: &Element, range: &Range<usize>, is_inside: bool) -> bool {
        let is_amid = self.chosen.contains(&range.start);
        let [all, in_links] = self.sizes.each_ref().map(|sizes| sizes.sum(range));
        let is_prose = all > in_links.saturating_mul(2);
        match element.name() {
            _ if is_hidden(element) || !is_amid && is_comments(element) => false,
            // An application shows a record's fields in the form that would edit them.
            "form" if self.is_application => is_prose && self.has_headers(range),
            "form" | "footer" | "button" | "svg" => false,
            "li" | "thead" | "tbody" | "tr" | "td" | "th" => is_inside || is_prose,
            "a" if is_link(element) => is_inside || self.is_in_sentence(range),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => is_prose || self.is_manual,
            "table" | "ul" | "ol" | "dl" => is_prose,
            "figure" => is_amid,
            _ if is_amid && has_any(element, "class", CALLOUTS) => is_prose,
            "aside" => is_amid && self.is_manual && is_prose,
            name if is_block(name.as_bytes()) => {
                let is_passage = self.is_application && all as usize >= SHORTEST_PROSE;
                is_amid && (self.is_manual || is_prose && is_passage)
                    || is_prose && self.is_familiar(element, is_amid)
            }
            _ => true,
        }
    }

    fn has_headers(&self, range: &Range<usize>) -> bool {
        let mut elements = self.outline.elements_in(range.clone());
        elements.any(|element| element.name() == "th")
    }

    /// Whether a block is marked up as the chosen text is.
    /// Beside that text, an id names a part of the site, such as its footer.
    fn is_familiar(&self, element: &Element, is_amid: bool) -> bool {
        match element.attr("class") {
            Some(class) => self.classes.contains(class) || class.ends_with("section"),
            None => is_amid || element.id().is_none() || element.name() == "section",
        }
    }
}

fn is_comments(element: &Element) -> bool {
    let mut names = [element.id(), element.attr("class")].into_iter().flatten();
    names.any(|name| name.contains("comment"))
}

fn is_hidden(element: &Element) -> bool {
    let style = element.attr("style").unwrap_or_default();
    element.attr("hidden").is_some()
        || element.attr("aria-hidden") == Some("true")
        || style.replace(' ', "").contains("display:none")
}
