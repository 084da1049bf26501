//! What becomes of one URL: queued, held, skipped, or merged into one that is known.

use super::SkipList;
use crate::action::Action;
use crate::bloom::Fingerprint;
use crate::canon::{AppliedRules, Parts, Rule};
use crate::crawldb::{CrawlDb, Event, Index, KeyState, Task, UrlState, Why};
use crate::frontier::Priority;
use crate::page::{Format, Hints};
use crate::scope::{LinkContext, Policy, Reason, Role};
use crate::store::{Moment, Offset, StoreError};

/// How many of a key's other spellings are tried when the first is skipped.
const MOST_STAND_INS: usize = 10_000;

#[derive(Clone, Copy)]
pub(in crate::crawl) struct Verdict {
    pub is_new: bool,
    /// The key's state now. That of a skipped spelling is `Indexed`.
    pub state: UrlState,
    /// The rule that merged it, unless it is spelled like the first.
    pub rule: Option<Rule>,
    /// The key has just been given to this task.
    took_key: bool,
}

/// Applies the policy to what the crawl DB knows.
pub(in crate::crawl) struct Decider<'a> {
    pub db: &'a mut CrawlDb,
    pub policy: &'a Policy,
    pub(super) skip_list: &'a SkipList,
}

/// A skipped spelling is remembered apart from its key, which it must not use up.
pub(super) fn lookup_key(key: Fingerprint, skip: Option<Reason>) -> Fingerprint {
    skip.map_or(key, |_| Index::Skipped.on(key))
}

/// Whether a chain's hop may be requested while its key is in `state`.
pub(in crate::crawl) fn may_request(task: &Task, state: UrlState) -> bool {
    match state {
        UrlState::Queued
        | UrlState::Forgotten
        | UrlState::Unclaimed
        | UrlState::TemporaryRedirect => true,
        UrlState::PermanentRedirect => task.hops().iter().any(|hop| hop.key == task.key),
        UrlState::Held | UrlState::Done | UrlState::Failed | UrlState::Indexed => false,
    }
}

