//! Crawler traps that a URL's shape shows, and the chains of pages that the learner watches for others.

use minicbor::{Decode, Encode};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Reason;
use crate::canon::Parts;

/// From this depth a URL may be in a chain without end. Few real pages lie so deep.
const SUSPECT_DEPTH: u32 = 8;
/// Pages in a row with nothing new, after which the next of their shape is in a chain.
const SHORTEST_CHAIN: u16 = 8;
/// Links in a row, each longer than the last.
const MOST_GROWTH: u16 = 24;
/// How often a word may come in a path.
const MOST_REPEATS: usize = 5;
/// `/0/0/1/0` is how real trees and map tiles look.
const MOST_NUMBER_REPEATS: usize = 16;
/// A page's stylesheet, three imports in turn, and a font.
const MOST_NESTING: u8 = 5;
/// A page that comes in place of an asset is mostly an error page, whose own assets give it again.
const EMBEDDED_PAGE_NESTING: u8 = 3;

/// How a URL may be part of a chain of pages without end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
#[rustfmt::skip]
pub(crate) enum Chain {
    #[default] #[n(0)] None,
    /// It lies below a page that repeats the one before, as relative links on an error page do.
    #[n(1)] Deeper,
    /// It is one more of a row of pages that had nothing new, as the months of an empty calendar are.
    #[n(2)] Longer,
}

/// What a page passes on to its links.
#[derive(Clone, Copy, Default)]
pub(crate) struct ParentSignals {
    /// Equal for pages that repeat each other.
    pub likeness: Option<u64>,
    /// It is known to have had no new text or picture.
    pub is_barren: bool,
    /// It shows another mix of things than any page before it, as each page of a list does.
    pub is_new_mix: bool,
    /// It has a relative link like the one that led to it, which makes the path longer still.
    pub links_own_name: bool,
}

/// Whether `link` adds to the folder of `page` just what `page` ends in, as `/a/news/` does to `/a/news/news/`.
pub(crate) fn repeats_name(page: &str, link: &str) -> bool {
    let added = link.strip_prefix(page.trim_end_matches(|c| c != '/'));
    added.is_some_and(|added| {
        added.contains('/')
            && page
                .strip_suffix(added)
                .is_some_and(|before| before.ends_with('/'))
    })
}

/// What the pages on the way to a URL had in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[rustfmt::skip]
pub struct TrapState {
    /// The likeness of the page that links it, if that had nothing new and lies above it.
    #[n(0)] referrer: Option<u64>,
    /// Pages in a row that had no new text or picture.
    #[n(1)] pub(crate) barren: u16,
    #[n(2)] pub(crate) growth: u16,
    /// How deep it lies in assets of assets; 0 for a page.
    #[n(3)] nesting: u8,
    #[n(4)] pub(crate) chain: Chain,
    /// It is the next page of a list that has not ended.
    #[cbor(default)] #[n(5)] pub(crate) is_next_page: bool,
}

impl TrapState {
    pub(crate) fn with_growth(growth: u16) -> Self {
        Self {
            growth,
            ..Self::default()
        }
    }

    /// Whether a URL without a query could be in a trap.
    pub(crate) fn is_suspect(self, url: Parts, depth: u32) -> bool {
        depth >= SUSPECT_DEPTH || self.barren > 0 || repeats(url).words > 1 || is_dated(url)
    }

    /// The state of a link on the page that has this one.
    pub(crate) fn pass_on(self, page: &str, parent: ParentSignals, link: &str) -> Self {
        let count_on =
            |count: u16, goes_on: bool| if goes_on { count.saturating_add(1) } else { 0 };
        let (from, to, barren) = (
            Parts::of(page),
            Parts::of(link),
            count_on(self.barren, parent.is_barren),
        );
        let is_echo = parent.is_barren
            && (parent.links_own_name
                || parent.likeness.is_some() && parent.likeness == self.referrer);
        let below = || {
            to.path()
                .strip_prefix(from.path().trim_end_matches(|c| c != '/'))
        };
        let is_deeper = || {
            below().is_some_and(|below| below.contains('/') && below.contains(char::is_alphabetic))
        };
        let is_alike =
            || masked(from.path(), 0) == masked(to.path(), 0) || is_dated(from) && is_dated(to);
        let chain = match () {
            _ if is_echo && is_deeper() => Chain::Deeper,
            _ if barren >= SHORTEST_CHAIN && is_alike() => Chain::Longer,
            _ => Chain::None,
        };
        let growth = count_on(self.growth, link.len() > page.len());
        Self {
            referrer: parent.likeness.filter(|_| parent.is_barren && is_deeper()),
            barren,
            growth,
            nesting: 0,
            chain,
            is_next_page: parent.is_new_mix && is_next_page(from, to),
        }
    }

