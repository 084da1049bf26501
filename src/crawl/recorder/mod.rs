//! What a job's outcome means: an address, a robots.txt, a failure to retry, or a final answer. The
//! recorder returns what that leads to, and does not admit it.

mod draft;
mod outside;
mod redirects;
mod refusals;
mod robots;
mod sitemaps;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use draft::Draft;
pub(super) use redirects::moved_seed;
use refusals::Parked;

use super::CrawlError;
use super::config::Config;
use super::job::{Attempt, Content, Job, Outcome, RenderFault, Work};
use crate::canon::Parts;
use crate::crawldb::{CrawlDb, Index, Task, UrlState};
use crate::fetch::{Cause, Connection, Cut, Failure, FetchError};
use crate::frontier::{Fate, OriginId, Probed, RetryableError};
use crate::learn::Yield;
use crate::output::Change;
use crate::page::{Barrier, Citations, Document, Format, Links, Session};
use crate::scope::{ParentSignals, Policy, Reason, repeats_name};
use crate::store::{Moment, Offset, StoreError};

const MOST_MENTIONED: usize = 5;

/// What an outcome leads to.
#[expect(clippy::large_enum_variant, reason = "the largest is the commonest")]
pub(super) enum Found {
    Nothing,
    /// The page has to go through the browser first.
    Render(Box<Job>),
    Links {
        task: Task,
        document: Document,
        parent: ParentSignals,
        is_css: bool,
    },
    /// A redirect's target. The task's key is still that of the hop before.
    Hop {
        task: Task,
        sets_cookie: bool,
    },
    /// More sitemaps to read, and the pages that the one at some URL lists.
    Sitemaps {
        sitemaps: Vec<Task>,
        listed: Option<(String, Links)>,
    },
    /// The task whose entry is at `offset` could not be requested after all.
    Skip {
        task: Task,
        offset: Offset,
        reason: Reason,
    },
}

pub(super) struct Recorder {
    policy: Arc<Policy>,
    reading: u32,
    keeps_links: bool,
    pub parked: Parked,
    /// The first few origins that were given up.
    given_up: foldhash::HashSet<String>,
}

impl Recorder {
    pub fn new(config: &Config) -> Self {
        Self {
            policy: config.policy.clone(),
            reading: config.reading(),
            keeps_links: config.settings.keeps_links() || config.lowers_depths(),
            parked: Parked::default(),
            given_up: Default::default(),
        }
    }

    /// Takes settings that were changed while the crawl runs.
    pub fn configure(&mut self, config: &Config) {
        *self = Self {
            parked: std::mem::take(&mut self.parked),
            given_up: std::mem::take(&mut self.given_up),
            ..Self::new(config)
        };
    }

