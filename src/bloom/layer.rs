//! One layer: a Bloom filter of fixed size, cut into blocks of one cache line.

use std::array;

use prefetch_index::prefetch_index;

use super::{FilterError, Fingerprint, LayerSize};

pub(super) const WORDS: usize = 8;
pub(super) const BLOCK_BYTES: usize = WORDS * size_of::<u64>();

/// Keys spread evenly, so this many blocks tell the fill of a layer of any size to about 0.1%.
const FILL_SAMPLE: usize = 4096;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Block([u64; WORDS]);

impl Block {
    pub fn to_bytes(self) -> impl Iterator<Item = u8> {
        self.0.into_iter().flat_map(u64::to_le_bytes)
    }

    /// The whole blocks in `bytes`.
    pub fn all_in(bytes: &[u8]) -> impl Iterator<Item = Self> {
        let (words, _) = bytes.as_chunks::<8>();
        words
            .as_chunks::<WORDS>()
            .0
            .iter()
            .map(|words| Self(words.map(u64::from_le_bytes)))
    }
}

/// One visit to a block: which block, and one bit in each of its words.
///
/// A probe is the same in every layer, as layers hold different keys. Most layers need only a
/// key's first probe, so that one is worked out once and passed around.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    place: u64,
    bits: Block,
}

impl Probe {
    #[inline]
    pub fn new(key: Fingerprint, number: u32) -> Self {
        let place = place(key, number);
        let picks = (key.0 >> 64) as u64;
        let picks = if number == 0 {
            picks
        } else {
            mix(picks ^ place)
        };
        Self {
            place,
            bits: Block(array::from_fn(|word| 1 << (picks >> (6 * word) & 63))),
        }
    }
}

/// The low half picks the block. With the high half, fingerprints added in sorted order would
/// crowd into one corner of each layer.
#[inline]
fn place(key: Fingerprint, number: u32) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    match number {
        0 => key.0 as u64,
        _ => mix((key.0 as u64).wrapping_add(GOLDEN_RATIO.wrapping_mul(number.into()))),
    }
}

/// The finaliser of SplitMix64.
#[inline]
fn mix(x: u64) -> u64 {
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

#[derive(Clone)]
pub(super) struct Layer {
    pub size: LayerSize,
    pub count: u64,
    pub blocks: Vec<Block>,
}

impl Layer {
    /// A layer with room for its blocks but none of them yet: the caller pushes them.
    pub fn reserve(size: LayerSize, count: u64) -> Result<Self, FilterError> {
        let mut blocks = Vec::new();
        let wanted = usize::try_from(size.blocks).unwrap_or(usize::MAX);
        match blocks.try_reserve_exact(wanted) {
            Ok(()) => Ok(Self {
                size,
                count,
                blocks,
            }),
            Err(_) => Err(FilterError::OutOfMemory {
                bytes: size.bytes(),
            }),
        }
    }

    pub fn zeroed(size: LayerSize, count: u64) -> Result<Self, FilterError> {
        let mut layer = Self::reserve(size, count)?;
        layer.blocks.resize(size.blocks as usize, Block::default());
        Ok(layer)
    }

    #[inline]
    fn index(&self, place: u64) -> usize {
        ((u128::from(place) * self.blocks.len() as u128) >> 64) as usize
    }

    #[inline]
    fn has(&self, probe: &Probe) -> bool {
        let block = &self.blocks[self.index(probe.place)];
        // No early exit, so that this compiles to a few vector instructions and one branch.
        let missing = |word: usize| probe.bits.0[word] & !block.0[word];
        (0..WORDS).fold(0, |all, word| all | missing(word)) == 0
    }

    #[inline]
    fn set(&mut self, probe: &Probe) {
        let index = self.index(probe.place);
        for (word, bit) in self.blocks[index].0.iter_mut().zip(probe.bits.0) {
            *word |= bit;
        }
    }

    #[inline]
    pub fn may_contain(&self, key: Fingerprint, first: &Probe) -> bool {
        self.has(first) && (1..self.size.probes).all(|number| self.has(&Probe::new(key, number)))
    }

    #[inline]
    pub fn add(&mut self, key: Fingerprint, first: &Probe) {
        self.set(first);
        for number in 1..self.size.probes {
            self.set(&Probe::new(key, number));
        }
        self.count = self.count.saturating_add(1);
    }

    #[inline]
    pub fn prefetch(&self, key: Fingerprint, number: u32) {
        prefetch_index(&self.blocks, self.index(place(key, number)));
    }

    /// The share of bits that are set.
    pub fn fill(&self) -> f64 {
        let sample = &self.blocks[..self.blocks.len().min(FILL_SAMPLE)];
        let ones: u32 = sample
            .iter()
            .flat_map(|block| block.0)
            .map(u64::count_ones)
            .sum();
        f64::from(ones) / (sample.len() * BLOCK_BYTES * 8) as f64
    }
}
