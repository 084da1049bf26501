//! The queue between the threads that read and the one that decides.
//!
//! It keeps the order in which items were read, and is emptied all at once. So a batch is one line
//! behind a slow pipe, and grows when deciding is slow: first in memory, and then as a [`Spill`].

use std::mem;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::item::Item;
use super::keyed_batch::KeyedBatch;
use super::spill::{Spill, SpillLimits};
use crate::store::StoreError;

#[derive(Default)]
pub(super) struct Backlog {
    queue: Mutex<Queue>,
    has_room: Condvar,
    has_items: Condvar,
}

/// How much may gather.
#[derive(Default)]
pub(super) struct Limits {
    pub memory: u64,
    /// `None` if nothing may overflow to disk.
    pub spill: Option<SpillLimits>,
}

/// What has gathered. The spill comes after the items.
#[derive(Default)]
pub(super) struct Gathered {
    pub items: Vec<Item>,
    pub spill: Option<Result<Spill, StoreError>>,
    bytes: u64,
}

#[derive(Default)]
struct Queue {
    gathered: Gathered,
    limits: Limits,
    /// The number of the item that comes next.
    turn: u64,
    closed: bool,
}

impl Queue {
    fn fits_in_memory(&self, item: &Item) -> bool {
        let Gathered {
            items,
            spill,
            bytes,
        } = &self.gathered;
        spill.is_none() && (items.is_empty() || bytes + item.bytes() <= self.limits.memory)
    }

    fn fits_on_disk(&self, item: &Item) -> bool {
        matches!(item, Item::Rows(_))
            && match &self.gathered.spill {
                None => self.limits.spill.is_some(),
                Some(spill) => spill.as_ref().is_ok_and(Spill::has_room),
            }
    }

    fn overflow(&mut self, keyed: &KeyedBatch) {
        let begun = self.gathered.spill.take();
        let spill = begun.or_else(|| self.limits.spill.as_mut().map(Spill::new));
        self.gathered.spill = spill.map(|spill| spill?.with(keyed));
    }
}

impl Backlog {
    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds the item numbered `turn`, after all before it and once there is room. Returns `false`
    /// if the queue is closed.
    pub fn push(&self, turn: u64, item: Item) -> bool {
        let must_wait = |queue: &mut Queue| {
            let has_room = queue.fits_in_memory(&item) || queue.fits_on_disk(&item);
            !queue.closed && (queue.turn != turn || !has_room)
        };
        let mut queue = self
            .has_room
            .wait_while(self.lock(), must_wait)
            .unwrap_or_else(PoisonError::into_inner);
        if queue.closed {
            return false;
        }
        match &item {
            Item::Rows(keyed) if !queue.fits_in_memory(&item) => queue.overflow(keyed),
            _ => {
                queue.gathered.bytes += item.bytes();
                queue.gathered.items.push(item);
            }
        }
        queue.turn += 1;
        drop(queue);
        self.has_items.notify_one();
        self.has_room.notify_all();
        true
    }

    /// Takes all that has gathered, waiting up to `patience` for something, and sets the limits
    /// from now on. Returns `None` if the queue is closed.
    pub fn take(&self, patience: Duration, limits: Limits) -> Option<Gathered> {
        let is_idle = |queue: &mut Queue| queue.gathered.items.is_empty() && !queue.closed;
        let waited = self
            .has_items
            .wait_timeout_while(self.lock(), patience, is_idle);
        let (mut queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
        queue.limits = limits;
        self.has_room.notify_all();
        (!queue.closed).then(|| mem::take(&mut queue.gathered))
    }

    /// Returns once no spill is gathering, which one does only while the decider is behind.
    pub fn wait_for_decider(&self) {
        let is_behind = |queue: &mut Queue| queue.gathered.spill.is_some() && !queue.closed;
        drop(self.has_room.wait_while(self.lock(), is_behind));
    }

    pub fn is_closed(&self) -> bool {
        self.lock().closed
    }

    pub fn close(&self) {
        self.lock().closed = true;
        self.has_items.notify_all();
        self.has_room.notify_all();
    }
}
