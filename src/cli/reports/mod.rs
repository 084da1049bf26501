//! The commands that read a directory.

mod stats;

use super::Exit;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what was fetched, what was duplicate and why; also while a crawl runs
    Stats(stats::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Stats(args) => stats::run(args),
        }
    }
}
