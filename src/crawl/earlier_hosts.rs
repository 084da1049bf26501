//! Keeps a header that was meant for one site from the other sites of the same directory.
//!
//! Headers go to the host of every seed that a crawl has ever had. So a run that gives both headers
//! and seeds must name each of those hosts again.

use foldhash::HashMap;

use crate::canon::Parts;

/// The hosts of earlier runs' seeds, and whether this run has named each.
#[derive(Default)]
pub(super) struct EarlierHosts {
    is_named: HashMap<String, bool>,
    unnamed: usize,
    /// Seeds on other hosts, which must leave no trace if the run is refused.
    waiting: Vec<String>,
}

impl EarlierHosts {
    pub fn new<'a>(hosts: impl Iterator<Item = &'a str>) -> Self {
        let is_named: HashMap<_, _> = hosts.map(|host| (host.to_owned(), false)).collect();
        Self {
            unnamed: is_named.len(),
            is_named,
            waiting: Vec::new(),
        }
    }

    /// Adds to `batch` the seeds that may go in, now that `seed` has come.
    pub fn pass(&mut self, seed: String, batch: &mut Vec<String>) {
        if self.are_all_named() {
            return batch.push(seed);
        }
        let Some(is_named) = self.is_named.get_mut(Parts::of(&seed).authority()) else {
            return self.waiting.push(seed);
        };
        self.unnamed -= usize::from(!std::mem::replace(is_named, true));
        batch.push(seed);
        if self.are_all_named() {
            batch.extend(std::mem::take(self).waiting);
        }
    }

    pub fn are_all_named(&self) -> bool {
        self.unnamed == 0
    }

    pub fn first_unnamed(&self) -> Option<&String> {
        let unnamed = self.is_named.iter().filter(|&(_, is_named)| !is_named);
        unnamed.map(|(host, _)| host).min()
    }
}
