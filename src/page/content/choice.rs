//! Which of a page's text is its content.

use std::fmt::Write;
use std::ops::Range;

use trafilatura::{HtmlDateMode, Options};

use super::outline::{Item, Outline, Tally, is_link};
use super::restore::restore;
use crate::page::words;

/// Each text starts with a private-use character that says which it is.
const MARKS: Range<u32> = 0xF0000..0x10FFFE;
/// The extractor cannot be stopped, so its time is bounded by its input. A larger page keeps all its text.
const MOST_ELEMENTS: usize = 20_000;
/// The extractor's time goes by the length of the texts, and this much of one shows that it is prose.
const LONGEST_TEXT: usize = 250;
/// With less of the page's prose than this, the extractor may have missed the content.
const SMALL_SHARE: f64 = 0.4;
pub(super) const SHORTEST_PROSE: usize = 40;
/// The attributes that the extractor goes by.
const TELLING: [&str; 7] = [
    "class",
    "id",
    "role",
    "itemprop",
    "style",
    "aria-hidden",
    "data-component",
];

/// With these known, the extractor does not search the page for them.
const HEAD: &str = "<!doctype html><meta property=og:title content=Title><meta name=author content='Some Author'>\
    <meta property=og:site_name content=Site><meta name=keywords content=tag><script type=application/ld+json>\
    {\"@context\":\"https://schema.org\",\"@type\":\"Article\",\"articleSection\":\"Section\"}</script>";

/// For each item, whether it is kept. That of an element says nothing.
pub(super) fn kept(outline: &Outline) -> Vec<bool> {
    let mut kept = vec![false; outline.items.len()];
    if let Some(html) = marked_html(outline) {
        let options = Options::default()
            .with_exclude_comments(true)
            .with_html_date_mode(HtmlDateMode::Disabled);
        choose(&html, &options, &mut kept);
        // A second opinion costs as much again, and is taken only if it finds much more.
        if (prose_bytes(outline, |index| kept[index]) as f64)
            < SMALL_SHARE * prose_bytes(outline, |_| true) as f64
        {
            choose(&html, &options.with_fallback(true), &mut kept);
        }
    }
    let main = outline
        .elements()
        .find(|(element, _)| element.name() == "main" || element.attr("role") == Some("main"))
        .map(|(_, range)| range);
    match kept
        .iter()
        .position(|&kept| kept)
        .zip(kept.iter().rposition(|&kept| kept))
    {
        Some((first, last)) => restore(outline, first..last + 1, &mut kept),
        None => kept[main.clone().unwrap_or(0..outline.items.len())].fill(true),
    }
    // Where a page says little, the extractor also takes the site's name and a link that skips to the content.
    if let Some(main) = main
        && kept[main.clone()].contains(&true)
        && prose_bytes(outline, |index| kept[index] && index < main.start) == 0
    {
        let links = outline
            .elements()
            .filter(|(element, range)| element.name() == "a" && range.end <= main.start);
        links.for_each(|(_, range)| kept[range].fill(false));
    }
    kept
}

fn choose(html: &str, options: &Options, kept: &mut [bool]) {
    kept.fill(false);
    let chosen = trafilatura::extract(html, options).map(|found| found.content_text);
    for mark in chosen
        .unwrap_or_default()
        .chars()
        .map(u32::from)
        .filter(|mark| MARKS.contains(mark))
    {
        kept.get_mut((mark - MARKS.start) as usize)
            .into_iter()
            .for_each(|kept| *kept = true);
    }
}

/// The size of those of the wanted texts that are long enough to be part of a sentence.
fn prose_bytes(outline: &Outline, is_wanted: impl Fn(usize) -> bool) -> usize {
    let wanted = outline
        .items
        .iter()
        .enumerate()
        .filter(|&(index, _)| is_wanted(index));
    let sizes = wanted.map(|(_, item)| item.prose().trim().len());
    sizes.filter(|&size| size >= SHORTEST_PROSE).sum()
}

/// A lean copy of the page, which is much quicker to extract from. `None` if it is too large even so.
fn marked_html(outline: &Outline) -> Option<String> {
    let (mut html, mut open) = (String::from(HEAD), Vec::<(&str, usize)>::new());
    if outline.is_thread {
        html += r#"<script type="application/ld+json">{"@type":"DiscussionForumPosting"}</script>"#;
    }
    let (texts, mut elements, mut index) =
        (Tally::of(outline.items.iter().map(Item::has_text)), 0, 0);
    while let Some(item) = outline.items.get(index) {
        while let Some((name, _)) = open.pop_if(|(_, end)| *end <= index) {
            _ = write!(html, "</{name}>");
        }
        let mark = char::from_u32(MARKS.start + index as u32)?;
        index += 1;
        match *item {
            Item::Text(_) | Item::Formula(_) => {
                let text = item.prose();
                html.extend(text.starts_with(char::is_whitespace).then_some(' '));
                if item.has_text() {
                    html.push(mark);
                    words::push_words(&start_of(text.trim_start()), &mut html);
                    // The extractor takes any line that ends in a word such as "mail" for a button to share the page.
                    html.extend((text.trim().len() >= SHORTEST_PROSE).then_some('…'));
                    html.extend(text.ends_with(char::is_whitespace).then_some(' '));
                }
            }
            Item::Code(_, ref code) => _ = write!(html, "<pre>{mark}{}</pre>", start_of(code)),
            Item::Element { element, .. } if element.name() == "br" => html += "<br>",
            Item::Element { element, end }
                if !texts.any(&(index..end))
                    || matches!(element.name(), "svg" | "button" | "footer" | "aside") =>
            {
                index = end
            }
            Item::Element { element, end } => {
                // An anchor that is never closed would make links of all that follows.
                let name = if element.name() == "a" && !is_link(element) {
                    "span"
                } else {
                    element.name()
                };
                _ = write!(html, "<{name}");
                for (name, value) in element.attrs().filter(|(name, _)| TELLING.contains(name)) {
                    _ = write!(html, " {name}=\"{}\"", htmlize::escape_attribute(value));
                }
                html += if is_link(element) { " href=x>" } else { ">" };
                open.push((name, end));
                elements += 1;
            }
        }
    }
    (elements <= MOST_ELEMENTS).then_some(html)
}

fn start_of(text: &str) -> std::borrow::Cow<'_, str> {
    htmlize::escape_text(&text[..text.floor_char_boundary(LONGEST_TEXT)])
}
