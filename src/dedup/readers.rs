//! The threads that read lists and normalise their rows.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::thread;

use super::backlog::Backlog;
use super::set::SMALL_BATCH_BYTES;
use super::{Keyer, Keys, Print, StreamError};
use crate::input::{Batch, InputError, List, Row};

/// One thread decides, and keeps up with about this many that normalise.
const MOST_READERS: usize = 4;
/// What deciding a row takes besides its batch: its key, its place in the lookups, its verdict.
const BYTES_PER_ROW: u64 = 48;

type Lists = Box<dyn Iterator<Item = Result<List, InputError>> + Send>;

/// What the readers pass on, in input order.
pub(super) enum Item {
    Header(Vec<u8>),
    Rows(Batch, Keys),
    End(Result<(), StreamError>),
}

/// Starts filling the backlog. The threads are never joined, as one may be waiting on a pipe.
pub(super) fn start(
    lists: Lists,
    print: Print,
    keyer: &Keyer,
    backlog: &Arc<Backlog<Item>>,
) -> Result<(), StreamError> {
    let source = Source {
        lists,
        list: None,
        header: None,
        one_header: print == Print::Rows,
        turn: 0,
        ended: false,
    };
    let source = Arc::new(Mutex::new(source));
    let cores = thread::available_parallelism().map_or(1, usize::from);
    for number in 1..=cores.min(MOST_READERS) {
        let reader = Reader {
            source: source.clone(),
            keyer: keyer.clone(),
            backlog: backlog.clone(),
            shares_a_core: number == cores && cores > 1,
        };
        let started = thread::Builder::new()
            .name("read".into())
            .spawn(move || reader.run());
        started.map_err(|_| StreamError::Thread)?;
    }
    Ok(())
}

/// `None` for a row with an empty cell, which is compared as a whole so that such rows all stay.
pub(super) fn url_of<'a>(row: &Row<'a>) -> Option<&'a [u8]> {
    row.value.ok().filter(|value| !value.is_empty())
}

/// The lists as one sequence of numbered items.
struct Source {
    lists: Lists,
    list: Option<List>,
    /// The header that was passed on. With `one_header`, any later one must equal it.
    header: Option<Vec<u8>>,
    one_header: bool,
    turn: u64,
    ended: bool,
}

impl Source {
    fn next(&mut self) -> Option<(u64, Item)> {
        if self.ended {
            return None;
        }
        let read =
            catch_unwind(AssertUnwindSafe(|| self.read())).unwrap_or(Err(StreamError::Thread));
        let item = read.unwrap_or_else(|error| Item::End(Err(error)));
        self.ended = matches!(item, Item::End(_));
        self.turn += 1;
        Some((self.turn - 1, item))
    }

    fn read(&mut self) -> Result<Item, StreamError> {
        loop {
            if let Some(list) = &mut self.list
                && let Some(batch) = list.next_sound()
            {
                return Ok(Item::Rows(batch?, Keys::default()));
            }
            let Some(list) = self.lists.next() else {
                return Ok(Item::End(Ok(())));
            };
            let list = self.list.insert(list?);
            if list.title_lines() > 0 {
                tracing::info!(
                    "{}: left out {} line(s) above the header",
                    list.name(),
                    list.title_lines()
                );
            }
            match (list.header().filter(|_| self.one_header), &self.header) {
                (Some(header), None) => {
                    return Ok(Item::Header(self.header.insert(header.to_vec()).clone()));
                }
                (Some(header), Some(first)) if !header.eq_ignore_ascii_case(first) => {
                    return Err(StreamError::OtherHeader(list.name().into()));
                }
                _ => {}
            }
        }
    }
}

/// Takes its turn at the source, then normalises beside the other readers.
struct Reader {
    source: Arc<Mutex<Source>>,
    keyer: Keyer,
    backlog: Arc<Backlog<Item>>,
    /// Such a reader leaves once keys are on disk, as deciding then needs a whole core.
    shares_a_core: bool,
}

impl Reader {
    fn run(self) {
        while let Some((turn, item)) = self.source.lock().ok().and_then(|mut source| source.next())
        {
            // The turn must be taken whatever happens, or the stream would wait for it for ever.
            let (item, bytes) = catch_unwind(AssertUnwindSafe(|| self.with_keys(item)))
                .unwrap_or((Item::End(Err(StreamError::Thread)), 0));
            let is_open = self.backlog.push(turn, item, bytes);
            if !is_open || self.shares_a_core && self.backlog.limit() > SMALL_BATCH_BYTES {
                return;
            }
        }
    }

    /// The item with its keys, and the memory that it takes until it is written.
    fn with_keys(&self, item: Item) -> (Item, u64) {
        let Item::Rows(batch, _) = item else {
            return (item, 0);
        };
        let key = |row: Row<'_>| {
            url_of(&row).map_or_else(|| self.keyer.text(row.text), |url| self.keyer.one(url))
        };
        let (fingerprints, spellings) = batch.rows().map(key).unzip();
        let bytes = batch.memory_bytes() as u64 + batch.rows().len() as u64 * BYTES_PER_ROW;
        (
            Item::Rows(
                batch,
                Keys {
                    fingerprints,
                    spellings,
                },
            ),
            bytes,
        )
    }
}
