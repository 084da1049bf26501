//! Looks up more keys than memory holds, in one pass over the exact set.
//!
//! Keys are dealt into bins on disk by their first bits. A bin, with the stretch of the runs that
//! has the same first bits, is small enough to resolve in memory. Its answers are kept in the
//! order of its keys, so asking for the keys again in their first order finds each one's answer.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::{io, vec};

use super::bins::Bins;
use super::table::Table;
use super::{ExactSet, Fingerprint, Value, entry, scale};
use crate::store::{At, Offset, StoreError, files};

const BIN_BITS: u32 = 8;
const BINS: usize = 1 << BIN_BITS;
/// What resolving a bin takes for each of its keys: a slot in a table that is half full, and bits.
const RESOLVING_BYTES: u64 = 48;

fn bin_of(key: Fingerprint) -> usize {
    (key.0 >> (u128::BITS - BIN_BITS)) as usize
}

fn last_key_of(bin: usize) -> Fingerprint {
    Fingerprint((bin as u128) << (u128::BITS - BIN_BITS) | u128::MAX >> BIN_BITS)
}

/// A table places a key by its first bits, which the keys of a bin share.
fn turned(key: Fingerprint) -> Fingerprint {
    Fingerprint(key.0.rotate_left(64))
}

/// Keys that are to be added to a set in order, each unless the set has it by then.
pub(crate) struct Sieve<V> {
    folder: PathBuf,
    chunk_keys: usize,
    keys: Bins,
    len: u64,
    most: u64,
    value: PhantomData<V>,
}

impl<V: Value> Sieve<V> {
    /// A sieve that takes about `memory` bytes, and as much again to sift. It has nameless files in `folder`.
    pub fn new(folder: &Path, memory: u64) -> Result<Self, StoreError> {
        let size = entry::bytes::<V>();
        let chunk_keys = (memory / (BINS * size) as u64).clamp(16, 4096) as usize;
        Ok(Self {
            folder: folder.into(),
            chunk_keys,
            keys: Bins::new(folder, BINS, chunk_keys * size).at(folder)?,
            len: 0,
            most: memory / RESOLVING_BYTES * BINS as u64,
            value: PhantomData,
        })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether more keys would take more than its memory to sift.
    pub fn is_full(&self) -> bool {
        self.len >= self.most
    }

    #[inline]
    pub fn push(&mut self, key: Fingerprint, value: V) -> Result<(), StoreError> {
        self.len += 1;
        let entry = &entry::encode(key, value)[..entry::bytes::<V>()];
        self.keys.push(bin_of(key), entry).at(&self.folder)
    }

    /// Works out what `exact` will hold for each key when its turn comes, and changes no entry.
    /// `absent` is the answer for a key that it lacks, and an entry of that value counts as none.
    /// Like [`ExactSet::maintain`], call it only right after the commit that ends at `committed`.
    pub fn sift(
        self,
        exact: &mut ExactSet<V>,
        committed: Offset,
        absent: V,
    ) -> Result<Sifted<V>, StoreError> {
        let folder = self.folder;
        let mut answers = Bins::new(&folder, BINS, self.chunk_keys * V::BYTES).at(&folder)?;
        let mut runs = exact.all_entries(committed)?;
        let mut table = Table::new(u64::MAX);
        for bin in 0..BINS {
            // Distinct keys spread evenly over the bins, however often each one comes.
            let mut asked = Hints::new(self.len / BINS as u64);
            let add = |chunk: &[u8]| {
                entry::decode_all::<V>(chunk).for_each(|(key, _)| asked.add(key));
                Ok(())
            };
            self.keys.each_chunk(bin, add).at(&folder)?;

            table.clear();
            for run in &mut runs {
                run.each_through(last_key_of(bin), |key, value| {
                    if asked.may_have(key) {
                        table.set(turned(key), value);
                    }
                })?;
            }

            let answer = |chunk: &[u8]| {
                entry::decode_all::<V>(chunk).try_for_each(|(key, value)| {
                    let held = table.get(turned(key)).unwrap_or(absent).to_bits();
                    if held == absent.to_bits() {
                        table.set(turned(key), value);
                    }
                    answers.push(bin, &held.to_le_bytes()[..V::BYTES])
                })
            };
            self.keys.each_chunk(bin, answer).at(&folder)?;
        }
        files::close_aside(self.keys);
        Ok(Sifted {
            folder,
            answers,
            unread: vec![Default::default(); BINS],
        })
    }
}

/// A bit for each key of a bin, which keeps most of the runs' other entries out of its table.
struct Hints(Vec<u64>);

impl Hints {
    fn new(keys: u64) -> Self {
        Self(vec![0; keys as usize / 2 + 1])
    }

    /// The word and the bit. Words follow the keys' order, as the runs do.
    fn bit_of(&self, key: Fingerprint) -> (usize, u64) {
        let word = scale(key.0 << BIN_BITS, self.0.len() as u64);
        (word as usize, 1 << (key.0 % 64))
    }

    fn add(&mut self, key: Fingerprint) {
        let (word, bit) = self.bit_of(key);
        self.0[word] |= bit;
    }

    fn may_have(&self, key: Fingerprint) -> bool {
        let (word, bit) = self.bit_of(key);
        self.0[word] & bit != 0
    }
}

/// The answers of a [`Sieve`].
pub(crate) struct Sifted<V> {
    folder: PathBuf,
    answers: Bins,
    /// For each bin: what is left of the chunk that was read last, and the number of the next.
    unread: Vec<(vec::IntoIter<V>, usize)>,
}

impl<V: Value> Sifted<V> {
    /// The answer for `key`. Ask for the keys in the order in which they were pushed.
    #[inline]
    pub fn next(&mut self, key: Fingerprint) -> Result<V, StoreError> {
        match self.unread[bin_of(key)].0.next() {
            Some(answer) => Ok(answer),
            None => self.read_on(bin_of(key)).at(&self.folder),
        }
    }

    fn read_on(&mut self, bin: usize) -> io::Result<V> {
        let ((unread, number), mut buffer) = (&mut self.unread[bin], Vec::new());
        let chunk = self.answers.chunk(bin, *number, &mut buffer)?;
        let answers: Vec<V> = chunk.chunks_exact(V::BYTES).map(entry::value).collect();
        (*unread, *number) = (answers.into_iter(), *number + 1);
        unread.next().ok_or(io::ErrorKind::UnexpectedEof.into())
    }
}