    pub fn take(&mut self, db: &mut CrawlDb, outcome: Outcome) -> Result<Found, CrawlError> {
        let now = Moment::now();
        match outcome {
            Outcome::Located(origin, found) => {
                let address = match unless_local(found)? {
                    Ok(address) => Ok(Some(address)),
                    Err(error) if error.kind == Failure::PrivateAddress => Ok(None),
                    Err(error) => Err(outside::blame(&self.policy, db, origin, error)),
                };
                db.frontier_mut().located(origin, address, now);
            }
            Outcome::Robots(origin, reply, capture) => {
                capture.map_or(Ok(()), |capture| db.archive(*capture))?;
                return Ok(robots::conclude(
                    &self.policy,
                    db,
                    origin,
                    unless_local(reply)?,
                    now,
                )?);
            }
            Outcome::Probed(origin, attempt) => {
                let probed = match unless_local(attempt.answer)? {
                    Ok(answer) => refusals::verdict(db, origin, &attempt.task, &answer),
                    Err(error) => Probed::Failed(RetryableError::Unreachable, error.message),
                };
                let error = if let Probed::Failed(error, _) = probed {
                    Some(error)
                } else {
                    None
                };
                let cleared = db.frontier_mut().probed(origin, probed, now);
                self.parked.clear(cleared);
                keep_asked_backoff(db, origin, error)?;
            }
            Outcome::Fetched(origin, page) => {
                db.frontier_mut().begin_rendering(origin, now);
                let (trust, reading, connection) =
                    (Default::default(), page.reading, Connection::Close);
                return Ok(Found::Render(Box::new(Job {
                    origin,
                    trust,
                    reading,
                    connection,
                    work: Work::Render(page),
                })));
            }
            Outcome::Resource(origin, resource, fetched) => {
                let (reply, error) = match unless_local(fetched)?.map(|fetched| *fetched) {
                    Ok((reply, capture)) => {
                        capture.map_or(Ok(()), |capture| db.archive(capture))?;
                        let error = RetryableError::of_status(
                            reply.head.status,
                            reply.head.retry_after(SystemTime::now()),
                        );
                        (Ok(reply), error)
                    }
                    Err(error) => (Err(RenderFault::transient(error)), None),
                };
                db.frontier_mut().resource_ended(origin, error, now);
                keep_asked_backoff(db, origin, error)?;
                resource.answer.send(reply).ok();
            }
            Outcome::Page(origin, mut attempt, _) | Outcome::Rendered(origin, mut attempt) => {
                attempt.answer = unless_local(attempt.answer)?;
                return Ok(self.take_attempt(db, origin, *attempt, now)?);
            }
        }
        Ok(Found::Nothing)
    }

    fn take_attempt(
        &mut self,
        db: &mut CrawlDb,
        origin: OriginId,
        attempt: Attempt,
        now: Moment,
    ) -> Result<Found, StoreError> {
        self.parked.forget(attempt.offset);
        match &attempt.answer {
            Ok(_) => db.frontier_mut().heard_from(origin, now),
            Err(error) if error.kind == Failure::GivenUp => return self.give_up(db, attempt),
            Err(_) => {}
        }
        let mut failure = retryable_error(&attempt);
        if attempt.task.hints.is_outside {
            // Its host is not ours to wait for or to probe, so a failure is the link's alone.
            if attempt.answer.as_ref().is_ok_and(|answer| {
                answer.status == 429 || answer.barrier == Some(Barrier::Challenge)
            }) {
                db.frontier_mut().turned_away(origin);
                failure = None;
            }
            failure = failure.map(|(_, why)| (RetryableError::CutBody, why));
        }
        let Some((error, why)) = failure else {
            let answer = attempt
                .answer
                .as_ref()
                .ok()
                .filter(|_| !attempt.task.hints.is_outside);
            if let Some(refusal) =
                answer.and_then(|answer| refusals::refusal(db, origin, &attempt.task, answer))
                && db
                    .frontier_mut()
                    .park(origin, attempt.offset, refusal.is_about_session, now)
            {
                self.parked.add(attempt);
                return Ok(Found::Nothing);
            }
            let shows_session = answer.is_some_and(|answer| answer.session == Session::SignedIn);
            self.parked
                .clear(db.frontier_mut().succeeded(attempt.offset, shows_session));
            let state = if attempt.answer.is_ok() {
                UrlState::Done
            } else {
                UrlState::Failed
            };
            return self.conclude(db, attempt, state);
        };
        let fate = db.frontier_mut().failed(attempt.offset, error, &why, now);
        keep_asked_backoff(db, origin, Some(error))?;
        if fate == Fate::FailedForGood {
            return self.conclude(db, attempt, UrlState::Failed);
        }
        db.count_retry();
        Ok(Found::Nothing)
    }

