//! A directory's identity, its lock, and the names of its files.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::files::{self, Durability};
use super::{At, StoreError};
use crate::bloom::Seed;
use crate::canon::KeyRules;

/// The version of everything in a directory. It covers the key rules and the hash too.
pub const FORMAT: u32 = 2;

const IDENTITY: &str = "bloomcrawl.json";
pub(crate) const JOURNAL: &str = "journal";
pub(crate) const PAGES: &str = "pages.jsonl";
const RUNS: &str = "seen";
const CHECKPOINT: &str = "checkpoint";
const FILTER: &str = "filter";
const SUMMARY: &str = "summary.json";
const LOCK: &str = "bloomcrawl.lock";

/// A writer that was just killed, or a child that was just forked, holds the lock a moment longer.
const LOCK_PATIENCE: Duration = Duration::from_millis(500);

/// These follow from the journal. The summary names the runs, so it comes after them.
pub(crate) const DERIVED: [&str; 4] = [RUNS, CHECKPOINT, FILTER, SUMMARY];

/// What a directory holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Written by `crawl`.
    #[strum(to_string = "a crawl")]
    Crawl,
    /// Written by `dedup` or `serve`.
    #[strum(to_string = "a set of seen URLs")]
    Set,
}

#[cfg(feature = "crawl")]
pub(crate) enum Hold {
    Shared,
    Exclusive,
}

/// What never changes in a directory. It lives outside sled, so that sled can be rebuilt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    #[serde(flatten)]
    version: Version,
    /// What the directory holds.
    pub kind: Kind,
    /// Seeds every fingerprint.
    pub seed: Seed,
    /// Turns its URLs into keys.
    pub keys: KeyRules,
}

/// Read first and alone, since a later format may change all the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Version {
    format: u32,
    written_by: String,
}

impl Version {
    fn current() -> Self {
        Self {
            format: FORMAT,
            written_by: env!("CARGO_PKG_VERSION").into(),
        }
    }
}

/// An open directory. One opened for writing is locked until it is dropped.
#[derive(Debug)]
pub struct Directory {
    path: PathBuf,
    /// What never changes in it.
    pub identity: Identity,
    _lock: Option<File>,
}

impl Directory {
    /// Opens a directory for reading, whether or not a writer has it.
    pub fn read(path: &Path) -> Result<Self, StoreError> {
        Self::find(path)?.ok_or_else(|| StoreError::Missing(path.into()))
    }

    /// Like [`Directory::read`], but `None` where there is no directory yet.
    pub fn find(path: &Path) -> Result<Option<Self>, StoreError> {
        let file = path.join(IDENTITY);
        let Some(text) = files::if_present(fs::read(&file)).at(&file)? else {
            return Ok(None);
        };
        let damaged = |why: serde_json::Error| StoreError::Damaged {
            path: file.clone(),
            why: why.to_string(),
        };
        let Version { format, written_by } = serde_json::from_slice(&text).map_err(damaged)?;
        if format > FORMAT {
            return Err(StoreError::Newer {
                path: path.into(),
                found: format,
                writer: written_by,
            });
        }
        let identity = serde_json::from_slice(&text).map_err(damaged)?;
        Ok(Some(Self {
            path: path.into(),
            identity,
            _lock: None,
        }))
    }

    /// Opens a directory as its only writer, creating it if need be.
    pub fn write(path: &Path, kind: Kind, keys: &KeyRules) -> Result<Self, StoreError> {
        Self::write_seeded(path, kind, keys, Seed::random())
    }

    /// Like [`Directory::write`], with the seed that a new directory gets.
    pub(crate) fn write_seeded(
        path: &Path,
        kind: Kind,
        keys: &KeyRules,
        seed: Seed,
    ) -> Result<Self, StoreError> {
        let keys = keys.clone().tidied();
        fs::create_dir_all(path).at(path)?;
        if Self::find(path)?.is_none() {
            refuse_foreign_files(path)?;
        }
        let lock = lock(path)?;
        let identity = match Self::find(path)? {
            Some(existing) => existing.identity,
            None => create(path, kind, keys.clone(), seed)?,
        };
        let directory = Self {
            path: path.into(),
            identity,
            _lock: Some(lock),
        };
        directory.expect(kind)?;
        if directory.identity.keys != keys {
            let (stored, given) = (directory.identity.keys.to_string(), keys.to_string());
            return Err(StoreError::KeysDiffer {
                path: path.into(),
                stored,
                given,
            });
        }
        Ok(directory)
    }

    /// Marks an older directory with this format, and returns the one that it had. This must be on
    /// disk before any new record, which an older release would take for a torn tail and cut.
    pub(super) fn upgrade(&mut self) -> Result<Option<u32>, StoreError> {
        let old = std::mem::replace(&mut self.identity.version, Version::current()).format;
        if old == FORMAT {
            return Ok(None);
        }
        write_identity(&self.path, &self.identity).map(|()| Some(old))
    }

