//! The folder of WARC files that a crawl appends to.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};

use super::files::new_name;
use super::read::Referent;
use super::record::{RecordHeader, new_id, warc_date};
use super::{Capture, Original, Stored, WarcFiles, index};
use crate::store::files::{self, len_of};

/// The size that the WARC standard recommends.
const FILE_BYTES: u64 = 1_000_000_000;

const BUFFER_BYTES: usize = 128 << 10;

const WARCINFO: &str = concat!(
    "software: bloomcrawl/",
    env!("CARGO_PKG_VERSION"),
    "\r\nformat: WARC File Format 1.1\r\n"
);

/// What each file says of the crawl, besides the software and the format.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Warcinfo {
    pub operator: Option<String>,
    pub description: Option<String>,
}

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
        WarcFiles::list(warc_dir).path(self.file).map_or(0, len_of) >= self.len
            && len_of(&warc_dir.join(index::LOG)) >= self.index_len
    }
}

/// Appends captures to rotating WARC files and to their index.
#[derive(Debug)]
pub struct Archive {
    dir: PathBuf,
    /// Moves only past captures that were written whole.
    end: ArchiveEnd,
    files: WarcFiles,
    warcinfo: Warcinfo,
    /// The file of this run and its name. It is made when there is a capture for it.
    file: Option<(BufWriter<File>, String)>,
    index_log: BufWriter<File>,
    file_bytes: u64,
    /// Files rotated away, and the folder if it has a new file, since the last sync.
    unsynced: Vec<File>,
    /// A write failed halfway, so the files no longer end at `end`.
    is_torn: bool,
}

impl Archive {
    /// Opens or creates the archive in `warc_dir`, and cuts off everything past `end`. What is written
    /// from now on goes into files of its own.
    pub fn open(warc_dir: &Path, end: ArchiveEnd) -> io::Result<Self> {
        fs::create_dir_all(warc_dir)?;
        let mut files = WarcFiles::list(warc_dir);
        let last = files.path(end.file).ok().filter(|_| end.len > 0);
        if last.is_some_and(|last| len_of(last) < end.len)
            || len_of(&warc_dir.join(index::LOG)) < end.index_len
        {
            let (log, folder) = (index::LOG, warc_dir.display());
            return Err(io::Error::other(format!(
                "the newest WARC file or {log} in {folder} is shorter than the crawl left it; put it back to resume"
            )));
        }
        if let Some(torn) = last.filter(|last| len_of(last) > end.len) {
            files::append_from(torn, end.len)?;
        }
        files
            .0
            .split_off(&(end.file + u32::from(end.len > 0)))
            .into_values()
            .try_for_each(fs::remove_file)?;
        if len_of(&warc_dir.join(index::SORTED)) > end.index_len {
            fs::remove_file(warc_dir.join(index::SORTED))?;
        }
        Ok(Self {
            dir: warc_dir.to_owned(),
            end,
            files,
            warcinfo: Warcinfo::default(),
            file: None,
            index_log: append_at(&warc_dir.join(index::LOG), end.index_len)?,
            file_bytes: FILE_BYTES,
            unsynced: Vec::from_iter(folder_to_sync(warc_dir)?),
            is_torn: false,
        })
    }

    /// Says this in each new file.
    pub fn described_as(self, warcinfo: Warcinfo) -> Self {
        Self { warcinfo, ..self }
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
            && let Some((full, _)) = self.file.take()
        {
            self.unsynced.push(full.into_inner()?);
        }
        let (file, name) = match &mut self.file {
            Some(open) => open,
            none => {
                end.file += u32::from(end.len > 0);
                let name = new_name(end.file);
                let mut file = append_at(
                    self.files.0.entry(end.file).or_insert(self.dir.join(&name)),
                    0,
                )?;
                end.len = write_warcinfo(&name, &self.warcinfo, &mut file)?;
                self.unsynced.extend(folder_to_sync(&self.dir)?);
                none.insert((file, name))
            }
        };
        let stored = Stored {
            file: end.file,
            offset: end.len,
        };
        let answer_len = capture.write_answer(referent.as_ref(), file)?;
        file.write_all(capture.request())?;
        end.len += answer_len + capture.request().len() as u64;
        let line = (capture.entry(referent.as_ref())).line(name, stored.offset, answer_len)?;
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
            && let Some((file, _)) = &mut self.file
        {
            file.flush()?;
        }
        Referent::of(original, &self.files)
    }

    /// Hands everything written to the operating system, where it survives a kill.
    pub fn flush(&mut self) -> io::Result<ArchiveEnd> {
        self.refuse_if_torn()?;
        self.file
            .as_mut()
            .map(|(file, _)| file.flush())
            .transpose()?;
        self.index_log.flush()?;
        Ok(self.end)
    }

    /// Handles that any thread can sync, after which all that was flushed survives a power cut.
    pub fn files_to_sync(&mut self) -> io::Result<Vec<File>> {
        let open = self
            .file
            .iter()
            .map(|(file, _)| file)
            .chain([&self.index_log]);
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

/// Windows cannot open a folder, and has no need to sync one.
fn folder_to_sync(folder: &Path) -> io::Result<Option<File>> {
    cfg!(unix).then(|| File::open(folder)).transpose()
}

fn write_warcinfo(file_name: &str, info: &Warcinfo, out: &mut impl Write) -> io::Result<u64> {
    let field = |(name, value): (&str, &Option<String>)| {
        Some(format!(
            "{name}: {}\r\n",
            value.as_ref()?.replace(char::is_control, " ")
        ))
    };
    let fields = String::from_iter(
        [
            ("operator", &info.operator),
            ("description", &info.description),
        ]
        .into_iter()
        .filter_map(field),
    );
    RecordHeader::new("warcinfo", new_id(), &warc_date(SystemTime::now()))
        .with("WARC-Filename", file_name)
        .with("Content-Type", "application/warc-fields")
        .write([WARCINFO, &fields].concat().as_bytes(), out)
}
