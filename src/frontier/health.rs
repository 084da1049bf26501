//! Retries, rests, and telling a broken page from a host that is down.
//!
//! A broken page uses up its retries and is recorded. A host that is down must not: its whole queue
//! would become failures. So a failure counts against a URL only while the host looks well.

use std::cmp::Reverse;
use std::time::Duration;

use super::origin::{SUSPECT, Standing};
use super::{Frontier, Moment, OriginId};
use crate::store::Position;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);
/// A server that says when to come back is alive, so it gets more rests before it counts as down.
const PATIENCE: u32 = 3;
const MOST_TROUBLES: usize = 20;

/// A failure that another attempt may cure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Setback {
    /// The server began a good reply, so it is up, but the body was cut.
    Flaky,
    /// A reset, a timeout or a 5xx. It may be the page's fault, or the host's.
    Broken,
    /// 429 or 503, with its `Retry-After`.
    Busy(Option<Duration>),
    /// The request never reached the server.
    Unreachable,
}

/// What becomes of a URL after a setback.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Retried,
    FailedForGood,
}

impl Frontier {
    /// Settles a URL whose server gave a proper answer.
    pub fn succeeded(&mut self, position: Position) {
        let started = self.claims.get(&position).map(|claim| claim.started);
        let Some((id, _)) = self.release(position) else {
            return;
        };
        self.land(id);
        let live = self.live(id);
        (live.suspicion, live.acquittals) = (0, 0);
        // A reply that was already on its way does not show that the trouble is over.
        if started >= Some(live.last_failure) {
            live.end_trial();
            self.mark_up(id);
        }
    }

    /// Lets go of a URL whose outcome is not wanted, whatever it was.
    pub fn abandon(&mut self, position: Position) {
        if let Some((id, _)) = self.release(position) {
            self.land(id);
        }
    }

    fn mark_up(&mut self, id: OriginId) {
        if std::mem::take(&mut self[id].rests) > 0 {
            (self[id].is_down, self[id].outages) = (false, 0);
            self.troubles.remove(&id);
            self.set_standing(id, Standing::Active);
        }
    }

    pub fn failed(&mut self, position: Position, setback: Setback, why: &str, now: Moment) -> Fate {
        let Some(claim) = self.claims.get_mut(&position) else {
            return Fate::Retried;
        };
        claim.failures += 1;
        let (id, failures, retries) = (claim.origin, claim.failures, self.settings.retries);
        self.land(id);
        let live = self.live(id);
        live.last_failure = now;
        live.was_busy = matches!(setback, Setback::Busy(_));
        live.suspicion += match setback {
            Setback::Broken if failures == 1 => 1,
            Setback::Busy(_) if failures == 1 => SUSPECT / 3,
            _ => 0,
        };
        let is_suspect = setback != Setback::Flaky && live.is_suspect();
        let can_be_probed = setback == Setback::Broken && self[id].good_page.is_some();
        if setback == Setback::Unreachable || is_suspect {
            self.requeue(position);
            if !can_be_probed {
                self.host_failed(id, setback, why, now);
            }
            return Fate::Retried;
        }
        if setback == Setback::Flaky {
            self.mark_up(id);
        }
        let mut due = now + pause(failures);
        if let Setback::Busy(retry_after) = setback {
            self.rest(id, retry_after, pause(retries + 1), why, now);
            due = now;
        }
        if failures > retries {
            self.release(position);
            return Fate::FailedForGood;
        }
        let live = self.live(id);
        if failures == retries && setback != Setback::Flaky {
            live.on_trial.push((due, position));
        } else {
            live.retries.push(Reverse((due, position)));
        }
        Fate::Retried
    }

