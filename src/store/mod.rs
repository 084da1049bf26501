//! The directory: the journal, which is the truth; sled's checkpoint, which saves replaying all of
//! it; and recovery, which is loading the one and replaying the tail of the other.

pub(crate) mod cbor;
mod checkpoint;
mod directory;
mod error;
pub(crate) mod files;
mod journal;
mod moment;
mod record;
mod scan;
mod sparse;
mod syncer;

use std::fs::File;
use std::time::Duration;

use minicbor::Encode;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use checkpoint::{CHUNK_BYTES, Checkpoints, ChunkRef};
#[cfg(feature = "crawl")]
pub(crate) use directory::{DERIVED, Hold, JOURNAL, PAGES};
pub use directory::{Directory, FORMAT, Identity, Kind};
pub(crate) use error::At;
pub use error::StoreError;
pub(crate) use journal::Journal;
pub use moment::Moment;
pub use record::Offset;
pub(crate) use record::{Record, Unread};
pub use scan::Commit;
pub(crate) use scan::Scan;
use syncer::Syncer;

/// What a power cut can cost.
const SYNC_EVERY: Duration = Duration::from_secs(1);
/// The least journal between two checkpoints. It replays in well under a second.
const CHECKPOINT_EVERY: u64 = 96 << 20;

/// What a writer saves besides its commits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Save {
    /// The last second's commits go to disk, and readers are told of them.
    Sync,
    /// The journal has grown enough to pay for a checkpoint.
    Checkpoint,
    /// The writer is leaving, and makes its last checkpoint.
    Close,
}

/// State that a journal's events lead to.
pub(crate) trait Recover: Sized {
    /// What is needed besides the directory to make one.
    type Settings;
    type Event: Record;
    /// Ends each commit.
    type Totals: Record;
    /// What a checkpoint holds besides the totals.
    type Snapshot: DeserializeOwned;

    /// The state before the first event.
    fn empty(directory: &Directory, settings: &Self::Settings) -> Result<Self, StoreError>;

    /// The state at a checkpoint. Any error here leads to a rebuild from the journal.
    fn restore(
        directory: &Directory,
        settings: &Self::Settings,
        snapshot: Self::Snapshot,
        totals: Self::Totals,
        checkpoints: &mut Checkpoints,
    ) -> Result<Self, StoreError>;

    /// Whether the output files reach as far as a commit says. After a power cut they may not, and
    /// then that commit is part of the torn tail.
    fn outputs_reach(&self, _totals: &Self::Totals) -> bool {
        true
    }

    /// Applies a commit that ends at `end`.
    fn replay(
        &mut self,
        commit: Commit<Self::Event, Self::Totals>,
        end: Offset,
        checkpoints: &mut Checkpoints,
    ) -> Result<(), StoreError>;
}

/// A directory that is open for writing.
pub(crate) struct Store {
    pub journal: Journal,
    pub checkpoints: Checkpoints,
    syncer: Syncer,
    checkpointed: Offset,
    /// When the oldest commit that is not being synced was made.
    unsynced_since: Option<Moment>,
    /// Last, so that the lock outlives sled.
    pub directory: Directory,
}

impl Store {
    /// Recovers the state of a directory opened with [`Directory::write`].
    pub fn open<S: Recover>(
        mut directory: Directory,
        settings: &S::Settings,
    ) -> Result<(Self, S), StoreError> {
        let old_format = directory.upgrade()?;
        let path = directory.journal();
        let length = std::fs::metadata(&path).at(&path)?.len();
        let mut checkpoints = Checkpoints::new(&directory.checkpoint());
        let restored = match checkpoints.load() {
            Ok(Some((offset, ..))) if offset.0 > length => Err("ahead of the journal"),
            Ok(Some((offset, totals, snapshot))) => {
                S::restore(&directory, settings, snapshot, totals, &mut checkpoints)
                    .map(|state| (offset, state))
                    .map_err(|_| "damaged, or made for other filter settings")
            }
            Ok(None) if directory.checkpoint().exists() => {
                Err("empty, as the last run was cut off early")
            }
            Ok(None) => Err("missing"),
            Err(_) => Err("damaged, or from another release"),
        };
        let (checkpointed, mut state) = match restored {
            Ok(restored) => restored,
            Err(why) => {
                if let Some(old) = old_format.filter(|_| directory.checkpoint().exists()) {
                    tracing::info!(
                        "upgrading the directory from format {old}; its journal is read once"
                    );
                } else if length > 0 {
                    tracing::info!("the checkpoint is {why}; rebuilding it from the journal");
                }
                checkpoints.discard()?;
                (Offset(0), S::empty(&directory, settings)?)
            }
        };
        let mut scan = Scan::open(&path, checkpointed)?;
        let mut end = checkpointed;
        while let Some(commit) = scan.next_commit()?
            && state.outputs_reach(&commit.totals)
        {
            end = scan.end();
            state.replay(commit, end, &mut checkpoints)?;
        }
        let journal = Journal::append_from(&path, end)?;
        Ok((
            Self {
                journal,
                checkpoints,
                syncer: Syncer::default(),
                checkpointed,
                unsynced_since: None,
                directory,
            },
            state,
        ))
    }

    /// Hands the appended events to the operating system, with the totals that they lead to.
    pub fn commit(&mut self, totals: &impl Encode<()>) -> Result<(), StoreError> {
        self.unsynced_since.get_or_insert_with(Moment::now);
        self.journal.commit(totals)
    }

    /// When a sync falls due.
    pub fn next_sync(&self) -> Option<Moment> {
        self.unsynced_since.map(|since| since + SYNC_EVERY)
    }

    /// What is to be saved now, if a checkpoint would write `checkpoint_cost` bytes.
    pub fn due(&mut self, now: Moment, checkpoint_cost: u64) -> Option<Save> {
        if self.since_checkpoint() >= CHECKPOINT_EVERY.max(6 * checkpoint_cost) {
            return Some(Save::Checkpoint);
        }
        self.next_sync().filter(|&due| due <= now)?;
        self.unsynced_since = Some(now);
        (!self.syncer.is_busy()).then_some(Save::Sync)
    }

    /// Starts syncing `outputs`, and then the journal that vouches for them.
    pub fn start_sync(&mut self, mut outputs: Vec<File>) -> Result<(), StoreError> {
        outputs.push(self.journal.handle()?);
        self.unsynced_since = None;
        self.syncer.start(outputs).at(self.directory.path())
    }

    /// The bytes of journal that a resume would replay.
    pub fn since_checkpoint(&self) -> u64 {
        self.journal.committed().0 - self.checkpointed.0
    }

    /// Saves the state at the last commit, once any sync that was started has ended. The caller
    /// starts one first, since a checkpoint must never be ahead of the journal on disk.
    pub fn checkpoint(
        &mut self,
        totals: &impl Encode<()>,
        snapshot: &impl Serialize,
    ) -> Result<(), StoreError> {
        debug_assert_eq!(
            self.journal.pending_bytes(),
            0,
            "commit before a checkpoint"
        );
        self.syncer.wait().at(self.directory.path())?;
        self.checkpoints
            .save(self.journal.committed(), totals, snapshot)?;
        self.checkpointed = self.journal.committed();
        Ok(())
    }
}
