//! The closing summary: how the run ended, what to do next, and the exit status.

use std::path::Path;

use bloomcrawl::crawl::End;
use bloomcrawl::crawldb::Counts;
use bloomcrawl::report::{Stats, counted};
use indicatif::HumanCount;
use tracing::{error, info, warn};

use super::watch::Run;
use crate::cli::Exit;

pub fn tell(run: &Run, dir: &Path) -> Exit {
    let counts = &run.ending.progress.totals.counts;
    summarise(&Stats::from(run.ending.progress.clone()), counts, run);
    let dir = quoted(dir);
    let queued = counted(counts.queued, "URL");
    let is_worker = run.ending.progress.totals.worker.is_some();
    match &run.ending.end {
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
        End::PageLimit => {
            info!(
                "Reached --max-pages with {queued} queued. To go on: bloomcrawl crawl --dir {dir} --max-pages none"
            );
            Exit::Done
        }
        End::Stalled { hosts, reasons } => {
            reasons.iter().for_each(|reason| warn!("{reason}"));
            info!(
                "Kept {queued} for later, on {} down or backing off. To try again, run the same command, or: bloomcrawl crawl --dir {dir}",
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
        End::Finished if counts.successes() + counts.sitemaps == 0 => {
            error!(
                "no seed gave a page. To see why: bloomcrawl explain URL --dir {dir}. To ask again, as with another login, add --refresh"
            );
            Exit::Failed
        }
        End::Finished => {
            info!("Finished. For the findings: bloomcrawl report --dir {dir} -o report.html");
            Exit::Done
        }
    }
}

fn summarise(stats: &Stats, counts: &Counts, run: &Run) {
    let broken: u64 = stats.statuses.range(400..).map(|(_, count)| count).sum();
    info!(
        "{} ({} with status 400 or more, {} with an error); {}, {:.0}% duplicate; this run took {:.1} s",
        counted(stats.pages, "page"),
        HumanCount(broken),
        HumanCount(stats.errors),
        counted(stats.links.found, "link"),
        stats.duplicate_share() * 100.0,
        run.took.as_secs_f64(),
    );
    if let Some(changes) = &stats.refresh {
        info!(
            "Last refresh: {}",
            list(changes.iter().map(|(change, &count)| (change, count)))
        );
    }
    let stopped = || {
        counts
            .not_fetched
            .iter()
            .map(|(reason, &count)| (reason, count))
            .filter(|&(_, count)| count > 0)
    };
    let skipped = list(stopped().filter(|(reason, _)| !reason.is_trap()));
    if !skipped.is_empty() {
        info!("URLs not fetched, by reason: {skipped}");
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

/// As it can be pasted into a shell.
fn quoted(dir: &Path) -> String {
    let text = dir.display().to_string();
    let is_plain = text
        .chars()
        .all(|c| c.is_alphanumeric() || "/._-".contains(c) || c == std::path::MAIN_SEPARATOR);
    if is_plain {
        text
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
