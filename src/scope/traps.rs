//! Crawler traps, told by a URL's shape and by the way that led to it.
//!
//! Only a chain can be a trap. A wide catalogue of look-alike pages never builds one up, and one
//! page with words of its own ends it.

use std::sync::LazyLock;

use minicbor::{Decode, Encode};
use regex::Regex;

use super::Reason;
use crate::canon::Parts;

/// From this depth every page's text is compared with its referrer's. Few real pages lie so deep,
/// so the usual crawl never pays for it.
const WATCHED_DEPTH: u32 = 8;
/// Links in a row, each longer than the last.
const MOST_GROWTH: u16 = 24;
/// Pages in a row that repeat each other. A paged list may differ in little but its numbers.
const MOST_ECHOES: u16 = 300;
/// The same where the URL holds a date: two years of an empty calendar.
const MOST_DATED_ECHOES: u16 = 24;
/// How often a word may come in a path, where the pages differ and where they repeat each other.
const MOST_REPEATS: usize = 5;
const MOST_ECHOED_REPEATS: usize = 1;
/// `/0/0/1/0` is how real trees and map tiles look.
const MOST_NUMBER_REPEATS: usize = 16;
/// A page's stylesheet, three imports in turn, and a font.
const MOST_NESTING: u8 = 5;
/// A page that comes in place of an asset is mostly an error page, whose own assets give it again.
const EMBEDDED_PAGE_NESTING: u8 = 3;

static DATED: LazyLock<Regex> = LazyLock::new(|| {
    let date = r"[/=_-](19|20)[0-9]{2}[/_-](0?[1-9]|1[0-2])\b";
    let named = r"calendar|/cal[/?.]|[?&](date|day|week|month|year|ym)=";
    Regex::new(&format!("(?i-u){date}|{named}")).expect("the pattern is valid")
});

/// Enough of a page to tell whether the next one repeats it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[rustfmt::skip]
pub(crate) struct PageFingerprint {
    /// Part of its body's digest.
    #[n(0)] pub digest: Option<u32>,
    /// A hash of its text with numbers and dates masked, if that was worth reading.
    #[n(1)] pub text_fingerprint: Option<u64>,
}

impl PageFingerprint {
    fn repeats(self, other: Self) -> bool {
        (self.digest.is_some() && self.digest == other.digest)
            || (self.text_fingerprint.is_some() && self.text_fingerprint == other.text_fingerprint)
    }
}

/// What the pages on the way to a URL had in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[rustfmt::skip]
pub struct TrapState {
    #[n(0)] pub(crate) referrer: PageFingerprint,
    #[n(1)] pub(crate) echoes: u16,
    #[n(2)] pub(crate) growth: u16,
    /// How deep it lies in assets of assets; 0 for a page.
    #[n(3)] pub(crate) nesting: u8,
}

impl TrapState {
    /// Whether this page's text fingerprint is worth reading.
    pub(crate) fn wants_text_fingerprint(self, url: Parts, depth: u32) -> bool {
        depth >= WATCHED_DEPTH
            || self.echoes > 0
            || repeats(url).words > 1
            || DATED.is_match(url.path_and_query())
    }

    /// A hash of where a page leads, besides to more pages like itself. A paged list that has new
    /// items on each page is no trap, whatever its text. A calendar's days do not count as items.
    pub(crate) fn exits<'a>(page: &str, links: impl Iterator<Item = &'a str>) -> u64 {
        let parts = Parts::of(page);
        if repeats(parts).words > 1 || DATED.is_match(parts.path_and_query()) {
            return 0;
        }
        let shape = |url: &str| url.replace(|c: char| c.is_ascii_digit() || c == '-', "");
        let own = shape(page);
        let exits = links
            .filter(|link| shape(link) != own && !DATED.is_match(Parts::of(link).path_and_query()));
        exits
            .map(|link| xxhash_rust::xxh3::xxh3_64(link.as_bytes()))
            .fold(0, u64::wrapping_add)
    }

    /// The state of a link on the page that has this one.
    pub(crate) fn pass_on(self, page: &str, fingerprint: PageFingerprint, link: &str) -> Self {
        let count_on =
            |count: u16, goes_on: bool| if goes_on { count.saturating_add(1) } else { 0 };
        Self {
            referrer: fingerprint,
            echoes: count_on(self.echoes, fingerprint.repeats(self.referrer)),
            growth: count_on(self.growth, link.len() > page.len()),
            nesting: 0,
        }
    }

    /// The state of an asset of the document that has this one.
    pub(crate) fn of_asset(self, document: &str, is_css: bool, asset: &str) -> Self {
        let step = if is_css || self.nesting == 0 {
            1
        } else {
            EMBEDDED_PAGE_NESTING
        };
        Self {
            nesting: self.nesting.saturating_add(step),
            ..self.pass_on(document, PageFingerprint::default(), asset)
        }
    }

    pub(crate) fn trap(self, url: Parts) -> Option<Reason> {
        let Repeats { words, numbers } = repeats(url);
        let most_words = if self.echoes > 0 && self.growth > 1 {
            MOST_ECHOED_REPEATS
        } else {
            MOST_REPEATS
        };
        if self.nesting > MOST_NESTING {
            Some(Reason::NestedAsset)
        } else if words > most_words || numbers > MOST_NUMBER_REPEATS {
            Some(Reason::RepeatingPath)
        } else if self.growth > MOST_GROWTH {
            Some(Reason::GrowingUrl)
        } else if self.echoes > MOST_ECHOES
            || (self.echoes > MOST_DATED_ECHOES && DATED.is_match(url.path_and_query()))
        {
            Some(Reason::RepeatingPages)
        } else {
            None
        }
    }
}

/// How often the commonest path segment or parameter comes.
#[derive(Default)]
struct Repeats {
    words: usize,
    numbers: usize,
}

fn repeats(url: Parts) -> Repeats {
    // Counting by hash keeps this linear, and free of allocation for a URL of usual length.
    const PIECES: usize = 64;
    let (mut hashes, mut repeats) = ([0; PIECES], Repeats::default());
    let pieces = url
        .path_and_query()
        .as_bytes()
        .rsplit(|byte| b"/?&".contains(byte))
        .filter(|piece| !piece.is_empty());
    for (index, piece) in pieces.take(PIECES).enumerate() {
        hashes[index] = xxhash_rust::xxh3::xxh3_64(piece);
        let count = hashes[..=index]
            .iter()
            .filter(|&&hash| hash == hashes[index])
            .count();
        let most = if piece.iter().all(u8::is_ascii_digit) {
            &mut repeats.numbers
        } else {
            &mut repeats.words
        };
        *most = count.max(*most);
    }
    repeats
}
