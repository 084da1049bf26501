//! The crawl DB: the events in a crawl's journal, the state that follows from them, its one writer,
//! and a reader.

mod changes;
mod compact;
mod db;
mod event;
mod history;
mod key_state;
mod keys;
mod learning;
mod moves;
mod notable;
mod records;
mod sinks;
mod state;
mod task;
#[cfg(test)]
mod tests;
mod totals;
mod visit;

pub(crate) use changes::{ChangeLog, LastmodTally};
pub use compact::Compaction;
pub(crate) use compact::compact;
pub(crate) use db::CrawlDb;
pub use event::{Entry, Event, Forward};
pub(crate) use event::{Intent, LinksOnly};
pub use history::{Commits, History};
pub use key_state::{KeyState, Status, Update, UrlState};
pub use keys::{Index, Keys};
pub(crate) use moves::Why;
pub(crate) use records::Reply;
pub(crate) use state::StateSettings;
pub(crate) use task::Hop;
pub use task::{Chain, Task};
pub use totals::{Counts, LinkCounts, Totals};
pub(crate) use totals::{Refresh, ResumeState};
pub use visit::Visit;

use crate::bloom::LayerStats;
pub use crate::frontier::Priority;
use crate::seen::Summary;
pub use crate::store::Moment;
use crate::store::{Directory, Hold, Kind, StoreError};

/// A crawl's totals and its filter's layers.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// As of the last commit.
    pub totals: Totals,
    /// At most about a second older.
    pub layers: Vec<LayerStats>,
}

impl Progress {
    /// Reads them from a directory, without going through its pages.
    pub fn read(directory: &Directory) -> Result<Self, StoreError> {
        directory.expect(Kind::Crawl)?;
        let _unchanged = directory.hold_files(Hold::Shared);
        let Summary { totals, layers, .. } = Summary::latest(directory)?;
        Ok(Self { totals, layers })
    }
}
