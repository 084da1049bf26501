//! The URLs that `lookup` and `forget` are asked about.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::{iter, thread};

use anyhow::anyhow;
use bloomcrawl::input::{Batch, Format, InputError, List};

/// About 8 MB of rows.
const READS_AHEAD: usize = 128;

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Urls {
    /// URLs in any spelling; `-` reads a list from standard input
    #[arg(value_name = "URL")]
    typed: Vec<String>,
    /// Read URLs from a list: text, or a .csv, .tsv or .jsonl file, plain or gzipped
    #[arg(long, value_name = "FILE")]
    from: Vec<PathBuf>,
}

impl Urls {
    /// Calls `each` with the typed URLs, and then with those of the lists, a batch at a time.
    pub fn in_batches(
        &self,
        mut each: impl FnMut(&[&[u8]]) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let (dashes, typed): (Vec<_>, Vec<_>) = self.typed.iter().partition(|url| *url == "-");
        each(
            &typed
                .iter()
                .map(|url| url.trim().as_bytes())
                .collect::<Vec<_>>(),
        )?;
        for path in dashes
            .first()
            .map(Path::new)
            .into_iter()
            .chain(self.from.iter().map(PathBuf::as_path))
        {
            read_ahead(List::open(path, &Format::by_extension(path))?, &mut each)?;
        }
        Ok(())
    }
}

/// Hands over all that was read while `each` was busy. So a slow pipe is answered line by line, and
/// a file in batches so large that they share their reads of an exact set.
fn read_ahead(
    mut list: List,
    mut each: impl FnMut(&[&[u8]]) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let (sender, reads) = mpsc::sync_channel(READS_AHEAD);
    // It is joined only at the list's end, as it may be waiting on a pipe.
    let reader = thread::Builder::new().spawn(move || -> Result<(), InputError> {
        while let Some(batch) = list.next_sound()
            && sender.send(batch?).is_ok()
        {}
        Ok(())
    })?;
    while let Ok(first) = reads.recv() {
        let batches: Vec<Batch> = iter::once(first)
            .chain(reads.try_iter())
            .take(READS_AHEAD)
            .collect();
        let values = batches
            .iter()
            .flat_map(Batch::rows)
            .filter_map(|row| row.value.ok());
        each(&values.filter(|url| !url.is_empty()).collect::<Vec<_>>())?;
    }
    Ok(reader
        .join()
        .map_err(|_| anyhow!("the list could not be read"))??)
}
