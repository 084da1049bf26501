//! Where redirects end, and which pages lead to a broken URL, directly or through them.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::bloom::Fingerprint;
use crate::report::Crawls;
use crate::report::crawls::EventId;
use crate::store::StoreError;

/// A crawl follows ten in a row, but a chain that runs into another is longer.
const MOST_HOPS: usize = 20;

/// A URL that redirects.
pub struct Redirect {
    /// Its own record, and those of the redirects that follow it.
    pub hops: Vec<EventId>,
    /// The record that they end at, unless the last target was not fetched or was passed before.
    pub end: Option<EventId>,
}

pub struct Broken {
    pub page: EventId,
    pub sources: Vec<Source>,
}

#[derive(Clone, Copy)]
pub struct Source {
    /// The source's own list of links, or else the record that has it for its referrer.
    pub named_at: EventId,
    /// What it links: the broken page, or a redirect that ends there.
    pub target: EventId,
}

/// The chain from each of `redirects`, the longest first. Both lists are sorted.
pub(super) fn follow_redirects(
    crawls: &mut Crawls,
    redirects: &[EventId],
    broken: &[EventId],
) -> Result<Vec<Redirect>, StoreError> {
    let mut targets = Vec::with_capacity(redirects.len());
    for &id in redirects {
        let location = crawls.visit(id)?.page.location.unwrap_or_default();
        targets.push(crawls.outcome(&location)?.map(|(target, _)| target));
    }
    let follow = |(&first, &target): (&EventId, &Option<EventId>)| {
        let (mut hops, mut end) = (vec![first], target);
        while let Some(next) = end
            && broken.binary_search(&next).is_err()
            && let Ok(index) = redirects.binary_search(&next)
        {
            if hops.contains(&next) || hops.len() == MOST_HOPS {
                return Redirect { hops, end: None };
            }
            hops.push(next);
            end = targets[index];
        }
        Redirect { hops, end }
    };
    let mut chains: Vec<_> = redirects.iter().zip(&targets).map(follow).collect();
    chains.sort_by_key(|chain| Reverse(chain.hops.len()));
    Ok(chains)
}

/// Gathers the sources of broken pages from the pages' lists of links.
#[derive(Default)]
pub(super) struct SourceSearch {
    broken: Vec<Broken>,
    /// By the fingerprint that it has in any directory: a target, and its index in `broken`.
    targets: HashMap<Fingerprint, (usize, EventId)>,
    /// Each target that has a referrer, with a hash of that.
    firsts: Vec<(usize, EventId, u64)>,
    /// The referrers that no list of links speaks for: all of them without `--links`.
    unlisted: HashSet<u64>,
    /// The referrers that are redirects.
    by_redirect: HashSet<u64>,
}

impl SourceSearch {
    pub fn new(
        crawls: &Crawls,
        broken: &[EventId],
        redirects: &[Redirect],
    ) -> Result<Self, StoreError> {
        let mut search = Self::default();
        let mut on_the_way = HashSet::default();
        let indirect = redirects.iter().rev().filter_map(|redirect| {
            let index = broken.binary_search(&redirect.end?).ok()?;
            Some((index, *redirect.hops.first()?))
        });
        for (index, target) in broken.iter().copied().enumerate().chain(indirect) {
            let event = crawls.event(target)?;
            let redirects = event
                .visit()
                .is_some_and(|visit| visit.page.location.is_some());
            let page = event.into_task().ok_or_else(|| crawls.damaged(target))?;
            for key in crawls.histories.iter().filter_map(|one| one.key(&page.url)) {
                search.targets.entry(key).or_insert((index, target));
            }
            if redirects {
                on_the_way.insert(xxh3_64(page.url.as_bytes()));
            }
            let referrer = page.referrer.map(|url| xxh3_64(url.as_bytes()));
            search.unlisted.extend(referrer);
            (search.firsts).extend(referrer.map(|referrer| (index, target, referrer)));
        }
        // A redirect is no source. What links it is.
        search.unlisted.retain(|url| !on_the_way.contains(url));
        search.by_redirect = on_the_way;
        let unsourced = |&page| Broken {
            page,
            sources: Vec::new(),
        };
        search.broken = broken.iter().map(unsourced).collect();
        Ok(search)
    }

    /// The targets among the links that a page has, or once had.
    pub fn hits(&mut self, from: &str, to: &[Fingerprint]) -> Vec<(usize, EventId)> {
        self.unlisted.remove(&xxh3_64(from.as_bytes()));
        to.iter()
            .filter_map(|key| self.targets.get(key))
            .copied()
            .collect()
    }

    /// Takes the hits of a page's current links.
    pub fn add(
        &mut self,
        crawls: &Crawls,
        named_at: EventId,
        from: &str,
        hits: Vec<(usize, EventId)>,
    ) {
        // An error page's link to its own top does not make it a source of itself.
        let own = crawls.histories[named_at.dir].key(from);
        let own = own.and_then(|key| self.targets.get(&key));
        for (index, target) in hits.into_iter().filter(|hit| Some(hit) != own) {
            self.broken[index].sources.push(Source { named_at, target });
        }
    }

    /// The broken pages, the most linked first. One whose links have all been removed is no finding.
    pub fn finish(mut self) -> Vec<Broken> {
        let mut was_linked = vec![false; self.broken.len()];
        for (index, target, referrer) in self.firsts {
            was_linked[index] |= !self.by_redirect.contains(&referrer);
            if self.unlisted.contains(&referrer) {
                let named_at = target;
                self.broken[index].sources.push(Source { named_at, target });
            }
        }
        let mut was_linked = was_linked.into_iter();
        self.broken
            .retain(|broken| was_linked.next() != Some(true) || !broken.sources.is_empty());
        (self.broken).sort_by_key(|broken| Reverse(broken.sources.len()));
        self.broken
    }
}
