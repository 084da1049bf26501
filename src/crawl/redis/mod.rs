//! A worker of a shared crawl. Links go to Redis and not to the frontier, which holds only what was
//! pulled from leased hosts. From there on all is as in a crawl alone.
//!
//! A URL's record is committed, then its links are sent, then it is acknowledged under its host's
//! lease. Whichever step a worker dies at, the URL is still queued for another.

mod balance;
mod calls;
mod leases;
mod mailbox;

use std::task::{Context, Poll};

use calls::Calls;
use mailbox::Mailbox;

use super::admission::{Admitted, Decider, Route, Screened, Source};
use super::config::Config;
use super::{CrawlError, End, Progress};
use crate::canon::AppliedRules;
use crate::crawldb::{CrawlDb, Forward, Intent, Task, UrlState, Visit};
use crate::fleet::{FleetError, Server};
use crate::scope::{Reason, Rooted};
use crate::seen::Recent;
use crate::store::{Directory, Moment, Offset, StoreError};

pub(super) struct Worker {
    mailbox: Mailbox,
    calls: Calls,
}

/// Joins the crawl that `fleet` names by URL and name, or founds it if `may_found`.
pub(super) fn join(
    fleet: Option<(String, String)>,
    config: &Config,
    existing: Option<&Directory>,
    may_found: bool,
) -> Result<Option<Server>, CrawlError> {
    let Some((url, name)) = fleet else {
        return Ok(None);
    };
    if let Some(Progress { totals, .. }) = existing.map(Progress::read).transpose()?
        && totals.worker.is_none()
        && totals.counts.links.found > 0
    {
        return Err(FleetError::OtherCrawl(name).into());
    }
    let (keys, by_level) = (
        config.settings.key_rules(),
        config.settings.max_depth.0.is_some(),
    );
    let seed = existing.map(|directory| directory.identity.seed);
    Ok(Server::join(url, name, keys, by_level, seed, may_found)?)
}

impl Worker {
    pub async fn open(
        server: Server,
        db: &mut CrawlDb,
        config: &Config,
    ) -> Result<Self, CrawlError> {
        let mut mailbox = Mailbox::default();
        let calls = Calls::open(server, db, &mut mailbox, balance::window(config)).await?;
        Ok(Self { mailbox, calls })
    }

    fn forward_again(&mut self, db: &mut CrawlDb, task: Task) -> Result<(), StoreError> {
        let applied = db.keys().applied(&task.url);
        self.mailbox.forward(
            db,
            vec![Forward {
                task,
                intent: Intent::Renew,
                applied,
            }],
        )
    }
}

/// Judges a link as far as that needs no state.
fn intent(decider: &Decider, task: &Task, skip: Option<Reason>) -> Intent {
    let reason = skip.or_else(|| decider.policy.hold(&task.url, task.context()));
    reason.map_or(Intent::Fetch, Intent::NotFetched)
}

impl Route for Worker {
    /// Only Redis can say what is new, so its answer is counted when it comes.
    fn admit(
        &mut self,
        decider: Decider,
        links: &[Screened],
        source: Source,
    ) -> Result<Vec<Admitted>, StoreError> {
        let forward = |&Screened {
                           link,
                           key,
                           applied,
                           skip,
                       }: &Screened| {
            let task = source.task(link, key);
            let intent = intent(&decider, &task, skip);
            let is_held = matches!(intent, Intent::NotFetched(reason) if reason.is_hold());
            let rule = applied.merging(AppliedRules::default());
            (
                Forward {
                    task,
                    intent,
                    applied,
                },
                Admitted { rule, is_held },
            )
        };
        let (links, admitted) = links.iter().map(forward).unzip();
        self.mailbox.forward(decider.db, links).map(|()| admitted)
    }

    fn admit_one(
        &mut self,
        decider: Decider,
        mut task: Task,
        applied: AppliedRules,
    ) -> Result<(), StoreError> {
        let mut intent = Intent::Fetch;
        // The chain may go on in another worker, so its hops cannot wait for its end.
        if let Some(chain) = &mut task.chain {
            decider.db.record_hops_early(chain)?;
            intent = self::intent(
                &decider,
                &task,
                decider.skip_reason(&task.url, task.context()),
            );
        }
        self.mailbox.forward(
            decider.db,
            vec![Forward {
                task,
                intent,
                applied,
            }],
        )
    }

