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
    /// Lists of links that are known to be current, in order.
    current: Vec<EventId>,
}

impl SourceSearch {
    pub fn new(
        crawls: &Crawls,
        broken: &[EventId],
        redirects: &[Redirect],
        current: Vec<EventId>,
    ) -> Result<Self, StoreError> {
        let mut search = Self {
            current,
            ..Self::default()
        };
        let mut on_the_way = HashSet::default();
        let indirect = redirects.iter().rev().filter_map(|redirect| {
            let index = broken.binary_search(&redirect.end?).ok()?;
            Some((index, *redirect.hops.first()?))
        });
        for (index, target) in broken.iter().copied().enumerate().chain(indirect) {
            let page = crawls.visit(target)?.page;
            for key in crawls.histories.iter().filter_map(|one| one.key(&page.url)) {
                search.targets.entry(key).or_insert((index, target));
            }
            if page.location.is_some() {
                on_the_way.insert(xxh3_64(page.url.as_bytes()));
            }
            let referrer = page.referrer.map(|url| xxh3_64(url.as_bytes()));
            search.unlisted.extend(referrer);
            (search.firsts).extend(referrer.map(|referrer| (index, target, referrer)));
        }
        // A redirect is no source. What links it is.
        search.unlisted.retain(|url| !on_the_way.contains(url));
        let unsourced = |&page| Broken {
            page,
            sources: Vec::new(),
        };
        search.broken = broken.iter().map(unsourced).collect();
        Ok(search)
    }

    /// Takes in the links of one page.
    pub fn take(
        &mut self,
        crawls: &mut Crawls,
        named_at: EventId,
        from: &str,
        to: &[Fingerprint],
    ) -> Result<(), StoreError> {
        self.unlisted.remove(&xxh3_64(from.as_bytes()));
        let hits = to.iter().filter_map(|key| self.targets.get(key));
        let hits: Vec<_> = hits.copied().collect();
        let is_known = || self.current.binary_search(&named_at).is_ok();
        if hits.is_empty() || !(is_known() || crawls.links_are_current(named_at, from)?) {
            return Ok(());
        }
        // An error page's link to its own top does not make it a source of itself.
        let own = crawls.histories[named_at.dir].key(from);
        let own = own.and_then(|key| self.targets.get(&key));
        for (index, target) in hits.into_iter().filter(|hit| Some(hit) != own) {
            self.broken[index].sources.push(Source { named_at, target });
        }
        Ok(())
    }

    /// The broken pages, the most linked first.
    pub fn finish(mut self) -> Vec<Broken> {
        for (index, target, referrer) in self.firsts {
            if self.unlisted.contains(&referrer) {
                let named_at = target;
                self.broken[index].sources.push(Source { named_at, target });
            }
        }
        (self.broken).sort_by_key(|broken| Reverse(broken.sources.len()));
        self.broken
    }
}
