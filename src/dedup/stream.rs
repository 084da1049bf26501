//! Whole lists through a set: threads read and normalise, and the caller's decides and writes.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::time::Duration;

use super::backlog::Backlog;
use super::readers::{self, Item, url_of};
use super::{Counts, Keyer, Keys, SeenSet, Verdict};
use crate::input::{InputError, List};
use crate::store::StoreError;

const IDLE_COMMIT: Duration = Duration::from_millis(500);

/// What a [`Stream`] writes, each on a line that ends in LF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Print {
    /// Each new row, byte for byte, under the header of a table.
    Rows,
    /// The key of each new row.
    Keys,
    /// Each duplicate row, after its reason and a tab.
    Duplicates,
}

/// Why a [`Stream`] ended early.
#[derive(Debug, thiserror::Error)]
pub enum StreamError {
    /// A list could not be read on. All before the fault is written and committed.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A table's header is not that of the table before it.
    #[error(
        "{0}: its header differs from the first list's, so their rows cannot share one output; deduplicate them one by one into the same --dir"
    )]
    OtherHeader(String),
    /// The output failed or was closed. Drop the set, which holds keys that were not written.
    #[error("cannot write the output")]
    Output(#[source] io::Error),
    /// The set failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The system refused a thread, or one failed.
    #[error("a thread that reads the lists could not run")]
    Thread,
}

/// Deduplicates lists in input order. A row is written as soon as it is decided, and committed
/// only after that, so a set never remembers a row that was not written out.
///
/// ```
/// use bloomcrawl::dedup::{Print, SeenSet, Stream};
/// use bloomcrawl::input::{Format, List};
///
/// let list = List::from_reader("list", &b"https://a.org/\nHTTPS://A.org\n"[..], &Format::Lines);
/// let (mut set, mut out) = (SeenSet::temporary(&Default::default())?, Vec::new());
/// Stream::new(Print::Rows).run([list].into_iter(), &mut set, &mut out, |_| {})?;
/// assert_eq!(out, b"https://a.org/\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Stream {
    print: Print,
    backlog: Arc<Backlog<Item>>,
}

/// Ends a [`Stream`] from another thread, after the rows that it is deciding.
pub struct Stopper(Arc<Backlog<Item>>);

impl Stopper {
    /// Makes [`Stream::run`] return soon.
    pub fn stop(&self) {
        self.0.close();
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.backlog.close();
    }
}

impl Stream {
    /// A stream that writes `print`.
    pub fn new(print: Print) -> Self {
        Self {
            print,
            backlog: Arc::new(Backlog::new()),
        }
    }

    /// A handle that ends the stream early.
    pub fn stopper(&self) -> Stopper {
        Stopper(self.backlog.clone())
    }

    /// Runs `lists` through `set`, calling `progress` with the set's counts after each commit.
    pub fn run(
        self,
        lists: impl Iterator<Item = Result<List, InputError>> + Send + 'static,
        set: &mut SeenSet,
        out: impl Write,
        mut progress: impl FnMut(&Counts),
    ) -> Result<(), StreamError> {
        readers::start(Box::new(lists), self.print, set.keyer(), &self.backlog)?;
        let mut out = BufWriter::with_capacity(256 << 10, out);
        let mut keys = Keys::default();
        // Half of the memory gathers the next rows while the other half is decided.
        while let Some(mut items) = self.backlog.take(IDLE_COMMIT, set.lend_memory() / 2) {
            keys.clear();
            for item in &mut items {
                if let Item::Rows(_, its_keys) = item {
                    keys.append(std::mem::take(its_keys));
                }
            }
            let verdicts = set.stage(&keys)?;
            let end = self
                .write(items, &verdicts, set.keyer(), &mut out)
                .map_err(StreamError::Output)?;
            set.commit()?;
            progress(set.counts());
            if let Some(outcome) = end {
                return outcome;
            }
        }
        Ok(())
    }

    /// Writes and flushes the items, and returns the end of the input if it is among them.
    fn write(
        &self,
        items: Vec<Item>,
        verdicts: &[Verdict],
        keyer: &Keyer,
        out: &mut impl Write,
    ) -> io::Result<Option<Result<(), StreamError>>> {
        let mut line = |parts: &[&[u8]]| {
            parts
                .iter()
                .try_for_each(|part| out.write_all(part))
                .and_then(|()| out.write_all(b"\n"))
        };
        let (mut verdicts, mut end) = (verdicts.iter(), None);
        for item in items {
            match item {
                Item::Header(header) => line(&[&header])?,
                Item::End(outcome) => end = Some(outcome),
                Item::Rows(batch, _) => {
                    for (row, verdict) in batch.rows().zip(&mut verdicts) {
                        match (self.print, verdict) {
                            (Print::Rows, Verdict::New) => line(&[row.text])?,
                            (Print::Keys, Verdict::New) => {
                                line(&[&url_of(&row)
                                    .map_or(row.text.into(), |url| keyer.key_text(url))])?
                            }
                            (Print::Duplicates, Verdict::Duplicate(reason)) => {
                                line(&[reason.name().as_bytes(), b"\t", row.text])?
                            }
                            _ => {}
                        }
                    }
                }
            }
        }
        out.flush()?;
        Ok(end)
    }
}
