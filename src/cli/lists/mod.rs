//! The commands that work on lists of URLs.

mod dedup;
mod forget;
mod layout;
mod lookup;
mod plan;
mod serve;
mod urls;

use super::Exit;
pub use layout::LayoutFlags;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the first spelling of each URL in a list, in input order
    Dedup(dedup::Args),
    /// Print the directories that have seen each URL
    Lookup(lookup::Args),
    /// Make URLs new again; a crawl fetches them on its next run
    Forget(forget::Args),
    /// Work out the filter, memory and disk for a number of URLs
    Plan(plan::Args),
    /// Serve a set of seen URLs over HTTP, for other crawlers
    Serve(serve::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Dedup(args) => dedup::run(args),
            Self::Lookup(args) => lookup::run(args),
            Self::Forget(args) => forget::run(args),
            Self::Plan(args) => plan::run(args),
            Self::Serve(args) => serve::run(args),
        }
    }
}
