//! An exact set's state, the events that lead to it, and its recovery.

use minicbor::{Decode, Encode};

use super::answers::{Answer, Answers};
use super::keys::Spelling;
use super::{Counts, Keys, Verdict};
use crate::bloom::Fingerprint;
use crate::seen::{PREFETCH_AHEAD, Seen, SeenSettings, SeenSnapshot, Sifted};
use crate::settings::Settings;
use crate::store::{Checkpoints, Commit, Directory, Offset, Recover, Save, Store, StoreError};

#[derive(Encode, Decode)]
#[rustfmt::skip]
pub(crate) enum Event {
    #[n(0)] Added(#[n(0)] Vec<(Fingerprint, Spelling)>),
    #[n(1)] Forgot(#[n(0)] Vec<Fingerprint>),
    #[n(2)] Answered(#[n(0)] Answer),
}

type Snapshot = (SeenSnapshot, Vec<(Fingerprint, Offset)>);

pub(super) struct State {
    pub seen: Seen<Spelling>,
    pub counts: Counts,
    pub answers: Answers,
    found: Vec<Option<Spelling>>,
}

/// The table has half of the memory. The rest is for batches, the sieve, merges and sled.
pub(super) fn seen_settings(settings: &Settings) -> SeenSettings {
    SeenSettings {
        filter: settings.filter(),
        memory: settings.memory.as_u64() / 2,
    }
}

impl State {
    pub fn new(seen: Seen<Spelling>, settings: &Settings) -> Self {
        Self {
            seen,
            counts: Counts::default(),
            answers: Answers::new(settings.memory.as_u64()),
            found: Vec::new(),
        }
    }

    /// Adds the keys that are new, in memory only.
    pub fn decide(
        &mut self,
        keys: &Keys,
        sifted: Option<&mut Sifted<Spelling>>,
    ) -> Result<Vec<Verdict>, StoreError> {
        let Keys {
            fingerprints,
            spellings,
        } = keys;
        let is_sifted = sifted.is_some();
        match sifted {
            None => self.counts.false_positives += self.seen.find(fingerprints, &mut self.found)?,
            Some(sifted) => {
                self.found.clear();
                for &key in fingerprints {
                    self.found.push(sifted.next(key)?.remembered());
                }
            }
        }
        let decide = |at: usize| {
            if let Some(None) = self.found.get(at + PREFETCH_AHEAD) {
                self.seen.prefetch_add(fingerprints[at + PREFETCH_AHEAD]);
            }
            let (key, spelling) = (fingerprints[at], spellings[at]);
            // What the set lacked a moment ago, an earlier line of this batch may have added.
            // A sieve has foreseen that.
            let mut first = self.found[at].and_then(Spelling::remembered);
            if first.is_none() && !is_sifted {
                first = self.seen.exact.newest(key).and_then(Spelling::remembered);
            }
            let verdict = first.map_or(Verdict::New, |first| {
                Verdict::Duplicate(spelling.repeats(first))
            });
            if verdict.is_new() {
                self.seen.add(key, spelling);
            }
            self.counts.record(spelling, verdict);
            verdict
        };
        Ok((0..fingerprints.len()).map(decide).collect())
    }

    pub fn contains(&mut self, keys: &Keys) -> Result<Vec<bool>, StoreError> {
        self.seen.find(&keys.fingerprints, &mut self.found)?;
        Ok(self
            .found
            .iter()
            .map(|found| found.and_then(Spelling::remembered).is_some())
            .collect())
    }

    /// Marks keys as forgotten, in memory only. The filter keeps them, and the mark overrules it.
    pub fn forget(&mut self, keys: &Keys) -> Result<Vec<bool>, StoreError> {
        let mut forgotten = self.contains(keys)?;
        for (&key, forgotten) in keys.fingerprints.iter().zip(&mut forgotten) {
            *forgotten &= self.seen.exact.newest(key) != Some(Spelling::FORGOTTEN);
            if *forgotten {
                self.seen.exact.set(key, Spelling::FORGOTTEN);
                self.counts.forgotten += 1;
            }
        }
        Ok(forgotten)
    }

    /// A checkpoint reads back as a [`Snapshot`].
    pub fn save(&mut self, store: &mut Store, save: Save) -> Result<(), StoreError> {
        (self.seen).save(
            store,
            save,
            Vec::new(),
            || self.answers.list(),
            &self.counts,
        )
    }
}

impl Recover for State {
    type Settings = Settings;
    type Event = Event;
    type Totals = Counts;
    type Snapshot = Snapshot;

    fn empty(directory: &Directory, settings: &Settings) -> Result<Self, StoreError> {
        let seen = Seen::empty(
            &directory.runs(),
            directory.identity.seed,
            seen_settings(settings),
        )?;
        Ok(Self::new(seen, settings))
    }

    fn restore(
        directory: &Directory,
        settings: &Settings,
        (seen, answers): Snapshot,
        counts: Counts,
        checkpoints: &mut Checkpoints,
    ) -> Result<Self, StoreError> {
        let seen = Seen::restore(
            &directory.runs(),
            seen_settings(settings),
            seen,
            checkpoints,
        )?;
        let mut state = Self {
            counts,
            ..Self::new(seen, settings)
        };
        for (name, offset) in answers {
            state.answers.insert(name, offset);
        }
        Ok(state)
    }

    fn replay(
        &mut self,
        commit: Commit<Event, Counts>,
        end: Offset,
        _: &mut Checkpoints,
    ) -> Result<(), StoreError> {
        for (offset, event) in commit.events {
            match event {
                Event::Added(keys) => {
                    for (at, &(key, spelling)) in keys.iter().enumerate() {
                        if let Some(&(ahead, _)) = keys.get(at + PREFETCH_AHEAD) {
                            self.seen.prefetch_add(ahead);
                        }
                        self.seen.add(key, spelling);
                    }
                }
                Event::Forgot(keys) => keys
                    .into_iter()
                    .for_each(|key| self.seen.exact.set(key, Spelling::FORGOTTEN)),
                Event::Answered(answer) => self.answers.insert(answer.name, offset),
            }
        }
        self.counts = commit.totals;
        self.seen.exact.maintain(end)
    }
}
