//! Which job starts next. Settings and robots.txt may have changed since a URL was queued, so this
//! is where it is judged for the last time.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use foldhash::HashMap;
use http::header::{HeaderValue, REFERER};

use super::admission::{Admission, Decider, may_request};
use super::config::Config;
use super::job::{Attempt, Job, Reading, RenderFault, Resource, Work};
use super::secrets::Secrets;
use crate::canon::Parts;
use crate::crawldb::{CrawlDb, Refresh, Task, Visit};
use crate::fetch::{Connection, Trust, Validators};
use crate::frontier::{Candidate, CandidateKind, Priority, Start};
use crate::scope::{LinkContext, Policy, Reason, Role, domain};
use crate::store::{Moment, StoreError};

/// After a rebuild, millions of entries in a row may need no request.
const MOST_CANDIDATES: usize = 4096;
/// So many of a host's pages may be on their way before the links of one are known.
const EARLY_PAGES: u64 = 64;

pub(super) struct Dispatcher {
    pub policy: Arc<Policy>,
    reading: u32,
    /// The last call stopped early, so as not to keep the loop from its other work.
    has_more: bool,
    /// How many more pages this run may ask for.
    pub budget: Option<u64>,
    /// What rendered pages wait for, by the number that the frontier knows it by.
    resources: HashMap<u64, Box<Resource>>,
    last_resource: u64,
}

impl Dispatcher {
    pub fn new(config: &Config) -> Self {
        Self {
            policy: config.policy.clone(),
            reading: config.reading(),
            has_more: false,
            budget: None,
            resources: HashMap::default(),
            last_resource: 0,
        }
    }

    pub fn has_more(&self) -> bool {
        self.has_more
    }

    /// Counts what is in flight too, so that the limit is met exactly.
    pub fn is_at_page_limit(&self, db: &CrawlDb) -> bool {
        let requested =
            db.totals().counts.pages + db.pending_count() as u64 + db.frontier().claimed();
        !self.policy.max_pages.allows(requested + 1)
    }

    pub fn queue_resource(
        &mut self,
        db: &mut CrawlDb,
        admission: &mut Admission,
        resource: Box<Resource>,
    ) {
        if let Some(reason) = resource_skip_reason(admission.decider(db), &resource) {
            return skip_resource(*resource, reason);
        }
        self.last_resource += 1;
        db.frontier_mut()
            .push_resource(&resource.url, self.last_resource);
        self.resources.insert(self.last_resource, resource);
    }

    pub fn dispatch(
        &mut self,
        db: &mut CrawlDb,
        admission: &mut Admission,
        secrets: &Secrets,
        room: usize,
        jobs: &mut Vec<Job>,
    ) -> Result<(), StoreError> {
        let (now, locating_before) = (Moment::now(), db.frontier().locating());
        self.has_more = false;
        for _ in 0..MOST_CANDIDATES {
            let is_at_limit = self.is_at_page_limit(db);
            let is_listing = db.totals().resume.refresh == Refresh::Listing;
            db.frontier_mut().set_front_only(is_at_limit || is_listing);
            if self.budget == Some(0) {
                db.frontier_mut().hold_pages();
            }
            let requests = jobs.len() + locating_before - db.frontier().locating();
            let next = (requests < room).then(|| db.next_candidate(now));
            db.frontier_mut()
                .take_failed_resources()
                .for_each(|number| drop(self.resources.remove(&number)));
            let Some(candidate) = next.transpose()?.flatten() else {
                return Ok(());
            };
            if candidate.kind == CandidateKind::Resource {
                jobs.extend(self.start_resource(db, admission, secrets, candidate, now)?);
                continue;
            }
            let task = db.task(candidate.offset)?;
            if candidate.kind == CandidateKind::Probe {
                jobs.extend(self.start(db, secrets, candidate, task, now)?);
            } else if !admission.route.may_start(&task) {
                db.frontier_mut().discard(candidate);
                admission.route.give_back(db, &task, candidate.offset)?;
            } else if is_wanted(admission.decider(db), candidate, &task, is_at_limit)? {
                jobs.extend(self.start(db, secrets, candidate, task, now)?);
            }
        }
        self.has_more = true;
        Ok(())
    }

