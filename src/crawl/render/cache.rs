//! The replies that pages share, such as scripts, so that each is fetched once.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use tokio::sync::OnceCell;
use xxhash_rust::xxh3::Xxh3;

use crate::fetch::{Reply, is_transient};
use http::HeaderMap;

const MOST_BYTES: u64 = 32 << 20;
/// About what an entry takes besides its body.
const ENTRY_BYTES: u64 = 2048;

/// A request, and whether the user's secrets may go with it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key(u128);

impl Key {
    pub fn of(url: &str, headers: &HeaderMap, has_secrets: bool) -> Self {
        let mut hash = Xxh3::with_seed(has_secrets.into());
        hash.update(url.split('#').next().unwrap_or(url).as_bytes());
        for (name, value) in headers {
            [b"\n", name.as_str().as_bytes(), b":", value.as_bytes()]
                .iter()
                .for_each(|part| hash.update(part));
        }
        Self(hash.digest128())
    }
}

/// Whoever comes first makes the request, and the others wait for it.
#[derive(Default)]
pub(super) struct Slot {
    pub reply: OnceCell<Arc<Reply>>,
    pub waits_for_turn: Arc<AtomicBool>,
}

#[derive(Default)]
pub(super) struct SharedReplies(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    slots: HashMap<Key, Entry>,
    oldest_first: VecDeque<Key>,
    bytes: u64,
}

struct Entry {
    slot: Arc<Slot>,
    bytes: u64,
    /// It was used again, so it gets a second chance when its turn to go comes.
    is_shared: bool,
}

impl SharedReplies {
    pub fn slot(&self, key: Key) -> Arc<Slot> {
        let entries = &mut *self.entries();
        while entries.bytes > MOST_BYTES
            && let Some(oldest) = entries.oldest_first.pop_front()
        {
            if entries
                .slots
                .get_mut(&oldest)
                .is_some_and(|entry| std::mem::take(&mut entry.is_shared))
            {
                entries.oldest_first.push_back(oldest);
            } else {
                entries.bytes -= entries.slots.remove(&oldest).map_or(0, |entry| entry.bytes);
            }
        }
        let entry = entries
            .slots
            .entry(key)
            .and_modify(|entry| entry.is_shared = true)
            .or_insert_with(|| {
                entries.oldest_first.push_back(key);
                entries.bytes += ENTRY_BYTES;
                Entry {
                    slot: Arc::default(),
                    bytes: ENTRY_BYTES,
                    is_shared: false,
                }
            });
        entry.slot.clone()
    }

    /// The reply to a plain request for a URL, if one is here.
    pub fn get(&self, url: &str) -> Option<Arc<Reply>> {
        self.slot(Key::of(url, &HeaderMap::new(), true))
            .reply
            .get()
            .cloned()
    }

    /// Shares the reply to a plain request.
    pub fn put(&self, url: &str, reply: &Arc<Reply>) {
        let key = Key::of(url, &HeaderMap::new(), true);
        if is_lasting(reply)
            && reply.head.status != 304
            && self.slot(key).reply.set(reply.clone()).is_ok()
        {
            self.count(key, reply);
        }
    }

    /// Counts the body of a reply that has been put in its slot.
    pub fn count(&self, key: Key, reply: &Reply) {
        let entries = &mut *self.entries();
        if let Some(entry) = entries.slots.get_mut(&key) {
            entry.bytes += reply.body.len();
            entries.bytes += reply.body.len();
        }
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether another request would get the same.
pub(super) fn is_lasting(reply: &Reply) -> bool {
    reply.cut.is_none() && !is_transient(reply.head.status)
}
