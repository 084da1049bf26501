//! `bloomcrawl lookup`

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use bloomcrawl::dedup::Shard;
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
  bloomcrawl lookup --from urls.txt --dir crawls/*"
)]
pub struct Args {
    #[command(flatten)]
    urls: Urls,
    /// Directories of crawls or sets, running or not. Give the URLs before this flag
    #[arg(long = "dir", value_name = "DIR", required = true, num_args = 1..)]
    dirs: Vec<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    rlimit::increase_nofile_limit(u64::MAX).ok();
    let mut shards = args
        .dirs
        .iter()
        .map(|dir| Shard::open(dir))
        .collect::<Result<Vec<_>, _>>()?;
    let mut out = BufWriter::new(io::stdout().lock());
    let (mut asked, mut seen) = (0, 0);
    args.urls.in_batches(|urls| {
        let answers = shards
            .iter_mut()
            .map(|shard| shard.has_seen(urls))
            .collect::<Result<Vec<_>, _>>()?;
        for (at, url) in urls.iter().enumerate() {
            for (dir, _) in args
                .dirs
                .iter()
                .zip(&answers)
                .filter(|(_, answer)| answer[at])
            {
                out.write_all(url)?;
                writeln!(out, "\t{}", dir.display())?;
            }
            seen += u64::from(answers.iter().any(|answer| answer[at]));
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
