//! A small exact cache of recent fingerprints. Most links are repeats, which no filter can resolve.

use super::{Fingerprint, scale};

const WAYS: usize = 8;
const FIRST_SETS: usize = 1024;

/// Two cache lines, newest first. An entry is a fingerprint with its value in place of its lowest
/// byte, which leaves 120 bits to tell keys apart. Zero is an empty way.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Set([u128; WAYS]);

/// Remembers one byte for each fingerprint.
pub(crate) struct Recent {
    sets: Vec<Set>,
    most_sets: usize,
    inserted: usize,
}

impl Recent {
    /// Starts small, and grows to `memory` bytes only if it is used that much.
    pub fn new(memory: u64) -> Self {
        let most_sets = (memory as usize / size_of::<Set>()).max(1);
        Self {
            sets: vec![Set::default(); most_sets.min(FIRST_SETS)],
            most_sets,
            inserted: 0,
        }
    }

    /// Lowers the limit. A cache that is far over it starts again, empty.
    pub fn limit_to(&mut self, memory: u64) {
        let smaller = Self::new(memory);
        self.most_sets = smaller.most_sets;
        if self.sets.len() > self.most_sets * 2 {
            *self = smaller;
        }
    }

    pub fn prefetch(&self, key: Fingerprint) {
        prefetch_index::prefetch_index(&self.sets, self.index(key.0));
    }

    pub fn get(&mut self, key: Fingerprint) -> Option<u8> {
        let index = self.index(key.0);
        let Set(ways) = &mut self.sets[index];
        let way = ways
            .iter()
            .position(|&entry| entry >> 8 == key.0 >> 8 && entry != 0)?;
        // Each hit moves it one step away from eviction.
        let nearer = way.saturating_sub(1);
        ways.swap(way, nearer);
        Some(ways[nearer] as u8)
    }

    /// Adds a fingerprint that [`Recent::get`] has just missed.
    pub fn insert(&mut self, key: Fingerprint, value: u8) {
        self.inserted += 1;
        if self.inserted > self.sets.len() * WAYS / 3 && self.sets.len() < self.most_sets {
            // Straight to the limit once that is near, so that two large tables never coexist.
            let sets = if self.sets.len() * 16 > self.most_sets {
                self.most_sets
            } else {
                self.sets.len() * 4
            };
            for Set(ways) in std::mem::replace(&mut self.sets, vec![Set::default(); sets]) {
                ways.into_iter()
                    .rev()
                    .filter(|&entry| entry != 0)
                    .for_each(|entry| self.put(entry));
            }
        }
        self.put(key.0 & !0xFF | u128::from(value));
    }

    pub fn clear(&mut self) {
        self.sets.fill(Set::default());
    }

    fn put(&mut self, entry: u128) {
        let index = self.index(entry);
        let Set(ways) = &mut self.sets[index];
        ways.copy_within(..WAYS - 1, 1);
        ways[0] = entry;
    }

    fn index(&self, key: u128) -> usize {
        scale(key, self.sets.len() as u64) as usize
    }
}
