//! Bytes to links, fields and text; sitemaps. No I/O.
//!
//! ```
//! use bloomcrawl::page::{self, Wants};
//!
//! let body = b"<title>Fish &amp; chips</title><a href=../menu#top>Menu</a>";
//! let page = page::read(body, "https://example.com/en/", Some("text/html"), &Wants::default());
//! assert_eq!(page.title.as_deref(), Some("Fish & chips"));
//! assert_eq!(page.links.get(0).url, "https://example.com/menu");
//! ```

mod anchor;
mod barrier;
mod brackets;
mod citations;
mod content;
mod css;
mod data;
mod directives;
mod extract;
mod fingerprint;
mod format;
mod html;
mod links;
mod markup;
mod signature;
pub mod sitemap;
mod skim;
mod subject;
mod tag;
mod text;
mod tokenizer;
mod tree;
mod volatile;
mod wording;
mod words;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use anchor::Hints;
#[cfg(feature = "render")]
pub(crate) use barrier::pattern;
pub(crate) use barrier::{Barrier, Session};
pub use citations::Citations;
pub use content::{Content, ContentFormat};
pub use directives::{header_says_nofollow, header_says_noindex};
pub use extract::{Extractor, ExtractorError};
pub(crate) use fingerprint::{Feature, TextFingerprint};
pub use format::{Format, decode};
pub use links::{Link, LinkKind, Links};
pub(crate) use signature::Groups;
pub use signature::{Signature, near_groups};
pub use text::readable_text;

use fingerprint::Fingerprinter;
use format::{Source, Syntax};
use links::Hrefs;

/// The type of the HTML that a browser gives back.
#[cfg(feature = "render")]
pub(crate) const RENDERED_TYPE: &str = "text/html; charset=utf-8";

/// What to read from a page besides its title and its links to other pages.
#[derive(Clone, Debug, Default)]
pub struct Wants {
    /// The name by which a `<meta>` tag may address this crawler.
    pub agent: Arc<str>,
    /// Also the images, styles, scripts and media that it needs.
    pub assets: bool,
    /// The [`Citations`] of its links.
    pub citations: bool,
    /// Links keep a fragment that starts with `#/` or `#!`.
    pub routes: bool,
    /// A [`Signature`] of its main text.
    pub signature: bool,
    /// A fingerprint of all its text, which only a crawl has use for.
    pub fingerprint: bool,
    /// A page names it as another format of itself. With a fingerprint, JSON and XML then get a
    /// [`Document::wording`], and CSV goes by its cells.
    pub is_alternate: bool,
    /// The user's fields.
    pub extractors: Arc<[Extractor]>,
}

/// What was read from a page.
#[derive(Clone, Debug, Default)]
pub struct Document {
    /// The first `<title>`, on one line, unless it is empty.
    pub title: Option<String>,
    /// The `lang` of its `<html>`.
    pub language: Option<String>,
    /// Its `<meta name=description>`, on one line, or else its `og:description`.
    pub description: Option<String>,
    /// The first `rel=canonical` link, as a request URL.
    pub canonical: Option<String>,
    /// Where a refresh without delay leads. It is among the links too.
    pub moved_to: Option<String>,
    /// Whether a `<meta>` tag asks that the links are not followed. They are listed all the same.
    pub nofollow: bool,
    /// Whether a `<meta>` tag asks that the page is left out of indexes.
    pub noindex: bool,
    pub(crate) fingerprint: Option<TextFingerprint>,
    /// The links, in document order, with repeats.
    pub links: Links,
    /// For a feed, as [`Sitemap::dates`](sitemap::Sitemap::dates).
    pub dates: Vec<(usize, u64)>,
    /// For HTML, a hash of its text and its links to pages.
    pub wording: Option<u64>,
    /// The details of its links, if they were wanted.
    pub citations: Option<Citations>,
    /// Whether it is short, and its title or its first heading says only that there is no such page.
    pub says_not_found: bool,
    /// How many more links did not parse or were not http(s).
    pub invalid_links: u32,
    /// The values for each [`Extractor`]'s name.
    pub fields: BTreeMap<String, Vec<String>>,
    /// The signature, if it was wanted and the page has enough text.
    pub signature: Option<Signature>,
    /// The first limit that the page went past.
    pub limit: Option<Limit>,
}