    /// The state of the page that led here, as far as it follows from this one.
    pub(crate) fn of_referrer(self) -> Self {
        let barren = self.barren.saturating_sub(1);
        Self {
            barren,
            chain: if barren >= SHORTEST_CHAIN {
                Chain::Longer
            } else {
                Chain::None
            },
            ..self
        }
    }

    /// The state of a redirect's target. The redirect itself has shown nothing.
    pub(crate) fn of_target(self, counts: bool) -> Self {
        Self {
            barren: self.barren.saturating_add(counts.into()),
            ..self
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
            ..self.pass_on(document, ParentSignals::default(), asset)
        }
    }

    pub(crate) fn trap(self, url: Parts) -> Option<Reason> {
        let Repeats { words, numbers } = repeats(url);
        if self.nesting > MOST_NESTING {
            Some(Reason::NestedAsset)
        } else if words > MOST_REPEATS || numbers > MOST_NUMBER_REPEATS {
            Some(Reason::RepeatingPath)
        } else {
            (self.growth > MOST_GROWTH).then_some(Reason::GrowingUrl)
        }
    }
}

/// Whether `to` is `from` with one number higher, or with a second page's number added. A list under
/// several filters has the items that it has under fewer, and a calendar has no last page.
fn is_next_page<'a>(from: Parts<'a>, to: Parts<'a>) -> bool {
    let (before, after) = (
        from.path_and_query().trim_end_matches('/').as_bytes(),
        to.path_and_query().trim_end_matches('/').as_bytes(),
    );
    let same = before.iter().zip(after).take_while(|(a, b)| a == b).count();
    let start = before[..same]
        .iter()
        .rposition(|byte| !byte.is_ascii_digit())
        .map_or(0, |at| at + 1);
    let split = |url: &'a [u8]| {
        let rest = &url[start..];
        let (digits, tail) =
            rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        (
            str::from_utf8(digits)
                .ok()
                .and_then(|digits| digits.parse::<u32>().ok()),
            tail,
        )
    };
    let is_higher = matches!((split(before), split(after)), ((Some(old), tail), (Some(new), new_tail)) if new > old && tail == new_tail);
    let is_second = same == before.len()
        && to.params().count() <= from.params().count() + 1
        && (after.ends_with(b"=2") || after.ends_with(b"/2"));
    let is_version = before[..start].ends_with(b".");
    (is_higher && !is_version || is_second) && to.params().count() <= 2 && !is_dated(to)
}

/// Whether a URL holds a date in any language: a year that is not all there is to it, or a timestamp.
pub(crate) fn is_dated(url: Parts) -> bool {
    let target = url.path_and_query().trim_end_matches('/');
    if target.bytes().filter(u8::is_ascii_digit).count() < 4 {
        return false;
    }
    let is_year = |digits: &str| ("1900".."2200").contains(&&digits[..4]);
    target
        .split(|c: char| !c.is_ascii_alphanumeric())
        .any(|word| {
            let is_whole_id = || {
                without_extension(target)
                    .strip_suffix(word)
                    .is_some_and(|before| before.ends_with(['/', '=']) && !before.contains('&'))
            };
            word.bytes().all(|byte| byte.is_ascii_digit())
                && match word.len() {
                    4 => is_year(word) && !is_whole_id(),
                    6 | 8 => is_year(word) && ("01".."13").contains(&&word[4..6]),
                    10 => word.starts_with(['1', '2']),
                    _ => false,
                }
        })
}

fn without_extension(target: &str) -> &str {
    let before = target.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    before.strip_suffix('.').unwrap_or(target)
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

/// A hash in which every word with a digit is the same word.
pub(crate) fn masked(text: &str, seed: u64) -> u64 {
    text.split_inclusive(|c: char| !c.is_ascii_alphanumeric())
        .fold(seed.wrapping_add(1), |hash, word| {
            let has_digit = word.bytes().any(|byte| byte.is_ascii_digit());
            let kept = if has_digit {
                word.trim_start_matches(|c: char| c.is_ascii_alphanumeric())
            } else {
                word
            };
            xxh3_64_with_seed(kept.as_bytes(), hash ^ u64::from(has_digit))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_that_is_all_of_a_pages_name_is_no_year() {
        let is = |target| is_dated(Parts::of(&format!("http://a.test{target}")));
        assert_eq!(
            ["/item/2019", "/item/2019.html", "/item?id=2019"].map(is),
            [false; 3]
        );
        assert_eq!(
            ["/2019/may.html", "/cal/2019-05.html", "/cal/201905.html"].map(is),
            [true; 3]
        );
    }
}
