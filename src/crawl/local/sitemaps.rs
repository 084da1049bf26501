//! Sitemaps: finding them, and admitting what they list. They get no record.

use super::Local;
use super::source::Source;
use crate::canon::{Fired, Parts, Resolver};
use crate::crawl::job::{Answer, Attempt, Content};
use crate::ledger::{Fact, Forward, Intent, Marking, State, Task};
use crate::page::sitemap::{Sitemap, SitemapProblem};
use crate::scope::{Lineage, Role};
use crate::settings::ScopeKind;
use crate::store::StoreError;

/// Past this, a robots.txt's `Sitemap` lines are ignored.
const MOST_NAMED: usize = 10_000;
/// The protocol's limit. A sitemap's URL is journaled with each URL that it lists.
const LONGEST_URL: usize = 2048;

impl Local {
    /// Queues the sitemaps that an origin's robots.txt names, or else the usual one.
    pub(super) fn queue_sitemaps_of(
        &mut self,
        origin: &str,
        named: &[String],
    ) -> Result<(), StoreError> {
        let robots_url = format!("{origin}/robots.txt");
        // A host that only serves assets or a sitemap is no site of this crawl.
        let kind = if self.plan.scope.kind == ScopeKind::Prefix {
            ScopeKind::Host
        } else {
            self.plan.scope.kind
        };
        if !self.plan.settings.sitemaps || !self.ledger.roots.cover(Parts::of(&robots_url), kind) {
            return Ok(());
        }
        let Ok(base) = Resolver::new(&robots_url, encoding_rs::UTF_8) else {
            return Ok(());
        };
        let usual = named.is_empty().then_some("/sitemap.xml");
        for href in named
            .iter()
            .take(MOST_NAMED)
            .map(String::as_str)
            .chain(usual)
        {
            let mut url = String::new();
            if base.resolve(href, &mut url).is_ok() {
                self.queue_sitemap(&url, usual.is_none().then_some(&robots_url), 0)?;
            }
        }
        Ok(())
    }

    pub(super) fn conclude_sitemap(
        &mut self,
        Attempt {
            mut task, answer, ..
        }: Attempt,
    ) -> Result<(), StoreError> {
        self.end_chain(task.chain.take())?;
        let mut marks = vec![self.set_state(&task, State::Done)?];
        if task.role == Role::Seed {
            marks.push(Marking::set(
                self.ledger
                    .keys
                    .sitemap(&task.url, self.ledger.totals.refreshes),
                State::Done,
            ));
        }
        let (mut sitemap, mut moved_to) = (Sitemap::default(), None);
        let mut problem = match answer {
            Ok(Answer {
                content: Content::Sitemap(read),
                cut,
                ..
            }) => {
                sitemap = read;
                cut.map(|cut| cut.to_string())
                    .or(sitemap.problem.as_ref().map(SitemapProblem::to_string))
            }
            Ok(Answer {
                redirect: Some(redirect),
                ..
            }) => {
                moved_to = redirect.target;
                None
            }
            Ok(answer) => Some(format!("status {}", answer.status)),
            Err(error) => Some(error.message),
        };
        let listed = (sitemap.pages.len() + sitemap.sitemaps.len()) as u64;
        // Nobody named it: it was only worth a try.
        if listed == 0 && task.role == Role::Sitemap && task.referrer.is_none() {
            problem = None;
        }
        if let Some(problem) = &problem {
            tracing::warn!("sitemap {}: {problem}", task.url);
        }
        let (url, referrer, depth) = (task.url.clone(), task.referrer.clone(), task.depth + 1);
        self.ledger.totals_mut().counts.sitemaps += u64::from(listed > 0);
        self.ledger.write(
            Fact::Sitemap {
                task,
                listed,
                problem,
            },
            marks,
        )?;
        if let Some(target) = moved_to {
            self.queue_sitemap(&target, referrer.as_deref(), depth)?;
        }
        for inner in sitemap.sitemaps.iter() {
            self.queue_sitemap(inner.url, Some(&url), depth)?;
        }
        self.admit_links(sitemap.pages.iter(), Source::Sitemap(&url))
    }

    /// Each is read once in a pass, which also ends a cycle of indexes.
    fn queue_sitemap(
        &mut self,
        url: &str,
        referrer: Option<&str>,
        depth: u32,
    ) -> Result<(), StoreError> {
        let key = self.ledger.keys.sitemap(url, self.ledger.totals.refreshes);
        if url.len() > LONGEST_URL || self.ledger.mark(key)?.is_some() {
            return Ok(());
        }
        let (url, referrer) = (url.into(), referrer.map(Into::into));
        let task = Task {
            url,
            key,
            role: Role::Sitemap,
            depth,
            referrer,
            lineage: Lineage::default(),
            chain: None,
        };
        if self.is_shared() {
            return self.forward(vec![Forward {
                task,
                intent: Intent::Fetch,
                fired: Fired::default(),
            }]);
        }
        self.queue_sitemap_here(task)
    }

    pub(super) fn queue_sitemap_here(&mut self, task: Task) -> Result<(), StoreError> {
        if self
            .ledger
            .mark(task.key)?
            .is_some_and(|mark| mark.state() != State::Vacant)
        {
            return Ok(());
        }
        let marking = Marking::set(task.key, State::Queued);
        self.enqueue(task, vec![marking])
    }
}
