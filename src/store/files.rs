//! File operations that the standard library leaves to each platform.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::Path;

/// Whether a replaced file must also survive a power cut.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    Synced,
    /// Synced, and readable only by its owner.
    Secret,
    Cached,
}

/// Replaces a file so that a reader sees the old contents or the new, never a mix.
pub(crate) fn replace(
    path: &Path,
    durability: Durability,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    // A fixed name, so that kills leave no pile of drafts.
    let draft = path.with_extension("tmp");
    let mut options = File::options();
    #[cfg(unix)]
    if durability == Durability::Secret {
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    let mut file = options
        .write(true)
        .create(true)
        .truncate(true)
        .open(&draft)?;
    write(&mut file)?;
    if durability == Durability::Cached {
        return fs::rename(&draft, path);
    }
    file.sync_data()?;
    fs::rename(&draft, path)?;
    path.parent().map_or(Ok(()), sync_folder)
}

/// Makes the names in a folder durable. Windows has no such call and needs none.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) {
        File::open(folder)?.sync_all()
    } else {
        Ok(())
    }
}

/// Opens a file for appending, after cutting whatever lies past `length`.
pub(crate) fn append_from(path: &Path, length: u64) -> io::Result<File> {
    let file = OpenOptions::new()
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)?;
    if file.metadata()?.len() > length {
        file.set_len(length)?;
    }
    OpenOptions::new().read(true).append(true).open(path)
}

/// Reads from `offset` until the buffer is full or the file ends.
pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        let (rest, offset) = (&mut buffer[filled..], offset + filled as u64);
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_at(file, rest, offset);
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read(file, rest, offset);
        match read {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

/// Reads on from an offset of its own, so that other handles of the file are not disturbed.
pub(crate) struct ReadFrom {
    pub file: File,
    pub offset: u64,
}

impl io::Read for ReadFrom {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        read_at(&self.file, buffer, self.offset).inspect(|&count| self.offset += count as u64)
    }
}

/// Treats a file that is not there as `None`.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Closes deleted files on another thread, since giving back a large one's blocks can take a second.
pub(crate) fn close_aside(files: impl Send + 'static) {
    // A thread that cannot start drops them here.
    std::thread::Builder::new().spawn(move || drop(files)).ok();
}

/// A missing file has length 0.
pub(crate) fn len_of(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.len())
}
