//! `bloomcrawl report`

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use bloomcrawl::report::Survey;

use crate::cli::Exit;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomcrawl report --dir crawl -o report.html
  bloomcrawl report --dir worker-* -o report.html")]
pub struct Args {
    /// The directory of a crawl, or those of several crawls or workers
    #[arg(long = "dir", value_name = "DIR", num_args = 1.., default_value = "crawl")]
    dirs: Vec<PathBuf>,
    /// The file to write, or - for standard output
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let mut crawls = super::open(&args.dirs)?;
    // Whole before the file is opened, so that a failure leaves an earlier report as it was.
    let mut html = Vec::new();
    Survey::of(&mut crawls)?.write_html(&mut crawls, &mut html)?;
    if args.output == Path::new("-") {
        io::stdout().write_all(&html)?;
    } else {
        let name = args.output.display();
        fs::write(&args.output, html).with_context(|| format!("cannot write {name}"))?;
        tracing::info!("Wrote {name}");
    }
    Ok(Exit::Done)
}
