//! Replies that may mean that the whole host has shut us out, or that the user's session has ended.

use foldhash::HashMap;

use super::status_error;
use crate::canon::Parts;
use crate::crawl::job::{Answer, Attempt};
use crate::crawldb::{CrawlDb, Task};
use crate::frontier::{OriginId, Probed, RetryableError};
use crate::page::{Barrier, Session};
use crate::store::Offset;

pub(super) struct Refusal {
    pub is_about_session: bool,
    what: String,
}

/// The replies for the URLs that the frontier has parked, which get their records once they are cleared.
#[derive(Default)]
pub(in crate::crawl) struct Parked {
    waiting: HashMap<Offset, Attempt>,
    cleared: Vec<Attempt>,
}

impl Parked {
    pub(super) fn add(&mut self, attempt: Attempt) {
        self.waiting.insert(attempt.offset, attempt);
    }

    pub(super) fn forget(&mut self, offset: Offset) {
        self.waiting.remove(&offset);
    }

    pub(super) fn clear(&mut self, offsets: Vec<Offset>) {
        self.cleared.extend(
            offsets
                .iter()
                .rev()
                .filter_map(|offset| self.waiting.remove(offset)),
        );
    }

    pub fn next_cleared(&mut self) -> Option<Attempt> {
        self.cleared.pop()
    }
}

pub(super) fn refusal(
    db: &CrawlDb,
    origin: OriginId,
    task: &Task,
    answer: &Answer,
) -> Option<Refusal> {
    let is_signed_in = || db.roots().is_signed_in(Parts::of(&task.url));
    let (is_about_session, what) = match (answer.barrier, answer.session) {
        (Some(Barrier::Challenge), _) => (false, "a challenge".into()),
        (Some(Barrier::Login), _) if answer.status == 401 => (is_signed_in(), "status 401".into()),
        // For a visitor who is not signed in, the way to a login is an answer like any other.
        (Some(Barrier::Login), _) if is_signed_in() => (true, "a redirect to a login".into()),
        (Some(Barrier::Forbidden), _) => (
            answer.status == 403 && is_signed_in(),
            format!("status {}", answer.status),
        ),
        (_, Session::AsksPassword) => (true, "a login form".into()),
        (_, Session::SignedOut) if db.frontier().shows_session(origin) => {
            (true, "a page for visitors".into())
        }
        _ => return None,
    };
    Some(Refusal {
        is_about_session,
        what,
    })
}

/// What the answer for a page that was good says of its host.
pub(super) fn verdict(db: &CrawlDb, origin: OriginId, task: &Task, answer: &Answer) -> Probed {
    if let Some((error, why)) = status_error(answer.status, answer.retry_after) {
        return Probed::Failed(error, why);
    }
    let Some(Refusal {
        is_about_session,
        what,
    }) = refusal(db, origin, task, answer)
    else {
        return Probed::Passed;
    };
    let evidence = format!("a page that was good now gives {what}");
    match is_about_session {
        true if answer.status != 403 => Probed::SignedOut(format!(
            "the session has ended: {evidence}. Sign in again, and resume with fresh --cookies or --header"
        )),
        true => Probed::Failed(
            RetryableError::Unreachable,
            format!(
                "it is blocking the crawl, or the session has ended: {evidence}. Resume later with a lower --rate, or with fresh --cookies or --header"
            ),
        ),
        false => Probed::Failed(
            RetryableError::Unreachable,
            format!("it is blocking the crawl: {evidence}. Resume later with a lower --rate"),
        ),
    }
}
