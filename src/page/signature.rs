//! Near-duplicate pages, by b-bit MinHash (Broder 1997; Li and König 2010).
//!
//! A text is its set of three-word runs. Under each of 64 hash functions the signature keeps four
//! bits of the least value, and two texts agree there about as often as they share a run.

use minicbor::{Decode, Encode};
use xxhash_rust::xxh3::xxh3_64;

use super::words::words;

const SAMPLES: usize = 64;
/// Twelve of 64 is a share of about 80% of the runs.
const MAX_DIFFERING: u32 = 12;
const MAX_DIFFERING_IF_RELATED: u32 = 40;
/// With fewer words, two pages say too little to be called alike.
const MIN_WORDS: usize = 20;
/// How many of the signatures before it in its bucket a signature is compared with. This keeps a
/// crowd of pages that are alike but not near from costing all pairs.
const MAX_COMPARISONS: usize = 32;

/// Odd multipliers, one for each hash function. Stored signatures depend on them.
static MULTIPLIERS: [u32; SAMPLES] = {
    let mut multipliers = [0; SAMPLES];
    let mut index = 0;
    while index < SAMPLES {
        multipliers[index] = mix(index as u32 + 1) | 1;
        index += 1;
    }
    multipliers
};

/// MurmurHash3's finaliser.
const fn mix(mut value: u32) -> u32 {
    value = (value ^ (value >> 16)).wrapping_mul(0x85eb_ca6b);
    value = (value ^ (value >> 13)).wrapping_mul(0xc2b2_ae35);
    value ^ (value >> 16)
}

/// 32 bytes that stand for a page's main text: a grid of eight by eight four-bit samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
#[cbor(transparent)]
pub struct Signature(pub(crate) [u32; 8]);

impl Signature {
    /// The signature of a text, unless it has fewer than 20 words.
    pub fn of_text(text: &str) -> Option<Self> {
        let mut least = [u32::MAX; SAMPLES];
        let mut run = [0_u64; 3];
        let mut count = 0;
        for word in words(&text.to_ascii_lowercase()) {
            let hash = match word.is_ascii() {
                true => xxh3_64(word.as_bytes()),
                false => xxh3_64(word.to_lowercase().as_bytes()),
            };
            run = [run[1], run[2], hash];
            count += 1;
            let hash = (run[0].rotate_left(21) ^ run[1].rotate_left(42) ^ run[2]) as u32;
            for (least, multiplier) in least.iter_mut().zip(&MULTIPLIERS) {
                *least = hash.wrapping_mul(*multiplier).min(*least);
            }
        }
        let pack = |row: &[u32]| row.iter().fold(0, |all, &one| all << 4 | mix(one) & 0xf);
        (count >= MIN_WORDS).then(|| Self(std::array::from_fn(|row| pack(&least[row * 8..][..8]))))
    }

    /// Whether the two texts share about 80% of their three-word runs, or more.
    pub fn is_near(self, other: Self) -> bool {
        self.differing(other) <= MAX_DIFFERING
    }

    /// Whether they share about a third of them, or more.
    pub fn is_related(self, other: Self) -> bool {
        self.differing(other) <= MAX_DIFFERING_IF_RELATED
    }

    fn differing(self, other: Self) -> u32 {
        let differing = self.0.iter().zip(other.0).map(|(ours, theirs)| {
            let bits = ours ^ theirs;
            ((bits | bits >> 1 | bits >> 2 | bits >> 3) & 0x1111_1111).count_ones()
        });
        differing.sum()
    }

    /// One of the grid's eight rows and eight columns. Near signatures nearly always share one.
    fn band(self, band: usize) -> u32 {
        match band.checked_sub(8) {
            None => self.0[band],
            Some(column) => {
                (self.0.iter()).fold(0, |all, row| all << 4 | row >> (4 * column) & 0xf)
            }
        }
    }
}

/// The groups of two or more signatures that are joined by being near, as indices into
/// `signatures`. Each group ascends, and the groups are in the order of their first members.
pub fn near_groups(signatures: &[Signature]) -> Vec<Vec<u32>> {
    let at = |index: u32| signatures[index as usize];
    let mut groups = Groups::new(signatures.len());

    let mut distinct = groups.0.clone();
    distinct.sort_unstable_by_key(|&index| at(index));
    distinct.dedup_by(|&mut later, &mut first| {
        let is_repeat = at(later) == at(first);
        if is_repeat {
            groups.join(first, later);
        }
        is_repeat
    });

    // Within a bucket the order is by signature, which tends to put near ones side by side.
    let mut buckets = Vec::with_capacity(distinct.len());
    let distinct_signatures: Vec<_> = distinct.iter().map(|&index| at(index)).collect();
    for band in 0..16 {
        buckets.clear();
        buckets.extend((distinct_signatures.iter().map(|one| one.band(band))).zip(0_u32..));
        buckets.sort_unstable();
        for bucket in buckets.chunk_by(|a, b| a.0 == b.0) {
            for (position, &(_, later)) in bucket.iter().enumerate() {
                for &(_, earlier) in bucket[..position].iter().rev().take(MAX_COMPARISONS) {
                    let (earlier, later) = (earlier as usize, later as usize);
                    if distinct_signatures[earlier].is_near(distinct_signatures[later]) {
                        groups.join(distinct[earlier], distinct[later]);
                    }
                }
            }
        }
    }
    groups.into_lists(2)
}

/// Union-find: each index points towards the least index of its group.
pub(crate) struct Groups(Vec<u32>);

impl Groups {
    pub fn new(count: usize) -> Self {
        Self((0..).take(count).collect())
    }

    fn first_of(&mut self, mut index: u32) -> u32 {
        while self.0[index as usize] != index {
            let above = self.0[self.0[index as usize] as usize];
            self.0[index as usize] = above;
            index = above;
        }
        index
    }

    pub fn join(&mut self, a: u32, b: u32) {
        let (a, b) = (self.first_of(a), self.first_of(b));
        self.0[a.max(b) as usize] = a.min(b);
    }

    /// The groups of at least `least` members.
    pub fn into_lists(mut self, least: usize) -> Vec<Vec<u32>> {
        let mut members: Vec<_> = ((0..).take(self.0.len()))
            .map(|index| (self.first_of(index), index))
            .collect();
        members.sort_unstable();
        (members.chunk_by(|a, b| a.0 == b.0))
            .filter(|group| group.len() >= least)
            .map(|group| group.iter().map(|&(_, index)| index).collect())
            .collect()
    }
}
