//! Links on their way in: through the cache of recent ones, the policy, and the route.

mod decider;
mod depth;
mod route;
mod skip_list;
mod source;

use std::sync::Arc;

use foldhash::HashMap;

pub(super) use decider::{Decider, may_request};
pub(super) use route::{Admitted, Local, Route, Screened};
pub(super) use skip_list::SkipList;
pub(super) use source::Source;

use super::CrawlError;
use super::config::{Config, Share};
use crate::action::Action;
use crate::bloom::Fingerprint;
use crate::canon::{AppliedRules, Parts, Rule};
use crate::crawldb::{CrawlDb, Task};
use crate::page::{Document, Hints, Link, LinkKind, Links};
use crate::scope::{LinkContext, ParentSignals, Policy, Reason, Role, Rooted};
use crate::seen::{PREFETCH_AHEAD, Recent};
use crate::store::StoreError;

/// A page with more links is taken in several batches, so that memory does not follow its size.
const BATCH: usize = 4096;

type Done = Result<(), StoreError>;

pub(super) struct Admission {
    pub rules: Rules,
    /// By spelling: the rule that makes it a duplicate, if it needs one.
    recent: Recent,
    pub route: Box<dyn Route>,
}

/// What the user has said of which URLs are wanted.
pub(super) struct Rules {
    pub policy: Arc<Policy>,
    pub skip_list: SkipList,
}

impl Rules {
    fn decider<'a>(&'a self, db: &'a mut CrawlDb) -> Decider<'a> {
        Decider {
            db,
            policy: &self.policy,
            skip_list: &self.skip_list,
        }
    }
}

impl Admission {
    pub fn new(config: &Config, skip_list: SkipList, route: Box<dyn Route>) -> Self {
        let recent = Recent::new(config.memory(Share::RecentLinks));
        Self {
            rules: Rules {
                policy: config.policy.clone(),
                skip_list,
            },
            recent,
            route,
        }
    }

    pub fn decider<'a>(&'a self, db: &'a mut CrawlDb) -> Decider<'a> {
        self.rules.decider(db)
    }

    pub fn limit_cache(&mut self, memory: u64) {
        self.recent.limit_to(memory);
    }

    pub fn clear_cache(&mut self) {
        self.recent.clear();
    }

    pub fn step_route(&mut self, db: &mut CrawlDb) -> Result<(), CrawlError> {
        self.route.step(self.rules.decider(db), &mut self.recent)
    }

    pub fn add_root(&mut self, db: &mut CrawlDb, url: &str, rooted: Rooted) -> Done {
        db.add_root(url, rooted).map(|is_new| {
            if is_new {
                self.route.share_root(url, rooted)
            }
        })
    }

    pub fn admit_seeds(&mut self, db: &mut CrawlDb, seeds: &[(String, Hints)]) -> Done {
        seeds
            .iter()
            .try_for_each(|(seed, _)| self.add_root(db, seed, Rooted::Seed))?;
        let links = seeds.iter().map(|(url, hints)| Link {
            url,
            kind: LinkKind::Page,
            applied: AppliedRules::default(),
            hints: *hints,
        });
        self.admit_links(db, links, Source::Seeds)
    }

    pub fn admit_listed(&mut self, db: &mut CrawlDb, sitemap: &str, pages: &Links) -> Done {
        self.admit_links(db, pages.iter(), Source::Sitemap(sitemap))
    }

    pub fn admit_page(
        &mut self,
        db: &mut CrawlDb,
        task: &Task,
        document: &Document,
        parent: ParentSignals,
        is_css: bool,
    ) -> Done {
        db.count_invalid_links(document.invalid_links.into());
        let source = Source::Page {
            task,
            parent,
            nofollow: document.nofollow && self.rules.policy.obeys_robots(&task.url, db.roots()),
            is_css,
        };
        // An action goes first, or an icon that has the same URL would queue it.
        let is_action = |link: &Link| link.hints.action != Action::None;
        let links = document.links.iter();
        if links.clone().any(|link| is_action(&link)) {
            let (actions, plain) = (
                links.clone().filter(is_action),
                links.filter(|link| !is_action(link)),
            );
            return self.admit_links(db, actions.chain(plain), source);
        }
        self.admit_links(db, links, source)
    }

    /// Admits a chain's next hop. `task.key` is still that of the hop before.
    pub fn admit_hop(&mut self, db: &mut CrawlDb, mut task: Task) -> Done {
        if task.role == Role::Seed {
            self.add_root(db, &task.url, Rooted::Redirect)?;
        }
        if matches!(task.role, Role::Link | Role::Listed) && self.is_to_check(db, &task.url) {
            (task.role, task.hints.is_outside) = (Role::Asset, true);
        }
        let Ok((key, applied)) = db.keys().of(&task.url) else {
            return db.end_chain(task.chain);
        };
        task.key = key;
        self.route.admit_one(self.rules.decider(db), task, applied)
    }

    /// Each is read once in a pass, which also ends a cycle of indexes.
    pub fn admit_sitemap(&mut self, db: &mut CrawlDb, task: Task) -> Done {
        if db.state_of(task.key)?.is_some() {
            return Ok(());
        }
        self.route
            .admit_one(self.rules.decider(db), task, AppliedRules::default())
    }

    /// Lets in a URL that was skipped or held.
    pub fn release(&mut self, db: &mut CrawlDb, task: Task) -> Done {
        self.route.release(self.rules.decider(db), task)
    }

