//! `bloomcrawl compact`

use std::path::PathBuf;

use bytesize::ByteSize;

use super::Exit;

#[derive(clap::Args)]
#[command(after_help = "\
It keeps each page's latest record and when it last changed, and leaves WARC files as they are.
It needs room for the new files beside the old, and may be stopped at any time.")]
pub struct Args {
    /// The directory of a crawl that is not running
    #[arg(long, default_value = "crawl")]
    dir: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let done = bloomcrawl::crawl::compact(&args.dir)?;
    tracing::info!(
        "Compacted from {} to {}",
        ByteSize(done.bytes_before),
        ByteSize(done.bytes_after)
    );
    Ok(Exit::Done)
}
