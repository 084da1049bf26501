//! Choosing the next entry: origins take turns, and levels open one after another.

use std::cmp::Reverse;
use std::time::Duration;

use super::origin::{Access, Standing};
use super::{Frontier, Lane, Moment, OriginId};
use crate::bloom::Fingerprint;
use crate::store::{Checkpoints, Position, StoreError};

/// The crawl does not stay up for a rest that is longer than this.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// An origin with this many retries waiting starts nothing new.
const MOST_RETRIES_WAITING: usize = 1024;
/// Cold origins get one turn in this many, however busy the live ones are.
const COLD_TURN: u64 = 16;

/// An entry whose turn has come. It stays where it is until it is started, discarded or moved.
#[derive(Clone, Copy)]
pub(crate) struct Offer {
    pub origin: OriginId,
    pub position: Position,
    /// `None` for a retry.
    pub(super) lane: Option<Lane>,
}

impl Offer {
    pub fn is_retry(self) -> bool {
        self.lane.is_none()
    }
}

impl Frontier {
    /// The next entry to look at. Each offer must be answered before the next is asked for.
    pub fn offer(
        &mut self,
        now: Moment,
        checkpoints: &mut Checkpoints,
    ) -> Result<Option<Offer>, StoreError> {
        while let Some(&Reverse((due, id))) = self.alarms.peek().filter(|alarm| alarm.0.0 <= now) {
            self.alarms.pop();
            if self[id].alarm == due {
                self[id].alarm = Moment::default();
                self.wake(id);
            }
        }
        while self.active > 0 || self.open_next_level() {
            let Some(id) = self.next_origin(now) else {
                break;
            };
            self[id].is_awake = false;
            let offer = self.look_at(id, now, checkpoints)?;
            if offer.is_some() {
                return Ok(offer);
            }
            self.pass_server_on(id);
        }
        Ok(None)
    }

    /// Drops an entry that needs no request.
    pub fn discard(&mut self, offer: Offer) {
        self.take(offer);
        self.release(offer.position);
        self.wake_first(offer.origin);
    }

    /// Moves an entry to the back of `lane`.
    pub fn postpone(&mut self, offer: Offer, lane: Lane) {
        self.discard(offer);
        self.push(offer.origin, lane, offer.position);
    }

    /// If another entry is at work on `key`, sets this one aside until that has an outcome.
    pub fn follow_if_claimed(&mut self, offer: Offer, key: Fingerprint) -> bool {
        let leader = self
            .claimed_keys
            .get(&key)
            .filter(|&&leader| leader != offer.position);
        let Some(claim) = leader.and_then(|leader| self.claims.get_mut(leader)) else {
            return false;
        };
        claim.followers.push((offer.position, offer.origin));
        self.discard(offer);
        true
    }

    /// Closes every lane but the front one, or opens them again.
    pub fn set_front_only(&mut self, front_only: bool) {
        if std::mem::replace(&mut self.front_only, front_only) && !front_only {
            self.wake_deferred();
        }
    }

    /// Whether nothing more will be offered, unless something in flight leads to more.
    pub fn is_drained(&mut self) -> bool {
        self.active == 0 && !self.open_next_level()
    }

    /// When an origin that snoozes will next be due.
    pub fn next_alarm(&self) -> Option<Moment> {
        self.alarms.peek().map(|alarm| alarm.0.0)
    }

    fn next_origin(&mut self, now: Moment) -> Option<OriginId> {
        self.turns += 1;
        let cold_goes = self.ready.is_empty() || self.turns.is_multiple_of(COLD_TURN);
        if cold_goes && !self.cold.is_empty() && self.make_room(now) {
            return self.cold.pop_front();
        }
        self.ready.pop_front()
    }

