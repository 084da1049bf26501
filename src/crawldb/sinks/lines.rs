//! `pages.jsonl`, with one line for each record.

use std::fs::File;

use super::{Attachments, Done, Sink};
use crate::crawldb::{Totals, Visit};
use crate::output::Appended;
use crate::store::{Directory, StoreError};

pub(in crate::crawldb) struct LineSink(pub Appended);

impl LineSink {
    pub fn open(directory: &Directory, length: u64) -> Result<Self, StoreError> {
        Appended::open(directory.pages(), length).map(Self)
    }
}

impl Sink for LineSink {
    fn take(&mut self, visit: &mut Visit, _: &mut Attachments) -> Done {
        self.0.push_line(&visit.page)
    }

    fn flush(&mut self, totals: &mut Totals) -> Done {
        self.0.flush().map(|length| totals.pages_length = length)
    }

    fn files_to_sync(&mut self) -> Result<Vec<File>, StoreError> {
        Ok(vec![self.0.handle()?])
    }
}
