//! The folder of WARC files that a crawl appends to.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};

use super::read::Referent;
use super::record::{RecordHeader, new_id, warc_date};
use super::{Capture, Original, Stored, file_name, file_number, file_path, index};
use crate::store::files::{self, len_of};

/// The size that the WARC standard recommends.
const FILE_BYTES: u64 = 1_000_000_000;

const BUFFER_BYTES: usize = 128 << 10;

const WARCINFO: &str = concat!(
    "software: bloomcrawl/",
    env!("CARGO_PKG_VERSION"),
    "\r\nformat: WARC File Format 1.1\r\n"
);

/// How much of an archive has been written. The default is an empty archive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[rustfmt::skip]
pub struct ArchiveEnd {
    /// The number of the last file, and its length.
    #[n(0)] pub(crate) file: u32,
    #[n(1)] pub(crate) len: u64,
    #[n(2)] pub(crate) index_len: u64,
}

impl ArchiveEnd {
    /// Whether the files reach this far. After a power cut they may not.
    pub fn is_on_disk(self, warc_dir: &Path) -> bool {
        len_of(&file_path(warc_dir, self.file)) >= self.len
            && len_of(&warc_dir.join(index::LOG)) >= self.index_len
    }
}

/// Appends captures to rotating WARC files and to their index.
#[derive(Debug)]
pub struct Archive {
    dir: PathBuf,
    /// Moves only past captures that were written whole.
    end: ArchiveEnd,
    /// The last file, which is made when there is a capture for it.
    file: Option<BufWriter<File>>,
    index_log: BufWriter<File>,
    file_bytes: u64,
    /// Files rotated away, and the folder if it has a new file, since the last sync.
    unsynced: Vec<File>,
    /// A write failed halfway, so the files no longer end at `end`.
    is_torn: bool,
}

impl Archive {
    /// Opens or creates the archive in `warc_dir`, and cuts off everything past `end`.
    pub fn open(warc_dir: &Path, end: ArchiveEnd) -> io::Result<Self> {
        if !end.is_on_disk(warc_dir) {
            return Err(io::Error::other(format!(
                "{} or {} in {} is missing or shorter than the crawl left it; put it back to resume",
                file_name(end.file),
                index::LOG,
                warc_dir.display()
            )));
        }
        fs::create_dir_all(warc_dir)?;
        for entry in fs::read_dir(warc_dir)? {
            let entry = entry?;
            let number = entry.file_name().to_str().and_then(file_number);
            if number.is_some_and(|number| number > end.file || end == ArchiveEnd::default()) {
                fs::remove_file(entry.path())?;
            }
        }
        if len_of(&warc_dir.join(index::SORTED)) > end.index_len {
            fs::remove_file(warc_dir.join(index::SORTED))?;
        }
        let last_file = file_path(warc_dir, end.file);
        Ok(Self {
            dir: warc_dir.to_owned(),
            end,
            file: (end.len > 0)
                .then(|| append_at(&last_file, end.len))
                .transpose()?,
            index_log: append_at(&warc_dir.join(index::LOG), end.index_len)?,
            file_bytes: FILE_BYTES,
            unsynced: vec![File::open(warc_dir)?],
            is_torn: false,
        })
    }

    /// Starts a new file once one has reached `bytes`, rather than 1 GB.
    pub fn rotate_at(mut self, bytes: u64) -> Self {
        self.file_bytes = bytes;
        self
    }

    /// Appends a capture's response and request.
    ///
    /// With an `original`, a revisit takes the place of a 304, or of a response whose whole,
    /// non-empty payload has the original's SHA-1. After an error, open the archive again.
    pub fn write(
        &mut self,
        mut capture: Capture,
        original: Option<&Original>,
    ) -> io::Result<Stored> {
        self.refuse_if_torn()?;
        let referent = original
            .map(|original| self.referent(original))
            .transpose()?;
        let referent = referent.filter(|referent| capture.repeats(referent));

        self.is_torn = true;
        let mut end = self.end;
        if end.len >= self.file_bytes
            && let Some(full) = self.file.take()
        {
            self.unsynced.push(full.into_inner()?);
            end.file += 1;
        }
        let name = file_name(end.file);
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                let file = self.file.insert(append_at(&self.dir.join(&name), 0)?);
                end.len = write_warcinfo(&name, file)?;
                self.unsynced.push(File::open(&self.dir)?);
                file
            }
        };
        let stored = Stored {
            file: end.file,
            offset: end.len,
        };
        let answer_len = capture.write_answer(referent.as_ref(), file)?;
        file.write_all(capture.request())?;
        end.len += answer_len + capture.request().len() as u64;
        let line = (capture.entry(referent.as_ref())).line(&name, stored.offset, answer_len)?;
        self.index_log.write_all(&line)?;
        end.index_len += line.len() as u64;
        (self.end, self.is_torn) = (end, false);
        Ok(referent.map_or(stored, |referent| referent.stored))
    }

    fn refuse_if_torn(&self) -> io::Result<()> {
        if self.is_torn {
            return Err(io::Error::other("an earlier write to the archive failed"));
        }
        Ok(())
    }

    fn referent(&mut self, original: &Original) -> io::Result<Referent> {
        if original.stored.file == self.end.file
            && let Some(file) = &mut self.file
        {
            file.flush()?;
        }
        Referent::of(original, &self.dir)
    }

    /// Hands everything written to the operating system, where it survives a kill.
    pub fn flush(&mut self) -> io::Result<ArchiveEnd> {
        self.refuse_if_torn()?;
        self.file.as_mut().map(Write::flush).transpose()?;
        self.index_log.flush()?;
        Ok(self.end)
    }

    /// Handles that any thread can sync, after which all that was flushed survives a power cut.
    pub fn files_to_sync(&mut self) -> io::Result<Vec<File>> {
        let open = self.file.iter().chain([&self.index_log]);
        let handles = open.map(|file| file.get_ref().try_clone());
        let mut handles = handles.collect::<io::Result<Vec<_>>>()?;
        handles.append(&mut self.unsynced);
        Ok(handles)
    }

    /// Brings the sorted index, `index.cdxj`, up to date. Writing may go on afterwards.
    pub fn finish(&mut self) -> io::Result<()> {
        self.flush()?;
        index::sort(&self.dir, index::RUN_BYTES)
    }
}

fn append_at(path: &Path, len: u64) -> io::Result<BufWriter<File>> {
    files::append_from(path, len).map(|file| BufWriter::with_capacity(BUFFER_BYTES, file))
}

fn write_warcinfo(file_name: &str, out: &mut impl Write) -> io::Result<u64> {
    RecordHeader::new("warcinfo", new_id(), &warc_date(SystemTime::now()))
        .with("WARC-Filename", file_name)
        .with("Content-Type", "application/warc-fields")
        .write(WARCINFO.as_bytes(), out)
}
