//! Whole lists through a set: threads read and normalise, and the caller's decides and writes.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::mem;
use std::sync::Arc;

use super::backlog::{Backlog, Limits};
use super::keys::Spelling;
use super::lot::Lot;
use super::readers::{self, Item};
use super::round::{Round, RoundLimits};
use super::{Counts, IDLE_COMMIT, Keys, SeenSet, Verdict};
use crate::input::{InputError, List};
use crate::seen::Sifted;
use crate::store::StoreError;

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
    backlog: Arc<Backlog>,
}

/// Ends a [`Stream`] from another thread, after the rows that it is deciding.
pub struct Stopper(Arc<Backlog>);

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
            backlog: Arc::default(),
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
        progress: impl FnMut(&Counts),
    ) -> Result<(), StreamError> {
        readers::start(Box::new(lists), self.print, set.keyer(), &self.backlog)?;
        let mut decider = Decider {
            stream: &self,
            set,
            out: BufWriter::with_capacity(256 << 10, out),
            progress,
            keys: Keys::default(),
            spare_spool: None,
        };
        let mut lots = Vec::new();
        while let Some(gathered) = self.backlog.take(IDLE_COMMIT, decider.limits()) {
            for item in gathered.items {
                match item {
                    Item::Rows(lot) => lots.push(lot),
                    Item::Header(header) => {
                        decider.decide(&mem::take(&mut lots), None)?;
                        write_line(&mut decider.out, &[&header])?;
                    }
                    Item::End(outcome) => return decider.decide(&lots, None).and(outcome),
                }
            }
            decider.decide(&mem::take(&mut lots), None)?;
            if let Some(round) = gathered.round {
                decider.settle(round?)?;
            }
        }
        Ok(())
    }
}

/// The side of a [`Stream`] that has the set and the output.
struct Decider<'a, W: Write, P> {
    stream: &'a Stream,
    set: &'a mut SeenSet,
    out: BufWriter<W>,
    progress: P,
    keys: Keys,
    spare_spool: Option<File>,
}

impl<W: Write, P: FnMut(&Counts)> Decider<'_, W, P> {
    fn limits(&mut self) -> Limits {
        Limits {
            memory: self.set.batch_bytes(),
            round: RoundLimits::of(self.set, self.spare_spool.take()),
        }
    }

    fn settle(&mut self, round: Round) -> Result<(), StreamError> {
        let mut replay = round.close(self.set)?;
        while !self.stream.backlog.is_closed()
            && let Some(lots) = replay.next_batch()?
        {
            self.decide(&lots, replay.sifted.as_mut())?;
        }
        self.spare_spool = Some(replay.spool);
        Ok(())
    }

    fn decide(
        &mut self,
        lots: &[Lot],
        sifted: Option<&mut Sifted<Spelling>>,
    ) -> Result<(), StreamError> {
        self.keys.clear();
        lots.iter().for_each(|lot| self.keys.extend_from(&lot.keys));
        let verdicts = self.set.stage_with(&self.keys, sifted)?;
        for (line, verdict) in lots.iter().flat_map(Lot::lines).zip(verdicts) {
            match (self.stream.print, verdict) {
                (Print::Rows | Print::Keys, Verdict::New) => write_line(&mut self.out, &[line])?,
                (Print::Duplicates, Verdict::Duplicate(reason)) => {
                    write_line(&mut self.out, &[reason.name().as_bytes(), b"\t", line])?
                }
                _ => {}
            }
        }
        self.out.flush().map_err(StreamError::Output)?;
        self.set.commit()?;
        (self.progress)(self.set.counts());
        Ok(())
    }
}

fn write_line(out: &mut impl Write, parts: &[&[u8]]) -> Result<(), StreamError> {
    let written = parts.iter().try_for_each(|part| out.write_all(part));
    (written.and_then(|()| out.write_all(b"\n"))).map_err(StreamError::Output)
}
