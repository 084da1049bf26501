//! Learns which kinds of page gain links or text from being rendered.
//!
//! Pages of one origin are of one kind if they load the same scripts and leave the same containers empty.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use regex::bytes::Regex;
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::canon::Parts;
use crate::page::{self, Wants, readable_text};

/// When a table has this many entries it starts afresh, which only costs some samples.
const MOST_REMEMBERED: usize = 1 << 16;
/// A line with fewer letters is a button or a label.
const SHORTEST_LINE: usize = 16;
/// A kind is rendered for so many more pages after its first gain, and after any later one.
const AFTER_FIRST_GAIN: u32 = 2;
const AFTER_LATER_GAIN: u32 = 50;

#[derive(Default)]
pub(super) struct Sampler {
    kinds: Mutex<HashMap<u64, Arc<AsyncMutex<Kind>>>>,
    /// What rendering has added so far. A menu or a banner is a gain only once.
    gains: Mutex<HashSet<u64>>,
}

#[derive(Default)]
struct Kind {
    pages: u64,
    folders: HashSet<u64>,
    has_gained: bool,
    /// How many more pages are rendered, unless one of them gains.
    credit: u32,
}

/// A page that is to be rendered.
pub(super) struct Sample<'a> {
    sampler: &'a Sampler,
    kind: Arc<AsyncMutex<Kind>>,
    /// While this page's result decides for them, the others of its kind wait.
    deciding: Option<OwnedMutexGuard<Kind>>,
    /// Its kind has never gained, so the page is of use without the browser.
    pub is_spot_check: bool,
}

pub(super) fn has_script(body: &[u8]) -> bool {
    static SCRIPT: LazyLock<Regex> = LazyLock::new(|| page::pattern("<script"));
    SCRIPT.is_match(body)
}

impl Sampler {
    /// `None` if the page need not be rendered.
    pub async fn ask(&self, url: &str, body: &[u8]) -> Option<Sample<'_>> {
        let (url, shared) = (
            Parts::of(url),
            self.kind(kind_of(Parts::of(url).origin(), body)),
        );
        let mut kind = shared.clone().lock_owned().await;
        let folder = url.path()[1..]
            .split_once('/')
            .map_or_default(|(folder, _)| folder);
        kind.pages += 1;
        let is_new_folder =
            kind.folders.len() < 16 && kind.folders.insert(xxh3_64(folder.as_bytes()));
        let is_due =
            is_new_folder || matches!(kind.pages, 4 | 32) || kind.pages.is_multiple_of(256);
        if kind.credit == 0 && !is_due {
            return None;
        }
        kind.credit = kind.credit.saturating_sub(1);
        let is_spot_check = !kind.has_gained;
        Some(Sample {
            sampler: self,
            kind: shared,
            deciding: (kind.credit <= AFTER_FIRST_GAIN).then_some(kind),
            is_spot_check,
        })
    }

    fn kind(&self, id: u64) -> Arc<AsyncMutex<Kind>> {
        let mut kinds = self.kinds.lock().unwrap_or_else(PoisonError::into_inner);
        if kinds.len() >= MOST_REMEMBERED {
            kinds.clear();
        }
        kinds.entry(id).or_default().clone()
    }
}

impl Sample<'_> {
    /// Takes the page as it was fetched and as it was rendered, and says whether that added anything.
    pub fn report(
        mut self,
        url: &str,
        body: &[u8],
        content_type: Option<&str>,
        html: &str,
    ) -> bool {
        let before = HashSet::from_iter(features(url, body, content_type));
        let mut added = features(url, html.as_bytes(), Some(page::RENDERED_TYPE));
        added.retain(|feature| !before.contains(feature));
        let mut gains = self
            .sampler
            .gains
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if gains.len() >= MOST_REMEMBERED {
            gains.clear();
        }
        let news = added
            .iter()
            .filter(|&&feature| gains.insert(feature))
            .count();
        // If another page is deciding, this one's kind still has the credit that it was rendered on.
        let kind = self
            .deciding
            .take()
            .or_else(|| self.kind.clone().try_lock_owned().ok());
        if let Some(mut kind) = kind.filter(|_| news > 0) {
            kind.credit = if std::mem::replace(&mut kind.has_gained, true) {
                AFTER_LATER_GAIN
            } else {
                AFTER_FIRST_GAIN
            };
        }
        !added.is_empty()
    }
}

/// Hashes of a page's links within its origin, and of its lines of text.
fn features(url: &str, body: &[u8], content_type: Option<&str>) -> Vec<u64> {
    let origin = Parts::of(url).origin();
    let hash = |text: &str| xxh3_64_with_seed(text.as_bytes(), xxh3_64(origin.as_bytes()));
    let (document, text) = (
        page::read(
            body,
            url,
            content_type,
            &Wants {
                routes: true,
                ..Wants::default()
            },
        ),
        readable_text(body, content_type),
    );
    let links = document
        .links
        .iter()
        .filter(|link| Parts::of(link.url).origin() == origin && link.url != url)
        .map(|link| hash(link.url));
    let lines = text
        .lines()
        .map(|line| line.replace(|letter: char| !letter.is_alphanumeric(), ""));
    links
        .chain(
            lines
                .filter(|line| line.len() >= SHORTEST_LINE)
                .map(|line| hash(&line)),
        )
        .collect()
}

fn kind_of(origin: &str, body: &[u8]) -> u64 {
    static TRAITS: LazyLock<Regex> = LazyLock::new(|| {
        page::pattern(
            r#"<script[^>]*\ssrc=["']?(?:[^"'?> ]*/)?([^"'?> /]*)|<script[^>]*>[^<]{0,200}?(fetch\(|XMLHttpRequest|innerHTML|createElement|document\.write)|<(?:div|main|section|article|ul|tbody)\s[^>]*\bid=["']?([^"'> ]+)[^>]*>\s*(?:loading[^<]{0,20})?</"#,
        )
    });
    let named = TRAITS
        .captures_iter(body)
        .filter_map(|found| found.iter().skip(1).flatten().next());
    let traits = HashSet::from_iter(named.map(|name| {
        xxh3_64(&Vec::from_iter(
            name.as_bytes()
                .iter()
                .copied()
                .filter(|byte| !byte.is_ascii_digit()),
        ))
    }));
    traits
        .into_iter()
        .fold(xxh3_64(origin.as_bytes()), u64::wrapping_add)
}
