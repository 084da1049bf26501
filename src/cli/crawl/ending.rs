//! The closing summary: how the run ended, what to do next, and the exit status.

use std::path::{Path, PathBuf};

use bloomcrawl::crawl::{Compaction, End, Fruitless};
use bloomcrawl::crawldb::Counts;
use bloomcrawl::output::Change;
use bloomcrawl::report::{Crawls, Diagnosis, Stats, Survey, Table, counted, shell_word};
use bloomcrawl::scope::Reason;
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::HumanCount;
use tracing::{error, info, warn};

use super::watch::Run;
use crate::cli::Exit;
use crate::cli::messages::COUNTS;

pub fn tell(run: &Run, dir: &Path) -> Exit {
    let counts = &run.ending.progress.totals.counts;
    let is_worker = run.ending.progress.totals.worker.is_some();
    let is_suspect =
        run.ending.end == End::Finished && !is_worker && Diagnosis::is_possible(counts);
    let diagnosis = is_suspect.then(|| Diagnosis::of(&mut Crawls::open(&[dir])?));
    let diagnosis = diagnosis.and_then(Result::ok).flatten();
    if let Some(Diagnosis { cause, remedy, .. }) = &diagnosis {
        warn!("next to nothing was crawled: {cause}. {remedy}");
    }
    summarise(&Stats::from(run.ending.progress.clone()), counts, run);
    let is_worth_compacting = Compaction::would_halve(&run.ending.progress.totals, dir);
    let (dir, is_due) = (
        shell_word(&dir.display().to_string()),
        run.ending.progress.totals.is_refresh_partial(),
    );
    if is_worth_compacting {
        info!(
            "More than half of the directory is history. To drop that: bloomcrawl compact --dir {dir}"
        );
    }
    let checked: u64 = counts.changes.values().sum();
    let queued = counted(counts.queued, "URL");
    match &run.ending.end {
        End::Stopped | End::TimeLimit if run.ending.progress.totals.lacks_seeds() => {
            info!(
                "Stopped with {queued} queued, before the seeds had ended. To resume, run the same command again"
            );
            run.signal.unwrap_or(Exit::Done)
        }
        End::Stopped => {
            info!(
                "Stopped with {queued} queued. To resume, run the same command again, or: bloomcrawl crawl --dir {dir}"
            );
            run.signal.unwrap_or(Exit::Done)
        }
        End::TimeLimit => {
            info!(
                "Reached --max-time with {queued} queued. To resume: bloomcrawl crawl --dir {dir}"
            );
            Exit::Done
        }
        End::PageLimit if is_due => {
            info!(
                "Reached --max-pages with {queued} queued. The next run with --due weighs them again"
            );
            Exit::Done
        }
        End::Finished if is_due && checked + counts.refresh_errors == 0 => {
            info!("No page was due");
            Exit::Done
        }
        End::PageLimit => {
            info!(
                "Reached --max-pages with {queued} queued. To go on: bloomcrawl crawl --dir {dir} --max-pages none"
            );
            Exit::Done
        }
        End::Stalled { hosts, reasons } => {
            reasons.iter().for_each(|reason| warn!("{reason}"));
            info!(
                "Kept {queued} for later, on {} down, blocking or backing off. To try again, run the same command, or: bloomcrawl crawl --dir {dir}",
                counted(*hosts, "host")
            );
            Exit::Unfinished
        }
        End::Finished if is_worker && counts.pages == 0 => {
            info!(
                "The shared crawl is finished, and left nothing for this worker. To crawl afresh, choose another --name and --dir"
            );
            Exit::Done
        }
        End::Finished if is_worker => {
            info!(
                "Finished. For the findings, name every worker's directory: bloomcrawl report -o report.html --dir {dir} ..."
            );
            Exit::Done
        }
        End::Finished if counts.pages == 0 && counts.not_fetched[Reason::SkipList] > 0 => {
            Exit::Done
        }
        End::Finished if let Some(why) = run.ending.fruitless() => {
            let again = match why {
                Fruitless::NoPage => ". To ask again, as with another login, add --refresh",
                Fruitless::NoPageChecked => "",
            };
            error!("{why}. To see why: bloomcrawl explain URL --dir {dir}{again}");
            Exit::Failed
        }
        End::Finished if let Some(diagnosis) = diagnosis => {
            info!(
                "Nothing more can be reached. For the details: bloomcrawl report --dir {dir} -o report.html"
            );
            if diagnosis.is_failure {
                Exit::Failed
            } else {
                Exit::Done
            }
        }
        End::Finished if run.ending.requests == 0 => {
            info!(
                "Nothing was fetched, since this crawl was complete already. To check its pages again: bloomcrawl crawl --dir {dir} --refresh"
            );
            Exit::Done
        }
        End::Finished => {
            info!("Finished. For the findings: bloomcrawl report --dir {dir} -o report.html");
            Exit::Done
        }
    }
}

pub fn finding_kind() -> impl TypedValueParser<Value = Table> {
    let names = Table::of_findings().filter_map(|table| table.to_possible_value());
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Table>())
}

