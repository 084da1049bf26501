//! Redirects. Each hop is a task like any other, so it passes scope, robots.txt, the pace and the
//! seen-set. What sets it apart:
//!
//! - A chain may come back to a key that it has passed: after a cookie, or in the site's preferred
//!   spelling. So its hops get their records only when it ends.
//! - A temporary redirect settles nothing. Another chain may request that URL again.
//! - A URL that gave a page is never requested again.

use super::Local;
use super::admit::{Verdict, probe};
use super::record::Draft;
use crate::bloom::Fingerprint;
use crate::canon::Parts;
use crate::crawl::job::Attempt;
use crate::ledger::{Chain, Fact, Forward, Hop, Marking, State, Task};
use crate::scope::{self, Role, Rooted};
use crate::store::{At, StoreError};
use crate::warc::Capture;

const MOST_HOPS: usize = 10;
/// Many redirects to one slow host must not fill memory while they wait for their records.
const MOST_OWED: usize = 50_000;
/// A redirect's capture waits for its record in the journal, unless its body is larger than this.
const LARGEST_WAITING_BODY: u64 = 1 << 20;

impl Local {
    /// Whether a task may be requested while its key is in `state`.
    pub(super) fn may_request(task: &Task, state: State) -> bool {
        match state {
            State::Queued | State::Forgotten | State::Vacant | State::Bounced => true,
            State::Moved => task.hops().iter().any(|hop| hop.key == task.key),
            State::Held | State::Done | State::Failed | State::Noted => false,
        }
    }

    pub(super) fn conclude_redirect(&mut self, attempt: Attempt) -> Result<(), StoreError> {
        let redirect = attempt
            .answer
            .as_ref()
            .ok()
            .and_then(|answer| answer.redirect.as_ref());
        let (is_permanent, sets_cookie) = redirect.map_or((false, false), |redirect| {
            (redirect.is_permanent, redirect.sets_cookie)
        });
        if sets_cookie {
            self.save_cookies_if_cheap()?;
        }
        let mut draft = self.draft(attempt)?;
        let record = self.ledger.keys.record(&draft.task.url);
        let is_recorded = draft.previous.as_ref().is_some_and(|old| {
            old.page.location.is_some() && old.page.pass >= self.ledger.totals.pass()
        });
        let owed = !is_recorded && !self.ledger.owed.contains_key(&record);
        let chain = Chain {
            ticket: Fingerprint(fastrand::u128(..)),
            hops: [
                draft.task.hops(),
                &[Hop {
                    key: draft.task.key,
                    record,
                    owed,
                }],
            ]
            .concat(),
            got_cookie: sets_cookie
                || draft
                    .task
                    .chain
                    .as_ref()
                    .is_some_and(|chain| chain.got_cookie),
        };
        let target = self.target_of(&draft, &chain, is_permanent);
        // A worker has recorded this hop already, before it could know that the chain would fail.
        let lacks_error = self.is_shared()
            && draft
                .previous
                .as_ref()
                .is_some_and(|old| old.page.error.is_none());
        if let Err(why) = &target
            && (!is_recorded || lacks_error)
        {
            draft.visit.page.error = Some(why.to_string());
            return self.record_draft(draft, State::Failed);
        }

        let Draft {
            task,
            visit,
            capture,
            ..
        } = draft;
        let mut marks = vec![self.set_state(
            &task,
            if is_permanent {
                State::Moved
            } else {
                State::Bounced
            },
        )?];
        marks.extend(
            task.chain
                .as_ref()
                .map(|chain| Marking::set(chain.ticket, State::Done)),
        );
        let mut capture = capture.filter(|_| owed);
        if let Some(large) = capture.take_if(|_| visit.page.bytes > LARGEST_WAITING_BODY) {
            self.ledger.archive(large, None)?;
        }
        let capture = capture
            .map(Capture::into_bytes)
            .transpose()
            .at(self.ledger.directory().path())?;
        self.ledger.write(
            Fact::Redirected {
                visit,
                owed,
                capture,
            },
            marks,
        )?;
        let Ok(target) = target else {
            return self.end_chain_at(&chain, None);
        };

        let stays_a_seed = task.role == Role::Seed
            && (is_permanent
                || scope::domain(Parts::of(&task.url)) == scope::domain(Parts::of(&target)));
        if stays_a_seed {
            self.add_root(&target, Rooted::Redirect)?;
        }
        let role = if stays_a_seed || task.role == Role::Asset {
            task.role
        } else {
            Role::Link
        };
        self.follow_redirect(Task {
            url: target,
            role,
            referrer: Some(task.url),
            chain: Some(Box::new(chain)),
            ..task
        })
    }