    /// Records a URL whose host has never answered. A seed for which https was our guess goes on over
    /// http, where it has none of the secrets that it was named with.
    fn give_up(&mut self, db: &mut CrawlDb, mut attempt: Attempt) -> Result<Found, StoreError> {
        db.frontier_mut().abandon(attempt.offset);
        let task = &attempt.task;
        match &mut attempt.answer {
            Err(error) if error.cause == Cause::NoHttps && task.may_use_http() => {
                error.message = "the host has no HTTPS, so it is crawled over HTTP".into();
                let task = Task {
                    url: task.url.replacen("https", "http", 1),
                    referrer: Some(task.url.clone()),
                    ..task.clone()
                };
                self.conclude(db, attempt, UrlState::Done)?;
                Ok(Found::Hop {
                    task,
                    sets_cookie: false,
                })
            }
            answer => {
                let origin = Parts::of(&task.url).origin();
                if let Err(why) = answer
                    && self.given_up.len() < MOST_MENTIONED
                    && self.given_up.insert(origin.into())
                {
                    let others = if self.given_up.len() == MOST_MENTIONED {
                        ". The report lists any others"
                    } else {
                        ""
                    };
                    tracing::warn!(
                        "{origin} never answered: {why}. --retry-failed asks again{others}"
                    );
                }
                self.conclude(db, attempt, UrlState::Failed)
            }
        }
    }

    pub fn conclude(
        &self,
        db: &mut CrawlDb,
        mut attempt: Attempt,
        state: UrlState,
    ) -> Result<Found, StoreError> {
        // A link may have promoted it, or found a shorter path to it, while it was in flight.
        if (attempt.task.role.rights().is_embedded || self.policy.max_depth.0.is_some())
            && let Some(known) = db.state_of(attempt.task.key)?
            && known.state().is_queued()
            && known.offset() != attempt.offset
        {
            let (task, newer) = (&mut attempt.task, db.task(known.offset())?);
            let is_document = newer.role.rights().is_document;
            if task.role.rights().is_embedded && is_document {
                task.hints = newer.hints;
                (task.role, task.depth, task.trap_state) =
                    (newer.role, newer.depth, newer.trap_state);
            } else if newer.depth < task.depth && is_document {
                (task.depth, task.referrer) = (newer.depth, newer.referrer);
            }
        }
        match &attempt.answer {
            // The name has been pointed at a private address since it was located.
            Err(error) if error.kind == Failure::PrivateAddress => Ok(Found::Skip {
                task: attempt.task,
                offset: attempt.offset,
                reason: Reason::PrivateAddress,
            }),
            Ok(answer) if matches!(answer.content, Content::Sitemap(_)) => {
                sitemaps::conclude(db, attempt, state)
            }
            _ if !attempt.task.is_page() => sitemaps::conclude(db, attempt, state),
            _ => match Draft::new(db, attempt, self.reading)? {
                draft if draft.redirect.is_some() => redirects::conclude(db, &self.policy, draft),
                draft => self.record(db, draft, state),
            },
        }
    }

