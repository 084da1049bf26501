//! What can go wrong with a directory, in words that say what to do.

use std::io;
use std::path::{Path, PathBuf};

use super::{FORMAT, Kind, Offset};

/// A failure to open, read or write a directory.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum StoreError {
    #[error("{}: {cause}{}", path.display(), advice(cause))]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} is not a bloomcrawl directory; name one with --dir", .0.display())]
    Missing(PathBuf),
    #[error("{} holds other files, such as {example}; choose a new or empty folder with --dir", path.display())]
    Foreign { path: PathBuf, example: String },
    #[error("{} is in use by another bloomcrawl; stop that one, or choose another --dir", .0.display())]
    Locked(PathBuf),
    #[error("{} has format version {found}, written by bloomcrawl {writer}; this release reads version {FORMAT}, so upgrade bloomcrawl", path.display())]
    Newer {
        path: PathBuf,
        found: u32,
        writer: String,
    },
    #[error("{} holds {found}, not {wanted}; choose another --dir", path.display())]
    WrongKind {
        path: PathBuf,
        found: Kind,
        wanted: Kind,
    },
    #[error("{} was made with {stored}, and {given} would change its keys; leave the rules as they were, or start a new --dir", path.display())]
    KeysDiffer {
        path: PathBuf,
        stored: String,
        given: String,
    },
    #[error("{} is damaged at byte {at}, before its end. Restore it from a backup, or cut it there (`truncate -s {at}`) and run again, which redoes all that came after", path.display())]
    JournalDamaged { path: PathBuf, at: Offset },
    #[error("{} has a record at byte {} of a kind that only a later release writes; upgrade bloomcrawl", .0.display(), .1)]
    UnknownRecord(PathBuf, Offset),
    #[error("{} is damaged: {why}", path.display())]
    Damaged { path: PathBuf, why: String },
    #[error(transparent)]
    Filter(#[from] crate::bloom::FilterError),
}

impl StoreError {
    /// Damage to a file that the journal can replace.
    pub(crate) fn rebuildable(path: &Path, why: impl std::fmt::Display) -> Self {
        let why = format!("{why}; delete the `checkpoint` folder and run again to rebuild it");
        Self::Damaged {
            path: path.into(),
            why,
        }
    }
}

fn advice(cause: &io::Error) -> &'static str {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    match cause.kind() {
        StorageFull | QuotaExceeded | FileTooLarge => {
            ". Free some space and run the same command again; nothing is lost"
        }
        _ => "",
    }
}

/// Names the file that an I/O error is about.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, StoreError>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, StoreError> {
        self.map_err(|cause| StoreError::Io {
            path: path.into(),
            cause,
        })
    }
}