    /// Where the chain goes next, or why it ends here.
    fn target_of(
        &self,
        draft: &Draft,
        chain: &Chain,
        is_permanent: bool,
    ) -> Result<String, &'static str> {
        let target = draft
            .visit
            .page
            .location
            .clone()
            .ok_or("the redirect leads to no http(s) URL")?;
        let record = self.ledger.keys.record(&target);
        let visits = chain.hops.iter().filter(|hop| hop.record == record).count();
        // Without a cookie, only a temporary redirect gives any hope of another answer.
        if !chain.got_cookie && visits > usize::from(!is_permanent) {
            return Err("redirect loop");
        }
        if chain.hops.len() > MOST_HOPS {
            Err("too many redirects")
        } else {
            Ok(target)
        }
    }

    /// Admits a chain's next hop. `task.key` is still that of the hop before.
    fn follow_redirect(&mut self, mut task: Task) -> Result<(), StoreError> {
        let Ok((key, fired)) = self.ledger.keys.of(&task.url) else {
            return self.end_chain(task.chain);
        };
        task.key = key;
        // A shared crawl's chain may go on in another worker, so its hops cannot wait for its end.
        if self.is_shared() || self.ledger.owed.len() > MOST_OWED {
            for hop in task.chain.iter_mut().flat_map(|chain| &mut chain.hops) {
                if std::mem::take(&mut hop.owed) {
                    self.record_owed(hop.record)?;
                }
            }
        }
        if self.is_shared() {
            let intent = self.intent(&task, self.refusal(&task.url, task.role));
            return self.forward(vec![Forward {
                task,
                intent,
                fired,
            }]);
        }
        match self.admit_one(task)? {
            Verdict::New(_) => self.ledger.totals_mut().counts.new_link(),
            Verdict::Known { rule, .. } => self.ledger.totals_mut().counts.duplicate_link(rule),
        }
        Ok(())
    }

    /// Decides for one task, which may be a chain's next hop.
    pub(super) fn admit_one(&mut self, task: Task) -> Result<Verdict, StoreError> {
        let (key, fired, refusal) = (
            task.key,
            self.fired(&task.url),
            self.refusal(&task.url, task.role),
        );
        let before = self.ledger.marks(&[probe(key, refusal)])?.pop().flatten();
        let verdict = self.decide(|| task.clone(), fired, refusal, before)?;
        // If its state has changed, this task has just been given the key.
        let Some(known) =
            before.filter(|mark| mark.state() == verdict.state() && task.chain.is_some())
        else {
            return Ok(verdict);
        };
        if known.status().listed && task.hops().iter().all(|hop| hop.key != key) {
            self.note_linked(key, task.referrer.as_deref().unwrap_or_default())?;
        }
        if Self::may_request(&task, known.state()) {
            // The key stays with its own task. Whichever of the two comes first makes the request.
            self.enqueue(task, Vec::new())?;
        } else {
            self.end_chain(task.chain)?;
        }
        Ok(verdict)
    }

    pub(super) fn end_chain(&mut self, chain: Option<Box<Chain>>) -> Result<(), StoreError> {
        chain.map_or(Ok(()), |chain| self.end_chain_at(&chain, None))
    }

    /// Records the hops that a chain owes, but for `last`, which has a newer answer.
    pub(super) fn end_chain_at(
        &mut self,
        chain: &Chain,
        last: Option<Fingerprint>,
    ) -> Result<(), StoreError> {
        for hop in chain
            .hops
            .iter()
            .filter(|hop| hop.owed && Some(hop.record) != last)
        {
            self.record_owed(hop.record)?;
        }
        self.ledger
            .write(Fact::Marks, vec![Marking::set(chain.ticket, State::Done)])
    }

    pub(super) fn record_all_owed(&mut self) -> Result<(), StoreError> {
        let mut owed: Vec<_> = self
            .ledger
            .owed
            .iter()
            .map(|(&record, &place)| (place, record))
            .collect();
        owed.sort_unstable();
        owed.into_iter()
            .try_for_each(|(_, record)| self.record_owed(record).and_then(|()| self.tend()))
    }

    fn record_owed(&mut self, record: Fingerprint) -> Result<(), StoreError> {
        let Some(&place) = self.ledger.owed.get(&record) else {
            return Ok(());
        };
        let Fact::Redirected { visit, capture, .. } = self.ledger.fact(place)? else {
            return Ok(());
        };
        let previous = self.ledger.visit_of(record)?.map(|(_, previous)| previous);
        let capture = capture
            .as_deref()
            .map(Capture::from_bytes)
            .transpose()
            .at(self.ledger.directory().path())?;
        self.record(visit, previous.as_deref(), capture, Vec::new())
    }
}
