//! `bloomcrawl export`

use std::io::{self, BufWriter};
use std::path::PathBuf;

use bloomcrawl::page::ContentFormat;
use bloomcrawl::report::{Export, ExportFormat, Table};

use crate::cli::exit::{Exit, UsageError};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomcrawl export --dir crawl --format csv > pages.csv
  bloomcrawl export --dir crawl --content --unique > corpus.jsonl
  bloomcrawl export --dir crawl --table broken > broken.csv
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
    /// Add each page's main content; needs a crawl with --content or --warc
    #[arg(long, value_name = "FORM", num_args = 0..=1, default_missing_value = "markdown", ignore_case = true)]
    content: Option<ContentFormat>,
    /// Only pages with content, and one for each group of duplicates
    #[arg(long)]
    unique: bool,
    /// Only the pages that are new, changed or gone after this pass; `stats --json` has the last complete_pass
    #[arg(long, value_name = "PASS")]
    since: Option<u32>,
    /// Print one of the report's tables instead, in full, as CSV
    #[arg(long, value_name = "NAME", ignore_case = true, conflicts_with_all = ["bodies", "text", "content", "unique", "since"])]
    table: Option<Table>,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let export = Export {
        format: args.format.unwrap_or_default(),
        bodies: args.bodies,
        text: args.text,
        content: args.content,
        unique: args.unique,
        since: args.since,
    };
    if export.format == ExportFormat::Urls
        && (export.bodies || export.text || export.content.is_some())
    {
        return Err(UsageError::of(
            "--format urls has no place for --bodies, --text or --content; use jsonl or csv",
        ));
    }
    if args.table.is_some() && args.format.is_some_and(|one| one != ExportFormat::Csv) {
        return Err(UsageError::of(
            "--table always writes CSV; leave out --format",
        ));
    }
    let mut crawls = super::open(&args.dirs)?;
    let out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match args.table {
        Some(table) => table.write_csv(&mut crawls, out)?,
        None => export.write(&mut crawls, out)?,
    }
    Ok(Exit::Done)
}