impl Decider<'_> {
    /// Why this spelling is not to be requested, as far as can be told now.
    pub fn skip_reason(&self, url: &str, context: LinkContext) -> Option<Reason> {
        let permission = self.db.frontier().permission(Parts::of(url), Moment::now());
        let is_listed = || context.role.rights().is_page && self.skip_list.has(url);
        self.policy
            .skip(url, context, self.db.roots(), permission)
            .or_else(|| is_listed().then_some(Reason::SkipList))
    }

    /// Why this page has to wait, or else where it belongs in the frontier. Nothing holds back a URL
    /// that has been requested before.
    pub fn assess(&mut self, task: &Task) -> Result<Result<Priority, Why>, StoreError> {
        let limit = self.policy.max_pages_per_host.0;
        let host_pages = limit.map_or(0, |_| {
            self.db.frontier().pages_of_host(Parts::of(&task.url))
        });
        let mut why = self
            .policy
            .hold(
                &task.url,
                LinkContext {
                    host_pages,
                    ..task.context()
                },
            )
            .map(Why::from);
        let mut class = 0;
        // A redirect's target is judged by the link that led to the redirect.
        if why.is_none() && task.role.rights().is_judged && task.chain.is_none() {
            let outlook = self.db.outlook(task, self.policy.learns);
            class = outlook.class;
            let hold = outlook.hold.filter(|_| !self.policy.allows_trap(&task.url));
            why = hold.map(|(reason, evidence)| Why {
                reason,
                evidence: Some(evidence),
            });
        }
        if let Some(why) = why
            && !self.db.was_requested(&task.url)?
        {
            let is_guess = why.reason.is_trap() || why.reason.is_learned();
            if !is_guess || self.db.state_of(Index::Listed.on(task.key))?.is_none() {
                return Ok(Err(why));
            }
        }
        Ok(Ok(self.priority(task, class)))
    }

    fn priority(&self, task: &Task, class: u8) -> Priority {
        match self.policy.max_depth.0 {
            Some(_) => Priority::new(task.level(), class),
            None if task.is_page() => Priority::new(0, class),
            None => Priority::LAST,
        }
    }

    /// Decides for one task, which may be a chain's next hop or a sitemap.
    pub fn admit(&mut self, task: Task) -> Result<Verdict, StoreError> {
        let (key, applied) = (task.key, self.db.keys().applied(&task.url));
        if !task.is_page() {
            let known = self.db.state_of(key)?;
            let took_key = matches!(
                known.unwrap_or_default().state(),
                UrlState::Unclaimed | UrlState::Held
            );
            if took_key {
                let priority = self.priority(&task, 0);
                self.db.queue(task, applied, known, priority)?;
            }
            return Ok(Verdict {
                is_new: false,
                state: UrlState::Queued,
                rule: None,
                took_key,
            });
        }
        let skip = self.skip_reason(&task.url, task.context());
        let known = self.db.states_of(&[lookup_key(key, skip)])?.pop().flatten();
        let verdict = self.decide(|| task.clone(), task.role, applied, skip, known)?;
        let Some(known) = known.filter(|_| !verdict.took_key && task.chain.is_some()) else {
            return Ok(verdict);
        };
        if known.status().listed && task.hops().iter().all(|hop| hop.key != key) {
            self.db
                .link(key, task.referrer.as_deref().unwrap_or_default())?;
        }
        match may_request(&task, known.state()) {
            // The key stays with its own task. Whichever of the two comes first makes the request.
            true => self.db.queue_hop(task)?,
            false => self.db.end_chain(task.chain)?,
        }
        Ok(verdict)
    }

    /// Decides for a URL whose [`lookup_key`] has the state `known`.
    /// `task` is called only if it is needed, so a plain repeat allocates nothing.
    pub(super) fn decide(
        &mut self,
        task: impl Fn() -> Task,
        role: Role,
        applied: AppliedRules,
        skip: Option<Reason>,
        known: Option<KeyState>,
    ) -> Result<Verdict, StoreError> {
        let Some(first) = known.filter(|known| known.is_claimed()) else {
            let task = task();
            let mut is_new = true;
            if skip.is_none()
                && let Some((skipped, is_final)) = self.skipped_for_its_link(&task)?
            {
                if is_final {
                    self.db.end_chain(task.chain)?;
                    return Ok(Verdict {
                        is_new: false,
                        state: UrlState::Indexed,
                        rule: None,
                        took_key: false,
                    });
                }
                self.db.unskip(task.key, skipped)?;
                is_new = false;
            }
            let state = match skip {
                Some(reason) => self
                    .db
                    .skip(task, known, reason)
                    .map(|()| UrlState::Indexed),
                None => self.queue_or_hold(task, applied, known),
            }?;
            return Ok(Verdict {
                is_new,
                state,
                rule: None,
                took_key: true,
            });
        };
        let rule = self.merge(&task, applied, first)?;
        let mut verdict = Verdict {
            is_new: false,
            state: first.state(),
            rule,
            took_key: false,
        };
        if skip.is_some() {
            return Ok(verdict);
        }
        // A shorter way, or one that is no trap, releases a held page.
        verdict.took_key = match first.state() {
            UrlState::Held => self.assess(&task())?.is_ok(),
            _ => self.is_promotion(role, first)?,
        };
        if role == Role::Listed && !first.status().listed {
            self.keep_listed(task(), first, verdict.took_key)?;
        }
        if verdict.took_key {
            let mut task = task();
            task.is_promoted = first.state().is_fetched();
            verdict.state = self.queue_or_hold(task, applied, known)?;
        }
        Ok(verdict)
    }

    /// A sitemap lists what a link had found. It is never held, and it is no orphan.
    fn keep_listed(
        &mut self,
        listed: Task,
        first: KeyState,
        takes_key: bool,
    ) -> Result<(), StoreError> {
        if !takes_key {
            let index = Index::Listed.on(listed.key);
            return self
                .db
                .state_of(index)?
                .map_or_else(|| self.db.update(index, UrlState::Indexed), |_| Ok(()));
        }
        let linked_from = self.db.task(first.offset())?.referrer;
        linked_from.map_or(Ok(()), |from| self.db.link(listed.key, &from))
    }

    /// Takes back a queued task that turns out to be skipped or held. Its entry is at `offset`.
    pub fn withdraw(&mut self, task: &Task, offset: Offset, why: Why) -> Result<(), StoreError> {
        let reason = why.reason;
        if !task.is_page() {
            let problem =
                (task.referrer.as_ref()).map(|_| format!("not read, since {}", reason.describe()));
            return self
                .db
                .record_sitemap(task.clone(), UrlState::Held, 0, problem);
        }
        let known = self
            .db
            .state_of(task.key)?
            .filter(|known| known.offset() == offset);
        match (reason.is_hold(), known) {
            (true, Some(_)) => {
                self.db
                    .hold(task.clone(), self.db.keys().applied(&task.url), known, why)
            }
            (true, None) => self.db.end_chain(task.chain.clone()),
            (false, _) => {
                let skipped = self.db.state_of(Index::Skipped.on(task.key))?;
                self.db.skip(task.clone(), skipped, reason)?;
                known.map_or(Ok(()), |_| {
                    self.db
                        .unclaim(task)
                        .and_then(|()| self.find_stand_in(task))
                })
            }
        }
    }

    /// Gives a free key to the newest of its other spellings that is not skipped.
    pub(super) fn find_stand_in(&mut self, skipped: &Task) -> Result<(), StoreError> {
        let mut next = self
            .db
            .state_of(Index::Merged.on(skipped.key))?
            .map(KeyState::offset);
        for _ in 0..MOST_STAND_INS {
            let Some(Event::Merged { task, earlier, .. }) =
                next.map(|at| self.db.event(at)).transpose()?
            else {
                break;
            };
            // Each spelling stands in once, or two skipped ones could take turns for ever.
            let spelling = Index::Spelling.on(self.db.keys().spelling(&task.url));
            let is_unused =
                self.db.state_of(spelling)?.unwrap_or_default().state() == UrlState::Indexed;
            if is_unused
                && task.url != skipped.url
                && self.skip_reason(&task.url, task.context()).is_none()
            {
                self.db.update(spelling, UrlState::Done)?;
                let (applied, known) = (
                    self.db.keys().applied(&task.url),
                    self.db.state_of(task.key)?,
                );
                return self.queue_or_hold(task, applied, known).map(drop);
            }
            next = earlier;
        }
        Ok(())
    }

    pub(super) fn queue_or_hold(
        &mut self,
        task: Task,
        applied: AppliedRules,
        known: Option<KeyState>,
    ) -> Result<UrlState, StoreError> {
        match self.assess(&task)? {
            Err(why) => self
                .db
                .hold(task, applied, known, why)
                .map(|()| UrlState::Held),
            Ok(priority) => {
                let priority = if task.chain.is_some() {
                    Priority::FRONT
                } else {
                    priority
                };
                self.db
                    .queue(task, applied, known, priority)
                    .map(|()| UrlState::Queued)
            }
        }
    }

    /// Whether a key is worth taking from a lower role: it still waits, or where it led was judged
    /// by that role.
    fn is_promotion(&mut self, role: Role, known: KeyState) -> Result<bool, StoreError> {
        if !role.outranks(if known.status().is_asset {
            Role::Asset
        } else {
            Role::Link
        }) {
            return Ok(false);
        }
        Ok(match self.db.event(known.offset())? {
            Event::Queued { task, .. } => role.outranks(task.role),
            Event::Redirected { visit, .. } => role.outranks(visit.role),
            Event::Recorded(visit) if visit.role.rights().is_embedded && visit.is_success() => {
                Format::of(visit.page.content_type.as_deref()).may_be_html()
            }
            _ => false,
        })
    }

    /// The rule that merges a spelling into the one that has its key.
    fn merge(
        &mut self,
        task: impl Fn() -> Task,
        applied: AppliedRules,
        known: KeyState,
    ) -> Result<Option<Rule>, StoreError> {
        if applied.is_empty() && !known.status().respelled {
            return Ok(None);
        }
        let (task, first) = (task(), self.db.task(known.offset())?.url);
        let rule = applied
            .merging(self.db.keys().applied(&first))
            .filter(|_| first != task.url);
        rule.map_or(Ok(()), |rule| self.db.merge(task, rule))
            .map(|()| rule)
    }

    /// The skip of a URL that was due to its link alone, and whether that is final. A plain link
    /// outweighs `nofollow` or another method, but an icon does not outweigh the words "Log out".
    fn skipped_for_its_link(
        &mut self,
        task: &Task,
    ) -> Result<Option<(KeyState, bool)>, StoreError> {
        let counts = &self.db.totals().counts.not_fetched;
        if counts[Reason::Nofollow] + counts[Reason::Action] > 0
            && let Some(skipped) = self.db.skip_of(task.key)?
            && let Event::NotFetched {
                task: first,
                reason: Reason::Nofollow | Reason::Action,
                ..
            } = self.db.event(skipped.offset())?
        {
            let context = LinkContext {
                action: first.hints.action,
                ..task.context()
            };
            let is_final = context.action != Action::OtherMethod
                && self.skip_reason(&task.url, context).is_some();
            return Ok(Some((skipped, is_final)));
        }
        Ok(None)
    }

    /// Whether a link that says not to follow it can keep its URL from being fetched. If its words
    /// are the reason, that is so even after a plain link has queued the URL.
    pub(super) fn heeds_link(
        &mut self,
        key: Fingerprint,
        action: Action,
    ) -> Result<bool, StoreError> {
        let known = self.db.state_of(key)?.unwrap_or_default();
        if known.state().is_queued()
            && !matches!(action, Action::None | Action::OtherMethod)
            && let task = self.db.task(known.offset())?
            && task.role == Role::Link
            && task.chain.is_none()
            && !self.db.was_requested(&task.url)?
            && !self.db.frontier().is_claimed(key)
        {
            let task = Task {
                hints: Hints {
                    action,
                    ..task.hints
                },
                ..task
            };
            self.withdraw(&task, known.offset(), Reason::Action.into())?;
            return Ok(true);
        }
        Ok(matches!(
            known.state(),
            UrlState::Unclaimed | UrlState::Held
        ))
    }
}
