//! A small exact cache of recent fingerprints. Most links are repeats, which no filter can settle.

use super::{Fingerprint, scale};

/// Two fingerprints, the more recently used first.
type Set<T> = [Option<([u64; 2], T)>; 2];

pub(crate) struct Recent<T> {
    sets: Vec<Set<T>>,
    most_sets: usize,
    inserted: usize,
}

impl<T: Copy> Recent<T> {
    /// Starts small, and grows to `memory` bytes only if it is used that much.
    pub fn new(memory: u64) -> Self {
        let most_sets = (memory as usize / size_of::<Set<T>>()).max(1);
        Self {
            sets: vec![[None; 2]; most_sets.min(4096)],
            most_sets,
            inserted: 0,
        }
    }

    pub fn prefetch(&self, key: Fingerprint) {
        prefetch_index::prefetch_index(&self.sets, self.index(key));
    }

    pub fn get(&mut self, key: Fingerprint) -> Option<T> {
        let index = self.index(key);
        let set = &mut self.sets[index];
        let way = set
            .iter()
            .position(|way| way.is_some_and(|(held, _)| held == halves(key)))?;
        set.swap(0, way);
        set[0].map(|(_, value)| value)
    }

    pub fn insert(&mut self, key: Fingerprint, value: T) {
        self.inserted += 1;
        if self.inserted > self.sets.len() && self.sets.len() < self.most_sets {
            let larger = vec![[None; 2]; (self.sets.len() * 4).min(self.most_sets)];
            for ([high, low], value) in std::mem::replace(&mut self.sets, larger)
                .into_iter()
                .flatten()
                .flatten()
            {
                self.place(Fingerprint(u128::from(high) << 64 | u128::from(low)), value);
            }
        }
        self.place(key, value);
    }

    pub fn clear(&mut self) {
        self.sets.fill([None; 2]);
    }

    fn place(&mut self, key: Fingerprint, value: T) {
        let index = self.index(key);
        let set = &mut self.sets[index];
        if set[0].is_some_and(|(held, _)| held != halves(key)) {
            set[1] = set[0];
        }
        set[0] = Some((halves(key), value));
    }

    fn index(&self, key: Fingerprint) -> usize {
        scale(key.0, self.sets.len() as u64) as usize
    }
}

/// Half the alignment of a `u128`, so that entries pack closer.
fn halves(key: Fingerprint) -> [u64; 2] {
    [(key.0 >> 64) as u64, key.0 as u64]
}
