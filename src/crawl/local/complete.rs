//! Taking in what a job found: an address, a robots.txt, a failure to retry, or a final answer.

use std::time::Duration;

use super::Local;
use crate::crawl::CrawlError;
use crate::crawl::job::{Attempt, Content, Outcome, RobotsFile, setback_of};
use crate::fetch::{Cut, Failure, FetchError, Robots};
use crate::frontier::{Fate, Moment, OriginId, RobotsReply, Setback};
use crate::ledger::{Fact, State};
use crate::scope::{Reason, Role};
use crate::store::StoreError;

/// A `Crawl-delay` longer than this makes a crawl look stuck, so it is mentioned.
const NOTABLE_DELAY: Duration = Duration::from_secs(30);

impl Local {
    pub(super) fn take_in(&mut self, outcome: Outcome) -> Result<(), CrawlError> {
        let now = Moment::now();
        match outcome {
            Outcome::Located(origin, found) => {
                let address = match unless_local(found)? {
                    Ok(address) => Ok(Some(address)),
                    Err(error) if error.kind == Failure::PrivateAddress => Ok(None),
                    Err(error) => Err(error.message),
                };
                self.ledger.frontier_mut().located(origin, address, now);
            }
            Outcome::Robots(origin, file) => self.take_robots(origin, unless_local(file)?, now)?,
            Outcome::Probed(origin, head) => {
                let failure = match unless_local(head)? {
                    // 501 is how some servers say that they take no HEAD.
                    Ok((status, retry_after)) => setback_of(status, retry_after)
                        .filter(|_| status != 501)
                        .map(|setback| (setback, format!("status {status}"))),
                    Err(error) => Some((Setback::Unreachable, error.message)),
                };
                let setback = failure.as_ref().map(|&(setback, _)| setback);
                self.ledger.frontier_mut().probed(origin, failure, now);
                setback.map_or(Ok(()), |setback| self.remember_rest(origin, setback))?;
            }
            Outcome::Page(origin, mut attempt, _memory) => {
                attempt.answer = unless_local(attempt.answer)?;
                self.take_attempt(origin, *attempt, now)?;
            }
        }
        Ok(())
    }

    fn take_robots(
        &mut self,
        origin: OriginId,
        file: Result<RobotsFile, FetchError>,
        now: Moment,
    ) -> Result<(), StoreError> {
        let reply = match file {
            Ok(RobotsFile::Rules(robots)) => RobotsReply::Rules(robots),
            Ok(RobotsFile::Moved(url)) => RobotsReply::Moved(url),
            Ok(RobotsFile::Unreachable(setback, why)) => RobotsReply::Failed(setback, why),
            // It redirects to where no request may go, which RFC 9309 counts as unavailable.
            Err(FetchError {
                kind: Failure::PrivateAddress | Failure::BadRequest,
                ..
            }) => RobotsReply::Rules(Robots::allow_all()),
            Err(error) => RobotsReply::Failed(Setback::Unreachable, error.message),
        };
        let setback = if let RobotsReply::Failed(setback, _) = reply {
            Some(setback)
        } else {
            None
        };
        if let RobotsReply::Rules(robots) = &reply {
            let (name, delay) = (
                self.ledger.frontier.name(origin).to_owned(),
                robots.crawl_delay().unwrap_or_default(),
            );
            self.queue_sitemaps_of(&name, robots.sitemaps())?;
            if delay.as_millis() != self.ledger.frontier.crawl_delay(origin).as_millis() {
                if delay > NOTABLE_DELAY {
                    tracing::info!(
                        "{name} asks for {} between requests",
                        humantime::format_duration(delay)
                    );
                }
                self.ledger.write(
                    Fact::Pace {
                        origin: name,
                        delay,
                    },
                    Vec::new(),
                )?;
            }
        }
        self.ledger
            .frontier_mut()
            .robots_replied(origin, reply, now);
        setback.map_or(Ok(()), |setback| self.remember_rest(origin, setback))
    }

    fn take_attempt(
        &mut self,
        origin: OriginId,
        attempt: Attempt,
        now: Moment,
    ) -> Result<(), StoreError> {
        if self
            .sharing
            .as_ref()
            .is_some_and(|sharing| !sharing.leases.may_commit(&attempt.task))
        {
            self.ledger.frontier_mut().abandon(attempt.position);
            return self.drop_if_standing(&attempt.task, attempt.position);
        }
        let Some((setback, why)) = setback(&attempt) else {
            self.ledger.frontier_mut().succeeded(attempt.position);
            let state = if attempt.answer.is_ok() {
                State::Done
            } else {
                State::Failed
            };
            return self.conclude(attempt, state);
        };
        let fate = self
            .ledger
            .frontier_mut()
            .failed(attempt.position, setback, &why, now);
        self.remember_rest(origin, setback)?;
        if fate == Fate::FailedForGood {
            return self.conclude(attempt, State::Failed);
        }
        self.ledger.totals_mut().counts.retries += 1;
        self.ledger.touch();
        Ok(())
    }

    fn conclude(&mut self, attempt: Attempt, state: State) -> Result<(), StoreError> {
        match &attempt.answer {
            // The name has been pointed at a private address since it was located.
            Err(error) if error.kind == Failure::PrivateAddress => {
                let has_key = self
                    .ledger
                    .mark(attempt.task.key)?
                    .is_some_and(|mark| mark.place() == attempt.position);
                self.turn_away(&attempt.task, Reason::PrivateAddress, has_key)
            }
            Ok(answer) if matches!(answer.content, Content::Sitemap(_)) => {
                self.conclude_sitemap(attempt)
            }
            _ if attempt.task.role == Role::Sitemap => self.conclude_sitemap(attempt),
            Ok(answer) if answer.redirect.is_some() => self.conclude_redirect(attempt),
            _ => {
                let draft = self.draft(attempt)?;
                self.record_draft(draft, state)
            }
        }
    }

    /// A rest that the server asked for holds across a resume. One for a dead network does not.
    fn remember_rest(&mut self, origin: OriginId, setback: Setback) -> Result<(), StoreError> {
        if !matches!(setback, Setback::Busy(_)) {
            return Ok(());
        }
        let frontier = &self.ledger.frontier;
        let rest = Fact::Rest {
            origin: frontier.name(origin).into(),
            until: frontier.rest_until(origin),
        };
        self.ledger.write(rest, Vec::new())
    }
}

/// A fault of this machine is no page's outcome. It ends the run, and the URL stays queued.
fn unless_local<T>(result: Result<T, FetchError>) -> Result<Result<T, FetchError>, CrawlError> {
    match result {
        Err(FetchError {
            kind: Failure::Local,
            message,
        }) => Err(CrawlError::Machine(message)),
        other => Ok(other),
    }
}

/// What went wrong, if another attempt may cure it.
fn setback(attempt: &Attempt) -> Option<(Setback, String)> {
    match &attempt.answer {
        Ok(answer) => match (setback_of(answer.status, answer.retry_after), answer.cut) {
            (Some(setback), _) => Some((setback, format!("status {}", answer.status))),
            (None, Some(cut @ (Cut::TimedOut | Cut::Broken))) if answer.redirect.is_none() => {
                Some((Setback::Flaky, cut.to_string()))
            }
            (None, _) => None,
        },
        Err(error) => match error.kind {
            Failure::Unreachable => Some((Setback::Unreachable, error.message.clone())),
            Failure::NoReply => Some((Setback::Broken, error.message.clone())),
            _ => None,
        },
    }
}
