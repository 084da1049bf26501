//! The URLs that `lookup` and `forget` are asked about.

use std::path::{Path, PathBuf};

use bloomcrawl::input::{Batch, List, is_pipe};

use super::LayoutFlags;

const FILE_BATCH_BYTES: usize = 16 << 20;
/// About what a row takes besides its text: its place, its key and its answer.
const ROW_BYTES: usize = 96;

#[derive(clap::Args)]
pub struct Urls {
    /// URLs in any spelling; `-` reads a list from standard input
    #[arg(value_name = "URL", required_unless_present = "from")]
    typed: Vec<String>,
    /// Read URLs from a list: text, CSV, JSON, a workbook, WARC or CDX, plain or compressed
    #[arg(long, value_name = "FILE")]
    from: Vec<PathBuf>,
    #[command(flatten)]
    layout: LayoutFlags,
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
            // Large batches share their reads of an exact set, but a pipe must not be waited on.
            let least_bytes = if is_pipe(path) { 0 } else { FILE_BATCH_BYTES };
            in_batches_of(
                least_bytes,
                List::open(path, &self.layout.format())?,
                &mut each,
            )?;
        }
        Ok(())
    }
}

/// The rows before a fault are handed over first.
fn in_batches_of(
    least_bytes: usize,
    mut list: List,
    mut each: impl FnMut(&[&[u8]]) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut hand_over = |reads: &[Batch]| {
        let values = reads
            .iter()
            .flat_map(Batch::rows)
            .filter_map(|row| row.value.ok());
        each(&values.filter(|url| !url.is_empty()).collect::<Vec<_>>())
    };
    let (mut reads, mut bytes) = (Vec::new(), 0);
    while let Some(read) = list.next_sound() {
        let read = match read {
            Ok(read) => read,
            Err(fault) => return hand_over(&reads).and(Err(fault.into())),
        };
        bytes += read
            .rows()
            .map(|row| row.text.len() + ROW_BYTES)
            .sum::<usize>();
        reads.push(read);
        if bytes >= least_bytes {
            hand_over(&std::mem::take(&mut reads))?;
            bytes = 0;
        }
    }
    hand_over(&reads)
}
