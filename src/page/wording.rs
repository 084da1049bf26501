//! A hash of what a page says and links, which stays the same when only its markup, comments, scripts, ages or volatile parts change.

use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_64;

use super::brackets::{is_space, mask, padded};
use super::tokenizer::Token;
use super::volatile::Volatile;
use super::{LinkKind, Links};
use crate::action::Action;
use crate::canon::{KeyRules, Normalizer};

/// A run of up to this many bytes is its own hash.
const SHORT: usize = 16;
/// How "8 minutes ago", "just now" and "yesterday" end.
const AGE_ENDINGS: [[u8; 4]; 3] = [*b" ago", *b" now", *b"rday"];
/// The masks for one byte, two bytes, and so on.
const FIRST_BYTES: [u128; SHORT] = {
    let (mut masks, mut index) = ([0; SHORT], 0);
    while index < SHORT {
        masks[index] = u128::MAX >> (8 * (SHORT - 1 - index));
        index += 1;
    }
    masks
};

/// Hashes the runs of text between a page's tags, each by itself, so that the cells 1 and 23 are not 12 and 3.
#[derive(Default)]
pub(super) struct Wording {
    hash: u64,
    pub volatile: Volatile,
}

impl Wording {
    pub fn of(html: &str) -> Self {
        Self {
            hash: 0,
            volatile: Volatile::of(html),
        }
    }

    #[inline(always)]
    pub fn add_text_of(&mut self, token: &Token) {
        match token.plain_text() {
            Some((_, 0)) => {}
            Some((from, _)) if self.volatile.holds(from) => {}
            Some((from, len))
                if len <= SHORT
                    && let Some(window) = from.first_chunk() =>
            {
                self.add_short(window, len)
            }
            Some((from, len)) => self.add(&from[..len]),
            None => self.add_around_comments(token.written_text(), &token.text()),
        }
    }

    /// Adds the `text` that is left of a `written` part of the page.
    #[cold]
    pub fn add_around_comments(&mut self, written: &str, text: &str) {
        if !self.volatile.holds(written.as_bytes()) {
            self.add(text.as_bytes());
        }
    }

    #[inline(always)]
    fn add(&mut self, text: &[u8]) {
        match text.trim_ascii() {
            [] => {}
            text if text.len() <= SHORT => self.add_short(&padded(text), text.len()),
            text if may_end_age(text.last_chunk()) => self.add_with_age(text),
            text => self.hash = self.with(xxh3_64(text).into()),
        }
    }

    /// An age such as "8 minutes ago" grows by itself, so only what comes before it counts.
    #[cold]
    fn add_with_age(&mut self, text: &[u8]) {
        #[rustfmt::skip]
        const UNITS: [&[u8]; 8] = [b"sec", b"min", b"hour", b"day", b"week", b"month", b"year", b"moment"];
        let mut words = text.rsplitn(4, u8::is_ascii_whitespace);
        let is_unit = |word: &[u8]| UNITS.iter().any(|unit| word.starts_with(unit));
        let counted = match (words.next(), words.next()) {
            (Some(b"ago"), Some(unit)) if is_unit(unit) => words.nth(1).unwrap_or_default(),
            (Some(b"now"), Some(b"just" | b"Just")) => &text[..text.len() - "just now".len()],
            (Some(b"yesterday" | b"Yesterday"), _) => &text[..text.len() - "yesterday".len()],
            _ => text,
        };
        self.hash = self.with(xxh3_64(counted.trim_ascii_end()).into());
    }

    /// Adds the first `len` bytes. Most runs are white space or one word, in no order that a processor
    /// could predict, so this has no branch for them.
    #[inline(always)]
    fn add_short(&mut self, window: &[u8; 2 * SHORT], len: usize) {
        let bytes_at = |start: u32| {
            window[start as usize..]
                .first_chunk::<SHORT>()
                .copied()
                .unwrap_or_default()
        };
        let shown = !mask(&bytes_at(0), is_space) as u32 & ((1 << len) - 1);
        let start = (shown | 1 << (SHORT - 1)).trailing_zeros();
        let last = (shown >> start | 1).ilog2() as usize % SHORT;
        let run = &window[start as usize..][..=last];
        // The first test spares the second, whose branch on the length cannot be predicted.
        let ending = &window[(start as usize + last).saturating_sub(3)..];
        if may_end_age(ending.first_chunk()) && may_end_age(run.last_chunk()) {
            return self.add_with_age(run);
        }
        let trimmed = u128::from_le_bytes(bytes_at(start)) & FIRST_BYTES[last];
        self.hash = std::hint::select_unpredictable(shown == 0, self.hash, self.with(trimmed));
    }

    #[inline(always)]
    fn with(&self, run: u128) -> u64 {
        // No UTF-8 has a byte 0xFF, so a run cannot make a factor zero.
        let factors = [
            self.hash ^ run as u64 ^ 0xA076_1D64_78BD_64FF,
            (run >> 64) as u64 ^ 0x9E37_79B9_7F4A_7CFF,
        ];
        let product = u128::from(factors[0]) * u128::from(factors[1]);
        (product >> 64) as u64 ^ product as u64
    }

    /// A link counts by its key, so that a session id does not, and an action's token not at all.
    pub fn digest(&self, title: Option<&str>, links: &Links) -> u64 {
        static KEYS: LazyLock<Normalizer> = LazyLock::new(|| Normalizer::new(&KeyRules::default()));
        let pages = links.iter().filter(|link| {
            link.kind == LinkKind::Page
                && link.hints.action == Action::None
                && !link.hints.is_volatile
        });
        let hashes = pages.map(
            |link| match memchr::memchr2(b'?', b';', link.url.as_bytes()) {
                None => xxh3_64(link.url.as_bytes()),
                Some(_) if crate::action::of_url(link.url) != Action::None => 0,
                Some(_) => KEYS
                    .key(link.url)
                    .map_or(0, |key| xxh3_64(key.text.as_bytes())),
            },
        );
        hashes.fold(
            self.hash ^ xxh3_64(title.unwrap_or_default().as_bytes()).rotate_left(1),
            u64::wrapping_add,
        )
    }
}

#[inline(always)]
fn may_end_age(last_bytes: Option<&[u8; 4]>) -> bool {
    last_bytes.is_some_and(|bytes| AGE_ENDINGS.contains(bytes))
}
