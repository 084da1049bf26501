//! Whole lists through a set: threads read and normalise, and the caller's decides and writes.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::mem;
use std::sync::Arc;

use super::backlog::{Backlog, Limits};
use super::item::Item;
use super::keyed_batch::KeyedBatch;
use super::keys::Spelling;
use super::readers;
use super::spill::{Spill, SpillLimits};
use super::{Counts, IDLE_COMMIT, Keys, Print, SeenSet, StreamError, Verdict};
use crate::input::{InputError, List};
use crate::seen::Sifted;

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
        let mut batches = Vec::new();
        while let Some(gathered) = self.backlog.take(IDLE_COMMIT, decider.limits()) {
            for item in gathered.items {
                match item {
                    Item::Rows(keyed) => batches.push(keyed),
                    Item::Header(header) => {
                        decider.decide(&mem::take(&mut batches), None)?;
                        write_line(&mut decider.out, &[&header])?;
                    }
                    Item::End(outcome) => return decider.decide(&batches, None).and(outcome),
                }
            }
            decider.decide(&mem::take(&mut batches), None)?;
            if let Some(spill) = gathered.spill {
                decider.resolve(spill?)?;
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
            spill: SpillLimits::of(self.set, self.spare_spool.take()),
        }
    }

    fn resolve(&mut self, spill: Spill) -> Result<(), StreamError> {
        let mut replay = spill.close(self.set)?;
        while !self.stream.backlog.is_closed()
            && let Some(batches) = replay.next_batch()?
        {
            self.decide(&batches, replay.sifted.as_mut())?;
        }
        self.spare_spool = Some(replay.spool);
        Ok(())
    }

    fn decide(
        &mut self,
        batches: &[KeyedBatch],
        sifted: Option<&mut Sifted<Spelling>>,
    ) -> Result<(), StreamError> {
        self.keys.clear();
        batches
            .iter()
            .for_each(|keyed| self.keys.extend_from(&keyed.keys));
        let verdicts = self.set.stage_with(&self.keys, sifted)?;
        for (line, verdict) in batches.iter().flat_map(KeyedBatch::lines).zip(verdicts) {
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
