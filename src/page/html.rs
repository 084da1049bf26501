//! Which tags of a page hold links, and what else its head says.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::LazyLock;

use lol_html::Selector;

use super::barrier::{is_notice, says_not_found};
use super::directives::{
    header_says_nofollow, header_says_noindex, is_instant, lists_any, refresh_target, srcset_urls,
};
use super::fingerprint::Fingerprinter;
use super::links::Hrefs;
use super::markup::{self, Tag};
use super::skim::{Wanted, inner_text, skim};
use super::tag::StartTag;
use super::volatile::Volatile;
use super::wording::Wording;
use super::{Citations, Document, Hints, LinkKind, Wants, anchor, citations, css, words};

const MAX_TITLE_BYTES: usize = 1024;
/// Each takes a parser of its own.
const MAX_NOSCRIPTS: usize = 10_000;

const PAGE_TAGS: &str =
    "a,area,html,main,article,h1,frame,iframe,link,meta,base,title,svg,noscript,template";
static PAGES: LazyLock<Selector> = LazyLock::new(|| markup::selector(PAGE_TAGS));
/// Any tag may have a `style`.
static ALL: LazyLock<Selector> = LazyLock::new(|| markup::selector("*"));

const PAGE_RELATIONS: [&str; 5] = ["canonical", "next", "prev", "previous", "alternate"];
const ASSET_RELATIONS: [&str; 8] = [
    "stylesheet",
    "icon",
    "apple-touch-icon",
    "apple-touch-icon-precomposed",
    "mask-icon",
    "manifest",
    "preload",
    "modulepreload",
];

/// Sets the title and `nofollow` of `document`, and returns the links as they are written.
pub(super) fn read<'a>(
    html: &'a str,
    url: &str,
    wants: &'a Wants,
    wording: &mut Wording,
    document: &mut Document,
) -> Hrefs<'a> {
    let mut reader = Reader {
        wants_assets: wants.assets,
        agent: &wants.agent,
        citations: wants.citations.then(|| Citations {
            anchors: Some(Vec::new()),
            ..Citations::default()
        }),
        ..Reader::default()
    };
    let mut text = wants.fingerprint.then(|| Fingerprinter::new(url));
    reader.read(html, text.as_mut(), wording);
    document.fingerprint = text.map(Fingerprinter::finish);
    document.noindex = reader.noindex;
    document.title = reader.title.and_then(one_line);
    document.language = reader.language.and_then(one_line);
    document.description = reader
        .description
        .and_then(one_line)
        .or_else(|| reader.social_description.and_then(one_line));
    document.nofollow = reader.nofollow;
    document.says_not_found = document
        .title
        .as_deref()
        .into_iter()
        .chain(reader.headings.iter().flatten().map(|heading| &**heading))
        .any(says_not_found)
        && is_notice(html);
    reader
        .citations
        .iter_mut()
        .filter_map(|citations| citations.anchors.as_mut())
        .for_each(|anchors| anchors.sort_unstable());
    document.citations = reader.citations;
    reader.hrefs.keeps_routes = wants.routes;
    reader.hrefs
}