    /// Takes the answer to a [`Start::Probe`](super::Start::Probe). If a page that was good still
    /// is, the failures were the pages' own, and twice as many may come before the next probe.
    pub fn probed(&mut self, id: OriginId, failure: Option<(Setback, String)>, now: Moment) {
        self[id].is_preparing = false;
        self.land(id);
        match failure {
            Some((setback, why)) => self.host_failed(id, setback, &why, now),
            None => {
                let live = self.live(id);
                (live.suspicion, live.acquittals) = (0, live.acquittals + 1);
                live.end_trial();
                self.mark_up(id);
            }
        }
    }

    pub fn set_good_page(&mut self, id: OriginId, record: Position) {
        self[id].good_page = std::num::NonZeroU64::new(record.0);
    }

    /// Rests the origin, and gives its URLs their attempts back.
    pub(super) fn host_failed(&mut self, id: OriginId, setback: Setback, why: &str, now: Moment) {
        let retry_after = if let Setback::Busy(retry_after) = setback {
            retry_after
        } else {
            None
        };
        let (retries, origin) = (self.settings.retries, &mut self[id]);
        if origin.rest_until <= now {
            origin.outages = origin.outages.saturating_add(1);
        }
        let outages = u32::from(origin.outages);
        origin.is_down = outages > retries + if retry_after.is_some() { PATIENCE } else { 0 };
        self.rest(id, retry_after, pause(outages.max(retries + 1)), why, now);
        self.requeue_retries(id);
    }

    pub(super) fn requeue_retries(&mut self, id: OriginId) {
        if let Some(live) = &mut self[id].live {
            live.end_trial();
            for Reverse((_, position)) in std::mem::take(&mut live.retries) {
                self.requeue(position);
            }
        }
    }

    /// When the origin's rest ends.
    pub fn rest_until(&self, id: OriginId) -> Moment {
        self[id].rest_until
    }

    /// Notes a rest that the server asked for, which a checkpoint keeps.
    pub fn set_asked_rest(&mut self, id: OriginId, until: Moment) {
        self[id].asked_rest = until;
    }

    /// How many origins are stalled, and the first few with their reasons.
    pub fn stalled(&self, now: Moment) -> (u64, Vec<String>) {
        let ids = (0..self.origins.len() as u32).map(OriginId);
        let stalled: Vec<_> = ids
            .filter(|&id| self[id].standing == Standing::Stalled)
            .collect();
        let reason = |&id: &OriginId| {
            let origin = &self[id];
            let rest = humantime::format_duration(Duration::from_secs(
                origin.rest_until.since(now).as_secs(),
            ));
            match self.troubles.get(&id) {
                Some(why) if origin.is_down => format!("{}: {why}", origin.name),
                None if origin.is_down => format!("{}: unreachable", origin.name),
                _ => format!("{}: asked for a rest, with {rest} to go", origin.name),
            }
        };
        (
            stalled.len() as u64,
            stalled.iter().take(MOST_TROUBLES).map(reason).collect(),
        )
    }

    /// To the back, so that a few broken URLs cannot bar the way to the rest.
    fn requeue(&mut self, position: Position) {
        if let Some((id, lane)) = self.release(position) {
            self.push(id, lane, position);
        }
    }

    fn rest(
        &mut self,
        id: OriginId,
        retry_after: Option<Duration>,
        longest: Duration,
        why: &str,
        now: Moment,
    ) {
        let origin = &mut self[id];
        // Requests that were in flight together fail together, and that is one setback.
        if origin.rest_until <= now {
            origin.rests = origin.rests.saturating_add(1);
        }
        let growing = pause(origin.rests.into()).min(longest);
        let length = retry_after.map_or(growing, |asked| {
            asked.clamp(FIRST_PAUSE, LONGEST_RETRY_AFTER)
        });
        origin.rest_until = origin.rest_until.max(now + length);
        if self.troubles.len() < MOST_TROUBLES || self.troubles.contains_key(&id) {
            self.troubles.insert(id, why.into());
        }
    }
}

/// One second after the first failure, doubling.
fn pause(failures: u32) -> Duration {
    FIRST_PAUSE
        .saturating_mul(2u32.saturating_pow(failures.saturating_sub(1)))
        .min(LONGEST_PAUSE)
}
