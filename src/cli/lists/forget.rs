//! `bloomcrawl forget`

use std::path::PathBuf;

use bloomcrawl::crawl;
use bloomcrawl::dedup::SeenSet;
use bloomcrawl::input::seed_url;
use bloomcrawl::settings::Layers;
use bloomcrawl::store::{Directory, Kind};
use indicatif::HumanCount;

use super::urls::Urls;
use crate::cli::exit::Exit;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomcrawl forget https://example.org/page --dir crawl
  bloomcrawl forget --from changed.txt --dir seen")]
pub struct Args {
    #[command(flatten)]
    urls: Urls,
    /// The directory of a crawl or a set that is not running
    #[arg(long)]
    dir: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let directory = Directory::read(&args.dir)?;
    let (asked, forgotten) = match directory.identity.kind {
        Kind::Set => in_set(&args.urls, &directory)?,
        Kind::Crawl => in_crawl(&args.urls, &directory)?,
    };
    let unknown = if forgotten < asked {
        "; the rest were new already, or still to be fetched"
    } else {
        ""
    };
    tracing::info!(
        "forgot {} of {} URLs{unknown}",
        HumanCount(forgotten),
        HumanCount(asked)
    );
    Ok(Exit::Done)
}

/// Returns how many URLs were given, and how many queued again.
fn in_crawl(urls: &Urls, directory: &Directory) -> anyhow::Result<(u64, u64)> {
    let (mut asked, mut valid) = (0, Vec::new());
    urls.in_batches(|urls| {
        asked += urls.len() as u64;
        for url in urls {
            match seed_url(&String::from_utf8_lossy(url)) {
                Ok(url) => valid.push(url),
                Err(bad) => tracing::warn!("{bad}"),
            }
        }
        Ok(())
    })?;
    Ok((asked, crawl::forget(directory.path(), valid.into_iter())?))
}

/// Returns how many URLs were given, and how many forgotten.
fn in_set(urls: &Urls, directory: &Directory) -> anyhow::Result<(u64, u64)> {
    let settings = Layers::default().stored(directory)?.resolve()?;
    let mut set = SeenSet::open(directory.path(), &settings)?;
    let (mut asked, before) = (0, set.counts().forgotten);
    urls.in_batches(|urls| {
        asked += set.forget(urls)?.len() as u64;
        Ok(())
    })?;
    let forgotten = set.counts().forgotten - before;
    set.close()?;
    Ok((asked, forgotten))
}
