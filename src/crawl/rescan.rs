//! Going back over the journal: to refresh, to retry what failed, and to release what other settings
//! had skipped or held. It takes a bounded slice a turn, so a stop or a lease never waits for it.
//! Each step is safe to repeat, so a kill halfway loses nothing.

use std::collections::VecDeque;

use super::admission::{Admission, Decider};
use super::config::Config;
use super::due::Due;
use crate::crawldb::{CrawlDb, Entry, Event, Index, KeyState, Refresh, Task, UrlState, Visit};
use crate::scope::{Reason, Role, Rooted};
use crate::settings::Limit;
use crate::store::{Offset, Scan, StoreError, Unread};

/// A turn reads whole commits, until it has had this many events.
const EVENTS_A_TURN: usize = 2048;

/// What one run was asked to go over again.
#[derive(Clone, Copy, Default)]
pub(super) struct Passes {
    pub refresh: bool,
    pub retry_failed: bool,
    /// A refresh is only of the pages that are due, and of no more than so many.
    pub due: Option<Limit>,
}

/// One reading of the journal.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sweep {
    Refresh,
    /// The three of `--due`: sitemaps and feeds are queued, and once they are read, pages are weighed.
    Lists,
    Tally,
    Weigh,
    RetryFailed,
    /// Roots come before releases, since a later seed may put an earlier link in scope.
    Roots,
    Release,
}

#[derive(Default)]
pub(super) struct Rescan {
    sweeps: VecDeque<Sweep>,
    /// How far the first of them has come.
    scan: Option<Scan>,
    /// The crawl DB's count when the release began.
    reconsiderations: u64,
    due: Option<Due>,
    /// The records of the due pages that have yet to be queued.
    to_queue: Vec<Offset>,
}

impl Rescan {
    pub fn plan(db: &mut CrawlDb, passes: Passes, config: &Config) -> Self {
        let mut sweeps = VecDeque::new();
        let (resume, is_due) = (db.totals().resume, passes.due.is_some());
        // A run of due pages always weighs them afresh, unless a whole refresh is under way.
        let is_free = resume.refresh == Refresh::Idle || resume.only_due;
        if passes.refresh && is_free && db.totals().counts.pages > 0 {
            db.start_pass(true);
            db.set_resume_state(|resume| resume.only_due = is_due);
            // Workers do not share what their sitemaps say.
            if is_due && !config.is_shared {
                db.set_resume_state(|resume| resume.refresh = Refresh::Listing);
                sweeps.push_back(Sweep::Lists);
            }
        }
        let (resume, mut due) = (db.totals().resume, None);
        if resume.refresh == Refresh::Queueing && resume.only_due {
            sweeps.extend([Sweep::Tally, Sweep::Weigh]);
            due = Some(Due::new(config.settings.max_age));
        } else if resume.refresh == Refresh::Queueing {
            sweeps.push_back(Sweep::Refresh);
        } else if passes.retry_failed && !db.is_first_run() {
            db.start_pass(false);
            sweeps.push_back(Sweep::RetryFailed);
        }
        if db.totals().resume.must_reconsider {
            sweeps.extend([Sweep::Roots, Sweep::Release]);
        }
        Self {
            sweeps,
            due,
            ..Self::default()
        }
    }

    pub fn is_active(&self) -> bool {
        !self.sweeps.is_empty() || !self.to_queue.is_empty()
    }

    pub fn advance(
        &mut self,
        db: &mut CrawlDb,
        admission: &mut Admission,
    ) -> Result<(), StoreError> {
        let Some(&sweep) = self.sweeps.front().filter(|_| self.to_queue.is_empty()) else {
            return self.queue_due(db, admission);
        };
        let mut scan = self.scan.take().map_or_else(|| db.scan(Offset(0)), Ok)?;
        let mut events = 0;
        while let Some(commit) = scan.next_commit::<Entry, Unread>()? {
            events += commit.events.len() + 1;
            for (offset, entry) in commit.events {
                match (sweep, &mut self.due, entry.event) {
                    (Sweep::Tally, Some(due), Event::Recorded(visit))
                        if is_latest(db, offset, &visit)? =>
                    {
                        due.tally(&visit)
                    }
                    (Sweep::Weigh, Some(due), Event::Recorded(visit))
                        if is_latest(db, offset, &visit)?
                            && (db.totals().worker.is_some() || !is_feed(&visit)) =>
                    {
                        due.weigh(db, offset, &visit)?
                    }
                    (_, _, event) => sweep.take(db, admission, offset, event)?,
                }
            }
            if events >= EVENTS_A_TURN {
                self.scan = Some(scan);
                return Ok(());
            }
        }
        match sweep {
            Sweep::Refresh => db.set_resume_state(|resume| resume.refresh = Refresh::Fetching),
            Sweep::Weigh => {
                self.to_queue = self.due.take().map_or_default(|mut due| due.take());
                db.set_resume_state(|resume| resume.refresh = Refresh::Fetching);
            }
            Sweep::Lists | Sweep::Tally | Sweep::RetryFailed => {}
            Sweep::Roots => self.reconsiderations = db.reconsiderations(),
            Sweep::Release => {
                // A root, a setting or a spot check that came meanwhile may release what the sweep had passed.
                let must_repeat = db.reconsiderations() > self.reconsiderations;
                db.set_resume_state(|resume| resume.must_reconsider = must_repeat);
                admission.clear_cache();
            }
        }
        self.sweeps.pop_front();
        Ok(())
    }

