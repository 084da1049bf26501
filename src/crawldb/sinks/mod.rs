//! What a crawl writes beside its journal, and in step with it.

mod content;
mod lines;
mod stream;
mod warc;

use std::fs::File;

use content::ContentSink;
pub(super) use content::content_files;
pub(super) use lines::LineSink;
use stream::StreamSink;
use warc::WarcSink;

use super::{Totals, Visit};
use crate::output::PackedContent;
use crate::store::{Directory, StoreError};
use crate::warc::{Capture, Warcinfo};

type Done = Result<(), StoreError>;

/// What comes with a record besides what the journal keeps of it.
#[derive(Default)]
pub(super) struct Attachments<'a> {
    /// The record that it replaces.
    pub previous: Option<&'a Visit>,
    /// An earlier record with the same body.
    pub twin: Option<&'a Visit>,
    pub capture: Option<Capture>,
    pub content: Option<PackedContent>,
    /// Its content, once that is in the file.
    pub markdown: Option<String>,
}

/// One output of a crawl. When it is opened, it cuts off what no commit vouches for.
pub(super) trait Sink {
    /// Called just before a record is journaled, so a sink can note in it where it has put its part.
    fn take(&mut self, visit: &mut Visit, attachments: &mut Attachments) -> Done;

    /// Called before each commit. It hands all to the operating system, and notes how far it reaches.
    fn flush(&mut self, _totals: &mut Totals) -> Done {
        Ok(())
    }

    /// Called after each commit.
    fn committed(&mut self) {}

    /// Called about once a second. These files are synced before the journal is.
    fn files_to_sync(&mut self) -> Result<Vec<File>, StoreError> {
        Ok(Vec::new())
    }

    /// Called after a run's last commit, unless the run is killed.
    fn finish(&mut self) -> Done {
        Ok(())
    }
}

pub(super) struct Sinks {
    pub warc: WarcSink,
    pub content: ContentSink,
    pub lines: LineSink,
    pub stream: StreamSink,
}

impl Sinks {
    pub fn open(
        directory: &Directory,
        totals: &Totals,
        warcinfo: Option<Warcinfo>,
    ) -> Result<Self, StoreError> {
        Ok(Self {
            content: ContentSink::open(directory, totals)?,
            lines: LineSink::open(directory, totals.pages_length)?,
            warc: WarcSink::open(directory, totals, warcinfo)?,
            stream: StreamSink::default(),
        })
    }

    /// In the order in which they take a record.
    pub fn each(&mut self) -> impl Iterator<Item = &mut dyn Sink> {
        let all: [&mut dyn Sink; _] = [
            &mut self.warc,
            &mut self.content,
            &mut self.lines,
            &mut self.stream,
        ];
        all.into_iter()
    }
}
