//! One directory among many, asked which URLs it has seen.

use std::path::Path;

use super::keys::Spelling;
use super::state::Event;
use super::{Counts, Keyer};
use crate::bloom::{Fingerprint, ScalableBloom};
use crate::seen::{ExactSet, PublishedFilter, Summary};
use crate::store::{Directory, Kind, StoreError};

/// A filter of up to this size loads in a moment.
const SMALL_FILTER_BYTES: u64 = 32 << 20;
/// One read of the exact set costs about as much as loading this much filter.
const FILTER_BYTES_PER_READ: u64 = 4096;

/// Why a directory cannot answer.
#[derive(Debug, thiserror::Error)]
pub enum LookupError {
    /// A set's directory, or any directory's identity, cannot be read.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// How lookups were settled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LookupCounts {
    /// By the filter, which saved a read.
    pub ruled_out: u64,
    /// By reading the exact set.
    pub read: u64,
}

/// A crawl's or a set's directory, open for lookups. It takes no lock, so a writer may be at work.
///
/// The filter that the last writer left rules URLs out before the exact set is read. While a
/// writer runs, or after one was killed, the exact set answers alone.
pub struct Shard {
    directory: Directory,
    keyer: Keyer,
    /// Loaded once enough is asked to pay for that.
    unread_filter: Option<PublishedFilter>,
    filter: Option<ScalableBloom>,
    /// Opened by the first URL that the filter cannot rule out.
    exact: Option<ExactSet<Spelling>>,
    counts: LookupCounts,
}

impl Shard {
    /// Opens a directory for reading.
    pub fn open(path: &Path) -> Result<Self, LookupError> {
        let directory = Directory::read(path)?;
        directory.expect(Kind::Set)?;
        Ok(Self {
            keyer: Keyer::new(&directory.identity.keys, directory.identity.seed),
            unread_filter: PublishedFilter::open(&directory),
            filter: None,
            exact: None,
            counts: LookupCounts::default(),
            directory,
        })
    }

    /// Says of each URL whether the directory has seen it, by the directory's own key rules.
    pub fn has_seen(&mut self, urls: &[impl AsRef<[u8]>]) -> Result<Vec<bool>, LookupError> {
        let affordable =
            SMALL_FILTER_BYTES + (self.counts.read + urls.len() as u64) * FILTER_BYTES_PER_READ;
        if let Some(published) = self
            .unread_filter
            .take_if(|filter| filter.bytes <= affordable)
        {
            self.filter = published.load();
        }
        let keys = self.keyer.keys(urls).fingerprints;
        let is_maybe = |(key, _): &(Fingerprint, u32)| {
            self.filter
                .as_ref()
                .is_none_or(|filter| filter.may_contain(*key))
        };
        let maybes: Vec<_> = keys.into_iter().zip(0..).filter(is_maybe).collect();
        self.counts.read += maybes.len() as u64;
        self.counts.ruled_out += (urls.len() - maybes.len()) as u64;

        let mut seen = vec![false; urls.len()];
        if !maybes.is_empty() {
            let exact = match &mut self.exact {
                Some(exact) => exact,
                unopened => unopened.insert(read_exact_set(&self.directory)?),
            };
            exact.find(maybes, |at, first| {
                seen[at as usize] = first.remembered().is_some()
            })?;
        }
        Ok(seen)
    }

    /// How the lookups so far were settled.
    pub fn counts(&self) -> LookupCounts {
        self.counts
    }
}

/// A set's published runs, with the journal's tail on top.
fn read_exact_set(directory: &Directory) -> Result<ExactSet<Spelling>, StoreError> {
    let (mut exact, mut tail) = Summary::<Counts>::exact_set(directory)?;
    while let Some(commit) = tail.next_commit::<Event, Counts>()? {
        for (_, event) in commit.events {
            match event {
                Event::Added(keys) => keys
                    .into_iter()
                    .for_each(|(key, spelling)| exact.set(key, spelling)),
                Event::Forgot(keys) => keys
                    .into_iter()
                    .for_each(|key| exact.set(key, Spelling::FORGOTTEN)),
                Event::Answered(_) => {}
            }
        }
    }
    Ok(exact)
}
