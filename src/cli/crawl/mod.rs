//! `bloomcrawl crawl`

mod ending;
mod flags;
mod metrics;
mod watch;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::Context;
use bloomcrawl::crawl::{Crawl, CrawlError, History};
use bloomcrawl::input::{self, BadSeed, Format, InputError, List, SeedLine};
use bloomcrawl::report::Table;
use bloomcrawl::settings::{Layers, Limit, Settings};
use bloomcrawl::store::Directory;
use bloomcrawl::ui::Ui;

use super::exit::{Exit, UsageError};
use super::flags::{FilterFlags, KeyFlags, address};
use super::lists::LayoutFlags;
pub use watch::watch;

/// Bad lines past these are not shown one by one.
const MOST_BAD_LINES: u64 = 100;

/// The arguments that `-h` shows.
const ESSENTIALS: [&str; 13] = [
    "urls",
    "seeds",
    "dir",
    "refresh",
    "scope",
    "exclude",
    "max_pages",
    "rate",
    "check_links",
    "content",
    "warc",
    "assets",
    "render",
];

/// Leaves the other arguments to `--help`.
pub fn with_short_help(command: clap::Command) -> clap::Command {
    command.mut_args(|arg| match ESSENTIALS.contains(&arg.get_id().as_str()) {
        true => arg.help_heading(None),
        false => arg.hide_short_help(true),
    })
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomcrawl crawl example.org --dir audit --check-links
  bloomcrawl crawl --seeds seeds.csv --dir archive --warc --assets
  bloomcrawl crawl --dir archive --refresh")]
pub struct Args {
    /// URLs, domains or sitemaps to start from
    #[arg(value_name = "URL")]
    urls: Vec<String>,
    /// Read more of them from a list or a spreadsheet; - is standard input
    #[arg(long, value_name = "FILE")]
    seeds: Vec<PathBuf>,
    #[command(flatten)]
    layout: LayoutFlags,
    /// Do not fetch what this list holds, or what this crawl's directory has fetched
    #[arg(long, value_name = "LIST|DIR")]
    skip: Vec<PathBuf>,
    /// Where the crawl and its settings are kept [default: crawl]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Check every known page again, with conditional requests
    #[arg(long)]
    refresh: bool,
    /// With --refresh, check only the pages that have probably changed
    #[arg(long, requires = "refresh")]
    due: bool,
    /// Queue the URLs that failed again
    #[arg(long)]
    retry_failed: bool,
    /// Also write each record to standard output once it is committed, with its content if that is kept
    #[arg(long)]
    stdout: bool,
    /// Exit with status 4 if there are findings of these kinds, such as broken,anchors
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = ending::finding_kind())]
    fail_on: Vec<Table>,
    /// Watch and steer the crawl in a browser; prints its link [default: any free port on loopback]
    #[arg(long, value_name = "ADDR", num_args = 0..=1, require_equals = true, default_missing_value = "0", value_parser = address)]
    ui: Option<SocketAddr>,
    /// Serve Prometheus metrics on this address, such as 127.0.0.1:9100
    #[arg(long, value_name = "ADDR")]
    metrics: Option<SocketAddr>,
    /// Be one worker of a crawl that is shared through this Redis or Valkey, alone or a cluster
    #[cfg(feature = "redis")]
    #[arg(long, value_name = "URL", help_heading = "Workers")]
    redis: Option<String>,
    /// The shared crawl's name, so that several can use one server
    #[cfg(feature = "redis")]
    #[arg(
        long,
        default_value = "default",
        requires = "redis",
        help_heading = "Workers"
    )]
    name: String,
    #[command(flatten)]
    crawl: flags::CrawlFlags,
    #[command(flatten)]
    keys: KeyFlags,
    #[command(flatten)]
    filter: FilterFlags,
}

