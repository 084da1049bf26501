//! The URLs that `--skip` has named. They are a seen-set in a folder of the crawl's directory, so
//! they may be many, and a resumed crawl still knows them.

use std::sync::Mutex;

use crate::bloom::Seed;
use crate::dedup::{SeenSet, Shard};
use crate::settings::Settings;
use crate::store::{Directory, StoreError};

const BATCH: usize = 16_384;

pub(in crate::crawl) struct SkipList(Option<(Mutex<Shard>, Seed)>);

impl SkipList {
    /// Adds URLs, before the list is opened.
    pub fn extend<E: From<StoreError>>(
        directory: &Directory,
        settings: &Settings,
        mut urls: impl Iterator<Item = Result<String, E>>,
    ) -> Result<(), E> {
        let mut set = SeenSet::open(&directory.skip_list(), settings)?;
        loop {
            let batch: Vec<_> = urls.by_ref().take(BATCH).collect::<Result<_, _>>()?;
            set.insert(&batch)?;
            if batch.len() < BATCH {
                return Ok(set.close()?);
            }
        }
    }

    pub fn open(directory: &Directory) -> Result<Self, StoreError> {
        let open =
            |list: Directory| Ok((Mutex::new(Shard::open(list.path())?), list.identity.seed));
        Directory::find(&directory.skip_list())?
            .map(open)
            .transpose()
            .map(Self)
    }

    /// It changes when the list is deleted or made anew, which may release URLs.
    pub fn identity(&self) -> u64 {
        self.0.as_ref().map_or(0, |(_, seed)| seed.0)
    }

    /// If the list cannot be read, the URL is fetched, which loses nothing.
    pub fn has(&self, url: &str) -> bool {
        let Some(Ok(mut shard)) = self.0.as_ref().map(|(shard, _)| shard.lock()) else {
            return false;
        };
        let answer = shard
            .has_seen(&[url])
            .inspect_err(|error| tracing::error!("{error}"));
        answer.is_ok_and(|seen| seen[0])
    }
}