/// The exit status for findings of these kinds, if there are any.
pub fn tell_findings(kinds: &[Table], dir: &Path) -> anyhow::Result<Option<Exit>> {
    let (survey, mut exit) = (Survey::of(&mut Crawls::open(&[dir])?)?, None);
    for (kind, count) in kinds
        .iter()
        .map(|&kind| (kind, survey.findings(kind)))
        .filter(|&(_, count)| count > 0)
    {
        error!(
            "{} of the kind {kind}. To list them: bloomcrawl export --table {kind} --dir {}",
            counted(count, "finding"),
            shell_word(&dir.display().to_string())
        );
        exit = Some(Exit::Findings);
    }
    Ok(exit)
}

fn summarise(stats: &Stats, counts: &Counts, run: &Run) {
    let broken: u64 = stats.statuses.range(400..).map(|(_, count)| count).sum();
    info!(
        "{} ({} with status 400 or more, {} with an error); {}, {:.0}% duplicate. This run: {} in {:.1} s",
        counted(stats.pages, "page"),
        HumanCount(broken),
        HumanCount(stats.errors),
        counted(stats.links.found, "link"),
        stats.duplicate_share() * 100.0,
        counted(run.ending.requests, "request"),
        run.took.as_secs_f64(),
    );
    let changes = stats.refresh.unwrap_or_default();
    info!(
        target: COUNTS,
        pass = stats.pass, complete_pass = stats.complete_pass, pages = stats.pages, queued = stats.queued, broken, errors = stats.errors,
        requests = run.ending.requests, new = changes[Change::New], changed = changes[Change::Changed], unchanged = changes[Change::Unchanged],
        gone = changes[Change::Gone], refresh_errors = stats.refresh_errors, seconds = run.took.as_secs_f64(), "counts"
    );
    let checked: u64 = changes.values().sum();
    if checked > 0 {
        info!(
            "Last refresh: {}",
            list(changes.iter().map(|(change, &count)| (change, count)))
        );
    }
    let unchecked = stats.pages.saturating_sub(checked + stats.refresh_errors);
    if run.ending.progress.totals.is_refresh_partial()
        && run.ending.end == End::Finished
        && unchecked > 0
    {
        info!(
            "It left out {} that had probably not changed. --refresh without --due checks all",
            counted(unchecked, "page")
        );
    }
    if stats.refresh_errors > 0 {
        warn!(
            "{} could not be fetched again, and the last good version is kept. To try again, add --retry-failed",
            counted(stats.refresh_errors, "page")
        );
    }
    let stopped = || {
        counts
            .not_fetched
            .iter()
            .map(|(reason, &count)| (reason, count))
            .filter(|&(_, count)| count > 0)
    };
    let skipped = list(stopped().filter(|(reason, _)| !reason.is_trap() && !reason.is_learned()));
    if !skipped.is_empty() {
        info!("URLs not fetched, by reason: {skipped}");
    }
    let learned: u64 = stopped()
        .filter(|(reason, _)| reason.is_learned())
        .map(|(_, count)| count)
        .sum();
    if learned > 0 {
        info!(
            "Saved {} by holding kinds of URL that brought nothing new. The report lists them, and --learn=false fetches them",
            counted(learned, "request")
        );
    }
    let trapped = list(stopped().filter(|(reason, _)| reason.is_trap()));
    if !trapped.is_empty() {
        info!(
            "Held as traps: {trapped}. The report lists them, and --allow-trap REGEX releases them"
        );
    }
}

fn list(counts: impl Iterator<Item = (impl std::fmt::Display, u64)>) -> String {
    counts
        .map(|(name, count)| format!("{} {name}", HumanCount(count)))
        .collect::<Vec<_>>()
        .join(", ")
}

/// What to run when `./crawl` holds a crawl of an `other` site than the seeds are of.
pub fn other_site(other: &str, urls: &[String], lists: &[PathBuf]) -> String {
    let seeds = seed_arguments(urls, lists);
    let mut names = (2..).map(|number: u32| format!("crawl-{number}"));
    format!(
        "./crawl holds a crawl of {other}, and these seeds are of another site. With your other flags, run one of:\n  \
         bloomcrawl crawl {seeds} --dir {}    # a crawl of their own\n  \
         bloomcrawl crawl {seeds} --dir crawl    # adds them to that crawl, and resumes it",
        names
            .find(|name| !Path::new(name).exists())
            .unwrap_or_default()
    )
}

/// The seeds of a command, as they can be pasted into a shell and without their logins.
fn seed_arguments(urls: &[String], lists: &[PathBuf]) -> String {
    let urls = urls.iter().filter_map(|url| {
        bloomcrawl::canon::request_url(&bloomcrawl::input::seed_url(url).ok()?).ok()
    });
    let lists = lists
        .iter()
        .map(|list| format!("--seeds {}", shell_word(&list.display().to_string())));
    Vec::from_iter(urls.map(|url| shell_word(&url)).chain(lists)).join(" ")
}