    fn record(&self, db: &mut CrawlDb, draft: Draft, state: UrlState) -> Result<Found, StoreError> {
        let Draft {
            task,
            reply,
            mut document,
            is_partial,
            ..
        } = draft;
        let page = &reply.visit.page;
        let is_css = Format::of(page.content_type.as_deref()) == Format::Css;
        // Another site's page, served in place of an image, must not lead on to its own assets.
        let is_foreign = task.hints.is_outside
            || task.role.rights().is_embedded
                && !is_css
                && !db.roots().cover(Parts::of(&page.url), self.policy.scope);
        let is_read = !reply.visit.repeats_previous();
        // Changed links are always kept, so that a broken link that was removed is known to be.
        let keeps_links = self.keeps_links
            || matches!(
                reply.visit.page.change,
                Some(Change::Changed | Change::Gone)
            )
            || reply.previous.is_some() && db.has_links(&task.url)?;
        let is_whole = reply.visit.has_content() && reply.visit.barrier.is_none() && !is_partial;
        let finding = reply
            .visit
            .finding
            .as_ref()
            .filter(|_| reply.visit.previous.is_none());
        let is_barren = finding.is_some_and(|finding| finding.brought != Yield::Content);
        let parent = ParentSignals {
            likeness: document.fingerprint.as_ref().map(|text| text.masked),
            is_barren,
            is_new_mix: finding.is_some_and(|finding| finding.is_new_mix),
            links_own_name: is_barren
                && document
                    .links
                    .iter()
                    .any(|link| repeats_name(&task.url, link.url)),
        };
        db.record(&task, state, reply)?;
        let mut citations = document.citations.take();
        citations
            .iter_mut()
            .filter(|_| !is_whole)
            .for_each(|citations| citations.anchors = None);
        if is_read
            && is_foreign
            && let Some(Citations { anchors, .. }) = citations
        {
            db.record_links(
                task.url,
                &Links::default(),
                Some(Citations {
                    anchors,
                    ..Citations::default()
                }),
            )?;
            return Ok(Found::Nothing);
        }
        if !is_read || is_foreign {
            return Ok(Found::Nothing);
        }
        note_dates(db, Index::FeedDate, &document.links, &document.dates)?;
        if keeps_links {
            db.record_links(task.url.clone(), &document.links, citations)?;
        }
        Ok(Found::Links {
            task,
            document,
            parent,
            is_css,
        })
    }
}

/// `dates` are those of some of the links, by their indices.
fn note_dates(
    db: &mut CrawlDb,
    index: Index,
    links: &Links,
    dates: &[(usize, u64)],
) -> Result<(), StoreError> {
    for &(link, date) in dates {
        if let Ok((key, _)) = db.keys().of(links.get(link).url) {
            db.note_date(index, key, date)?;
        }
    }
    Ok(())
}

/// A backoff that the server asked for holds across a resume. One for a dead network does not.
fn keep_asked_backoff(
    db: &mut CrawlDb,
    origin: OriginId,
    error: Option<RetryableError>,
) -> Result<(), StoreError> {
    if matches!(
        error,
        Some(RetryableError::Busy(_) | RetryableError::Unavailable)
    ) {
        db.keep_backoff(origin)
    } else {
        Ok(())
    }
}

/// A fault of this machine is no page's outcome. It ends the run, and the URL stays queued.
fn unless_local<T>(result: Result<T, FetchError>) -> Result<Result<T, FetchError>, CrawlError> {
    match result {
        Err(error) if error.kind == Failure::Local => Err(CrawlError::Machine(error.message)),
        other => Ok(other),
    }
}

pub(super) fn status_error(
    status: u16,
    retry_after: Option<Duration>,
) -> Option<(RetryableError, String)> {
    RetryableError::of_status(status, retry_after).map(|error| (error, format!("status {status}")))
}

/// What went wrong, if another attempt may cure it.
fn retryable_error(attempt: &Attempt) -> Option<(RetryableError, String)> {
    match &attempt.answer {
        Ok(answer) if answer.status == 503 && answer.retry_after.is_none() => {
            Some((RetryableError::Unavailable, "status 503".into()))
        }
        Ok(answer) => status_error(answer.status, answer.retry_after).or_else(|| {
            let cut = answer.cut.filter(|cut| {
                matches!(cut, Cut::TimedOut | Cut::Broken)
                    && answer.redirect.is_none()
                    && !answer.was_flowing
            });
            let render_fault = answer
                .render_fault
                .as_ref()
                .filter(|render_fault| render_fault.is_transient);
            let why = cut
                .map(|cut| cut.to_string())
                .or(render_fault.map(|render_fault| render_fault.message.clone()));
            why.map(|why| (RetryableError::CutBody, why))
        }),
        Err(error) => match error.kind {
            Failure::Unreachable => Some((RetryableError::Unreachable, error.message.clone())),
            Failure::NoReply => Some((RetryableError::Broken, error.message.clone())),
            _ => None,
        },
    }
}