/// Why a page was read only in part. What came before the limit is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Limit {
    /// More than 250,000 links, 32 MiB of them, or 512 KiB that a long base adds to them.
    #[strum(to_string = "too many links")]
    TooManyLinks,
    /// Nested too deeply to build a tree of.
    #[strum(to_string = "nested too deeply for --extract")]
    TooDeep,
    /// Too much markup to build a tree of, or too much selected.
    #[strum(to_string = "too large for --extract")]
    TooLarge,
    /// The tree or the selectors ran out of time.
    #[strum(to_string = "too complex for --extract")]
    TooComplex,
}

/// Adds what the `Link` and `Refresh` headers of the reply from `url` say. The page's own word comes first.
pub fn read_headers(links: &[&str], refresh: Option<&str>, url: &str, document: &mut Document) {
    let mut hrefs = Hrefs::default();
    for (href, relations) in links
        .iter()
        .flat_map(|value| directives::header_links(value))
    {
        if directives::lists_any(relations, &["canonical"]) {
            hrefs.canonical.get_or_insert(href.into());
        }
        if directives::lists_any(relations, &["canonical", "next", "prev", "previous"]) {
            hrefs.push(href.into(), LinkKind::Page, Hints::default());
        }
    }
    if let Some(content) = refresh
        && let Some(href) = directives::refresh_target(content)
    {
        hrefs.moved_to = directives::is_instant(content).then_some(href.into());
        hrefs.push(href.into(), LinkKind::Page, Hints::default());
    }
    hrefs.resolve(url, encoding_rs::UTF_8, document);
}

/// Whether a type that is not HTML has words in it.
pub(crate) fn is_text(content_type: Option<&str>) -> bool {
    Syntax::of(content_type).is_some()
}

/// Reads the `body` that `url` answered with. No body is an error: some just hold nothing.
pub fn read(body: &[u8], url: &str, content_type: Option<&str>, wants: &Wants) -> Document {
    let mut document = Document::default();
    match Format::of_body(body, content_type) {
        format @ (Format::Html | Format::Xhtml) => {
            let Source { text, encoding } = Source::of_markup(body, content_type, format);
            let mut wording = wording::Wording::of(&text);
            html::read(&text, url, wants, &mut wording, &mut document).resolve(
                url,
                encoding,
                &mut document,
            );
            document.wording = Some(wording.digest(document.title.as_deref(), &document.links));
            if !wants.extractors.is_empty() {
                let outcome = extract::run(&text, &wants.extractors, &mut document.fields);
                document.limit = document.limit.or(outcome.err());
            }
            if wants.signature {
                document.signature = Signature::of_text(&text::main_text(&text));
            }
        }
        Format::Css if wants.assets => {
            let mut hrefs = Hrefs::default();
            css::find_assets(&decode(body, content_type), &mut hrefs);
            hrefs.resolve(url, encoding_rs::UTF_8, &mut document);
        }
        Format::Unknown | Format::Other
            if wants.fingerprint
                && let Some(syntax) = Syntax::of(content_type) =>
        {
            let text = decode(body, content_type);
            document.fingerprint = match syntax {
                Syntax::Table { delimiter } if wants.is_alternate => {
                    Fingerprinter::of_table(url, &text, delimiter)
                }
                // A data set goes by its bytes.
                Syntax::Table { .. } => None,
                _ => Some(Fingerprinter::of_text(url, &text, syntax != Syntax::Plain)),
            };
            document.wording = wants
                .is_alternate
                .then(|| data::wording(&text, url, syntax))
                .flatten();
        }
        Format::Css | Format::Unknown | Format::Other => {}
    }
    document
}