    /// Fails unless the directory holds `wanted`.
    pub fn expect(&self, wanted: Kind) -> Result<(), StoreError> {
        let found = self.identity.kind;
        if found == wanted {
            return Ok(());
        }
        Err(StoreError::WrongKind {
            path: self.path.clone(),
            found,
            wanted,
        })
    }

    /// The directory itself.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn journal(&self) -> PathBuf {
        self.path.join(JOURNAL)
    }

    pub(crate) fn skip_list(&self) -> PathBuf {
        self.path.join("skip")
    }

    pub(crate) fn checkpoint(&self) -> PathBuf {
        self.path.join(CHECKPOINT)
    }

    /// The folder of the exact set's runs.
    pub(crate) fn runs(&self) -> PathBuf {
        self.path.join(RUNS)
    }

    /// A copy of the filter for readers.
    pub(crate) fn filter(&self) -> PathBuf {
        self.path.join(FILTER)
    }

    /// The folder of a crawl's WARC files.
    pub fn warc(&self) -> PathBuf {
        self.path.join("warc")
    }

    #[cfg(feature = "crawl")]
    pub(crate) fn pages(&self) -> PathBuf {
        self.path.join(PAGES)
    }

    #[cfg(feature = "crawl")]
    pub(crate) fn content(&self, generation: u32) -> PathBuf {
        self.path.join(if generation == 0 {
            "content.zst".into()
        } else {
            format!("content-{generation}.zst")
        })
    }

    /// Where a compaction builds the new files.
    #[cfg(feature = "crawl")]
    pub(crate) fn compacting(&self) -> PathBuf {
        self.path.join("compacting")
    }

    /// Keeps readers from opening files while a compaction exchanges them. Both take only a moment.
    #[cfg(feature = "crawl")]
    pub(crate) fn hold_files(&self, hold: Hold) -> Option<File> {
        // On Windows a lock would keep others from reading the file at all.
        let file = File::open(self.path.join(IDENTITY))
            .ok()
            .filter(|_| cfg!(unix))?;
        match hold {
            Hold::Shared => file.lock_shared(),
            Hold::Exclusive => file.lock(),
        }
        .ok()
        .map(|()| file)
    }

    /// The settings that a later run starts from.
    pub(crate) fn settings(&self) -> PathBuf {
        self.path.join("settings.toml")
    }

    fn summary(&self) -> PathBuf {
        self.path.join(SUMMARY)
    }

    /// Tells readers how things stand, so that they need not open sled.
    pub(crate) fn write_summary(&self, summary: &impl Serialize) -> Result<(), StoreError> {
        let path = self.summary();
        let json = serde_json::to_vec(summary).map_err(Into::into).at(&path)?;
        files::replace(&path, Durability::Cached, |file| file.write_all(&json)).at(&path)
    }

    /// The last summary. Without a readable one, a reader starts from the top of the journal.
    pub(crate) fn read_summary<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&fs::read(self.summary()).ok()?).ok()
    }
}

/// Allows only what a creation that was killed halfway leaves behind.
fn refuse_foreign_files(path: &Path) -> Result<(), StoreError> {
    for entry in fs::read_dir(path).at(path)? {
        let entry = entry.at(path)?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let harmless = match name.as_str() {
            LOCK | "bloomcrawl.tmp" | "lost+found" | ".DS_Store" => true,
            JOURNAL => entry.metadata().at(path)?.len() == 0,
            _ => false,
        };
        if !harmless {
            return Err(StoreError::Foreign {
                path: path.into(),
                example: format!("{name:?}"),
            });
        }
    }
    Ok(())
}

fn lock(path: &Path) -> Result<File, StoreError> {
    let file = File::create(path.join(LOCK)).at(path)?;
    let deadline = Instant::now() + LOCK_PATIENCE;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                std::thread::sleep(LOCK_PATIENCE / 50)
            }
            Err(TryLockError::WouldBlock) => return Err(StoreError::Locked(path.into())),
            Err(TryLockError::Error(cause)) => return Err(cause).at(path),
        }
    }
}

/// The identity is written last: a directory that has one is whole.
fn create(path: &Path, kind: Kind, keys: KeyRules, seed: Seed) -> Result<Identity, StoreError> {
    let identity = Identity {
        version: Version::current(),
        kind,
        seed,
        keys,
    };
    File::create(path.join(JOURNAL)).at(path)?;
    write_identity(path, &identity).map(|()| identity)
}

fn write_identity(path: &Path, identity: &Identity) -> Result<(), StoreError> {
    let json = |file: &mut File| file.write_all(&serde_json::to_vec_pretty(identity)?);
    files::replace(&path.join(IDENTITY), Durability::Synced, json).at(path)
}
