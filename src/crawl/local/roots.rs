//! Seeds, and the roots that a crawl's scope grows from.

use super::Local;
use super::source::Source;
use crate::canon::{Fired, Parts};
use crate::ledger::Fact;
use crate::page::{Link, LinkKind};
use crate::scope::{Naming, Reason, Rooted};
use crate::store::StoreError;

impl Local {
    /// The origins that get the user's headers.
    pub(in crate::crawl) fn named_origins(&self) -> impl Iterator<Item = &str> {
        let origins = self.ledger.frontier.names();
        origins.filter(|origin| self.ledger.roots.naming(Parts::of(origin)) == Naming::Named)
    }

    pub(super) fn admit_seeds(&mut self, seeds: &[String]) -> Result<(), StoreError> {
        for seed in seeds {
            self.add_root(seed, Rooted::Seed)?;
        }
        let links = seeds.iter().map(|url| Link {
            url,
            kind: LinkKind::Page,
            fired: Fired::default(),
        });
        self.admit_links(links, Source::Seeds)
    }

    pub(super) fn add_root(&mut self, url: &str, rooted: Rooted) -> Result<(), StoreError> {
        if self.add_root_here(url, rooted)?
            && let Some(sharing) = &mut self.sharing
        {
            sharing.roots.push((url.into(), rooted));
        }
        Ok(())
    }

    /// Says whether the root was new.
    pub(in crate::crawl) fn add_root_here(
        &mut self,
        url: &str,
        rooted: Rooted,
    ) -> Result<bool, StoreError> {
        if !self
            .ledger
            .roots
            .lacks(Parts::of(url), rooted, self.plan.scope.kind)
        {
            return Ok(false);
        }
        let stopped = &self.ledger.totals.counts.stopped;
        if stopped[Reason::OutOfScope] + stopped[Reason::PrivateAddress] > 0 {
            // The sweep finds what the cache goes on calling a repeat until then.
            self.ledger.totals_mut().must_reconsider = true;
        }
        self.ledger
            .write(
                Fact::Root {
                    url: url.into(),
                    rooted,
                },
                Vec::new(),
            )
            .map(|()| true)
    }
}
