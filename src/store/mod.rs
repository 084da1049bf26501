//! The directory: the journal, which is the truth; sled's checkpoint, which saves replaying all of
//! it; and recovery, which is loading the one and replaying the tail of the other.

mod checkpoint;
mod directory;
mod error;
pub(crate) mod files;
mod journal;
mod record;
mod scan;
mod sparse;
mod syncer;

use std::fs::File;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use checkpoint::{CHUNK_BYTES, Checkpoints, ChunkRef};
pub use directory::{Directory, FORMAT, Identity, Kind};
pub(crate) use error::At;
pub use error::StoreError;
pub(crate) use journal::Journal;
pub use record::Position;
pub use scan::Commit;
pub(crate) use scan::Scan;
use syncer::Syncer;

/// What a power cut can cost.
pub(crate) const SYNC_EVERY: Duration = Duration::from_secs(1);
/// The least journal between two checkpoints. It replays in well under a second.
const CHECKPOINT_EVERY: u64 = 96 << 20;

/// State that a journal's events lead to.
pub(crate) trait Recover: Sized {
    /// What is needed besides the directory to make one.
    type Settings;
    type Event: DeserializeOwned;
    /// Ends each commit.
    type Totals: DeserializeOwned;
    /// What a checkpoint holds.
    type Snapshot: DeserializeOwned;

    /// The state before the first event.
    fn empty(directory: &Directory, settings: &Self::Settings) -> Result<Self, StoreError>;

    /// The state at a checkpoint. Any error here leads to a rebuild from the journal.
    fn restore(
        directory: &Directory,
        settings: &Self::Settings,
        snapshot: Self::Snapshot,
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
        end: Position,
        checkpoints: &mut Checkpoints,
    ) -> Result<(), StoreError>;
}

/// A directory that is open for writing.
pub(crate) struct Store {
    pub journal: Journal,
    pub checkpoints: Checkpoints,
    syncer: Syncer,
    checkpointed: Position,
    /// Last, so that the lock outlives sled.
    pub directory: Directory,
}

impl Store {
    /// Recovers the state of a directory opened with [`Directory::write`].
    pub fn open<S: Recover>(
        directory: Directory,
        settings: &S::Settings,
    ) -> Result<(Self, S), StoreError> {
        let path = directory.journal();
        let length = std::fs::metadata(&path).at(&path)?.len();
        let mut checkpoints = Checkpoints::new(&directory.checkpoint());
        let restored = match checkpoints.load() {
            Ok(Some((position, _))) if position.0 > length => Err("ahead of the journal"),
            Ok(Some((position, snapshot))) => {
                S::restore(&directory, settings, snapshot, &mut checkpoints)
                    .map(|state| (position, state))
                    .map_err(|_| "damaged, or made for other filter settings")
            }
            Ok(None) => Err("missing, or none was made yet"),
            Err(_) => Err("damaged"),
        };
        let (checkpointed, mut state) = match restored {
            Ok(restored) => restored,
            Err(why) => {
                if length > 0 {
                    tracing::info!("the checkpoint is {why}; rebuilding it from the journal");
                }
                checkpoints.discard()?;
                (Position(0), S::empty(&directory, settings)?)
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
                directory,
            },
            state,
        ))
    }

    /// Whether the last [`Store::start_sync`] is still at work.
    pub fn is_syncing(&self) -> bool {
        self.syncer.is_busy()
    }

    /// Starts syncing `outputs`, and then the journal that vouches for them.
    pub fn start_sync(&mut self, mut outputs: Vec<File>) -> Result<(), StoreError> {
        outputs.push(self.journal.handle()?);
        self.syncer.start(outputs).at(self.directory.path())
    }

    /// Whether the journal has grown enough to pay for a checkpoint that writes `cost` bytes.
    pub fn checkpoint_is_due(&self, cost: u64) -> bool {
        self.since_checkpoint() >= CHECKPOINT_EVERY.max(6 * cost)
    }

    /// The bytes of journal that a resume would replay.
    pub fn since_checkpoint(&self) -> u64 {
        self.journal.committed().0 - self.checkpointed.0
    }

    /// Saves the state at the last commit, once any sync that was started has ended. The caller
    /// starts one first, since a checkpoint must never be ahead of the journal on disk.
    pub fn checkpoint(&mut self, snapshot: &impl Serialize) -> Result<(), StoreError> {
        debug_assert_eq!(
            self.journal.pending_bytes(),
            0,
            "commit before a checkpoint"
        );
        self.syncer.wait().at(self.directory.path())?;
        self.checkpoints.save(self.journal.committed(), snapshot)?;
        self.checkpointed = self.journal.committed();
        Ok(())
    }
}
