//! The seeds on their way in, with their logins taken off.

use std::error::Error;

use super::plan::REDIS;
use super::{CrawlError, FleetError};
use crate::canon::{Parts, request_url};
use crate::fetch::Fetcher;
use crate::settings::{Settings, SettingsError, Withheld};
use crate::store::Directory;

const BATCH: usize = 4096;
const MOST_NAMED: usize = 5;

pub(super) type SeedSource =
    Box<dyn Iterator<Item = Result<String, Box<dyn Error + Send + Sync>>> + Send>;

/// Also keeps the stored settings, since they name the secrets that a resume needs.
pub(super) struct Seeds {
    source: SeedSource,
    settings: Settings,
    directory: Directory,
    needed: Withheld,
    given: Withheld,
}

impl Seeds {
    /// Refuses to go on without a header or a proxy login that an earlier run had.
    pub fn new(
        source: SeedSource,
        settings: Settings,
        directory: Directory,
        given: Withheld,
    ) -> Result<Self, CrawlError> {
        let needed = Withheld::stored_in(&directory)?;
        let seeds = Self {
            source,
            settings,
            directory,
            needed,
            given,
        };
        seeds.refuse_missing(|secret| secret.starts_with("--"))?;
        seeds.store_settings()?;
        Ok(seeds)
    }

    pub fn next_batch(&mut self, fetcher: &Fetcher) -> Result<Option<Vec<String>>, CrawlError> {
        let (mut batch, secrets) = (Vec::new(), self.given.0.len());
        for seed in self.source.by_ref().take(BATCH) {
            let seed = seed.map_err(CrawlError::Seeds)?;
            let url = request_url(&seed)
                .map_err(|why| CrawlError::Seeds(format!("a seed cannot be used: {why}").into()))?;
            if url != seed
                && url::Url::parse(&seed).is_ok_and(|seed| seed.authority().contains('@'))
            {
                // Another worker would fetch the host without it.
                if self.given.0.contains(REDIS) {
                    return Err(FleetError::Unsupported(
                        "a login in a seed, unlike --header Authorization on every worker,",
                    )
                    .into());
                }
                fetcher.add_login(&seed);
                self.given.0.insert(format!(
                    "a login in a seed for {}",
                    Parts::of(&url).authority()
                ));
            }
            batch.push(url);
        }
        if self.given.0.len() > secrets {
            self.store_settings()?;
        }
        Ok(Some(batch).filter(|batch| !batch.is_empty()))
    }

    /// Refuses to go on without a login that an earlier run's seeds had.
    pub fn check_secrets(&self) -> Result<(), CrawlError> {
        self.refuse_missing(|_| true)?;
        for secret in self.given.0.difference(&self.needed.0).take(MOST_NAMED) {
            tracing::info!("{secret} is not stored; give it again to resume this crawl");
        }
        Ok(())
    }

    fn refuse_missing(&self, is_due: impl Fn(&str) -> bool) -> Result<(), CrawlError> {
        match self
            .needed
            .0
            .difference(&self.given.0)
            .find(|secret| is_due(secret))
        {
            Some(secret) => Err(SettingsError::SecretMissing(secret.clone()).into()),
            None => Ok(()),
        }
    }

    fn store_settings(&self) -> Result<(), CrawlError> {
        Ok(self
            .settings
            .store(&self.directory, &Withheld(&self.needed.0 | &self.given.0))?)
    }
}
