//! Telling a broken page from a host that is down. These types do no I/O, and are told the time.
//!
//! A broken page uses up its retries and is recorded. A host that is down must not: its whole queue
//! would become failures. So a failure counts against a URL only while the host looks well.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::fetch::is_transient;
use crate::store::Moment;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);
/// A server that says when to come back is alive, so it gets more outages before it counts as down.
const PATIENCE: u32 = 3;
/// How many URLs may fail in a row before the circuit breaker opens.
const MOST_FAILURES: u32 = 15;

/// A failure that another attempt may cure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RetryableError {
    /// The server began a good reply, so it is up, but the body was cut.
    CutBody,
    /// A reset, a timeout or a 5xx. It may be the page's fault, or the host's.
    Broken,
    /// 429 or 503, with its `Retry-After`.
    Busy(Option<Duration>),
    /// A page gave 503 and no `Retry-After`. It counts as `Busy` or as `Broken`, by what the host has shown.
    Unavailable,
    /// The request never reached the server.
    Unreachable,
}

impl RetryableError {
    pub fn of_status(status: u16, retry_after: Option<Duration>) -> Option<Self> {
        match status {
            429 | 503 => Some(Self::Busy(retry_after)),
            _ => is_transient(status).then_some(Self::Broken),
        }
    }

    fn retry_after(self) -> Option<Duration> {
        if let Self::Busy(asked) = self {
            asked
        } else {
            None
        }
    }
}

/// How long an origin is left alone. A checkpoint keeps only what the server asked for.
#[derive(Default, Serialize, Deserialize)]
#[rustfmt::skip]
pub(super) struct Backoff {
    pub asked_until: Moment,
    /// The end of any pause: one that was asked for, one after a failure, or the pace.
    #[serde(skip)] pub until: Moment,
    /// Pauses since the last good reply.
    #[serde(skip)] pub count: u8,
    /// Those of them that were for the whole host, and not for one URL.
    #[serde(skip)] pub outages: u8,
    #[serde(skip)] pub is_down: bool,
}

impl Backoff {
    /// Pauses after one URL's failure, for no longer than its last retry would.
    pub fn after_failure(&mut self, error: RetryableError, retries: u32, now: Moment) {
        // Requests that were in flight together fail together, and that counts once.
        self.count = self.count.saturating_add((self.until <= now).into());
        let longest = pause(u32::from(self.outages).max(retries + 1));
        let length = match error.retry_after() {
            Some(asked) => asked.clamp(FIRST_PAUSE, LONGEST_RETRY_AFTER),
            None => pause(self.count.into()).min(longest),
        };
        self.until = self.until.max(now + length);
    }

    /// Pauses after a failure of the whole host, which is down once it has had more than `retries`.
    pub fn after_outage(&mut self, error: RetryableError, retries: u32, now: Moment) {
        self.outages = self.outages.saturating_add((self.until <= now).into());
        let patience = error.retry_after().map_or(0, |_| PATIENCE);
        self.is_down = u32::from(self.outages) > retries + patience;
        self.after_failure(error, retries, now);
    }

    /// The clock may have been wrong when the pause was asked for.
    pub fn keep_within_cap(&mut self, now: Moment) {
        self.asked_until = self.asked_until.min(now + LONGEST_RETRY_AFTER);
    }

    /// Forgets the failures, and says whether there were any.
    pub fn reset(&mut self) -> bool {
        (self.is_down, self.outages) = (false, 0);
        std::mem::take(&mut self.count) > 0
    }
}

/// Opens when so many URLs have failed in a row that their host may be down.
#[derive(Default)]
pub(super) struct CircuitBreaker {
    failures: u32,
    /// How often the host has been shown to be up, though URLs kept failing.
    passed_probes: u32,
    /// The last failure was a 429 or 503, which is believed without a probe, up to a point.
    pub was_busy: bool,
    pub last_failure: Moment,
    /// A 503 outlasted a pause, so it may be the page's own. A probe that passes settles that.
    doubts_load: bool,
}

impl CircuitBreaker {
    pub fn is_open(&self) -> bool {
        self.failures >= self.most_failures()
    }

    /// A retry that succeeds shows that the host's trouble comes and goes, as load does.
    pub fn succeeded(&mut self, was_retry: bool) {
        (self.failures, self.passed_probes) = (0, 0);
        self.doubts_load &= !was_retry;
    }

    /// What a 503 means. The first that comes right after a pause opens the breaker, for a probe at once.
    pub fn read_unavailable(&mut self, follows_pause: bool) -> RetryableError {
        if follows_pause && !std::mem::replace(&mut self.doubts_load, true) {
            self.failures = self.most_failures();
        }
        if self.doubts_load {
            RetryableError::Broken
        } else {
            RetryableError::Busy(None)
        }
    }

    pub fn failed_probe(&mut self) {
        self.doubts_load = false;
    }

    fn most_failures(&self) -> u32 {
        MOST_FAILURES << self.passed_probes.min(20)
    }

    /// Each URL counts once, with its first attempt.
    pub fn failed(&mut self, error: RetryableError, attempt: u32, now: Moment) {
        (self.last_failure, self.was_busy) = (now, matches!(error, RetryableError::Busy(_)));
        self.failures += match error {
            RetryableError::Broken if attempt == 1 => 1,
            RetryableError::Busy(_) if attempt == 1 => MOST_FAILURES / 3,
            _ => 0,
        };
    }

    /// The failures were the pages' own, so twice as many may come before the next probe.
    pub fn passed_probe(&mut self) {
        (self.failures, self.passed_probes) = (0, self.passed_probes + 1);
    }
}

/// One second after the first failure, doubling.
pub(super) fn pause(failures: u32) -> Duration {
    let factor = 2u32.saturating_pow(failures.saturating_sub(1));
    FIRST_PAUSE.saturating_mul(factor).min(LONGEST_PAUSE)
}

#[cfg(test)]
mod tests {
    use super::RetryableError::*;
    use super::*;

    #[test]
    fn outages_double_the_pause_and_those_at_one_time_count_once() {
        let (mut backoff, mut now) = (Backoff::default(), Moment::default());
        for (seconds, is_down) in [(1, false), (2, false), (4, true), (8, true)] {
            (0..3).for_each(|_| backoff.after_outage(Unreachable, 2, now));
            assert_eq!(
                (backoff.until.since(now).as_secs(), backoff.is_down),
                (seconds, is_down)
            );
            now = backoff.until;
        }
        assert!(backoff.reset() && !backoff.is_down);
        backoff.after_failure(Busy(Some(Duration::MAX)), 2, now);
        assert_eq!(backoff.until.since(now), LONGEST_RETRY_AFTER);
    }

    #[test]
    fn each_passed_probe_doubles_the_failures_that_open_the_breaker() {
        let (mut breaker, now) = (CircuitBreaker::default(), Moment::default());
        for allowed in [15, 30, 60] {
            for _ in 0..allowed {
                assert!(!breaker.is_open());
                (1..=3).for_each(|attempt| breaker.failed(Broken, attempt, now));
            }
            assert!(breaker.is_open());
            breaker.passed_probe();
        }
    }
}
