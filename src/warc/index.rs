//! The CDXJ index.
//!
//! Lines are appended to a log, which commits with the WARC files. The sorted index holds the
//! lines of some prefix of the log, so its own length says how much of the log is in it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::Serialize;

use crate::store::files::{self, Durability, len_of};

pub(super) const LOG: &str = "index.unsorted";
pub(super) const SORTED: &str = "index.cdxj";

/// How much is sorted in memory at once.
pub(super) const RUN_BYTES: u64 = 8 << 20;

/// How many runs of one size are merged into a larger one, which bounds the open files.
const FAN_IN: usize = 16;

/// What the index says of a record, apart from its file and offset.
#[derive(Serialize)]
pub(super) struct Entry<'a> {
    #[serde(skip)]
    pub(super) sort_key: &'a str,
    #[serde(skip)]
    pub(super) date: &'a str,
    pub(super) url: &'a str,
    pub(super) mime: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) digest: Option<&'a str>,
}

impl Entry<'_> {
    pub(super) fn line(&self, filename: &str, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        // pywb writes its numbers as strings.
        #[derive(Serialize)]
        struct Placed<'a> {
            #[serde(flatten)]
            entry: &'a Entry<'a>,
            length: String,
            offset: String,
            filename: &'a str,
        }
        let mut line = Vec::with_capacity(384);
        write!(line, "{} ", self.sort_key)?;
        line.extend(self.date.bytes().filter(u8::is_ascii_digit).take(14));
        line.push(b' ');
        let placed = Placed {
            entry: self,
            length: length.to_string(),
            offset: offset.to_string(),
            filename,
        };
        serde_json::to_writer(&mut line, &placed)?;
        line.push(b'\n');
        Ok(line)
    }
}

/// Merges the log's new lines into the sorted index, and replaces that atomically.
pub(super) fn sort(dir: &Path, run_bytes: u64) -> io::Result<()> {
    let sorted_len = len_of(&dir.join(SORTED));
    if sorted_len == len_of(&dir.join(LOG)) {
        return Ok(());
    }
    let mut log = BufReader::new(File::open(dir.join(LOG))?);
    log.seek(SeekFrom::Start(sorted_len))?;

    // `levels[n]` holds runs that have been merged n times.
    let mut levels: Vec<Vec<File>> = Vec::new();
    let mut text = Vec::new();
    while log.by_ref().take(run_bytes).read_to_end(&mut text)? > 0 {
        log.read_until(b'\n', &mut text)?;
        let mut lines: Vec<&[u8]> = text.split_inclusive(|&b| b == b'\n').collect();
        lines.sort_unstable();
        let mut out = BufWriter::new(tempfile::tempfile_in(dir)?);
        lines.iter().try_for_each(|line| out.write_all(line))?;
        text.clear();

        let mut run = out.into_inner()?;
        for level in 0.. {
            levels.resize_with(levels.len().max(level + 1), Vec::new);
            levels[level].push(run);
            if levels[level].len() < FAN_IN {
                break;
            }
            run = merge(levels[level].drain(..), tempfile::tempfile_in(dir)?)?;
        }
    }

    let older = (sorted_len > 0).then(|| File::open(dir.join(SORTED)));
    let runs = levels.into_iter().flatten().chain(older.transpose()?);
    files::replace(&dir.join(SORTED), Durability::Synced, |file| {
        merge(runs, file).map(drop)
    })
}

fn merge<W: Write>(runs: impl Iterator<Item = File>, into: W) -> io::Result<W> {
    let mut out = BufWriter::with_capacity(64 << 10, into);
    let mut readers = Vec::new();
    let mut heads = BinaryHeap::new();
    for (index, mut run) in runs.enumerate() {
        run.rewind()?;
        readers.push(BufReader::with_capacity(64 << 10, run));
        // An empty line sorts first and writes nothing, so this only starts the run.
        heads.push(Reverse((Vec::new(), index)));
    }
    while let Some(Reverse((mut line, index))) = heads.pop() {
        out.write_all(&line)?;
        line.clear();
        if readers[index].read_until(b'\n', &mut line)? > 0 {
            heads.push(Reverse((line, index)));
        }
    }
    out.into_inner().map_err(io::IntoInnerError::into_error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_growing_log_is_sorted_through_several_levels_of_runs() {
        let dir = tempfile::tempdir().unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        let mut lines = Vec::new();
        for added in [3000, 0, 1, 500] {
            lines.extend((0..added).map(|_| format!("{}\n", rng.u32(..10_000))));
            std::fs::write(dir.path().join(LOG), lines.concat()).unwrap();
            sort(dir.path(), 40).unwrap();
            let mut expected = lines.clone();
            expected.sort();
            let sorted = std::fs::read_to_string(dir.path().join(SORTED)).unwrap();
            assert!(sorted == expected.concat());
        }
    }
}
