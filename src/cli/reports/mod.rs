//! The commands that read a directory.

mod explain;
mod export;
mod report;
mod stats;
mod ui;

use std::path::PathBuf;

use bloomcrawl::report::Crawls;

use super::Exit;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what was fetched, what was duplicate and why; also while a crawl runs
    Stats(stats::Args),
    /// Write what was found and what to do about it, as one offline HTML file
    Report(report::Args),
    /// Browse the report of a directory of any size, on loopback
    Ui(ui::Args),
    /// Show a URL's key, the rules that made it, and what a crawl did with it
    Explain(explain::Args),
    /// Print one record a page, or one of the report's tables in full
    Export(export::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Stats(args) => stats::run(args),
            Self::Report(args) => report::run(args),
            Self::Ui(args) => ui::run(args),
            Self::Explain(args) => explain::run(args),
            Self::Export(args) => export::run(args),
        }
    }
}

fn open(dirs: &[PathBuf]) -> anyhow::Result<Crawls> {
    Ok(Crawls::open(dirs)?)
}
