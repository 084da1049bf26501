//! The seen-set: exact in a directory, exact for one run, or the filter alone.

use std::path::{Path, PathBuf};

use super::answers::Answer;
use super::approximate::Approximate;
use super::disk::Disk;
use super::keys::Spelling;
use super::state::{Event, State, seen_settings};
use super::{Counts, Keyer, Keys, SetStats, Verdict};
use crate::bloom::{Fingerprint, ScalableBloom, Seed};
use crate::seen::{Seen, Sieve, Sifted};
use crate::settings::Settings;
use crate::store::{Directory, Kind, Offset, StoreError};

/// A larger batch gains nothing.
const LARGEST_BATCH_BYTES: u64 = 2 << 20;

/// Which URLs have been seen. See the [module](super).
///
/// Of the [`Settings`] it uses the key rules, the filter's and `memory`. After an error, drop it:
/// a directory then holds what was last committed.
pub struct SeenSet {
    keyer: Keyer,
    memory: u64,
    inner: Inner,
}

enum Inner {
    Approximate(Box<Approximate>),
    Exact(Box<State>, Option<Box<Disk>>),
}

/// What a request does to its lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Change {
    Insert,
    Forget,
}

impl SeenSet {
    /// An exact set that ends with this value. Past `memory` it spills to temporary files.
    pub fn temporary(settings: &Settings) -> Result<Self, StoreError> {
        let seed = Seed::random();
        let state = State::new(Seen::temporary(seed, seen_settings(settings))?, settings);
        Ok(Self::new(settings, seed, Inner::Exact(state.into(), None)))
    }

    /// The filter alone. It takes up to `fp_rate` of new URLs for duplicates, and cannot forget.
    pub fn approximate(settings: &Settings) -> Result<Self, StoreError> {
        let seed = Seed::random();
        let filter = ScalableBloom::new(settings.filter(), seed)?;
        Ok(Self::new(
            settings,
            seed,
            Inner::Approximate(
                Approximate {
                    filter,
                    counts: Counts::default(),
                }
                .into(),
            ),
        ))
    }