    fn release(&mut self, Decider { db, .. }: Decider, task: Task) -> Result<(), StoreError> {
        if db
            .state_of(task.key)?
            .is_some_and(|known| known.state() == UrlState::Held)
        {
            self.mailbox.drop_task(db, &task, true)?;
        }
        let applied = db.keys().applied(&task.url);
        self.mailbox.forward(
            db,
            vec![Forward {
                task,
                intent: Intent::Again,
                applied,
            }],
        )
    }

    /// Any worker may get the task, so it carries the record. Redis takes that only once, and no older one.
    fn renew(&mut self, db: &mut CrawlDb, record: Box<Visit>, _: bool) -> Result<(), StoreError> {
        let mut earlier = db
            .visit_of(db.keys().record(&record.page.url))?
            .map_or_else(|| record.clone(), |(_, latest)| latest);
        earlier.change_log = Some(db.change_log_of(&earlier)?);
        // What was kept of the page stays in this directory, so a 304 would leave another with none of it.
        if earlier.stored.take().is_some()
            | earlier.content.take().is_some()
            | db.has_links(&record.page.url)?
        {
            earlier.validators = Default::default();
        }
        (earlier.previous, earlier.finding) = (None, None);
        self.forward_again(
            db,
            Task {
                earlier: Some(earlier),
                ..record.into_task()
            },
        )
    }

    fn renew_sitemap(&mut self, db: &mut CrawlDb, task: Task) -> Result<(), StoreError> {
        let mut earlier = Box::<Visit>::default();
        earlier.page.pass = db.totals().later_passes;
        self.forward_again(
            db,
            Task {
                earlier: Some(earlier),
                ..task
            },
        )
    }

    fn queued(&self, _: &CrawlDb) -> u64 {
        self.calls.status.queued
    }

    fn end(&self, db: &CrawlDb, is_at_page_limit: bool) -> Option<End> {
        let status = &self.calls.status;
        // A worker that came without seeds may be ahead of the one that brings them.
        let has_begun = status.version > 0 || db.totals().counts.links.found > 0;
        let is_over =
            has_begun && self.calls.is_idle(&self.mailbox) && status.lowest_level.is_none();
        match status.queued {
            _ if is_at_page_limit => Some(End::PageLimit),
            _ if !is_over => None,
            0 => Some(End::Finished),
            _ => Some(End::Stalled {
                hosts: status.hosts_down,
                reasons: db.frontier().troubles(),
            }),
        }
    }

    fn share_root(&mut self, url: &str, rooted: Rooted) {
        self.mailbox.roots.push((url.into(), rooted));
    }

    fn may_start(&self, task: &Task) -> bool {
        self.mailbox.leases.may_start(task)
    }

    fn may_commit(&self, task: &Task) -> bool {
        self.mailbox.leases.may_commit(task)
    }

    fn give_back(
        &mut self,
        db: &mut CrawlDb,
        task: &Task,
        offset: Offset,
    ) -> Result<(), StoreError> {
        let mut is_here = |key| {
            db.state_of(key)
                .map(|known| known.is_some_and(|known| known.is_queued_at(offset)))
        };
        let has_key = is_here(task.key)?;
        if has_key || is_here(task.id())? {
            self.mailbox.drop_task(db, task, has_key)
        } else {
            Ok(())
        }
    }

    fn step(&mut self, decider: Decider, recent: &mut Recent) -> Result<(), CrawlError> {
        self.calls.step(decider, &mut self.mailbox, recent)
    }

    fn poll_answer(&mut self, context: &mut Context) -> Poll<()> {
        self.calls.poll_answer(context)
    }

    fn next_call(&self) -> Option<Moment> {
        self.calls.next_call(&self.mailbox)
    }

    /// A long list goes at Redis's pace. If Redis is away, the journal keeps it.
    fn is_behind(&mut self) -> bool {
        if self.calls.is_disconnected() {
            self.mailbox.links.clear();
        }
        !self.calls.is_away && self.calls.has_unsent(&self.mailbox)
    }

    fn leave(&mut self, db: &mut CrawlDb) -> bool {
        db.hand_back_queue();
        self.calls.leave()
    }
}
