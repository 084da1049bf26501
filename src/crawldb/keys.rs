//! Fingerprints for keys, and for the indexes that share the exact set with them.

use crate::bloom::{Fingerprint, Seed};
use crate::canon::{AppliedRules, Normalizer, UrlError};
use crate::output::Digest;
use crate::store::Identity;

/// A way to look up an event by a fingerprint. Keeping these in the exact set keeps them out of memory.
#[derive(Clone, Copy, Debug)]
pub enum Index {
    /// By spelling: its latest record.
    Record = 1,
    /// By key: a spelling of it was skipped.
    Skipped,
    /// By spelling: it was merged into another.
    Spelling,
    /// By key: the newest spelling that was merged into it.
    Merged,
    /// By key: a page links what a sitemap brought in.
    Linked,
    /// By digest: the first page with this body.
    Body,
    /// By key: a sitemap lists what a link had queued.
    Listed,
    /// By spelling and pass: a sitemap's own key.
    Sitemap,
    /// By key, in Redis: some worker holds it back.
    Held,
    /// By spelling: the keys that its page links.
    Links,
    /// By key: its `lastmod` in a sitemap.
    SitemapDate,
    /// By key: its date in a feed.
    FeedDate,
}

impl Index {
    /// The key of this index for `subject`.
    pub fn on(self, subject: Fingerprint) -> Fingerprint {
        // Any odd constant with its bits well spread will do.
        Fingerprint(
            subject.0 ^ 0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835_u128.wrapping_mul(self as u128),
        )
    }
}

/// A directory's way from URLs to fingerprints.
#[derive(Clone)]
pub struct Keys {
    seed: Seed,
    /// The directory's key rules.
    pub normalizer: Normalizer,
}

impl Keys {
    pub(crate) fn new(identity: &Identity) -> Self {
        Self {
            seed: identity.seed,
            normalizer: Normalizer::new(&identity.keys),
        }
    }

    /// The fingerprint of a request URL's key, and the rules that made the key.
    pub fn of(&self, url: &str) -> Result<(Fingerprint, AppliedRules), UrlError> {
        self.normalizer
            .key(url)
            .map(|key| (self.spelling(&key.text), key.fired))
    }

    pub(crate) fn applied(&self, url: &str) -> AppliedRules {
        self.normalizer.key(url).map_or_default(|key| key.fired)
    }

    /// The fingerprint of a text exactly as it is.
    pub fn spelling(&self, url: &str) -> Fingerprint {
        self.seed.fingerprint(url.as_bytes())
    }

    /// The [`Index::Record`] of a request URL.
    pub fn record(&self, url: &str) -> Fingerprint {
        Index::Record.on(self.spelling(url))
    }

    /// The [`Index::Links`] of a request URL.
    pub fn links(&self, url: &str) -> Fingerprint {
        Index::Links.on(self.spelling(url))
    }

    /// The [`Index::Body`] of a digest.
    pub fn body(&self, digest: Digest) -> Fingerprint {
        Index::Body.on(self.seed.fingerprint(&digest.0.to_le_bytes()))
    }

    pub(crate) fn sitemap(&self, url: &str, refreshes: u32) -> Fingerprint {
        Index::Sitemap.on(self.spelling(&format!("{refreshes} {url}")))
    }
}
