//! Whose turn it is. An origin is awake, snoozed until some time, or waits to be woken.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::Priority;
use super::origin::{OriginId, Origins, QueueState};
use crate::store::Moment;

/// Cold origins get one turn in this many, however busy the others are.
const COLD_TURN: u64 = 16;

#[derive(Default)]
pub(super) struct Schedule {
    /// Awake origins that have a `Host`. A needless entry costs only a look.
    pub ready: VecDeque<OriginId>,
    /// Awake origins that have none. They go second, so that few need one at a time.
    pub cold: VecDeque<OriginId>,
    alarms: BinaryHeap<Reverse<(Moment, OriginId)>>,
    deferred: Vec<OriginId>,
    active: usize,
    front_only: bool,
    turns: u64,
}

impl Schedule {
    pub fn is_open(&self, priority: Priority) -> bool {
        !self.front_only || priority == Priority::FRONT
    }

    pub fn set_front_only(&mut self, origins: &mut Origins, front_only: bool) {
        if std::mem::replace(&mut self.front_only, front_only) && !front_only {
            self.wake_deferred(origins);
        }
    }

    pub fn has_work(&self) -> bool {
        self.active > 0
    }

    /// Counts a turn, and says whether it is a cold origin's.
    pub fn is_cold_turn(&mut self) -> bool {
        self.turns += 1;
        !self.cold.is_empty() && (self.ready.is_empty() || self.turns.is_multiple_of(COLD_TURN))
    }

    pub fn set_state(&mut self, origins: &mut Origins, id: OriginId, state: QueueState) {
        let before = std::mem::replace(&mut origins[id].state, state);
        self.active = self.active + usize::from(state == QueueState::Active)
            - usize::from(before == QueueState::Active);
        if state == QueueState::Deferred && before != state {
            self.deferred.push(id);
        }
    }

    pub fn activate(&mut self, origins: &mut Origins, id: OriginId) {
        self.set_state(origins, id, QueueState::Active);
        self.wake(origins, id);
    }

    pub fn wake(&mut self, origins: &mut Origins, id: OriginId) {
        self.line_for(origins, id)
            .into_iter()
            .for_each(|line| line.push_back(id));
    }

    /// Lets an origin go on before the others, when its last turn made no request.
    pub fn wake_first(&mut self, origins: &mut Origins, id: OriginId) {
        self.line_for(origins, id)
            .into_iter()
            .for_each(|line| line.push_front(id));
    }

    pub fn snooze(&mut self, origins: &mut Origins, id: OriginId, until: Moment) {
        let alarm = &mut origins[id].alarm;
        if *alarm == Moment::default() || until < *alarm {
            *alarm = until;
            self.alarms.push(Reverse((until, id)));
        }
    }

    pub fn next_alarm(&self) -> Option<Moment> {
        self.alarms.peek().map(|alarm| alarm.0.0)
    }

    pub fn wake_due(&mut self, origins: &mut Origins, now: Moment) {
        while let Some(&Reverse((due, id))) = self.alarms.peek().filter(|alarm| alarm.0.0 <= now) {
            self.alarms.pop();
            if origins[id].alarm == due {
                origins[id].alarm = Moment::default();
                self.wake(origins, id);
            }
        }
    }

    /// Marks an origin as awake, and gives the line that it joins unless it was awake already.
    fn line_for(&mut self, origins: &mut Origins, id: OriginId) -> Option<&mut VecDeque<OriginId>> {
        let was_awake = std::mem::replace(&mut origins[id].is_awake, true);
        (!was_awake).then_some(if origins[id].host.is_some() {
            &mut self.ready
        } else {
            &mut self.cold
        })
    }

    fn wake_deferred(&mut self, origins: &mut Origins) {
        for id in std::mem::take(&mut self.deferred) {
            if origins[id].state == QueueState::Deferred {
                self.activate(origins, id);
            }
        }
    }
}
