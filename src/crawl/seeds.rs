//! The seeds on their way in, with their logins taken off.

use std::error::Error;

use super::earlier_origins::EarlierOrigins;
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
    earlier: EarlierOrigins,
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
            earlier: EarlierOrigins::default(),
        };
        seeds.refuse_missing(|secret| secret.starts_with("--"))?;
        Ok(seeds)
    }

    /// Has the run refused unless its seeds name all these origins.
    pub fn must_name<'a>(&mut self, origins: impl Iterator<Item = &'a str>) {
        self.earlier = EarlierOrigins::new(origins);
    }

    pub fn next_batch(&mut self, fetcher: &Fetcher) -> Result<Option<Vec<String>>, CrawlError> {
        let before = (self.given.0.len(), self.earlier.are_all_named());
        let mut batch = Vec::new();
        while batch.len() < BATCH
            && let Some(seed) = self.source.next()
        {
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
            self.earlier.pass(url, &mut batch)?;
        }
        if before != (self.given.0.len(), self.earlier.are_all_named()) {
            self.store_settings()?;
        }
        Ok(Some(batch).filter(|batch| !batch.is_empty()))
    }

    /// Refuses to go on without a login that an earlier run's seeds had, or with headers that would
    /// go further than the user can tell from the command.
    pub fn check_secrets(&self) -> Result<(), CrawlError> {
        self.earlier.check()?;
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

    /// A run that may yet be refused stores nothing.
    pub fn store_settings(&self) -> Result<(), CrawlError> {
        if !self.earlier.are_all_named() {
            return Ok(());
        }
        Ok(self
            .settings
            .store(&self.directory, &Withheld(&self.needed.0 | &self.given.0))?)
    }
}
