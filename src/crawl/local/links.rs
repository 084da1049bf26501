//! A batch of links on its way through the recent cache, the scope and the seen-set.

use foldhash::HashMap;

use super::Local;
use super::admit::{Verdict, probe};
use super::source::Source;
use crate::bloom::Fingerprint;
use crate::canon::{Fired, Rule};
use crate::ledger::{Forward, Intent, State};
use crate::page::{Link, LinkKind};
use crate::scope::Reason;
use crate::seen::PREFETCH_AHEAD;
use crate::store::StoreError;

/// A page with more links is taken in several batches, so that memory does not follow its size.
const BATCH: usize = 4096;

/// A link that the recent cache does not know.
struct Candidate<'a> {
    link: Link<'a>,
    cache_key: Fingerprint,
    key: Fingerprint,
    /// The rules that made its key.
    fired: Fired,
    refusal: Option<Reason>,
}

impl Local {
    pub(super) fn admit_links<'a>(
        &mut self,
        links: impl Iterator<Item = Link<'a>> + Clone,
        source: Source,
    ) -> Result<(), StoreError> {
        let (mut candidates, mut repeats) = (Vec::new(), Vec::new());
        let mut index_of = HashMap::default();
        let cache_keys: Vec<_> = links.clone().map(|link| self.cache_key(link)).collect();
        if matches!(source, Source::Seeds | Source::Sitemap(_)) {
            // Most of these are new, while most of a page's links are repeats.
            candidates.reserve(cache_keys.len().min(BATCH));
            index_of.reserve(cache_keys.len().min(BATCH));
        }
        for (index, (link, &cache_key)) in links.zip(&cache_keys).enumerate() {
            cache_keys
                .get(index + PREFETCH_AHEAD)
                .inspect(|&&later| self.recent.prefetch(later));
            if let Some(rule) = self.recent.get(cache_key) {
                self.count_duplicate(
                    Rule::ALL.get(usize::from(rule)).copied(),
                    link.fired,
                    source,
                );
            } else if let Some(&index) = index_of.get(&cache_key) {
                repeats.push((index, link.fired));
            } else if let Some(candidate) = self.screen(link, cache_key, source)? {
                index_of.insert(cache_key, candidates.len());
                candidates.push(candidate);
            }
            if candidates.len() == BATCH {
                self.settle(&candidates, &repeats, source)?;
                candidates.clear();
                repeats.clear();
                index_of.clear();
            }
        }
        self.ledger.touch();
        self.settle(&candidates, &repeats, source)
    }

    fn cache_key(&self, link: Link) -> Fingerprint {
        let spelling = self.ledger.keys.spelling(link.url);
        // An asset passes other rules than a page, so one's verdict is not the other's.
        if link.kind == LinkKind::Asset {
            Fingerprint(!spelling.0)
        } else {
            spelling
        }
    }

    fn screen<'a>(
        &mut self,
        link: Link<'a>,
        cache_key: Fingerprint,
        source: Source,
    ) -> Result<Option<Candidate<'a>>, StoreError> {
        let Ok((key, fired)) = self.ledger.keys.of(link.url) else {
            self.ledger.totals_mut().counts.invalid_links(1);
            return Ok(None);
        };
        let mut refusal = self.refusal(link.url, source.role(link.kind));
        if matches!(source, Source::Page { nofollow: true, .. })
            && link.kind == LinkKind::Page
            && refusal.is_none()
        {
            let is_known = self
                .ledger
                .mark(key)?
                .is_some_and(|mark| !matches!(mark.state(), State::Vacant | State::Held));
            refusal = (!is_known).then_some(Reason::Nofollow);
        }
        Ok(Some(Candidate {
            link,
            cache_key,
            key,
            fired,
            refusal,
        }))
    }

    fn settle(
        &mut self,
        candidates: &[Candidate],
        repeats: &[(usize, Fired)],
        source: Source,
    ) -> Result<(), StoreError> {
        if candidates.is_empty() {
            return Ok(());
        }
        if self.is_shared() {
            return self.send_on(candidates, repeats, source);
        }
        let probes: Vec<_> = (candidates.iter())
            .map(|candidate| probe(candidate.key, candidate.refusal))
            .collect();
        let marks = self.ledger.marks(&probes)?;

        let mut rules = Vec::with_capacity(candidates.len());
        for ((candidate, probe), mark) in candidates.iter().zip(probes).zip(marks) {
            let mark = self.ledger.seen.exact.newest(probe).or(mark);
            let task = || source.task(candidate.link, candidate.key);
            let verdict = self.decide(task, candidate.fired, candidate.refusal, mark)?;
            match verdict {
                Verdict::New(_) => self.ledger.totals_mut().counts.new_link(),
                Verdict::Known { rule, .. } => {
                    self.count_duplicate(rule, candidate.link.fired, source)
                }
            }
            rules.push(verdict.rule());
            // A sitemap brought it in, and now another page links it.
            if mark.is_some_and(|mark| mark.status().listed)
                && let Some(page) = source.page_other_than(candidate.key)
            {
                self.note_linked(candidate.key, &page.url)?;
            }
            if verdict.state() != State::Held {
                self.remember(candidate, source, verdict.rule());
            }
        }
        for &(index, fired) in repeats {
            self.count_duplicate(rules[index], fired, source);
        }
        Ok(())
    }

    /// In a shared crawl only Redis can say what is new. Its answer is counted when it comes.
    fn send_on(
        &mut self,
        candidates: &[Candidate],
        repeats: &[(usize, Fired)],
        source: Source,
    ) -> Result<(), StoreError> {
        let mut links = Vec::with_capacity(candidates.len());
        for candidate in candidates {
            let task = source.task(candidate.link, candidate.key);
            let intent = self.intent(&task, candidate.refusal);
            if !matches!(intent, Intent::Stop(reason) if reason.is_hold()) {
                self.remember(candidate, source, candidate.fired.strongest());
            }
            links.push(Forward {
                task,
                intent,
                fired: candidate.fired,
            });
        }
        for &(index, fired) in repeats {
            self.count_duplicate(candidates[index].fired.strongest(), fired, source);
        }
        self.forward(links)
    }

    /// Caches a link that is not held, unless a later one could still matter: by being the first
    /// from another page, or the first without `nofollow`.
    fn remember(&mut self, candidate: &Candidate, source: Source, rule: Option<Rule>) {
        if source.page_other_than(candidate.key).is_some()
            && candidate.refusal != Some(Reason::Nofollow)
        {
            self.recent
                .insert(candidate.cache_key, rule.map_or(u8::MAX, |rule| rule as u8));
        }
    }

    /// `rule` is what merged the request URL; `fired` is what the link lost on its way to that URL.
    fn count_duplicate(&mut self, rule: Option<Rule>, fired: Fired, source: Source) {
        if self.is_first_run || !matches!(source, Source::Seeds) {
            self.ledger
                .totals_mut()
                .counts
                .duplicate_link(rule.or(fired.strongest()));
        }
    }
}
