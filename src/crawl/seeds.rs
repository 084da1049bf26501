//! The seeds on their way in, in batches.

use std::error::Error;

use super::CrawlError;
use crate::page::Hints;

const BATCH: usize = 4096;

pub(super) type SeedSource =
    Box<dyn Iterator<Item = Result<String, Box<dyn Error + Send + Sync>>> + Send>;

/// Reads one batch ahead, so that it knows whether a batch is the last.
pub(super) struct Seeds {
    source: std::iter::Fuse<SeedSource>,
    pub next: Vec<(String, Hints)>,
}

impl Seeds {
    pub fn new(source: SeedSource) -> Result<Self, CrawlError> {
        let mut seeds = Self {
            source: source.fuse(),
            next: Vec::new(),
        };
        seeds.next_batch().map(|_| seeds)
    }

    pub fn has_more(&self) -> bool {
        !self.next.is_empty()
    }

    pub fn next_batch(&mut self) -> Result<Vec<(String, Hints)>, CrawlError> {
        let later: Result<_, _> = self
            .source
            .by_ref()
            .take(BATCH)
            .map(|seed| seed.map(with_scheme))
            .collect();
        Ok(std::mem::replace(
            &mut self.next,
            later.map_err(CrawlError::Seeds)?,
        ))
    }
}

fn with_scheme(seed: String) -> (String, Hints) {
    let hints = Hints {
        lacks_scheme: seed.starts_with("//"),
        ..Hints::default()
    };
    (
        if hints.lacks_scheme {
            format!("https:{seed}")
        } else {
            seed
        },
        hints,
    )
}
