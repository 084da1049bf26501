//! The newest entries of the exact set, in memory.

use super::{Fingerprint, Value};

/// Shards grow one at a time, so growing never needs twice the memory.
const SHARD_BITS: u32 = 6;
const FIRST_SLOTS: usize = 64;

/// Packed, so that a one-byte value takes one byte. All zeros is an empty slot.
#[derive(Clone, Copy, Default)]
#[repr(C, packed)]
struct Slot<V> {
    key: u128,
    value: V,
}

/// A hash table that needs no hashing, since fingerprints are uniform already. Slots follow the
/// fingerprints' order, so it is almost sorted when the time comes to write a run.
pub(super) struct Table<V> {
    shards: Vec<Shard<V>>,
    /// The one fingerprint that looks like an empty slot.
    zero: Option<V>,
    len: usize,
    /// A shard's share of the memory. It grows past this only if it must.
    most_slots: usize,
}

struct Shard<V> {
    slots: Vec<Slot<V>>,
    len: usize,
}

impl<V: Value> Table<V> {
    /// A table that starts small and grows to `memory` bytes.
    pub fn new(memory: u64) -> Self {
        let shard = |_| Shard {
            slots: vec![Slot::default(); FIRST_SLOTS],
            len: 0,
        };
        let mut table = Self {
            shards: (0..1 << SHARD_BITS).map(shard).collect(),
            zero: None,
            len: 0,
            most_slots: 0,
        };
        table.limit_to(memory);
        table
    }

    /// Changes the limit. A table that is over it shrinks when it is next cleared.
    pub fn limit_to(&mut self, memory: u64) {
        let share = usize::try_from(memory >> SHARD_BITS).unwrap_or(usize::MAX >> SHARD_BITS);
        self.most_slots = (share / size_of::<Slot<V>>()).max(FIRST_SLOTS);
    }

    /// The entries that fit the limit: a little under the load at which a shard grows, since
    /// shards fill unevenly.
    pub fn capacity(&self) -> usize {
        (self.most_slots << SHARD_BITS) / 10 * 7
    }

    pub fn memory_bytes(&self) -> u64 {
        self.shards
            .iter()
            .map(|shard| size_of_val(&shard.slots[..]) as u64)
            .sum()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn prefetch(&self, Fingerprint(key): Fingerprint) {
        let shard = &self.shards[shard_of(key)];
        prefetch_index::prefetch_index(&shard.slots, shard.home(key));
    }

    pub fn get(&self, Fingerprint(key): Fingerprint) -> Option<V> {
        if key == 0 {
            return self.zero;
        }
        let shard = &self.shards[shard_of(key)];
        let slot = shard.slots[shard.probe(key)];
        (slot.key == key).then_some(slot.value)
    }

    pub fn set(&mut self, Fingerprint(key): Fingerprint, value: V) {
        if key == 0 {
            self.len += usize::from(self.zero.replace(value).is_none());
            return;
        }
        let shard = &mut self.shards[shard_of(key)];
        let index = shard.probe(key);
        let was_empty = shard.slots[index].key == 0;
        shard.slots[index] = Slot { key, value };
        if was_empty {
            self.len += 1;
            shard.len += 1;
            if shard.len * 4 > shard.slots.len() * 3 {
                shard.grow(self.most_slots);
            }
        }
    }

    /// Every entry, in the order of the fingerprints.
    pub fn sorted(&self) -> impl Iterator<Item = (Fingerprint, V)> {
        let shards = self.shards.iter().flat_map(|shard| {
            let filled = shard.slots.iter().filter(|slot| slot.key != 0);
            let mut entries: Vec<_> = filled
                .map(|slot| (Fingerprint(slot.key), slot.value))
                .collect();
            entries.sort_unstable_by_key(|&(key, _)| key);
            entries
        });
        self.zero
            .map(|value| (Fingerprint(0), value))
            .into_iter()
            .chain(shards)
    }

    /// Empties the table and keeps its memory, up to the limit.
    pub fn clear(&mut self) {
        for shard in &mut self.shards {
            if shard.slots.len() > self.most_slots {
                shard.slots = vec![Slot::default(); self.most_slots];
            } else {
                shard.slots.fill(Slot::default());
            }
            shard.len = 0;
        }
        (self.zero, self.len) = (None, 0);
    }
}

fn shard_of(key: u128) -> usize {
    (key >> (128 - SHARD_BITS)) as usize
}

impl<V: Value> Shard<V> {
    fn home(&self, key: u128) -> usize {
        super::scale(key << SHARD_BITS, self.slots.len() as u64) as usize
    }

    /// The slot that holds `key`, or the empty one where it belongs.
    fn probe(&self, key: u128) -> usize {
        let mut index = self.home(key);
        loop {
            let found = self.slots[index].key;
            if found == key || found == 0 {
                return index;
            }
            index = if index + 1 == self.slots.len() {
                0
            } else {
                index + 1
            };
        }
    }

    fn grow(&mut self, most_slots: usize) {
        let slots = match self.slots.len() {
            slots if slots < most_slots => (slots * 3 / 2).min(most_slots),
            slots => slots * 9 / 8,
        };
        let larger = vec![Slot::default(); slots];
        for slot in std::mem::replace(&mut self.slots, larger) {
            if slot.key != 0 {
                let index = self.probe(slot.key);
                self.slots[index] = slot;
            }
        }
    }
}