    /// A page that an earlier run left queued gets a new place too.
    fn queue_due(&mut self, db: &mut CrawlDb, admission: &mut Admission) -> Result<(), StoreError> {
        let is_at_limit = !admission
            .rules
            .policy
            .max_pages
            .allows(db.totals().counts.pages + 1);
        for offset in self
            .to_queue
            .split_off(self.to_queue.len().saturating_sub(EVENTS_A_TURN))
            .into_iter()
            .rev()
        {
            if let Some(visit) = db.event(offset)?.into_visit()
                && let Some(known) = db
                    .state_of(visit.key)?
                    .filter(|known| known.state().is_fetched() || known.state() == UrlState::Queued)
                && db.task(known.offset())?.url == visit.page.url
            {
                admission.route.renew(db, visit, is_at_limit)?;
            }
        }
        Ok(())
    }
}

impl Sweep {
    fn take(
        self,
        db: &mut CrawlDb,
        admission: &mut Admission,
        offset: Offset,
        event: Event,
    ) -> Result<(), StoreError> {
        match (self, event) {
            // robots.txt may have changed too.
            (
                Self::Refresh,
                Event::NotFetched {
                    task,
                    reason: Reason::Robots,
                    ..
                },
            ) => release_skipped(db, admission, offset, task),
            // Each pass finds its own sitemaps.
            (Self::Refresh, Event::Sitemap { task, .. }) if !task.is_page() => Ok(()),
            (
                Self::Lists,
                Event::Sitemap {
                    task, listed: 1.., ..
                },
            ) if !task.is_page() => {
                let key = db.keys().sitemap(&task.url, db.totals().refreshes);
                db.state_of(key)?.map_or_else(
                    || db.requeue(Task { key, ..task }, UrlState::Queued),
                    |_| Ok(()),
                )
            }
            (Self::Lists, event)
                if matches!(&event, Event::Sitemap { task, .. } if task.is_page())
                    || event.visit().is_some_and(is_feed) =>
            {
                requeue_if(db, admission, offset, event, UrlState::is_fetched)
            }
            (Self::Refresh, event) => {
                requeue_if(db, admission, offset, event, UrlState::is_fetched)
            }
            (Self::RetryFailed, event) => requeue_if(db, admission, offset, event, |state| {
                state == UrlState::Failed
            }),
            (Self::Roots, Event::Root { url, rooted }) => admission.add_root(db, &url, rooted),
            (Self::Roots, Event::Queued { task, .. }) if task.role == Role::Seed => {
                admission.add_root(db, &task.url, Rooted::Redirect)
            }
            (
                Self::Release,
                Event::NotFetched {
                    task,
                    reason: Reason::Nofollow,
                    ..
                },
            ) if admission
                .rules
                .policy
                .obeys_robots(task.referrer.as_deref().unwrap_or_default(), db.roots()) =>
            {
                Ok(())
            }
            (Self::Release, Event::NotFetched { task, reason, .. }) if !reason.is_hold() => {
                release_skipped(db, admission, offset, task)
            }
            (Self::Release, Event::NotFetched { task, .. } | Event::Sitemap { task, .. }) => {
                let is_held = current(db, task.key, offset)?
                    .is_some_and(|known| known.state() == UrlState::Held);
                if is_held && may_go(admission.decider(db), &task)? {
                    admission.release(db, task)
                } else {
                    Ok(())
                }
            }
            _ => Ok(()),
        }
    }
}

/// A key's state, if the entry at `offset` is still the one that gives it.
fn current(
    db: &mut CrawlDb,
    key: crate::bloom::Fingerprint,
    offset: Offset,
) -> Result<Option<KeyState>, StoreError> {
    Ok(db.state_of(key)?.filter(|known| known.offset() == offset))
}

fn may_go(mut decider: Decider, task: &Task) -> Result<bool, StoreError> {
    Ok(decider.skip_reason(&task.url, task.context()).is_none() && decider.assess(task)?.is_ok())
}

fn is_latest(db: &mut CrawlDb, offset: Offset, visit: &Visit) -> Result<bool, StoreError> {
    Ok(current(db, db.keys().record(&visit.page.url), offset)?.is_some())
}

/// Whether it is a feed of the site. Each post may have one of its comments, which is not worth asking each time.
fn is_feed(visit: &Visit) -> bool {
    let is_xml = visit
        .page
        .content_type
        .as_ref()
        .is_some_and(|kind| kind.contains("xml"));
    visit.hints.is_alternate && is_xml && visit.is_success() && visit.page.depth <= 1
}

fn requeue_if(
    db: &mut CrawlDb,
    admission: &mut Admission,
    offset: Offset,
    event: Event,
    is_wanted: fn(UrlState) -> bool,
) -> Result<(), StoreError> {
    let mut is_current = |key| {
        current(db, key, offset).map(|known| known.is_some_and(|known| is_wanted(known.state())))
    };
    match event {
        Event::Recorded(visit) | Event::Redirected { visit, .. } if is_current(visit.key)? => {
            admission.route.renew(db, visit, true)
        }
        Event::Sitemap { task, .. } if is_current(task.key)? => {
            admission.route.renew_sitemap(db, task)
        }
        _ => Ok(()),
    }
}

fn release_skipped(
    db: &mut CrawlDb,
    admission: &mut Admission,
    offset: Offset,
    task: Task,
) -> Result<(), StoreError> {
    let Some(skipped) = current(db, Index::Skipped.on(task.key), offset)? else {
        return Ok(());
    };
    if admission
        .decider(db)
        .skip_reason(&task.url, task.context())
        .is_none()
    {
        db.unskip(task.key, skipped)?;
        return admission.release(db, task);
    }
    match db.state_of(task.key)?.is_some_and(KeyState::is_claimed) {
        true => Ok(()),
        false => admission.replace_skipped(db, &task),
    }
}
