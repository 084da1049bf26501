//! The seeds on their way in, in batches.

use std::error::Error;

use super::CrawlError;

const BATCH: usize = 4096;

pub(super) type SeedSource =
    Box<dyn Iterator<Item = Result<String, Box<dyn Error + Send + Sync>>> + Send>;

pub(super) struct Seeds {
    source: SeedSource,
    next: Option<String>,
    are_given: bool,
}

impl Seeds {
    pub fn new(mut source: SeedSource) -> Result<Self, CrawlError> {
        let next = source.next().transpose().map_err(CrawlError::Seeds)?;
        Ok(Self {
            source,
            are_given: next.is_some(),
            next,
        })
    }

    pub fn are_given(&self) -> bool {
        self.are_given
    }

    pub fn has_more(&self) -> bool {
        self.next.is_some()
    }

    pub fn next_batch(&mut self) -> Result<Vec<String>, CrawlError> {
        let mut batch = Vec::new();
        while batch.len() < BATCH
            && let Some(seed) = self.next.take()
        {
            batch.push(seed);
            self.next = self.source.next().transpose().map_err(CrawlError::Seeds)?;
        }
        Ok(batch)
    }
}
