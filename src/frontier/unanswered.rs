//! Origins that have never answered, and when one is given up. No I/O.
//!
//! Its failures must be its own and not our network's, so a verdict needs a sign that the network works.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::OriginId;
use crate::fetch::{Cause, Failure, FetchError};
use crate::store::Moment;

/// So few origins may well all be dead. Of more, it is likelier that a firewall or a portal answers for them.
pub(super) const FEW_ORIGINS: usize = 16;

#[derive(Default)]
pub(super) struct Unanswered {
    attempts: HashMap<OriginId, Attempts>,
    /// Some origin has answered, in this run or an earlier one.
    pub any_has_answered: bool,
    pub last_answer: Moment,
    /// Addresses are looked for beside the requests, and within a limit of their own.
    pub locating: usize,
    pub waiting: VecDeque<OriginId>,
}

struct Attempts {
    first: Moment,
    latest: Moment,
    may_use_http: bool,
    verdict: Option<FetchError>,
}

impl Unanswered {
    pub fn begin_attempt(&mut self, id: OriginId, may_use_http: bool, now: Moment) {
        let attempts = self.attempts.entry(id).or_insert(Attempts {
            first: now,
            latest: now,
            may_use_http,
            verdict: None,
        });
        attempts.latest = now;
    }

    /// When the attempt that has just failed began.
    pub fn attempt_began(&self, id: OriginId) -> Option<Moment> {
        self.attempts.get(&id).map(|attempts| attempts.latest)
    }

    /// Takes a failure, and says whether the origin is given up.
    pub fn judge(
        &mut self,
        id: OriginId,
        error: &FetchError,
        is_last_attempt: bool,
        are_few: bool,
    ) -> bool {
        let Some(attempts) = self.attempts.get_mut(&id) else {
            return false;
        };
        let network_works = self.last_answer >= attempts.first
            || match error.cause {
                Cause::Unknown => false,
                Cause::Silent => self.any_has_answered,
                Cause::Refused | Cause::NoHttps => self.any_has_answered || are_few,
            };
        let is_given_up = is_last_attempt && network_works
            || attempts.may_use_http && error.cause == Cause::NoHttps;
        attempts.verdict = is_given_up.then(|| FetchError {
            kind: Failure::GivenUp,
            ..error.clone()
        });
        is_given_up
    }

    pub fn verdict(&self, id: OriginId) -> Option<&FetchError> {
        self.attempts.get(&id)?.verdict.as_ref()
    }

    /// It has answered, or has no URL left. A later one starts afresh.
    pub fn forget(&mut self, id: OriginId) {
        self.attempts.remove(&id);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::frontier::origin::Origins;

    #[test]
    fn a_verdict_needs_a_sign_that_the_network_works() {
        let (id, start) = (
            Origins::default().add(Box::default()),
            Moment::default() + Duration::from_secs(9),
        );
        let is_given_up = |cause, any_has_answered, last_answer, are_few| {
            let mut unanswered = Unanswered {
                any_has_answered,
                last_answer,
                ..Unanswered::default()
            };
            unanswered.begin_attempt(id, false, start);
            let error = FetchError {
                cause,
                ..FetchError::new(Failure::Unreachable, "")
            };
            !unanswered.judge(id, &error, false, are_few)
                && unanswered.judge(id, &error, true, are_few)
        };
        let (causes, earlier) = (
            [Cause::Unknown, Cause::Silent, Cause::Refused],
            Moment::default(),
        );
        assert_eq!(
            causes.map(|cause| is_given_up(cause, false, earlier, false)),
            [false; 3]
        );
        assert_eq!(
            causes.map(|cause| is_given_up(cause, false, earlier, true)),
            [false, false, true]
        );
        assert_eq!(
            causes.map(|cause| is_given_up(cause, true, earlier, false)),
            [false, true, true]
        );
        assert_eq!(
            causes.map(|cause| is_given_up(cause, true, start, false)),
            [true; 3]
        );
    }
}