pub fn run(mut args: Args) -> anyhow::Result<Exit> {
    // It is a budget for this run, and no setting to store.
    let due = args
        .due
        .then(|| args.crawl.max_pages.take().unwrap_or(Limit::NONE));
    let dir = args.dir.clone().unwrap_or("crawl".into());
    let settings = args
        .keys
        .layers(Some(&dir))?
        .values(&args.crawl)?
        .values(&args.filter)?
        .resolve()?;
    require_details(&args.fail_on, &settings)?;
    if !args.refresh && keeps_more_than_before(&settings, &dir)? {
        tracing::warn!(
            "pages that were fetched already are not read again for the new settings; add --refresh for that"
        );
    }
    let typed = args.urls.iter().map(|url| SeedLine::of(url).into_seed());
    let typed: Vec<String> = typed
        .collect::<Result<_, _>>()
        .map_err(|bad| UsageError::of(format!("{bad}. A file of URLs goes after --seeds")))?;
    let crawl = args.apply_to(Crawl::new(&dir, settings).seeds(typed.clone()), due)?;
    args.ui.map(Ui::check).transpose()?;
    let (mut exporter, mut ui) = (None, None);
    let run = watch(crawl, |remote| {
        ui = args
            .ui
            .map(|address| Ui::start(address, vec![dir.clone()], Some(remote.clone())))
            .transpose()?;
        ui.iter()
            .for_each(|ui| tracing::info!("The live view is at {}", ui.link()));
        let start = |address| {
            metrics::export(address, remote)
                .with_context(|| format!("cannot serve metrics on {address}"))
        };
        exporter = args.metrics.map(start).transpose()?;
        Ok(())
    });
    let run = run.map_err(|error| match error.downcast_ref() {
        Some(CrawlError::OtherSite(other)) => {
            UsageError::of(ending::other_site(other, &typed, &args.seeds))
        }
        _ => error,
    })?;
    match ending::tell(&run, &dir) {
        exit @ (Exit::Done | Exit::Unfinished) if !args.fail_on.is_empty() => {
            Ok(ending::tell_findings(&args.fail_on, &dir)?.unwrap_or(exit))
        }
        exit => Ok(exit),
    }
}

impl Args {
    /// Adds the lists, and what is asked of this run alone.
    fn apply_to(&self, mut crawl: Crawl, due: Option<Limit>) -> anyhow::Result<Crawl> {
        if self.dir.is_none() {
            crawl = crawl.keep_to_its_sites();
        }
        for path in &self.seeds {
            let seeds = good_urls(path, &self.layout.format(), SeedLine::into_seed)?;
            crawl = match input::is_pipe(path) {
                true => crawl.live_seeds(seeds),
                false => crawl.try_seeds(seeds),
            };
        }
        // A column's name is for the seeds, if there are any.
        let format = if self.seeds.is_empty() {
            self.layout.format()
        } else {
            Format::Detect
        };
        for path in &self.skip {
            crawl = match path.is_dir() {
                true => crawl.skip(History::open(path)?.fetched_urls()?),
                false => crawl.skip(good_urls(path, &format, |seed| seed.url)?),
            };
        }
        if self.stdout {
            crawl = crawl.stream_pages();
        }
        if self.refresh {
            crawl = crawl.refresh();
        }
        if let Some(most) = due {
            crawl = crawl.refresh_due(most);
        }
        if self.retry_failed {
            crawl = crawl.retry_failed();
        }
        #[cfg(feature = "redis")]
        if let Some(url) = &self.redis {
            crawl = crawl.shared(url, &self.name);
        }
        Ok(crawl)
    }
}

/// Refuses to look for findings that these settings cannot give.
fn require_details(kinds: &[Table], settings: &Settings) -> anyhow::Result<()> {
    kinds.iter().try_for_each(|kind| {
        let flag = match kind {
            Table::Anchors | Table::Malformed | Table::Unchecked if !settings.check_links => {
                "--check-links"
            }
            Table::Similar if !settings.similar => "--similar",
            _ => return Ok(()),
        };
        Err(UsageError::of(format!("--fail-on {kind} needs {flag}")))
    })
}

fn keeps_more_than_before(settings: &Settings, dir: &Path) -> anyhow::Result<bool> {
    let Some(directory) = Directory::find(dir)? else {
        return Ok(false);
    };
    let before = Layers::default().stored(&directory)?.resolve()?;
    let levels = |settings: &Settings| {
        let switches = [
            settings.keeps_links(),
            settings.similar,
            settings.check_links,
            settings.content,
            settings.warc,
            settings.assets,
        ];
        switches
            .map(u8::from)
            .into_iter()
            .chain([settings.render as u8])
    };
    Ok(levels(settings)
        .zip(levels(&before))
        .any(|(now, before)| now > before)
        || settings
            .extract
            .iter()
            .any(|field| !before.extract.contains(field)))
}

/// The good rows of a list. A bad line is reported, and the rest go on.
fn good_urls(
    path: &Path,
    format: &Format,
    url_of: fn(SeedLine) -> Result<String, BadSeed>,
) -> Result<impl Iterator<Item = Result<String, InputError>> + Send + use<>, InputError> {
    let (name, mut bad_lines) = (path.display().to_string(), 0);
    Ok(List::open(path, format)?.seeds().filter_map(move |seed| {
        let seed = match seed {
            Ok(seed) => seed,
            Err(error) => return Some(Err(error)),
        };
        if let Err(bad) = &seed.url {
            bad_lines += 1;
            if bad_lines <= MOST_BAD_LINES {
                tracing::warn!("{name}, line {}: {bad}; skipped", seed.line);
            } else if bad_lines == MOST_BAD_LINES + 1 {
                tracing::warn!("{name} has more bad lines; they are skipped too");
            }
        }
        url_of(seed).ok().map(Ok)
    }))
}
