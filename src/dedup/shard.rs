//! One directory among many, asked which URLs it has seen.

use std::path::Path;

use super::keys::Spelling;
use super::state::Event;
use super::{Counts, Keyer};
use crate::bloom::{Fingerprint, ScalableBloom};
use crate::seen::{ExactSet, PublishedFilter, Summary};
use crate::store::{Directory, Identity, Kind, StoreError};
#[cfg(feature = "crawl")]
use crate::{
    crawldb::{History, UrlState},
    input::seed_url,
};

/// A filter of up to this size loads in a moment.
const SMALL_FILTER_BYTES: u64 = 32 << 20;
/// One read of the exact set costs about as much as loading this much filter.
const FILTER_BYTES_PER_READ: u64 = 4096;

/// How lookups were resolved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LookupCounts {
    /// By the filter, which saved a read.
    pub ruled_out: u64,
    /// By reading the exact set.
    pub read: u64,
}

/// How far a directory has got with a URL that it has seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum LookupState {
    /// A set has it.
    Seen,
    /// A crawl has had an answer for it.
    Fetched,
    /// A crawl has asked for it, and has run out of retries.
    Failed,
    /// It waits in a crawl's frontier.
    Queued,
    /// A limit or a trap keeps it back.
    Held,
}

#[cfg(feature = "crawl")]
impl LookupState {
    fn of(state: UrlState) -> Option<Self> {
        match state {
            UrlState::Unclaimed | UrlState::Forgotten | UrlState::Indexed => None,
            UrlState::Queued => Some(Self::Queued),
            UrlState::Held => Some(Self::Held),
            UrlState::Failed => Some(Self::Failed),
            UrlState::Done | UrlState::PermanentRedirect | UrlState::TemporaryRedirect => {
                Some(Self::Fetched)
            }
        }
    }
}

/// A crawl's or a set's directory, open for lookups. It takes no lock, so a writer may be at work.
///
/// The filter that the last writer left rules URLs out before the exact set is read. While a
/// writer runs, or after one was killed, the exact set answers alone.
pub struct Shard {
    /// Loaded once enough is asked to pay for that.
    unread_filter: Option<PublishedFilter>,
    filter: Option<ScalableBloom>,
    exact: Exact,
    counts: LookupCounts,
}

enum Exact {
    #[cfg(feature = "crawl")]
    Crawl(Box<History>),
    Set(Keyer, Box<ExactSet<Spelling>>),
}

impl Shard {
    /// Opens a directory as it is now.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let directory = Directory::read(path)?;
        let Identity {
            kind, keys, seed, ..
        } = &directory.identity;
        let exact = match kind {
            #[cfg(feature = "crawl")]
            Kind::Crawl => Exact::Crawl(History::open(path)?.into()),
            _ => Exact::Set(Keyer::new(keys, *seed), read_exact_set(&directory)?.into()),
        };
        // After the exact set, so that the filter is not the older of the two.
        let unread_filter = PublishedFilter::open(&directory);
        Ok(Self {
            unread_filter,
            filter: None,
            exact,
            counts: LookupCounts::default(),
        })
    }

    /// Says of each URL whether the directory has seen it, by the directory's own key rules.
    pub fn has_seen(&mut self, urls: &[impl AsRef<[u8]>]) -> Result<Vec<bool>, StoreError> {
        Ok(self.states(urls)?.iter().map(Option::is_some).collect())
    }

    /// Like [`has_seen`](Self::has_seen), and says how far the directory has got with each.
    pub fn states(
        &mut self,
        urls: &[impl AsRef<[u8]>],
    ) -> Result<Vec<Option<LookupState>>, StoreError> {
        let affordable =
            SMALL_FILTER_BYTES + (self.counts.read + urls.len() as u64) * FILTER_BYTES_PER_READ;
        if let Some(published) = self
            .unread_filter
            .take_if(|filter| filter.bytes <= affordable)
        {
            self.filter = published.load();
        }
        let keys = urls
            .iter()
            .zip(0..)
            .filter_map(|(url, at)| Some((self.exact.key(url.as_ref())?, at)));
        let mut maybes: Vec<(Fingerprint, u32)> = keys.collect();
        let asked = maybes.len();
        if let Some(filter) = &self.filter {
            maybes.retain(|&(key, _)| filter.may_contain(key));
        }
        self.counts.read += maybes.len() as u64;
        self.counts.ruled_out += (asked - maybes.len()) as u64;

        let mut seen = vec![None; urls.len()];
        match &mut self.exact {
            Exact::Set(_, exact) => exact.find(maybes, |at, first| {
                seen[at as usize] = first.remembered().map(|_| LookupState::Seen)
            })?,
            #[cfg(feature = "crawl")]
            Exact::Crawl(history) => history.find_states(maybes, |at, state| {
                seen[at as usize] = LookupState::of(state)
            })?,
        }
        Ok(seen)
    }

    /// How the lookups so far were resolved.
    pub fn counts(&self) -> LookupCounts {
        self.counts
    }
}

impl Exact {
    /// A crawl takes text as it takes a seed, and has no key for what is no seed.
    fn key(&self, url: &[u8]) -> Option<Fingerprint> {
        match self {
            Self::Set(keyer, _) => Some(keyer.one(url).0),
            #[cfg(feature = "crawl")]
            Self::Crawl(history) => {
                let url = str::from_utf8(url).ok()?;
                history
                    .key(url)
                    .or_else(|| history.key(&seed_url(url).ok()?))
            }
        }
    }
}

/// A set's published runs, with the journal's tail on top.
fn read_exact_set(directory: &Directory) -> Result<ExactSet<Spelling>, StoreError> {
    directory.expect(Kind::Set)?;
    let apply = |exact: &mut ExactSet<Spelling>, _, event| match event {
        Event::Added(keys) => (keys.into_iter()).for_each(|(key, first)| exact.set(key, first)),
        Event::Forgot(keys) => {
            (keys.into_iter()).for_each(|key| exact.set(key, Spelling::FORGOTTEN))
        }
        Event::Answered(_) => {}
    };
    Summary::<Counts>::exact_set(directory, apply).map(|(exact, _)| exact)
}