    fn start_resource(
        &mut self,
        db: &mut CrawlDb,
        admission: &mut Admission,
        secrets: &Secrets,
        candidate: Candidate,
        now: Moment,
    ) -> Result<Option<Job>, StoreError> {
        let number = candidate.offset.0;
        let Some(resource) = self.resources.get(&number) else {
            db.frontier_mut().discard(candidate);
            return Ok(None);
        };
        if let Some(reason) = resource_skip_reason(admission.decider(db), resource) {
            db.frontier_mut().discard(candidate);
            self.resources
                .remove(&number)
                .into_iter()
                .for_each(|resource| skip_resource(*resource, reason));
            return Ok(None);
        }
        let task = Task {
            url: resource.url.clone(),
            role: Role::Asset,
            referrer: Some(resource.page.clone()),
            ..Task::default()
        };
        self.start(db, secrets, candidate, task, now)
    }

    fn start(
        &mut self,
        db: &mut CrawlDb,
        secrets: &Secrets,
        candidate: Candidate,
        task: Task,
        now: Moment,
    ) -> Result<Option<Job>, StoreError> {
        let Candidate { origin, offset, .. } = candidate;
        let candidate = Candidate {
            may_use_http: task.may_use_http(),
            ..candidate
        };
        let Some(mut trust) = secrets.trust(db, &task.url) else {
            let why = "an earlier run named it with --header; name it again, with its own header";
            db.frontier_mut().suspend(origin, why);
            return Ok(None);
        };
        let is_signed_in = db.roots().is_signed_in(Parts::of(&task.url));
        let wants_text = candidate.kind == CandidateKind::Entry && db.wants_text(&task);
        let is_early = db.frontier().pages_of_host(Parts::of(&task.url)) < EARLY_PAGES;
        let (connection, work) = match db.frontier_mut().start(candidate, task.key, now) {
            None => return Ok(None),
            Some(Start::Locate(search)) => (Connection::Close, Work::Locate(task.url, search)),
            Some(Start::GiveUp(error)) => (
                Connection::Close,
                Work::GiveUp(Box::new(Attempt {
                    offset,
                    task,
                    at: SystemTime::now(),
                    answer: Err(error),
                })),
            ),
            Some(Start::Robots { url, connection }) => {
                // It may have moved to another origin.
                trust = secrets.trust(db, &url).unwrap_or_default();
                (connection, Work::Robots(url))
            }
            Some(Start::Probe { record }) => (Connection::Close, Work::Probe(db.task(record)?)),
            Some(Start::Page { connection }) if candidate.kind == CandidateKind::Resource => {
                let Some(resource) = self.resources.remove(&offset.0) else {
                    return Ok(None);
                };
                resource.waits_for_turn.store(false, Relaxed);
                if !resource.is_same_site {
                    trust = Trust {
                        headers: Default::default(),
                        cookies: false,
                        ..trust
                    };
                }
                let own = resource
                    .headers
                    .iter()
                    .map(|(name, value)| (name.clone(), value.clone()));
                for (name, value) in own.chain(referer(&task).map(|page| (REFERER, page))) {
                    trust.headers.entry(name).or_insert(value);
                }
                (connection, Work::Resource(resource))
            }
            Some(Start::Page { connection }) => {
                let validators = self.validators(db, &task)?;
                self.budget = self
                    .budget
                    .map(|left| left.saturating_sub(task.is_page().into()));
                if let Some(page) = referer(&task) {
                    trust.headers.entry(REFERER).or_insert(page);
                }
                (
                    connection,
                    Work::Page {
                        offset,
                        task,
                        validators,
                    },
                )
            }
        };
        Ok(Some(Job {
            origin,
            trust,
            reading: Reading {
                is_signed_in,
                wants_text,
                is_early,
            },
            connection,
            work,
        }))
    }