    pub fn replace_skipped(&mut self, db: &mut CrawlDb, skipped: &Task) -> Done {
        self.route.replace_skipped(self.rules.decider(db), skipped)
    }

    fn admit_links<'a>(
        &mut self,
        db: &mut CrawlDb,
        links: impl Iterator<Item = Link<'a>> + Clone,
        source: Source,
    ) -> Done {
        let (mut batch, mut repeats) = (Vec::new(), Vec::new());
        let mut index_of = HashMap::default();
        let cache_keys: Vec<_> = links
            .clone()
            .map(|link| self.cache_key(db, link, source))
            .collect();
        // Most of a page's links are repeats. Most seeds are new, and may outrank what is cached.
        let uses_cache = matches!(source, Source::Page { .. });
        if !uses_cache {
            batch.reserve(cache_keys.len().min(BATCH));
            index_of.reserve(cache_keys.len().min(BATCH));
        }
        for (index, (link, &cache_key)) in links.zip(&cache_keys).enumerate() {
            cache_keys
                .get(index + PREFETCH_AHEAD)
                .inspect(|&&later| self.recent.prefetch(later));
            if uses_cache && let Some(rule) = self.recent.get(cache_key) {
                let rule = Rule::ALL.get(usize::from(rule)).copied();
                db.count_duplicate_link(Role::Link, rule.or(link.applied.strongest()));
            } else if let Some(&index) = index_of.get(&cache_key) {
                repeats.push((index, link.applied));
            } else if let Some(screened) = self.screen(db, link, source)? {
                index_of.insert(cache_key, batch.len());
                batch.push(screened);
            }
            if batch.len() == BATCH || index + 1 == cache_keys.len() && !batch.is_empty() {
                self.admit_batch(db, &batch, &repeats, source)?;
                batch.clear();
                repeats.clear();
                index_of.clear();
            }
        }
        Ok(())
    }

    /// Under `--check-links`, a link that leaves the scope is taken for an asset, from which nothing is followed.
    fn is_to_check(&self, db: &CrawlDb, url: &str) -> bool {
        self.rules.policy.checks_links && !db.roots().cover(Parts::of(url), self.rules.policy.scope)
    }

    fn screen<'a>(
        &self,
        db: &mut CrawlDb,
        mut link: Link<'a>,
        source: Source,
    ) -> Result<Option<Screened<'a>>, StoreError> {
        let Ok((key, applied)) = db.keys().of(link.url) else {
            db.count_invalid_links(1);
            return Ok(None);
        };
        if link.kind == LinkKind::Page
            && matches!(source, Source::Page { .. })
            && self.is_to_check(db, link.url)
        {
            (link.kind, link.hints.is_outside) = (LinkKind::Asset, true);
        }
        let (mut decider, action) = (self.decider(db), link.hints.action);
        let context = LinkContext {
            role: source.role(link.kind),
            ..LinkContext::default()
        };
        let mut skip = decider.skip_reason(link.url, context);
        // These reasons are the link's own, and say nothing of a URL that others lead to.
        if skip.is_none()
            && action != Action::None
            && let Some(reason) = decider.skip_reason(link.url, LinkContext { action, ..context })
        {
            skip = decider.heeds_link(key, action)?.then_some(reason);
        } else if skip.is_none()
            && matches!(source, Source::Page { nofollow: true, .. })
            && link.kind == LinkKind::Page
        {
            skip = decider
                .heeds_link(key, Action::None)?
                .then_some(Reason::Nofollow);
        }
        Ok(Some(Screened {
            link,
            key,
            applied,
            skip,
        }))
    }

    /// `repeats` are the later links of the same spelling, each with the index of the first.
    fn admit_batch(
        &mut self,
        db: &mut CrawlDb,
        batch: &[Screened],
        repeats: &[(usize, AppliedRules)],
        source: Source,
    ) -> Done {
        let admitted = self.route.admit(self.rules.decider(db), batch, source)?;
        for (screened, Admitted { rule, is_held }) in batch.iter().zip(&admitted) {
            // A later link could still matter if it is the first from another page, the first
            // without `nofollow`, or a shorter way to a page that is held.
            if !is_held
                && source.page_other_than(screened.key).is_some()
                && screened.skip != Some(Reason::Nofollow)
            {
                self.recent.insert(
                    self.cache_key(db, screened.link, source),
                    rule.map_or(u8::MAX, |rule| rule as u8),
                );
            }
        }
        for &(index, applied) in repeats {
            db.count_duplicate_link(
                source.role(LinkKind::Page),
                admitted[index].rule.or(applied.strongest()),
            );
        }
        Ok(())
    }

    /// An asset passes other rules than a page, and an action than a plain link, so they are cached
    /// apart. So are depths, where a lower one matters.
    fn cache_key(&self, db: &CrawlDb, link: Link, source: Source) -> Fingerprint {
        let depth = match (source, self.rules.policy.max_depth.0) {
            (Source::Page { task, .. }, Some(_)) => task.depth,
            _ => 0,
        };
        let variant = u128::from(depth) << 3
            | u128::from(link.kind == LinkKind::Asset && !link.hints.is_outside) << 2
            | link.hints.action as u128;
        Fingerprint(db.keys().spelling(link.url).0 ^ variant << 64)
    }
}
