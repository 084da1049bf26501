//! Sitemaps, their indexes and feeds: XML or plain text, gzipped or not.

use std::io::{BufRead, BufReader, Read};

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use quick_xml::events::{BytesRef, BytesStart, Event};
use serde::{Deserialize, Serialize};

use super::directives::lists_any;
use super::format::{Format, xml_encoding};
use super::{LinkKind, Links};
use crate::canon::{MAX_URL_BYTES, Parts, Resolver, strip_prefix_any_case};

/// The protocol's limit on the size of a file after decompression.
pub const MAX_BYTES: usize = 50 << 20;
/// Five times the protocol's limit on the entries of a file, which real ones exceed.
pub const MAX_ENTRIES: usize = 250_000;
/// A script's warnings may come before the root.
const MOST_STRAY_TAGS: usize = 32;
const MAX_DEPTH: usize = 256;

/// What a sitemap or a feed lists.
#[derive(Clone, Debug, Default)]
pub struct Sitemap {
    /// Pages, in the order listed.
    pub pages: Links,
    /// The index of each page that has a date, and a hash of how that is written.
    pub dates: Vec<(usize, u64)>,
    /// Further sitemaps, if this is an index.
    pub sitemaps: Links,
    /// Why the lists may be incomplete.
    pub problem: Option<SitemapProblem>,
}

/// Why a sitemap was not read to its end. The URLs before the problem are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
pub enum SitemapProblem {
    /// It is something else, such as an HTML error page.
    #[error("not a sitemap or a feed")]
    NotASitemap,
    /// Its XML or its gzip is damaged or cut short.
    #[error("damaged or cut short")]
    Damaged,
    /// It has more than [`MAX_ENTRIES`].
    #[error("more than {MAX_ENTRIES} entries")]
    TooManyUrls,
    /// It has more than [`MAX_BYTES`].
    #[error("larger than 50 MiB")]
    TooLarge,
}

/// Reads the `body` of the sitemap or feed at `url`.
pub fn read(body: &[u8], url: &str) -> Sitemap {
    let mut sitemap = Sitemap::default();
    let Ok(resolver) = Resolver::new(url, UTF_8) else {
        sitemap.problem = Some(SitemapProblem::NotASitemap);
        return sitemap;
    };
    let mut bytes = inflated(body).take(MAX_BYTES as u64 + 1);
    let mut list = List {
        sitemap,
        resolver,
        entries: 0,
    };
    let mut text = decoded(&mut bytes);
    let outcome = match starts_with_tag(&mut text) {
        true => read_xml(text, &mut list),
        false => read_lines(text, &mut list),
    };
    list.sitemap.problem = match bytes.limit() {
        0 => Some(SitemapProblem::TooLarge),
        _ => outcome.err(),
    };
    list.sitemap
}

/// Whether a reply that starts so is a sitemap or a feed. A few kilobytes are enough.
pub fn sniff(start_of_body: &[u8], url: &str, content_type: Option<&str>) -> bool {
    let mut text = decoded(inflated(start_of_body).take(64 * 1024));
    if starts_with_tag(&mut text) {
        // The root decides, as scripts often send a sitemap as `text/html`.
        return open_root(&mut xml_reader(text)).is_some();
    }
    let path = Parts::of(url).path().to_ascii_lowercase();
    let mut line = String::new();
    Format::of(content_type) != Format::Html
        && (path.contains("sitemap") || path.ends_with(".txt") || path.ends_with(".txt.gz"))
        && text.read_line(&mut line).is_ok()
        && is_absolute(line.trim())
}

fn inflated(body: &[u8]) -> Box<dyn Read + '_> {
    match body {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(body)),
        _ => Box::new(body),
    }
}

fn decoded(bytes: impl Read) -> impl BufRead {
    let mut bytes = BufReader::new(bytes);
    let declared = bytes.fill_buf().ok().and_then(xml_encoding);
    let text = DecodeReaderBytesBuilder::new()
        .encoding(Some(declared.unwrap_or(UTF_8)))
        .bom_override(true)
        .build(bytes);
    BufReader::new(text)
}

