//! A crawl's durable state: what its journal says, the state that follows from it, its one writer,
//! and a reader.

mod entry;
mod history;
mod keys;
mod mark;
mod state;
mod totals;
mod writer;

pub use entry::{Chain, Entry, Fact, Forward, Task, Visit};
pub(crate) use entry::{Hop, Intent};
pub use history::{Commits, History};
pub use keys::{Keys, Note};
pub use mark::{Mark, Marking, State, Status};
pub(crate) use state::StateSettings;
pub(crate) use totals::Refresh;
pub use totals::{Counts, LinkCounts, Totals};
pub(crate) use writer::Ledger;

use crate::bloom::LayerStats;
pub use crate::frontier::{Lane, Moment};
use crate::seen::Summary;
use crate::store::{Directory, Kind, StoreError};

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
        let Summary { totals, layers, .. } = Summary::latest::<Entry>(directory)?;
        Ok(Self { totals, layers })
    }
}
