//! The filter that grows: a list of layers, of which only the last takes new keys.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::layer::{Layer, Probe};
use super::sizing::MAX_LAYERS;
use super::{FilterError, FilterSettings, Fingerprint, Seed};

/// The keys of a batch whose blocks are on their way from memory at once.
const LOOKAHEAD: usize = 16;

/// A Bloom filter that grows with its keys and keeps its error bound. See the [module](super).
#[derive(Clone)]
pub struct ScalableBloom {
    pub(super) settings: FilterSettings,
    pub(super) seed: Seed,
    /// Never empty. The last layer is the open one.
    pub(super) layers: Vec<Layer>,
}

/// One layer as it stands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LayerStats {
    /// The keys that it takes before the next layer opens.
    pub capacity: u64,
    /// The keys that it holds.
    pub count: u64,
    /// Its size.
    pub bits: u64,
    /// The bits that one key sets.
    pub hashes: u32,
    /// The share of its bits that are set, counted in its first 256 KiB.
    pub fill: f64,
    /// The false-positive rate that it may reach when full.
    pub target_error: f64,
    /// Its false-positive rate at this count, by the sizing formula.
    pub predicted_error: f64,
}

impl ScalableBloom {
    /// An empty filter of one layer.
    pub fn new(settings: FilterSettings, seed: Seed) -> Result<Self, FilterError> {
        settings.check()?;
        let layers = vec![Layer::zeroed(settings.first_layer(), 0)?];
        Ok(Self {
            settings,
            seed,
            layers,
        })
    }

    /// Adds a key. `true` means that it is certainly new; `false`, that it was probably there.
    ///
    /// ```
    /// # use bloomcrawl::bloom::*;
    /// let mut filter = ScalableBloom::new(FilterSettings::default(), Seed::random())?;
    /// assert!(filter.insert("pear"));
    /// assert!(!filter.insert("pear"));
    /// # Ok::<(), FilterError>(())
    /// ```
    #[inline]
    pub fn insert(&mut self, key: impl AsRef<[u8]>) -> bool {
        self.add_if_new(self.seed.fingerprint(key.as_ref()))
    }

    /// `false` means that the key was certainly never added; `true`, that it probably was.
    #[inline]
    pub fn contains(&self, key: impl AsRef<[u8]>) -> bool {
        self.may_contain(self.seed.fingerprint(key.as_ref()))
    }

    /// [`insert`](Self::insert) for each key in turn, but faster on a filter larger than the
    /// processor's cache, as the waits for memory overlap.
    ///
    /// ```
    /// # use bloomcrawl::bloom::*;
    /// let mut filter = ScalableBloom::new(FilterSettings::default(), Seed(1))?;
    /// assert_eq!(filter.insert_batch(&["a", "b", "a"]), [true, true, false]);
    /// assert_eq!(filter.contains_batch(&["b", "c"]), [true, false]);
    /// # Ok::<(), FilterError>(())
    /// ```
    pub fn insert_batch(&mut self, keys: &[impl AsRef<[u8]>]) -> Vec<bool> {
        Self::answer_each(self, keys, |filter, key| filter.add_if_new(key))
    }

    /// [`contains`](Self::contains) for each key, with the waits for memory overlapped.
    pub fn contains_batch(&self, keys: &[impl AsRef<[u8]>]) -> Vec<bool> {
        Self::answer_each(self, keys, |filter, key| filter.may_contain(key))
    }

    /// Fetches the memory for a group of keys, and only then answers them.
    #[inline]
    fn answer_each<F: Deref<Target = Self>>(
        mut filter: F,
        keys: &[impl AsRef<[u8]>],
        answer: impl Fn(&mut F, Fingerprint) -> bool,
    ) -> Vec<bool> {
        let mut answers = Vec::with_capacity(keys.len());
        let mut fetched = [Fingerprint::default(); LOOKAHEAD];
        for group in keys.chunks(LOOKAHEAD) {
            for (fingerprint, key) in fetched.iter_mut().zip(group) {
                *fingerprint = filter.seed.fingerprint(key.as_ref());
                filter.prefetch(*fingerprint);
            }
            answers.extend(
                fetched[..group.len()]
                    .iter()
                    .map(|&key| answer(&mut filter, key)),
            );
        }
        answers
    }

