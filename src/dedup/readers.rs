//! The threads that read lists and normalise their rows.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::thread;

use super::backlog::Backlog;
use super::item::Item;
use super::keyed_batch::KeyedBatch;
use super::{Keyer, Print, StreamError};
use crate::input::{Batch, InputError, List};

/// One thread decides, and keeps up with about this many that normalise.
const MOST_READERS: usize = 4;

type Lists = Box<dyn Iterator<Item = Result<List, InputError>> + Send>;

/// Starts filling the backlog. The threads are never joined, as one may be waiting on a pipe.
pub(super) fn start(
    lists: Lists,
    print: Print,
    keyer: &Keyer,
    backlog: &Arc<Backlog>,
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
            print,
            has_last_core: number == cores && cores > 1,
        };
        let started = thread::Builder::new()
            .name("read".into())
            .spawn(move || reader.run());
        started.map_err(|_| StreamError::Thread)?;
    }
    Ok(())
}

/// The lists as one sequence of numbered items.
struct Source {
    lists: Lists,
    list: Option<List>,
    /// The first header. With `one_header`, any later one must equal it.
    header: Option<Vec<u8>>,
    one_header: bool,
    turn: u64,
    ended: bool,
}

impl Source {
    fn next(&mut self) -> Option<(u64, Item<Batch>)> {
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

    fn read(&mut self) -> Result<Item<Batch>, StreamError> {
        loop {
            if let Some(list) = &mut self.list
                && let Some(batch) = list.next_sound()
            {
                return Ok(Item::Rows(batch?));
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
                    self.header = Some(header.to_vec());
                    // After the rows of a list that had none, it would be taken for one more row.
                    if self.turn == 0 {
                        return Ok(Item::Header(header.to_vec()));
                    }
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
    backlog: Arc<Backlog>,
    print: Print,
    /// It leaves that core to a decider that is behind, which would otherwise finish alone.
    has_last_core: bool,
}

impl Reader {
    fn run(self) {
        while let Some((turn, item)) = self.source.lock().ok().and_then(|mut source| source.next())
        {
            // The turn must be taken whatever happens, or the stream would wait for it for ever.
            let item = catch_unwind(AssertUnwindSafe(|| self.with_keys(item)));
            let item = item.unwrap_or(Item::End(Err(StreamError::Thread)));
            if !self.backlog.push(turn, item) {
                return;
            }
            if self.has_last_core {
                self.backlog.wait_for_decider();
            }
        }
    }

    fn with_keys(&self, item: Item<Batch>) -> Item {
        match item {
            Item::Header(header) => Item::Header(header),
            Item::Rows(batch) => Item::Rows(KeyedBatch::new(batch, &self.keyer, self.print)),
            Item::End(outcome) => Item::End(outcome),
        }
    }
}
