//! The newest entries of the exact set, in memory.

use std::{iter, mem};

use prefetch_index::prefetch_index;

use super::{Fingerprint, Value};

/// Shards grow one at a time, so growing never needs twice the memory.
const SHARD_BITS: u32 = 6;
/// Shards are made of pages of one size, so that what one frees as it grows, the next one reuses.
const PAGE_BYTES: usize = 4096;
/// A shard doubles while that wastes little, and then grows by thirds.
const DOUBLING_PAGES: usize = 64;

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
    most_pages: usize,
}

struct Shard<V> {
    pages: Vec<Box<[Slot<V>]>>,
    len: usize,
}

impl<V: Value> Table<V> {
    /// A table that starts small and grows to `memory` bytes.
    pub fn new(memory: u64) -> Self {
        let mut table = Self {
            shards: Self::shards_of(1),
            zero: None,
            len: 0,
            most_pages: 0,
        };
        table.limit_to(memory);
        table
    }

    fn shards_of(pages: usize) -> Vec<Shard<V>> {
        iter::repeat_with(|| Shard::new(pages))
            .take(1 << SHARD_BITS)
            .collect()
    }

    /// Changes the limit. A table that is over it shrinks when it is next cleared.
    pub fn limit_to(&mut self, memory: u64) {
        let memory = usize::try_from(memory).unwrap_or(usize::MAX);
        self.most_pages = ((memory >> SHARD_BITS) / PAGE_BYTES).max(1);
    }

    /// The entries that fit the limit: a little under the load at which a shard grows, since
    /// shards fill unevenly.
    pub fn capacity(&self) -> usize {
        ((self.most_pages * Shard::<V>::PAGE_SLOTS) << SHARD_BITS) / 10 * 7
    }

    pub fn memory_bytes(&self) -> u64 {
        self.shards
            .iter()
            .map(|shard| (shard.pages.len() * PAGE_BYTES) as u64)
            .sum()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// A search often runs on into the next cache line, so that one is fetched too.
    #[inline]
    pub fn prefetch(&self, Fingerprint(key): Fingerprint) {
        let shard = &self.shards[shard_of(key)];
        let home = shard.home(key);
        let (page, at) = (home / Shard::<V>::PAGE_SLOTS, home % Shard::<V>::PAGE_SLOTS);
        prefetch_index(&shard.pages[page], at);
        prefetch_index(
            &shard.pages[page],
            at + 64_usize.div_ceil(size_of::<Slot<V>>()),
        );
    }

    #[inline]
    pub fn get(&self, Fingerprint(key): Fingerprint) -> Option<V> {
        if key == 0 {
            return self.zero;
        }
        let shard = &self.shards[shard_of(key)];
        let slot = shard.slot(shard.probe(key));
        (slot.key == key).then_some(slot.value)
    }

    pub fn set(&mut self, Fingerprint(key): Fingerprint, value: V) {
        if key == 0 {
            self.len += usize::from(self.zero.replace(value).is_none());
            return;
        }
        let shard = &mut self.shards[shard_of(key)];
        if shard.put(Slot { key, value }) {
            self.len += 1;
            if shard.len * 4 > shard.slots() * 3 {
                shard.grow(self.most_pages);
            }
        }
    }

    /// Every entry, in the order of the fingerprints, a shard at a time.
    pub fn sorted(&self) -> impl Iterator<Item = Vec<(Fingerprint, V)>> {
        let shards = self.shards.iter().map(|shard| {
            let mut entries = Vec::with_capacity(shard.len);
            entries.extend(
                shard
                    .filled()
                    .map(|slot| (Fingerprint(slot.key), slot.value)),
            );
            entries.sort_unstable_by_key(|&(key, _)| key);
            entries
        });
        self.zero
            .map(|value| vec![(Fingerprint(0), value)])
            .into_iter()
            .chain(shards)
    }

    /// Empties the table and keeps its memory, up to the limit.
    pub fn clear(&mut self) {
        if self
            .shards
            .iter()
            .any(|shard| shard.pages.len() > self.most_pages)
        {
            // All pages go first: the allocator cannot give back memory with a few left in it.
            self.shards.clear();
            self.shards = Self::shards_of(1);
        }
        for shard in &mut self.shards {
            shard
                .pages
                .iter_mut()
                .for_each(|page| page.fill(Slot::default()));
            shard.len = 0;
        }
        (self.zero, self.len) = (None, 0);
    }
}

fn shard_of(key: u128) -> usize {
    (key >> (128 - SHARD_BITS)) as usize
}

impl<V: Value> Shard<V> {
    const PAGE_SLOTS: usize = PAGE_BYTES / size_of::<Slot<V>>();

    fn new(pages: usize) -> Self {
        Self {
            pages: vec![vec![Slot::default(); Self::PAGE_SLOTS].into(); pages],
            len: 0,
        }
    }

    fn slots(&self) -> usize {
        self.pages.len() * Self::PAGE_SLOTS
    }

    fn slot(&self, index: usize) -> Slot<V> {
        self.pages[index / Self::PAGE_SLOTS][index % Self::PAGE_SLOTS]
    }

    fn filled(&self) -> impl Iterator<Item = Slot<V>> {
        self.pages
            .iter()
            .flat_map(|page| page.iter().copied())
            .filter(|slot| slot.key != 0)
    }

    fn home(&self, key: u128) -> usize {
        super::scale(key << SHARD_BITS, self.slots() as u64) as usize
    }

    /// The slot that holds `key`, or the empty one where it belongs.
    #[inline]
    fn probe(&self, key: u128) -> usize {
        let mut index = self.home(key);
        loop {
            let found = self.slot(index).key;
            if found == key || found == 0 {
                return index;
            }
            index = if index + 1 == self.slots() {
                0
            } else {
                index + 1
            };
        }
    }

    /// Returns whether the key is new.
    #[inline]
    fn put(&mut self, slot: Slot<V>) -> bool {
        let index = self.probe(slot.key);
        let old = mem::replace(
            &mut self.pages[index / Self::PAGE_SLOTS][index % Self::PAGE_SLOTS],
            slot,
        );
        self.len += usize::from(old.key == 0);
        old.key == 0
    }

    fn grow(&mut self, most_pages: usize) {
        let pages = match self.pages.len() {
            pages if pages >= most_pages => (pages * 9).div_ceil(8),
            pages if pages < DOUBLING_PAGES => (pages * 2).min(most_pages),
            pages => (pages * 4 / 3).min(most_pages),
        };
        for slot in mem::replace(self, Self::new(pages)).filled() {
            self.put(slot);
        }
    }
}