    /// Adds and counts a fingerprint without asking whether it is there, for a caller that knows
    /// it to be new.
    ///
    /// If the system refuses the memory for a new layer, the open one fills on. No key is lost,
    /// and [`LayerStats::predicted_error`] shows the cost.
    #[inline]
    pub fn add(&mut self, key: Fingerprint) {
        self.layer_with_room().add(key, &Probe::new(key, 0));
    }

    /// [`insert`](Self::insert) by fingerprint.
    #[inline]
    pub fn add_if_new(&mut self, key: Fingerprint) -> bool {
        let first = Probe::new(key, 0);
        let new = !self.any_layer_has(key, &first);
        if new {
            self.layer_with_room().add(key, &first);
        }
        new
    }

    /// [`contains`](Self::contains) by fingerprint.
    #[inline]
    pub fn may_contain(&self, key: Fingerprint) -> bool {
        self.any_layer_has(key, &Probe::new(key, 0))
    }

    /// Starts to fetch the memory that a query or an addition of this fingerprint will touch.
    #[inline]
    pub fn prefetch(&self, key: Fingerprint) {
        // A query seldom gets past a layer's first probe.
        for sealed in &self.layers[..self.layers.len() - 1] {
            sealed.prefetch(key, 0);
        }
        self.prefetch_add(key);
    }

    /// Starts to fetch only the memory that [`add`](Self::add) will write.
    #[inline]
    pub fn prefetch_add(&self, key: Fingerprint) {
        let open = self.open_layer();
        for number in 0..open.size.probes {
            open.prefetch(key, number);
        }
    }

    /// Newest first, since the later layers hold most of the keys.
    #[inline]
    fn any_layer_has(&self, key: Fingerprint, first: &Probe) -> bool {
        self.layers
            .iter()
            .rev()
            .any(|layer| layer.may_contain(key, first))
    }

    #[inline]
    fn open_layer(&self) -> &Layer {
        &self.layers[self.layers.len() - 1]
    }

    #[inline]
    fn layer_with_room(&mut self) -> &mut Layer {
        let open = self.open_layer();
        if open.count >= open.size.capacity {
            self.grow();
        }
        let last = self.layers.len() - 1;
        &mut self.layers[last]
    }

    #[cold]
    fn grow(&mut self) {
        /// After a refusal, the keys to take before asking for the memory again.
        const RETRY_AFTER: u64 = 1 << 16;
        let full = self.open_layer();
        if self.layers.len() < MAX_LAYERS
            && (full.count - full.size.capacity).is_multiple_of(RETRY_AFTER)
            && let Ok(layer) = Layer::zeroed(self.settings.layer_after(&full.size), 0)
        {
            self.layers.push(layer);
        }
    }

    /// The layers, oldest first. The cost does not follow their size.
    pub fn layers(&self) -> Vec<LayerStats> {
        let stats = |layer: &Layer| LayerStats {
            capacity: layer.size.capacity,
            count: layer.count,
            bits: layer.size.bits(),
            hashes: layer.size.hashes(),
            fill: layer.fill(),
            target_error: layer.size.target_error,
            predicted_error: layer.size.error_at(layer.count),
        };
        self.layers.iter().map(stats).collect()
    }

    /// The keys added.
    pub fn count(&self) -> u64 {
        self.layers
            .iter()
            .fold(0, |sum, layer| sum.saturating_add(layer.count))
    }

    /// The memory that the layers take.
    pub fn memory_bytes(&self) -> u64 {
        self.layers.iter().map(|layer| layer.size.bytes()).sum()
    }

    /// The settings that the filter was made with.
    pub fn settings(&self) -> FilterSettings {
        self.settings
    }

    /// The seed that turns keys into this filter's fingerprints.
    pub fn seed(&self) -> Seed {
        self.seed
    }
}

impl fmt::Debug for ScalableBloom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScalableBloom")
            .field("settings", &self.settings)
            .field("layers", &self.layers())
            .finish_non_exhaustive()
    }
}