    /// An exact set that lasts in a directory, which is made if need be and locked until the set
    /// is dropped. What is committed survives a kill.
    ///
    /// ```
    /// # use bloomcrawl::{dedup::SeenSet, settings::Settings};
    /// # let folder = tempfile::tempdir()?;
    /// # let dir = folder.path();
    /// let mut seen = SeenSet::open(dir, &Settings::default())?;
    /// seen.insert(&["https://example.org/a", "https://example.org/b"])?;
    /// seen.forget(&["https://example.org/b"])?;
    /// seen.close()?;
    ///
    /// let mut seen = SeenSet::open(dir, &Settings::default())?;
    /// assert_eq!(seen.contains(&["https://example.org/a", "https://example.org/b"])?, [true, false]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn open(path: &Path, settings: &Settings) -> Result<Self, StoreError> {
        let directory = Directory::write(path, Kind::Set, &settings.key_rules())?;
        let seed = directory.identity.seed;
        let (disk, state) = Disk::open(directory, settings)?;
        Ok(Self::new(
            settings,
            seed,
            Inner::Exact(state.into(), Some(disk.into())),
        ))
    }

    fn new(settings: &Settings, seed: Seed, inner: Inner) -> Self {
        Self {
            keyer: Keyer::new(&settings.key_rules(), seed),
            memory: settings.memory.as_u64(),
            inner,
        }
    }

    /// Adds and commits URLs, and says of each whether it was new. Larger batches are faster.
    pub fn insert(&mut self, urls: &[impl AsRef<[u8]>]) -> Result<Vec<Verdict>, StoreError> {
        let verdicts = self.stage(&self.keyer.keys(urls))?;
        self.commit()?;
        Ok(verdicts)
    }

    /// Says of each URL whether the set has it, and changes nothing.
    pub fn contains(&mut self, urls: &[impl AsRef<[u8]>]) -> Result<Vec<bool>, StoreError> {
        self.contains_keys(&self.keyer.keys(urls))
    }

    /// Makes URLs new again, and says of each whether that was done: `false` for one that the set
    /// did not have, and for all in an approximate set.
    pub fn forget(&mut self, urls: &[impl AsRef<[u8]>]) -> Result<Vec<bool>, StoreError> {
        let forgotten = self.stage_forget(&self.keyer.keys(urls))?;
        self.commit()?;
        Ok(forgotten)
    }

    /// Makes the [`Keys`] that this set, and no other, takes.
    pub fn keyer(&self) -> &Keyer {
        &self.keyer
    }

    /// Adds keys without committing them. A caller that acts on the verdicts and only then calls
    /// [`commit`](Self::commit) may act twice after a crash, but never loses a URL.
    pub fn stage(&mut self, keys: &Keys) -> Result<Vec<Verdict>, StoreError> {
        self.stage_with(keys, None)
    }

    /// [`stage`](Self::stage), for keys that may be the next ones of a sieve.
    pub(super) fn stage_with(
        &mut self,
        keys: &Keys,
        sifted: Option<&mut Sifted<Spelling>>,
    ) -> Result<Vec<Verdict>, StoreError> {
        let (state, disk) = match &mut self.inner {
            Inner::Approximate(set) => return Ok(set.decide(keys)),
            Inner::Exact(state, disk) => (state, disk),
        };
        let verdicts = state.decide(keys, sifted)?;
        if let Some(disk) = disk {
            let new = (0..verdicts.len()).filter(|&at| verdicts[at].is_new());
            disk.append(
                new.map(|at| (keys.fingerprints[at], keys.spellings[at])),
                Event::Added,
            );
        }
        Ok(verdicts)
    }

    fn stage_forget(&mut self, keys: &Keys) -> Result<Vec<bool>, StoreError> {
        let Inner::Exact(state, disk) = &mut self.inner else {
            return Ok(vec![false; keys.fingerprints.len()]);
        };
        let forgotten = state.forget(keys)?;
        if let Some(disk) = disk {
            let gone = (0..forgotten.len()).filter(|&at| forgotten[at]);
            disk.append(gone.map(|at| keys.fingerprints[at]), Event::Forgot);
        }
        Ok(forgotten)
    }

    /// Writes what is staged to the journal, and does the upkeep that is due. Called about once a
    /// second while idle, it also gets the last commits synced against a power cut.
    pub fn commit(&mut self) -> Result<(), StoreError> {
        match &mut self.inner {
            Inner::Approximate(_) => Ok(()),
            Inner::Exact(state, None) => state.seen.exact.maintain(Offset::default()),
            Inner::Exact(state, Some(disk)) => disk.commit(state),
        }
    }

    /// Commits, and leaves a directory so that it opens at once. Without this, the next opening
    /// replays the journal from the last checkpoint.
    pub fn close(self) -> Result<(), StoreError> {
        match self.inner {
            Inner::Exact(mut state, Some(disk)) => disk.close(&mut state),
            _ => Ok(()),
        }
    }

    /// What the set has counted over its whole life.
    pub fn counts(&self) -> &Counts {
        match &self.inner {
            Inner::Approximate(set) => &set.counts,
            Inner::Exact(state, _) => &state.counts,
        }
    }

    /// The counts, and the filter's layers.
    pub fn stats(&self) -> SetStats {
        let filter = match &self.inner {
            Inner::Approximate(set) => &set.filter,
            Inner::Exact(state, _) => &state.seen.filter,
        };
        SetStats::new(self.counts(), filter.layers())
    }

    pub(crate) fn contains_keys(&mut self, keys: &Keys) -> Result<Vec<bool>, StoreError> {
        match &mut self.inner {
            Inner::Approximate(set) => Ok(keys
                .fingerprints
                .iter()
                .map(|&key| set.filter.may_contain(key))
                .collect()),
            Inner::Exact(state, _) => state.contains(keys),
        }
    }

    /// Makes and commits a change, and says which keys it changed. A request with a `name` is
    /// carried out once: its retry gets the same answer, and another request under that name `None`.
    pub(crate) fn change(
        &mut self,
        change: Change,
        keys: &Keys,
        name: Option<&[u8]>,
    ) -> Result<Option<Vec<bool>>, StoreError> {
        let named = name.map(|name| (self.keyer.text(name).0, digest(change, keys)));
        if let (Some((name, request)), Inner::Exact(state, Some(disk))) = (named, &self.inner)
            && let Some(offset) = state.answers.get(name)
        {
            let Event::Answered(answer) = disk.store.journal.get(offset)? else {
                return Err(disk.store.journal.damaged(offset));
            };
            return Ok((answer.request == request).then(|| answer.lines(keys.fingerprints.len())));
        }
        let changed: Vec<bool> = match change {
            Change::Insert => self.stage(keys)?.into_iter().map(Verdict::is_new).collect(),
            Change::Forget => self.stage_forget(keys)?,
        };
        if let (Some((name, request)), Inner::Exact(state, Some(disk))) = (named, &mut self.inner) {
            let answer = Event::Answered(Answer::new(name, request, &changed));
            state
                .answers
                .insert(name, disk.store.journal.append(&answer));
        }
        self.commit()?;
        Ok(Some(changed))
    }

    pub(super) fn memory(&self) -> u64 {
        self.memory
    }

    /// How many bytes of rows to decide at once.
    pub(super) fn batch_bytes(&self) -> u64 {
        LARGEST_BATCH_BYTES.min(self.memory / 8)
    }

    /// The size of the keys that are on disk.
    pub(super) fn run_bytes(&self) -> u64 {
        match &self.inner {
            Inner::Approximate(_) => 0,
            Inner::Exact(state, _) => state.seen.exact.run_bytes(),
        }
    }

    /// Where nameless files go.
    pub(super) fn scratch_folder(&self) -> PathBuf {
        match &self.inner {
            Inner::Exact(_, Some(disk)) => disk.store.directory.path().into(),
            _ => std::env::temp_dir(),
        }
    }

    /// Looks up the keys of a sieve, for [`stage_with`](Self::stage_with). Nothing may be staged.
    /// `None` for the filter alone.
    pub(super) fn sift(
        &mut self,
        sieve: Sieve<Spelling>,
    ) -> Result<Option<Sifted<Spelling>>, StoreError> {
        let Inner::Exact(state, disk) = &mut self.inner else {
            return Ok(None);
        };
        let committed = disk.as_ref().map(|disk| disk.store.journal.committed());
        let exact = &mut state.seen.exact;
        (sieve.sift(exact, committed.unwrap_or_default(), Spelling::FORGOTTEN)).map(Some)
    }
}

/// Stands for a request: what it does, and to which keys in which order.
fn digest(change: Change, keys: &Keys) -> Fingerprint {
    let bytes: Vec<[u8; 16]> = keys.fingerprints.iter().map(|&key| key.into()).collect();
    Seed(change as u64).fingerprint(bytes.as_flattened())
}