    fn validators(&self, db: &mut CrawlDb, task: &Task) -> Result<Option<Validators>, StoreError> {
        if db.totals().resume.refresh == Refresh::Idle && task.earlier.is_none() {
            return Ok(None);
        }
        let own = db
            .visit_of(db.keys().record(&task.url))?
            .map(|(_, visit)| visit);
        let previous = task.later_than(own.as_deref()).or(own.as_deref());
        let may_confirm = |visit: &&Visit| {
            // What a rendered page's scripts fetch may have changed, though it has not. After a 304,
            // a replay would give a page the headers of the URL that it shares its capture with.
            let needs_body = visit.page.rendered
                || visit.shares_capture
                || visit.reading != self.reading
                || task.role.outranks(visit.role);
            visit.is_success() && visit.page.error.is_none() && !needs_body
        };
        Ok(previous
            .filter(may_confirm)
            .map(|visit| visit.validators.clone()))
    }
}

/// Why a page may not make this request.
fn resource_skip_reason(decider: Decider, resource: &Resource) -> Option<Reason> {
    decider.skip_reason(
        &resource.url,
        LinkContext {
            role: Role::Asset,
            ..LinkContext::default()
        },
    )
}

fn skip_resource(resource: Resource, reason: Reason) {
    resource
        .answer
        .send(Err(RenderFault {
            message: reason.describe().into(),
            is_transient: false,
        }))
        .ok();
}

/// Many sites refuse their images to a request that comes from none of their pages. Only the page's
/// origin is named, and only to its own site, since the rest of its URL may be private.
fn referer(task: &Task) -> Option<HeaderValue> {
    let page = Parts::of(
        task.referrer
            .as_deref()
            .filter(|_| task.role.rights().is_embedded)?,
    );
    (domain(page) == domain(Parts::of(&task.url)))
        .then(|| format!("{}/", page.origin()).try_into().ok())?
}

/// Whether the task is to be requested. If not, its candidate has been answered.
fn is_wanted(
    mut decider: Decider,
    candidate: Candidate,
    task: &Task,
    is_at_limit: bool,
) -> Result<bool, StoreError> {
    let db = &mut *decider.db;
    if !db
        .state_of(task.id())?
        .is_some_and(|known| known.is_queued_at(candidate.offset))
    {
        db.frontier_mut().discard(candidate);
        return Ok(false);
    }
    if db.frontier_mut().follow_if_claimed(candidate, task.key) {
        return Ok(false);
    }
    if task.chain.is_some()
        && db
            .state_of(task.key)?
            .is_some_and(|known| !may_request(task, known.state()))
    {
        db.frontier_mut().discard(candidate);
        return db.end_chain(task.chain.clone()).map(|()| false);
    }
    let assessed = match decider.skip_reason(&task.url, task.context()) {
        // A retry is counted already, so no limit applies. robots.txt may have changed, though.
        None if candidate.priority.is_none() => return Ok(true),
        None => decider.assess(task)?,
        Some(reason) => Err(reason.into()),
    };
    let priority = match assessed {
        Ok(priority) => priority,
        Err(why) => {
            decider.db.frontier_mut().discard(candidate);
            return decider
                .withdraw(task, candidate.offset, why)
                .map(|()| false);
        }
    };
    // Its kind has come into doubt since it was queued.
    let is_demoted = candidate
        .priority
        .is_some_and(|old| old != Priority::FRONT && old < priority);
    if is_demoted || is_at_limit && !decider.db.was_requested(&task.url)? {
        decider.db.frontier_mut().postpone(candidate, priority);
        return Ok(false);
    }
    Ok(true)
}