/// Skips leading space.
fn starts_with_tag(text: &mut impl BufRead) -> bool {
    while let Ok(buffer @ [first, ..]) = text.fill_buf() {
        match buffer.len() - buffer.trim_ascii_start().len() {
            0 => return *first == b'<',
            spaces => text.consume(spaces),
        }
    }
    false
}

fn is_absolute(text: &str) -> bool {
    (strip_prefix_any_case(text, "http://").or(strip_prefix_any_case(text, "https://"))).is_some()
}

struct List {
    sitemap: Sitemap,
    resolver: Resolver,
    entries: usize,
}

impl List {
    fn count_entry(&mut self) -> Result<(), SitemapProblem> {
        self.entries += 1;
        match self.entries > MAX_ENTRIES {
            true => Err(SitemapProblem::TooManyUrls),
            false => Ok(()),
        }
    }

    /// One bad entry does not spoil the others.
    fn push(&mut self, href: &str, is_sitemap: bool) -> Result<(), SitemapProblem> {
        let links = match is_sitemap {
            true => &mut self.sitemap.sitemaps,
            false => &mut self.sitemap.pages,
        };
        if links.is_full() {
            return Err(SitemapProblem::TooManyUrls);
        }
        if !href.trim().is_empty() {
            (links.push_href(
                &self.resolver,
                href.trim(),
                LinkKind::Page,
                Default::default(),
            ))
            .ok();
        }
        Ok(())
    }
}

fn read_lines(mut text: impl BufRead, list: &mut List) -> Result<(), SitemapProblem> {
    let mut line = String::new();
    while text.read_line(&mut line).or(Err(SitemapProblem::Damaged))? > 0 {
        for url in line
            .split('\r')
            .map(str::trim)
            .filter(|url| is_absolute(url))
        {
            list.count_entry()?;
            list.push(url, false)?;
        }
        line.clear();
    }
    match list.entries {
        0 => Err(SitemapProblem::NotASitemap),
        _ => Ok(()),
    }
}

fn xml_reader<R: BufRead>(text: R) -> quick_xml::Reader<R> {
    let mut reader = quick_xml::Reader::from_reader(text);
    let config = reader.config_mut();
    // A bare `&` in a URL is the commonest fault of real sitemaps.
    config.allow_dangling_amp = true;
    config.check_end_names = false;
    config.allow_unmatched_ends = true;
    config.expand_empty_elements = true;
    reader
}

/// Reads up to the root, and returns the name that entries have under it.
fn open_root(reader: &mut quick_xml::Reader<impl BufRead>) -> Option<&'static str> {
    let (mut buffer, mut strays) = (Vec::new(), 0);
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).ok()? {
            Event::Start(root) => match root.local_name().as_ref() {
                "urlset" => return Some("url"),
                "sitemapindex" => return Some("sitemap"),
                "feed" => return Some("entry"),
                "rss" => return Some("item"),
                "RDF" if root.attributes_raw().contains("/rss/1.0/") => return Some("item"),
                name if strays == MOST_STRAY_TAGS
                    || ["html", "head", "title"]
                        .iter()
                        .any(|page| name.eq_ignore_ascii_case(page)) =>
                {
                    return None;
                }
                _ => strays += 1,
            },
            Event::Eof => return None,
            _ => {}
        }
    }
}

/// Some sites list their sitemaps as pages.
fn names_sitemap(href: &str) -> bool {
    let path = href
        .split('?')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    path.contains("sitemap") && path.trim_end_matches(".gz").ends_with(".xml")
}

/// The places where an entry may give its URL, best first.
#[derive(Clone, Copy)]
enum Field {
    Location,
    Guid,
    BareText,
    /// It is no URL, but when the page last changed.
    Date,
}

