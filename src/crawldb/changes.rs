//! When a page has changed, and how likely it is to have changed again.
//!
//! Time is counted in steps: the days between two checks, or the passes if there were more of those. So
//! the estimates follow a crawl's own schedule, whether that is hourly or weekly.

use std::time::SystemTime;

use minicbor::{Decode, Encode};

use super::Visit;
use crate::output::{Change, Timestamp};

/// What is left of an observation after each step, so that a page can change its ways.
const MEMORY: f32 = 0.985;
/// Before anything is known, a page is taken to have changed so often in so many steps.
const PRIOR: (f32, f32) = (0.4, 3.0);

/// What the checks of one page have shown.
#[derive(Clone, Copy, Debug, Default, Encode, Decode)]
#[rustfmt::skip]
pub(crate) struct ChangeLog {
    /// These three are passes of the crawl, which a record's own `pass` may be ahead of.
    #[n(0)] pub new_in: u32,
    #[n(1)] pub changed_in: u32,
    #[n(2)] pub checked_in: u32,
    /// Unless that is when the record was fetched.
    #[n(3)] pub changed_at: Option<Timestamp>,
    #[n(4)] seen: Option<Observations>,
    #[n(5)] pub lastmod: Option<LastmodTally>,
}

#[derive(Clone, Copy, Debug, Default, Encode, Decode)]
#[rustfmt::skip]
struct Observations {
    #[n(0)] changes: f32,
    #[n(1)] steps: f32,
}

/// How the dates in sitemaps and feeds have compared with what was found.
#[derive(Clone, Copy, Debug, Default, Encode, Decode)]
#[rustfmt::skip]
pub(crate) struct LastmodTally {
    #[n(0)] pub hits: u32,
    #[n(1)] pub false_alarms: u32,
    #[n(2)] pub misses: u32,
}

impl ChangeLog {
    /// That of a page that is first seen in `pass`.
    pub fn new(pass: u32) -> Self {
        Self {
            new_in: pass,
            changed_in: pass,
            checked_in: pass,
            ..Self::default()
        }
    }

    /// That of a record, or for one from before records had it, what the earlier records show.
    pub fn of<E>(
        visit: &Visit,
        mut earlier: impl FnMut(crate::store::Offset) -> Result<Option<Box<Visit>>, E>,
    ) -> Result<Self, E> {
        if let Some(log) = visit.change_log {
            return Ok(log);
        }
        let (mut log, mut oldest) = (Self::new(visit.page.pass), Box::new(visit.clone()));
        let mut has_found_change = false;
        loop {
            if !has_found_change {
                (log.changed_in, log.changed_at) = (oldest.page.pass, Some(oldest.page.fetched_at));
                has_found_change =
                    !oldest.repeats_previous() && oldest.page.change != Some(Change::Unchanged);
            }
            log.new_in = oldest.page.pass;
            match oldest.previous.map(&mut earlier).transpose()?.flatten() {
                Some(visit) => oldest = visit,
                None => return Ok(log),
            }
        }
    }

    /// After one more check. `lastmod_moved` is whether the page's date had changed, if it has one.
    pub fn after(
        mut self,
        last_check: Timestamp,
        now: (u32, SystemTime),
        has_changed: bool,
        lastmod_moved: Option<bool>,
    ) -> Self {
        let (steps, seen) = (
            self.steps_since(last_check, now),
            self.seen.unwrap_or_default(),
        );
        let kept = MEMORY.powf(steps);
        // A change came halfway through the interval on average, and a second one there would go unseen.
        let (changes, exposed) = if has_changed {
            (1.0, steps / 2.0)
        } else {
            (0.0, steps)
        };
        self.seen = Some(Observations {
            changes: seen.changes * kept + changes,
            steps: seen.steps * kept + exposed,
        });
        self.checked_in = now.0;
        if has_changed {
            (self.changed_in, self.changed_at) = (now.0, None);
        } else {
            self = self.unchanged_since(last_check);
        }
        match (lastmod_moved, has_changed) {
            (Some(true), true) => self.lastmod.get_or_insert_default().hits += 1,
            (Some(true), false) => self.lastmod.get_or_insert_default().false_alarms += 1,
            (Some(false), true) => self.lastmod.get_or_insert_default().misses += 1,
            _ => {}
        }
        self
    }

    /// For a later record of the same version, whose own time is not that of the change.
    pub fn unchanged_since(mut self, last_check: Timestamp) -> Self {
        self.changed_at = self.changed_at.or(Some(last_check));
        self
    }

    pub fn steps_since(&self, last_check: Timestamp, (pass, now): (u32, SystemTime)) -> f32 {
        let days = now
            .duration_since(last_check.0)
            .unwrap_or_default()
            .as_secs_f32()
            / 86_400.0;
        days.round()
            .max(pass.saturating_sub(self.checked_in) as f32)
            .max(1.0)
    }

    /// Changes a step.
    pub fn rate(&self) -> f32 {
        let seen = self.seen.unwrap_or_default();
        (seen.changes + PRIOR.0) / (seen.steps + PRIOR.1)
    }
}