#[derive(Default)]
struct Reader<'a> {
    wants_assets: bool,
    agent: &'a str,
    hrefs: Hrefs<'a>,
    title: Option<&'a str>,
    language: Option<&'a str>,
    /// The first `<h1>` is often the site's name, so the first after each of two landmarks counts too.
    headings: [Option<Cow<'a, str>>; 3],
    /// How many `<main>` and `<article>` elements have started.
    landmarks: usize,
    citations: Option<Citations>,
    description: Option<&'a str>,
    social_description: Option<&'a str>,
    nofollow: bool,
    noindex: bool,
    open_svgs: Rc<Cell<usize>>,
    noscripts: usize,
    in_noscript: bool,
    /// How much of the page follows the last `<template>`.
    after_template: Option<usize>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, html: &'a str, text: Option<&mut Fingerprinter>, wording: &mut Wording) {
        let (selector, wanted) = match self.wants_assets || self.citations.is_some() {
            true => (&ALL, Wanted::All),
            false => (&PAGES, Wanted::Few),
        };
        let mut rest = skim(html, wanted, text, wording, |name, tag, volatile| {
            self.read_tag(name, tag, volatile);
            ControlFlow::Continue(())
        });
        while !rest.is_empty() {
            markup::each_tag(std::mem::take(&mut rest), selector, |mut tag| {
                let mut buffer = Default::default();
                let name = tag.name(&mut buffer);
                self.read_tag(name, &tag, &wording.volatile);
                if name == b"svg" && self.open_svgs.get() == 0 && tag.element.is_self_closing() {
                    // The parser would take all that follows `<svg/>` for a drawing, so a new one goes on.
                    rest = tag.after();
                    return ControlFlow::Break(());
                } else if name == b"svg" {
                    self.open_svg(&mut tag);
                }
                ControlFlow::Continue(())
            });
        }
    }

    fn open_svg(&mut self, tag: &mut Tag<'a, '_, '_, '_>) {
        let open = Rc::clone(&self.open_svgs);
        let closes = tag.element.on_end_tag(Box::new(move |_| {
            open.update(|open| open.saturating_sub(1));
            Ok(())
        }));
        (self.open_svgs).update(|open| open + usize::from(closes.is_ok()));
    }

    fn read_tag(&mut self, name: &[u8], tag: &impl StartTag<'a>, volatile: &Volatile) {
        let mut hints = Hints::default();
        let href = match name {
            b"a" | b"area" => anchor::read(tag).map(|(href, read)| {
                hints = Hints {
                    is_volatile: volatile.holds(tag.after().as_bytes()),
                    ..read
                };
                htmlize::unescape_attribute(href)
            }),
            b"frame" | b"iframe" => tag.attribute("src").filter(|src| !src.is_empty()),
            b"link" => self.read_link(tag).inspect(|_| {
                hints.is_alternate = tag
                    .attribute("type")
                    .is_some_and(|kind| !kind.contains("html"));
            }),
            b"meta" => self.read_meta(tag),
            _ => {
                self.read_structure(name, tag);
                None
            }
        };
        if let Some(citations) = &mut self.citations {
            let names = tag
                .attribute("id")
                .into_iter()
                .chain(tag.attribute("name").filter(|_| name == b"a"));
            names.for_each(|name| citations.add_anchor(&name));
            if href.is_some() && matches!(name, b"a" | b"area") {
                self.hrefs
                    .label_next(citations::label(&inner_text(tag.after(), b"a")));
            }
        }
        if let Some(href) = href {
            self.hrefs.push(href, LinkKind::Page, hints);
        }
        if self.wants_assets {
            self.read_assets(name, tag);
        }
    }

    fn read_structure(&mut self, name: &[u8], tag: &impl StartTag<'a>) {
        match name {
            b"template" if !self.is_in_template(tag) => {
                self.after_template = Some(tag.after().len() - tag.raw_text("template").len())
            }
            b"html" => {
                self.language = self
                    .language
                    .or(tag.raw_attribute("lang"))
                    .or(tag.raw_attribute("xml:lang"))
            }
            b"main" | b"article" => self.landmarks += 1,
            b"h1" if let Some(heading @ None) = self.headings.get_mut(self.landmarks) => {
                *heading = Some(inner_text(tag.after(), b"h1"))
            }
            b"base" if self.hrefs.base.is_none() && !self.is_in_template(tag) => {
                self.hrefs.base = tag.attribute("href")
            }
            b"title" if self.title.is_none() && self.open_svgs.get() == 0 => {
                self.title = Some(tag.raw_text("title"));
            }
            // The parser takes this for text, as a browser that runs scripts does. We run none.
            b"noscript"
                if !self.in_noscript && self.noscripts < MAX_NOSCRIPTS && tag.is_in_html() =>
            {
                self.noscripts += 1;
                self.in_noscript = true;
                self.read(tag.raw_text("noscript"), None, &mut Wording::default());
                self.in_noscript = false;
            }
            _ => {}
        }
    }

    fn is_in_template(&self, tag: &impl StartTag<'a>) -> bool {
        self.after_template
            .is_some_and(|after| tag.after().len() >= after)
    }

    /// The page that a `<link>` leads to, if it is one.
    fn read_link(&mut self, tag: &impl StartTag<'a>) -> Option<Cow<'a, str>> {
        let relations = tag.attribute("rel")?;
        if lists_any(&relations, &ASSET_RELATIONS) {
            if self.wants_assets {
                self.push_assets(tag, &["href"], Some("imagesrcset"));
            }
            return None;
        }
        let href = tag.attribute("href")?;
        if self.hrefs.canonical.is_none() && lists_any(&relations, &["canonical"]) {
            self.hrefs.canonical = Some(href.clone());
        }
        lists_any(&relations, &PAGE_RELATIONS).then_some(href)
    }

    /// The page that a `<meta>` leads to, if it is a refresh.
    fn read_meta(&mut self, tag: &impl StartTag<'a>) -> Option<Cow<'a, str>> {
        let content = tag.attribute("content")?;
        if tag.attribute_is("name", "description") {
            self.description = self.description.or(tag.raw_attribute("content"));
        } else if tag.attribute_is("property", "og:description") {
            self.social_description = self.social_description.or(tag.raw_attribute("content"));
        }
        if tag.attribute_is("name", "robots") || tag.attribute_is("name", self.agent) {
            self.nofollow |= header_says_nofollow(&content, self.agent);
            self.noindex |= header_says_noindex(&content, self.agent);
        }
        if !tag.attribute_is("http-equiv", "refresh") {
            return None;
        }
        let target = Cow::<str>::Owned(refresh_target(&content)?.to_owned());
        // One that is only for browsers without scripts leads to a notice, and not to the site.
        if is_instant(&content) && !self.in_noscript {
            self.hrefs.moved_to.get_or_insert(target.clone());
        }
        Some(target)
    }

    fn read_assets(&mut self, name: &[u8], tag: &impl StartTag<'a>) {
        match name {
            b"img" | b"source" => {
                self.push_assets(tag, &["src"], Some("srcset"));
                // A script loads these when they come into view.
                self.push_assets(
                    tag,
                    &["data-src", "data-lazy-src", "data-original"],
                    Some("data-srcset"),
                );
            }
            b"video" => self.push_assets(tag, &["src", "poster"], None),
            b"script" | b"audio" | b"track" | b"embed" => self.push_assets(tag, &["src"], None),
            b"input" if tag.attribute_is("type", "image") => self.push_assets(tag, &["src"], None),
            b"object" => self.push_assets(tag, &["data"], None),
            b"image" | b"use" => self.push_assets(tag, &["href", "xlink:href"], None),
            b"body" | b"table" | b"td" | b"th" => self.push_assets(tag, &["background"], None),
            b"style" if tag.is_in_html() => {
                css::find_assets(tag.raw_text("style"), &mut self.hrefs)
            }
            _ => {}
        }
        if let Some(style) = tag.attribute("style") {
            css::find_assets(&style, &mut self.hrefs);
        }
    }

    fn push_assets(&mut self, tag: &impl StartTag<'a>, names: &[&str], srcset: Option<&str>) {
        for href in names.iter().filter_map(|name| tag.attribute(name)) {
            self.hrefs.push_asset(href);
        }
        let srcset = srcset.and_then(|name| tag.attribute(name));
        for url in srcset_urls(&srcset.unwrap_or_default()) {
            self.hrefs.push_asset(Cow::Owned(url.to_owned()));
        }
    }
}

fn one_line(raw: &str) -> Option<String> {
    // An unclosed title runs to the end of the page.
    let raw = raw.trim_ascii_start();
    let raw = &raw[..raw.floor_char_boundary(16 * MAX_TITLE_BYTES)];
    let mut title = String::with_capacity(raw.len());
    words::push_words(&htmlize::unescape(raw), &mut title);
    title.truncate(title.floor_char_boundary(MAX_TITLE_BYTES));
    (!title.is_empty()).then_some(title)
}