    fn look_at(
        &mut self,
        id: OriginId,
        now: Moment,
        checkpoints: &mut Checkpoints,
    ) -> Result<Option<Offer>, StoreError> {
        let open = if self.front_only {
            Lane::FRONT
        } else {
            self.level
        };
        let origin = &self[id];
        let lane = origin.first_lane().filter(|&lane| lane <= open);
        let is_quiet = origin.in_flight == 0 && !origin.is_preparing;
        if lane.is_none() && !origin.has_retries() {
            if is_quiet {
                self.set_standing(
                    id,
                    if origin.lanes.is_empty() {
                        Standing::Idle
                    } else {
                        Standing::Deferred
                    },
                );
            }
            return Ok(None);
        }
        let rest_until = self
            .host(id)
            .map(|origin| origin.rest_until)
            .max()
            .unwrap_or_default();
        if is_quiet {
            let stalls = origin.is_down || rest_until.since(now) > LONGEST_WAIT + self.period(id);
            self.set_standing(
                id,
                if stalls {
                    Standing::Stalled
                } else {
                    Standing::Active
                },
            );
            if stalls && rest_until > now {
                // So that it can be retired, and leave its memory to others.
                self.requeue_retries(id);
            }
        }
        if rest_until > now {
            self.snooze(id, rest_until);
            return Ok(None);
        }
        let origin = &self[id];
        // A host that has been resting is tried with one request, not with a burst.
        let cap = if origin.rests > 0 {
            1
        } else {
            self.settings.per_host
        };
        if origin.is_preparing || self.host(id).map(|origin| origin.in_flight).sum::<u32>() >= cap {
            return Ok(None);
        }
        if is_quiet && self.give_way(id, now) {
            return Ok(None);
        }
        let mut lane = lane.filter(|&lane| lane != Lane::LAST || is_quiet);
        if let Some(live) = &mut self[id].live {
            if lane.is_none() && is_quiet && live.retries.is_empty() {
                // No other URL is left to show that the host is up, so robots.txt must.
                live.end_trial();
                if let Access::Known { until, .. } = &mut live.access {
                    *until = now;
                }
            }
            lane = lane.filter(|_| {
                live.retries.len() + live.on_trial.len() < MOST_RETRIES_WAITING
                    || live.retries.is_empty()
            });
            match live.retries.peek() {
                Some(&Reverse((due, position))) if due <= now => {
                    return Ok(Some(Offer {
                        origin: id,
                        position,
                        lane: None,
                    }));
                }
                Some(&Reverse((due, _))) => self.snooze(id, due),
                None => {}
            }
        }
        let Some(lane) = lane else { return Ok(None) };
        let queue = self[id].lane_mut(lane);
        let held = queue.held();
        let position = queue.front(checkpoints)?;
        self.taken_in += queue.held().saturating_sub(held);
        Ok(position.map(|position| Offer {
            origin: id,
            position,
            lane: Some(lane),
        }))
    }

    /// Removes an offered entry from its queue, or from the retries.
    pub(super) fn take(&mut self, offer: Offer) {
        let origin = &mut self[offer.origin];
        match (offer.lane, &mut origin.live) {
            (Some(lane), _) => {
                origin.lane_mut(lane).pop();
                origin.lanes.retain(|(_, queue)| !queue.is_empty());
            }
            (None, Some(live)) => drop(live.retries.pop()),
            (None, None) => {}
        }
    }

    /// Ends a claim, and queues the entries that waited for it.
    pub(super) fn release(&mut self, position: Position) -> Option<(OriginId, Lane)> {
        let claim = self.claims.remove(&position)?;
        self.claimed_keys.remove(&claim.key);
        if let Some(live) = &mut self[claim.origin].live {
            live.claimed -= 1;
        }
        for (follower, origin) in claim.followers {
            self.push(origin, Lane::FRONT, follower);
        }
        Some((claim.origin, claim.lane))
    }

    /// Lets an origin go on before the others, when its last turn made no request.
    pub(super) fn wake_first(&mut self, id: OriginId) {
        if !std::mem::replace(&mut self[id].is_awake, true) {
            if self[id].live.is_some() {
                self.ready.push_front(id)
            } else {
                self.cold.push_front(id)
            }
        }
    }

    pub(super) fn snooze(&mut self, id: OriginId, until: Moment) {
        let alarm = &mut self[id].alarm;
        if *alarm == Moment::default() || until < *alarm {
            *alarm = until;
            self.alarms.push(Reverse((until, id)));
        }
    }

    fn open_next_level(&mut self) -> bool {
        if self.front_only {
            return false;
        }
        let waiting = self
            .deferred
            .iter()
            .map(|&id| &self[id])
            .filter(|origin| origin.standing == Standing::Deferred);
        let Some(next) = waiting.filter_map(|origin| origin.first_lane()).min() else {
            return false;
        };
        self.level = next;
        self.wake_deferred();
        true
    }

    fn wake_deferred(&mut self) {
        for id in std::mem::take(&mut self.deferred) {
            if self[id].standing == Standing::Deferred {
                self.activate(id);
            }
        }
    }
}
