//! How the journal's events feed the learner, so that a replay learns what the crawl had.

use super::{CrawlDb, Event, Task, Visit};
use crate::canon::Parts;
use crate::learn::{Finding, Lead, Learner, Observed, Outlook};
use crate::page::Hints;
use crate::scope::TrapState;

/// All of a host's text is fingerprinted while one of so many URLs could be held. A manual has next to none.
const PAGES_A_SUSPECT: u64 = 10;
/// The first pages that link such URLs count as suspects too, since a worker sees those links only
/// when Redis hands them out.
const MOST_STAND_INS: u32 = 16;

/// The learner, and how this crawl's URLs are put to it.
pub(super) struct Learning {
    pub learner: Learner,
    pub by_level: bool,
}

impl Learning {
    fn lead<'a>(&self, url: &'a str, depth: u32, state: TrapState, hints: Hints) -> Lead<'a> {
        let level = if self.by_level { depth } else { 0 };
        Lead {
            url: Parts::of(url),
            is_alternate: hints.is_alternate,
            chain: state.chain,
            barren: state.barren,
            is_next_page: state.is_next_page,
            level,
        }
    }

    fn of_task<'a>(&self, task: &'a Task) -> Lead<'a> {
        self.lead(&task.url, task.depth, task.trap_state, task.hints)
    }

    /// A record's own lead, and that of the page that led to it.
    fn of_visit<'a>(&self, visit: &'a Visit) -> (Lead<'a>, Option<Lead<'a>>) {
        let (page, state) = (&visit.page, visit.trap_state);
        let referrer = |url| {
            self.lead(
                url,
                page.depth.saturating_sub(1),
                state.of_referrer(),
                Hints::default(),
            )
        };
        (
            self.lead(&page.url, page.depth, state, visit.hints),
            page.referrer.as_deref().map(referrer),
        )
    }

    fn is_suspect(task: &Task, lead: &Lead) -> bool {
        task.role.rights().is_judged
            && (lead.rank() > 0 || task.trap_state.is_suspect(lead.url, task.depth))
    }

    /// Says whether the event may release a URL that is held.
    pub fn apply(&mut self, event: &Event) -> bool {
        match event {
            Event::Queued { task, .. } if task.role.rights().is_judged => {
                let lead = self.of_task(task);
                if Self::is_suspect(task, &lead) {
                    self.learner.add_suspect(&lead);
                }
            }
            Event::NotFetched {
                task,
                evidence: Some(_),
                ..
            } => {
                let lead = self.of_task(task);
                self.learner.add_suspect(&lead);
                self.learner.add_held(&lead);
            }
            // A redirect is counted when it comes, and not again with its record.
            Event::Recorded(visit) if visit.page.location.is_some() => {}
            Event::Recorded(visit) | Event::Redirected { visit, .. } | Event::Judged(visit)
                if let Some(finding) = &visit.finding =>
            {
                let (lead, referrer) = self.of_visit(visit);
                // Its entry in the queue, which counted it, has been dropped with it.
                let was_suspect = matches!(event, Event::Judged(_)) && lead.rank() > 0;
                if was_suspect || self.learner.suspects(&lead) < MOST_STAND_INS && lead.rank() == 0
                {
                    self.learner.add_suspect(&lead);
                }
                return self.learner.add(&lead, referrer.as_ref(), finding);
            }
            _ => {}
        }
        false
    }
}

impl CrawlDb {
    /// Whether the text of a task's reply is worth a fingerprint.
    pub fn wants_text(&self, task: &Task) -> bool {
        let learning = &self.state.learning;
        let lead = learning.of_task(task);
        let suspects = u64::from(learning.learner.suspects(&lead));
        let are_many = || suspects * PAGES_A_SUSPECT > self.frontier().pages_of_host(lead.url);
        task.role.rights().is_document
            && (suspects > 0 && are_many() || Learning::is_suspect(task, &lead))
    }

    pub fn outlook(&self, task: &Task, holds_all: bool) -> Outlook {
        self.state
            .learning
            .learner
            .outlook(&self.state.learning.of_task(task), holds_all)
    }

    /// Judges a reply. Write its record before the next commit, since what it shows is remembered.
    pub fn judge(&mut self, visit: &Visit, observed: Observed) -> Finding {
        let (lead, referrer) = self.state.learning.of_visit(visit);
        self.state
            .learning
            .learner
            .judge(&lead, referrer.as_ref(), observed)
    }

    pub fn learner_bytes(&self) -> u64 {
        self.state.learning.learner.memory_bytes()
    }
}
