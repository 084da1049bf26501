//! Who says whether a link is new: this directory, or the Redis of a shared crawl.

use std::task::{Context, Poll};

use super::decider::{Decider, lookup_key};
use super::source::Source;
use crate::bloom::Fingerprint;
use crate::canon::{AppliedRules, Rule};
use crate::crawl::{CrawlError, End};
use crate::crawldb::{CrawlDb, KeyState, Task, UrlState, Visit};
use crate::page::Link;
use crate::scope::{Reason, Rooted};
use crate::seen::Recent;
use crate::store::{Moment, Offset, StoreError};

/// Many redirects to one slow host must not fill memory while their records are pending.
const MOST_PENDING: usize = 50_000;

/// A link that the cache of recent ones does not know.
pub(in crate::crawl) struct Screened<'a> {
    pub link: Link<'a>,
    pub key: Fingerprint,
    /// The rules that made its key.
    pub applied: AppliedRules,
    pub skip: Option<Reason>,
}

/// What a later link of the same spelling needs to know.
pub(in crate::crawl) struct Admitted {
    /// The rule that makes it a duplicate, if it needs one.
    pub rule: Option<Rule>,
    pub is_held: bool,
}

/// The way from a link to a frontier. The methods with a default matter only in a shared crawl.
pub(in crate::crawl) trait Route: Send {
    /// Admits and counts links, and answers for each.
    fn admit(
        &mut self,
        decider: Decider,
        links: &[Screened],
        source: Source,
    ) -> Result<Vec<Admitted>, StoreError>;

    /// Admits a chain's next hop, or a sitemap.
    fn admit_one(
        &mut self,
        decider: Decider,
        task: Task,
        applied: AppliedRules,
    ) -> Result<(), StoreError>;

    /// Lets in a URL that was skipped or held, and has been counted.
    fn release(&mut self, decider: Decider, task: Task) -> Result<(), StoreError>;

    /// Queues a URL that was fetched again: at the front, which `--max-pages` leaves open, or behind new URLs.
    fn renew(
        &mut self,
        db: &mut CrawlDb,
        record: Box<Visit>,
        is_urgent: bool,
    ) -> Result<(), StoreError>;

    fn renew_sitemap(&mut self, db: &mut CrawlDb, task: Task) -> Result<(), StoreError>;

    /// How many URLs wait in the whole crawl.
    fn queued(&self, db: &CrawlDb) -> u64;

    /// Asked when this frontier has nothing to start: whether and why the crawl is over.
    fn end(&self, db: &CrawlDb, is_at_page_limit: bool) -> Option<End>;

    /// Gives a key that a skipped spelling has left free to another of its spellings.
    fn replace_skipped(&mut self, _: Decider, _: &Task) -> Result<(), StoreError> {
        Ok(())
    }

    fn share_root(&mut self, _url: &str, _: Rooted) {}

    /// Whether a queued task is still this process's to request.
    fn may_start(&self, _: &Task) -> bool {
        true
    }

    /// Whether a task's outcome is still this process's to record.
    fn may_commit(&self, _: &Task) -> bool {
        true
    }

    /// Lets go of the entry at this offset, which may not start or commit.
    fn give_back(&mut self, _: &mut CrawlDb, _: &Task, _: Offset) -> Result<(), StoreError> {
        Ok(())
    }

    /// Takes an answer that has come, and makes a call that is due.
    fn step(&mut self, _: Decider, _: &mut Recent) -> Result<(), CrawlError> {
        Ok(())
    }

    /// Ready once [`Route::step`] has an answer to take.
    fn poll_answer(&mut self, _: &mut Context) -> Poll<()> {
        Poll::Pending
    }

    /// When [`Route::step`] has a call to make.
    fn next_call(&self) -> Option<Moment> {
        None
    }

    /// Whether more seeds should wait until those before them have been sent.
    fn is_behind(&mut self) -> bool {
        false
    }

    /// Starts to hand everything back, and says whether that is done.
    fn leave(&mut self, _: &mut CrawlDb) -> bool {
        true
    }
}

/// The route of a crawl that runs alone.
pub(in crate::crawl) struct Local;

impl Route for Local {
    fn admit(
        &mut self,
        mut decider: Decider,
        links: &[Screened],
        source: Source,
    ) -> Result<Vec<Admitted>, StoreError> {
        let keys: Vec<_> = links
            .iter()
            .map(|link| lookup_key(link.key, link.skip))
            .collect();
        let states = decider.db.states_of(&keys)?;
        let admit = |((screened, key), known): ((&Screened, _), Option<KeyState>)| {
            let Screened {
                link,
                applied,
                skip,
                ..
            } = *screened;
            let (known, role) = (
                decider.db.recent_state_of(key).or(known),
                source.role(link.kind),
            );
            let verdict = decider.decide(
                || source.task(link, screened.key),
                role,
                applied,
                skip,
                known,
            )?;
            match verdict.is_new {
                true => decider.db.count_new_link(),
                false => decider
                    .db
                    .count_duplicate_link(role, verdict.rule.or(link.applied.strongest())),
            }
            if known.is_some_and(|known| known.status().listed)
                && let Some(page) = source.page_other_than(key)
            {
                decider.db.link(key, &page.url)?;
            }
            if !verdict.is_new && skip.is_none() && decider.policy.max_depth.0.is_some() {
                decider.lower_depth(source.task(link, screened.key))?;
            }
            Ok(Admitted {
                rule: verdict.rule,
                is_held: verdict.state == UrlState::Held,
            })
        };
        links.iter().zip(keys).zip(states).map(admit).collect()
    }

    fn admit_one(
        &mut self,
        mut decider: Decider,
        mut task: Task,
        _: AppliedRules,
    ) -> Result<(), StoreError> {
        if let Some(chain) = task
            .chain
            .as_mut()
            .filter(|_| decider.db.pending_count() > MOST_PENDING)
        {
            decider.db.record_hops_early(chain)?;
        }
        let (role, is_page) = (task.role, task.is_page());
        let path = decider.policy.max_depth.0.map(|_| task.clone());
        match decider.admit(task)? {
            _ if !is_page => {}
            verdict if verdict.is_new => decider.db.count_new_link(),
            verdict => {
                decider.db.count_duplicate_link(role, verdict.rule);
                path.map_or(Ok(()), |path| decider.lower_depth(path))?;
            }
        }
        Ok(())
    }

    fn release(&mut self, mut decider: Decider, task: Task) -> Result<(), StoreError> {
        decider.admit(task).map(drop)
    }

    fn replace_skipped(&mut self, mut decider: Decider, skipped: &Task) -> Result<(), StoreError> {
        decider.find_stand_in(skipped)
    }

    fn renew(
        &mut self,
        db: &mut CrawlDb,
        record: Box<Visit>,
        is_urgent: bool,
    ) -> Result<(), StoreError> {
        match is_urgent {
            true => db.requeue(record.into_task(), UrlState::Queued),
            false => db.requeue_last(record.into_task()),
        }
    }

    fn renew_sitemap(&mut self, db: &mut CrawlDb, task: Task) -> Result<(), StoreError> {
        db.requeue(task, UrlState::Queued)
    }

    fn queued(&self, db: &CrawlDb) -> u64 {
        db.totals().counts.queued
    }

    fn end(&self, db: &CrawlDb, is_at_page_limit: bool) -> Option<End> {
        let (hosts, reasons) = db.frontier().stalled(Moment::now());
        Some(match self.queued(db) {
            0 => End::Finished,
            _ if is_at_page_limit => End::PageLimit,
            _ => End::Stalled { hosts, reasons },
        })
    }
}
