//! `bloomcrawl dedup`

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fs, io, process, thread};

use anyhow::Context;
use bloomcrawl::dedup::{Counts, Print, SeenSet, Stopper, Stream, StreamError};
use bloomcrawl::input::{Format, List};
use bloomcrawl::settings::Settings;
use indicatif::HumanCount;
use tracing::{info, warn};

use super::LayoutFlags;
use crate::cli::exit::{Exit, Signals};
use crate::cli::flags::{FilterFlags, KeyFlags};
use crate::cli::messages::progress_line;

/// With no exact set behind the filter, each of its errors loses a URL.
const APPROXIMATE_FP_RATE: f64 = 1e-6;
/// After a signal, how long a blocked output may hold the program.
const LONGEST_STOP: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomcrawl dedup urls.txt old.txt.gz > unique.txt
  tail -f links.log | bloomcrawl dedup --dir seen
  bloomcrawl dedup export.csv --column Address > unique.csv
  bloomcrawl dedup urls.txt --duplicates | sort | less")]
pub struct Args {
    /// Lists to read: text, CSV, JSON, workbooks, WARC or CDX, plain or compressed; `-` or none for standard input
    #[arg(value_name = "FILE", default_value = "-", hide_default_value = true)]
    files: Vec<PathBuf>,
    /// Remember across runs in this directory, and print only what it has not seen
    #[arg(long)]
    dir: Option<PathBuf>,
    #[command(flatten)]
    layout: LayoutFlags,
    /// Print each new URL's key instead of its row
    #[arg(long)]
    keys: bool,
    /// Print the duplicates instead, each after its reason and a tab
    #[arg(long, conflicts_with_all = ["keys", "dir"])]
    duplicates: bool,
    /// Use the filter alone: the least memory and no disk, but it may drop URLs. --fp-rate then
    /// defaults to 1e-6
    #[arg(long, conflicts_with = "dir")]
    approximate: bool,
    /// Print no summary
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    key_flags: KeyFlags,
    #[command(flatten)]
    filter: FilterFlags,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let settings = settings(&args)?;
    // A mistyped name should stop the run before anything is printed or remembered.
    for file in args.files.iter().filter(|file| *file != Path::new("-")) {
        fs::metadata(file).with_context(|| file.display().to_string())?;
    }
    let mut set = match &args.dir {
        Some(dir) => SeenSet::open(dir, &settings)?,
        None if args.approximate => {
            warn!(
                "--approximate may drop new URLs, each with a chance of up to {:e}",
                settings.fp_rate
            );
            SeenSet::approximate(&settings)?
        }
        None => SeenSet::temporary(&settings)?,
    };
    let stream = Stream::new(match args {
        Args { keys: true, .. } => Print::Keys,
        Args {
            duplicates: true, ..
        } => Print::Duplicates,
        _ => Print::Rows,
    });
    let signal = stop_on_signal(stream.stopper())?;
    let format = args.layout.format();
    let is_detected = format == Format::Detect;
    let lists = args
        .files
        .into_iter()
        .map(move |path| List::open(&path, &format));

    let before = set.counts().clone();
    // Rows on a terminal are their own progress, and a line among them would garble them.
    let progress = (!args.quiet && !io::IsTerminal::is_terminal(&io::stdout())).then(progress_line);
    let outcome = stream.run(lists, &mut set, io::stdout().lock(), |counts| {
        if let Some(line) = progress.as_ref().filter(|line| !line.is_hidden()) {
            line.set_message(totals(&counts.since(&before)));
        }
    });
    drop(progress);
    let counts = set.counts().since(&before);
    // Closing commits, which only a set whose rows were all written may do.
    if !matches!(outcome, Err(StreamError::Output(_) | StreamError::Store(_))) {
        set.close()?;
    }
    outcome?;
    if !args.quiet {
        summarize(&counts, is_detected);
    }
    Ok(signal.get().copied().unwrap_or(Exit::Done))
}

fn settings(args: &Args) -> anyhow::Result<Settings> {
    let layers = args
        .key_flags
        .layers(args.dir.as_deref())?
        .values(&args.filter)?;
    let rate_is_given = layers.gives("fp-rate");
    let mut settings = layers.resolve()?;
    if args.approximate && !rate_is_given {
        settings.fp_rate = APPROXIMATE_FP_RATE;
    }
    Ok(settings)
}

/// Ends the stream at the first signal, and the program at the second.
fn stop_on_signal(stopper: Stopper) -> io::Result<Arc<OnceLock<Exit>>> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let mut signals = runtime.block_on(async { Signals::catch() })?;
    let caught = Arc::new(OnceLock::new());
    let first = caught.clone();
    let wait = async move {
        let exit = signals.next().await;
        first.get_or_init(|| exit);
        stopper.stop();
        tokio::time::timeout(LONGEST_STOP, signals.next())
            .await
            .ok();
        process::exit(exit as i32)
    };
    thread::Builder::new()
        .name("signals".into())
        .spawn(move || runtime.block_on(wait))?;
    Ok(caught)
}

fn totals(counts: &Counts) -> String {
    let [lines, new, duplicates] =
        [counts.lines(), counts.new, counts.duplicates()].map(HumanCount);
    format!("{lines} read: {new} new, {duplicates} duplicate")
}

fn summarize(counts: &Counts, is_detected: bool) {
    info!("{}", totals(counts));
    for (reason, count) in counts.reasons() {
        info!("  {reason:<16}{:>14}", HumanCount(count).to_string());
    }
    if counts.text() > 0 {
        info!(
            "{} held no http(s) URL, and were compared as text",
            HumanCount(counts.text())
        );
    }
    if counts.text() * 2 > counts.lines() && is_detected {
        warn!("most lines are not URLs; if they have columns, name the URLs' place with --column");
    }
}