/// Namespaces are ignored, since real files get them wrong. Only an entry's own children count,
/// which keeps out the `loc` of an image or a video.
fn read_xml(text: impl BufRead, list: &mut List) -> Result<(), SitemapProblem> {
    let mut reader = xml_reader(text);
    let entry_name = open_root(&mut reader).ok_or(SitemapProblem::NotASitemap)?;
    let mut buffer = Vec::new();
    let (mut depth, mut entry_depth) = (1, None);
    let mut texts: [String; 4] = Default::default();
    let (mut field, mut pages_before) = (None, 0);
    while (1..=MAX_DEPTH).contains(&depth) {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        let piece = match event.or(Err(SitemapProblem::Damaged))? {
            Event::Start(tag) => {
                depth += 1;
                let is_child = entry_depth == Some(depth - 1);
                field = match tag.local_name().as_ref() {
                    name if name == entry_name && entry_depth.is_none() => {
                        list.count_entry()?;
                        (entry_depth, pages_before) = (Some(depth), list.sitemap.pages.len());
                        Some(Field::BareText)
                    }
                    "loc" | "link" if is_child => {
                        list.push(&alternate_href(&tag).unwrap_or_default(), false)?;
                        texts[Field::Location as usize]
                            .is_empty()
                            .then_some(Field::Location)
                    }
                    "lastmod" | "updated" | "pubDate" | "date" | "modified" if is_child => {
                        Some(Field::Date)
                    }
                    "guid" if is_child => Some(Field::Guid),
                    _ => None,
                };
                continue;
            }
            Event::End(_) => {
                if entry_depth.take_if(|at| *at == depth).is_some() {
                    let [location, guid, bare, date] = texts.each_ref().map(|text| text.trim());
                    let fallback = [guid, bare].into_iter().find(|text| is_absolute(text));
                    let href = Some(location).filter(|text| !text.is_empty()).or(fallback);
                    let href = href.filter(|href| !href.contains(UNEXPANDED));
                    list.push(
                        href.unwrap_or_default(),
                        entry_name == "sitemap" || href.is_some_and(names_sitemap),
                    )?;
                    if !date.is_empty() && list.sitemap.pages.len() > pages_before {
                        list.sitemap.dates.push((
                            list.sitemap.pages.len() - 1,
                            xxhash_rust::xxh3::xxh3_64(date.as_bytes()),
                        ));
                    }
                    texts.iter_mut().for_each(String::clear);
                }
                (depth, field) = (depth - 1, None);
                continue;
            }
            Event::Text(text) => text.into_inner(),
            Event::CData(text) => text.into_inner(),
            Event::GeneralRef(entity) => entity_text(&entity).into(),
            Event::Eof => break,
            _ => continue,
        };
        if let Some(text) = field.map(|field| &mut texts[field as usize])
            && text.len() <= MAX_URL_BYTES
        {
            text.push_str(&piece);
        }
    }
    match depth {
        0 => Ok(()),
        _ => Err(SitemapProblem::Damaged),
    }
}

/// Stands for an entity that the file defined for itself. A URL with one is unknown, and dropped.
const UNEXPANDED: char = '\0';

fn entity_text(entity: &BytesRef<'_>) -> String {
    if let Ok(Some(c)) = entity.resolve_char_ref() {
        return c.into();
    }
    match quick_xml::escape::resolve_xml_entity(entity) {
        Some(text) => text.to_owned(),
        // No entity, but a bare `&` and a later `;` in a query.
        None if entity.contains('=') => format!("&{};", &**entity),
        None => UNEXPANDED.into(),
    }
}

/// The page that an Atom link, or a sitemap's link to a translation, leads to.
fn alternate_href(tag: &BytesStart<'_>) -> Option<String> {
    let attribute = |name: &str| {
        let found = tag.try_get_attribute(name).ok()??;
        Some(htmlize::unescape_attribute(found.value).into_owned())
    };
    attribute("href").filter(|_| attribute("rel").is_none_or(|rel| lists_any(&rel, &["alternate"])))
}
