//! `bloomcrawl export`

use std::io::{self, BufWriter};
use std::path::PathBuf;

use bloomcrawl::report::{Export, ExportFormat};

use crate::cli::Exit;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomcrawl export --dir crawl --format csv > pages.csv
  bloomcrawl export --dir crawl --text > corpus.jsonl
  bloomcrawl export --dir worker-* --format urls")]
pub struct Args {
    /// The directory of a crawl, or those of several crawls or workers
    #[arg(long = "dir", value_name = "DIR", num_args = 1.., default_value = "crawl")]
    dirs: Vec<PathBuf>,
    /// How to write the pages [default: jsonl]
    #[arg(long, ignore_case = true)]
    format: Option<ExportFormat>,
    /// Add each page's body, in base64 unless it is text; needs a crawl with --warc
    #[arg(long)]
    bodies: bool,
    /// Add each page's readable text; needs a crawl with --warc
    #[arg(long)]
    text: bool,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let export = Export {
        format: args.format.unwrap_or_default(),
        bodies: args.bodies,
        text: args.text,
    };
    if export.format == ExportFormat::Urls && (export.bodies || export.text) {
        tracing::error!("--format urls has no place for --bodies or --text; use jsonl or csv");
        return Ok(Exit::Usage);
    }
    let out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    export.write(&mut super::open(&args.dirs)?, out)?;
    Ok(Exit::Done)
}
