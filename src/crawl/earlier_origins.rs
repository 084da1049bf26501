//! Keeps a header that was meant for one site from the other sites of the same directory.
//!
//! Headers go to the origin of every seed that a crawl has ever had. So a run that gives both
//! headers and seeds must name each of those origins again.

use foldhash::HashMap;

use super::CrawlError;
use crate::canon::Parts;

/// Past this many seeds on new origins, the earlier ones are taken not to come.
const MOST_WAITING: usize = 100_000;

/// The origins of earlier runs' seeds, and whether this run has named each.
#[derive(Default)]
pub(super) struct EarlierOrigins {
    is_named: HashMap<String, bool>,
    unnamed: usize,
    /// Seeds on other origins, which must leave no trace if the run is refused.
    waiting: Vec<String>,
}

impl EarlierOrigins {
    pub fn new<'a>(origins: impl Iterator<Item = &'a str>) -> Self {
        let is_named: HashMap<_, _> = origins.map(|origin| (origin.to_owned(), false)).collect();
        Self {
            unnamed: is_named.len(),
            is_named,
            waiting: Vec::new(),
        }
    }

    /// Adds to `batch` the seeds that may go in, now that `seed` has come.
    pub fn pass(&mut self, seed: String, batch: &mut Vec<String>) -> Result<(), CrawlError> {
        if self.are_all_named() {
            batch.push(seed);
            return Ok(());
        }
        let parts = Parts::of(&seed);
        // A seed vouches for its https twin, but never for its http one.
        self.name(&format!("https://{}", parts.authority()));
        match self.name(parts.origin()) {
            true => batch.push(seed),
            false => self.waiting.push(seed),
        }
        if self.are_all_named() {
            batch.extend(std::mem::take(self).waiting);
        }
        if self.waiting.len() > MOST_WAITING {
            self.check()
        } else {
            Ok(())
        }
    }

    /// Says whether it is an earlier origin.
    fn name(&mut self, origin: &str) -> bool {
        let was_named = self
            .is_named
            .get_mut(origin)
            .map(|is_named| std::mem::replace(is_named, true));
        self.unnamed -= usize::from(was_named == Some(false));
        was_named.is_some()
    }

    pub fn are_all_named(&self) -> bool {
        self.unnamed == 0
    }

    /// Refuses the run if an origin is still unnamed.
    pub fn check(&self) -> Result<(), CrawlError> {
        let unnamed = self.is_named.iter().filter(|&(_, is_named)| !is_named);
        match unnamed.map(|(origin, _)| origin).min() {
            Some(origin) => Err(CrawlError::HeadersWouldSpread(origin.clone())),
            None => Ok(()),
        }
    }
}
