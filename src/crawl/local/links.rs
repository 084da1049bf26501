//! A batch of links on its way through the recent cache, the scope and the seen-set.

use foldhash::HashMap;

use super::Local;
use super::admit::Verdict;
use crate::bloom::Fingerprint;
use crate::canon::{Fired, Parts, Rule};
use crate::ledger::{Fact, Forward, Intent, Note, State, Task};
use crate::page::{Link, LinkKind};
use crate::scope::{Likeness, Lineage, Reason, Role, Rooted};
use crate::store::StoreError;

/// A page with more links is taken in several batches, so that memory does not follow its size.
const BATCH: usize = 4096;
const PREFETCH_AHEAD: usize = 8;

/// Where links were found.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Seeds,
    Sitemap(&'a str),
    Page {
        task: &'a Task,
        likeness: Likeness,
        nofollow: bool,
    },
}

/// A link that the recent cache does not know.
struct Candidate<'a> {
    link: Link<'a>,
    cache_key: Fingerprint,
    key: Fingerprint,
    /// The rules that made its key.
    fired: Fired,
    refusal: Option<Reason>,
}

impl Source<'_> {
    fn role(self, kind: LinkKind) -> Role {
        match (self, kind) {
            (Self::Seeds, _) => Role::Seed,
            (Self::Sitemap(_), _) => Role::Listed,
            (_, LinkKind::Page) => Role::Link,
            (_, LinkKind::Asset) => Role::Asset,
        }
    }

    fn task(self, link: Link, key: Fingerprint) -> Task {
        let (referrer, depth, lineage) = match self {
            Self::Seeds => (None, 0, Lineage::default()),
            Self::Sitemap(url) => (Some(url), 1, Lineage::default()),
            // An asset is part of its page, so no limit on depth can leave a page without its images.
            Self::Page { task, .. } if link.kind == LinkKind::Asset => (
                Some(&*task.url),
                task.depth,
                task.lineage
                    .pass_on(&task.url, Likeness::default(), link.url),
            ),
            Self::Page { task, likeness, .. } => (
                Some(&*task.url),
                task.depth.saturating_add(1),
                task.lineage.pass_on(&task.url, likeness, link.url),
            ),
        };
        Task {
            url: link.url.into(),
            key,
            role: self.role(link.kind),
            depth,
            referrer: referrer.map(Into::into),
            lineage,
            chain: None,
        }
    }
}

impl Local {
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
            self.ledger.totals.must_reconsider = true;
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
            self.ledger.totals.counts.invalid_links(1);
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
        // A refused spelling is remembered apart from its key, which it must not use up.
        let probe = |candidate: &Candidate| {
            candidate
                .refusal
                .map_or(candidate.key, |_| Note::Refusal.on(candidate.key))
        };
        let probes: Vec<_> = candidates.iter().map(probe).collect();
        let mut marks = Vec::new();
        self.ledger.totals.counts.false_positives += self.ledger.seen.find(&probes, &mut marks)?;

        let mut rules = Vec::with_capacity(candidates.len());
        for (index, ((candidate, &probe), mark)) in
            candidates.iter().zip(&probes).zip(marks).enumerate()
        {
            if let Some(&later) = probes.get(index + PREFETCH_AHEAD) {
                self.ledger.seen.prefetch_add(later);
            }
            let mark = self.ledger.seen.exact.newest(probe).or(mark);
            let task = || source.task(candidate.link, candidate.key);
            let verdict = self.decide(task, candidate.fired, candidate.refusal, mark)?;
            match verdict {
                Verdict::New(_) => self.ledger.totals.counts.new_link(),
                Verdict::Known { rule, .. } => {
                    self.count_duplicate(rule, candidate.link.fired, source)
                }
            }
            rules.push(verdict.rule());
            // Only another page's link counts as a link to a page that a sitemap brought in.
            let Source::Page { task: page, .. } = source else {
                continue;
            };
            if mark.is_some_and(|mark| mark.status().listed) {
                if page.key == candidate.key {
                    continue;
                }
                self.note_linked(candidate.key, &page.url)?;
            }
            // Another page may yet release a held URL, or follow a nofollow one.
            if verdict.state() != State::Held && candidate.refusal != Some(Reason::Nofollow) {
                self.remember(candidate, verdict.rule());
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
            let may_change = matches!(intent, Intent::Stop(reason) if reason.is_hold() || reason == Reason::Nofollow);
            // A page's link to itself must not hide a later one, which shows that no sitemap alone names it.
            if matches!(source, Source::Page { task: page, .. } if page.key != candidate.key)
                && !may_change
            {
                self.remember(candidate, candidate.fired.strongest());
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

    fn remember(&mut self, candidate: &Candidate, rule: Option<Rule>) {
        self.recent
            .insert(candidate.cache_key, rule.map_or(u8::MAX, |rule| rule as u8));
    }

    /// `rule` is what merged the request URL; `fired` is what the link lost on its way to that URL.
    fn count_duplicate(&mut self, rule: Option<Rule>, fired: Fired, source: Source) {
        if self.is_first_run || !matches!(source, Source::Seeds) {
            self.ledger
                .totals
                .counts
                .duplicate_link(rule.or(fired.strongest()));
        }
    }
}
