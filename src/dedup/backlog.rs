//! The queue between the threads that read and the one that decides.
//!
//! It is bounded in bytes, keeps the order in which items were read, and is emptied all at once.
//! So a batch is one line behind a slow pipe, and as large as memory allows when deciding is slow.

use std::mem;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(super) struct Backlog<T> {
    queue: Mutex<Queue<T>>,
    has_room: Condvar,
    has_items: Condvar,
}

struct Queue<T> {
    items: Vec<T>,
    bytes: u64,
    limit: u64,
    /// The number of the item that comes next.
    turn: u64,
    closed: bool,
}

impl<T> Backlog<T> {
    pub fn new() -> Self {
        let queue = Queue {
            items: Vec::new(),
            bytes: 0,
            limit: 0,
            turn: 0,
            closed: false,
        };
        Self {
            queue: Mutex::new(queue),
            has_room: Condvar::new(),
            has_items: Condvar::new(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Queue<T>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds the item numbered `turn`, after all before it and once there is room. Returns `false`
    /// if the queue is closed.
    pub fn push(&self, turn: u64, item: T, bytes: u64) -> bool {
        let must_wait = |queue: &mut Queue<T>| {
            let is_full = !queue.items.is_empty() && queue.bytes + bytes > queue.limit;
            !queue.closed && (queue.turn != turn || is_full)
        };
        let mut queue = self
            .has_room
            .wait_while(self.lock(), must_wait)
            .unwrap_or_else(PoisonError::into_inner);
        if queue.closed {
            return false;
        }
        queue.items.push(item);
        queue.bytes += bytes;
        queue.turn += 1;
        drop(queue);
        self.has_items.notify_one();
        self.has_room.notify_all();
        true
    }

    /// Takes all items, waiting up to `patience` for one, and lets `limit` bytes gather from now
    /// on. Returns `None` if the queue is closed.
    pub fn take(&self, patience: Duration, limit: u64) -> Option<Vec<T>> {
        let is_idle = |queue: &mut Queue<T>| queue.items.is_empty() && !queue.closed;
        let waited = self
            .has_items
            .wait_timeout_while(self.lock(), patience, is_idle);
        let (mut queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
        (queue.bytes, queue.limit) = (0, limit);
        self.has_room.notify_all();
        (!queue.closed).then(|| mem::take(&mut queue.items))
    }

    /// The bytes that may gather.
    pub fn limit(&self) -> u64 {
        self.lock().limit
    }

    pub fn close(&self) {
        self.lock().closed = true;
        self.has_items.notify_all();
        self.has_room.notify_all();
    }
}
