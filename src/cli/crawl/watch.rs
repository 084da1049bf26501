//! Seeing a crawl to its end: the progress line, and Ctrl-C.

use std::collections::VecDeque;
use std::io::{self, BufWriter, Write};
use std::pin::pin;
use std::time::{Duration, Instant};

use bloomcrawl::crawl::{Crawl, Ending, Remote, Running};
use bloomcrawl::report::{Stats, write_json_line};
use indicatif::HumanCount;

use crate::cli::exit::{Exit, Signals};
use crate::cli::messages::progress_line;

const TICK: Duration = Duration::from_millis(250);
/// The pace is taken over the last five seconds.
const TICKS_IN_PACE: usize = 20;

pub struct Run {
    pub ending: Ending,
    pub took: Duration,
    /// The exit status for the signal that stopped it.
    pub signal: Option<Exit>,
}

/// Starts a crawl, calls `started`, and waits. A second signal ends the process at once.
pub fn watch(
    crawl: Crawl,
    started: impl FnOnce(Remote) -> anyhow::Result<()>,
) -> anyhow::Result<Run> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let start = Instant::now();
    let running = crawl.start()?;
    runtime.block_on(async {
        let mut signals = Signals::catch()?;
        let remote = running.remote();
        started(remote.clone())?;
        let (line, mut ticks, mut samples) = (progress_line(), tokio::time::interval(TICK), VecDeque::new());
        let (mut finish, mut signal) = (pin!(tokio::task::spawn_blocking(|| print_pages(running))), None);
        loop {
            tokio::select! {
                ending = &mut finish => return Ok(Run { ending: ending??, took: start.elapsed(), signal }),
                exit = signals.next() => {
                    if signal.replace(exit).is_some() {
                        line.finish_and_clear();
                        std::process::exit(exit as i32);
                    }
                    tracing::info!("stopping after the requests in flight; Ctrl-C again stops at once, and loses only those");
                    remote.stop();
                }
                _ = ticks.tick(), if !line.is_hidden() => line.set_message(describe(remote.progress().into(), &mut samples)),
            }
        }
    })
}

/// Writes the pages that the crawl streams, if any, and waits for its end. It stops once they cannot be written.
fn print_pages(mut running: Running) -> anyhow::Result<Ending> {
    let (mut out, mut written) = (BufWriter::with_capacity(64 << 10, io::stdout()), Ok(()));
    while written.is_ok()
        && let Some(page) = running.wait_for_page()
    {
        written = write_json_line(&mut out, &page).and_then(|()| {
            if running.has_page() {
                Ok(())
            } else {
                out.flush()
            }
        });
    }
    running.remote().stop();
    let ending = running.wait()?;
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot write the output"))
        }
        _ => Ok(ending),
    }
}

fn describe(stats: Stats, samples: &mut VecDeque<(Instant, u64)>) -> String {
    if stats.filter.layers.is_empty() {
        return "opening the directory".into();
    }
    let done = stats
        .refresh
        .map_or(stats.pages, |changes| changes.values().sum());
    if samples.len() == TICKS_IN_PACE {
        samples.pop_front();
    }
    samples.push_back((Instant::now(), done));
    let pace = samples.front().map_or(0.0, |&(then, before)| {
        done.saturating_sub(before) as f64 / then.elapsed().max(TICK).as_secs_f64()
    });
    format!(
        "{} pages, {pace:.1} pages/s, {} queued, {:.0}% duplicate, layers: {}",
        HumanCount(stats.pages),
        HumanCount(stats.queued),
        stats.duplicate_share() * 100.0,
        stats.filter.layers.len(),
    )
}
