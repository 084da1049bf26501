//! `bloomcrawl lookup`

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use bloomcrawl::dedup::{LookupState, Shard};
use indicatif::HumanCount;

use super::urls::Urls;
use crate::cli::exit::Exit;

#[derive(clap::Args)]
#[command(
    override_usage = "bloomcrawl lookup <URL>... --dir <DIR>...\n       bloomcrawl lookup --from <FILE> --dir <DIR>...",
    after_help = "\
Prints a URL, a tab and a directory for each directory that has seen the URL.

Examples:
  bloomcrawl lookup https://example.org/page --dir crawl
  bloomcrawl lookup --from urls.txt --dir crawls/*
  bloomcrawl lookup --from urls.csv --fetched --unseen --dir crawl"
)]
pub struct Args {
    #[command(flatten)]
    urls: Urls,
    /// Directories of crawls or sets, running or not. Give the URLs before this flag
    #[arg(long = "dir", value_name = "DIR", required = true, num_args = 1..)]
    dirs: Vec<PathBuf>,
    /// Add a third column: fetched, failed, queued or held for a crawl, and seen for a set
    #[arg(long)]
    state: bool,
    /// Count a URL as seen by a crawl only once it has been fetched
    #[arg(long)]
    fetched: bool,
    /// Print the URLs that no directory has seen instead
    #[arg(long, conflicts_with = "state")]
    unseen: bool,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let mut shards = args
        .dirs
        .iter()
        .map(|dir| Shard::open(dir))
        .collect::<Result<Vec<_>, _>>()?;
    let mut out = BufWriter::new(io::stdout().lock());
    let (mut asked, mut seen) = (0, 0);
    let counts = |standing: &LookupState| {
        !args.fetched || matches!(standing, LookupState::Fetched | LookupState::Seen)
    };
    args.urls.in_batches(|urls| {
        let answers = shards
            .iter_mut()
            .map(|shard| shard.states(urls))
            .collect::<Result<Vec<_>, _>>()?;
        for (at, url) in urls.iter().enumerate() {
            let known = args.dirs.iter().zip(&answers);
            let mut known = known
                .filter_map(|(dir, answer)| Some((dir, answer[at].filter(counts)?)))
                .peekable();
            seen += u64::from(known.peek().is_some());
            if args.unseen && known.peek().is_none() {
                out.write_all(&[*url, b"\n"].concat())?;
            }
            for (dir, standing) in known.filter(|_| !args.unseen) {
                out.write_all(url)?;
                match args.state {
                    true => writeln!(out, "\t{}\t{standing}", dir.display())?,
                    false => writeln!(out, "\t{}", dir.display())?,
                }
            }
        }
        asked += urls.len() as u64;
        Ok(out.flush()?)
    })?;
    let saved: u64 = shards.iter().map(|shard| shard.counts().ruled_out).sum();
    let read: u64 = shards.iter().map(|shard| shard.counts().read).sum();
    let [seen, asked, reads, saved] = [seen, asked, saved + read, saved].map(HumanCount);
    tracing::info!(
        "{seen} of {asked} URLs seen; filters saved {saved} of {reads} reads of an exact set"
    );
    Ok(Exit::Done)
}
