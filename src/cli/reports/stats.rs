//! `bloomcrawl stats`

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

use bloomcrawl::crawl::Progress;
use bloomcrawl::dedup::SetStats;
use bloomcrawl::report::Stats;
use bloomcrawl::store::{Directory, Kind};
use serde::Serialize;

use crate::cli::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// The directory of a crawl or a set, or those of several crawls or workers
    #[arg(long = "dir", value_name = "DIR", num_args = 1.., default_value = "crawl")]
    dirs: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let [dir] = &args.dirs[..] else {
        return args.print(&Stats::of(&mut super::open(&args.dirs)?)?);
    };
    let directory = Directory::read(dir)?;
    match directory.identity.kind {
        Kind::Crawl => args.print(&Stats::from(Progress::read(&directory)?)),
        Kind::Set => args.print(&SetStats::read(&directory)?),
    }
}

impl Args {
    fn print(&self, stats: &(impl Display + Serialize)) -> anyhow::Result<Exit> {
        let text = if self.json {
            serde_json::to_string_pretty(stats)? + "\n"
        } else {
            stats.to_string()
        };
        io::stdout().write_all(text.as_bytes())?;
        Ok(Exit::Done)
    }
}
