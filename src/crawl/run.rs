//! The one crawl loop.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::command::Command;
use super::engine::Engine;
use super::rescan::Passes;
use super::retriever::Retriever;
use super::seeds::{Seeds, SourceState};
use super::{CrawlError, End, Ending};
use crate::crawldb::Progress;
use crate::output::Page;
use crate::store::Moment;

const PROGRESS_EVERY: Duration = Duration::from_millis(200);
const LONGEST_GOODBYE: Duration = Duration::from_secs(5);
/// While more pages than this wait for their reader, no new request starts.
const PAGES_WAITING: usize = 256;
/// The channel itself is never full, so that the loop never waits to send.
pub(super) const PAGE_CHANNEL: usize = 1 << 28;

/// How the loop and its owner reach each other.
pub(super) struct Controls {
    pub concurrency: usize,
    pub deadline: Option<Moment>,
    /// True once the crawl is to stop.
    pub stop: watch::Receiver<bool>,
    pub progress: watch::Sender<Progress>,
    pub pages: mpsc::Sender<Page>,
}

impl Controls {
    fn interruption(&self, now: Moment) -> Option<End> {
        let is_late = self.deadline.is_some_and(|deadline| now >= deadline);
        (*self.stop.borrow())
            .then_some(End::Stopped)
            .or(is_late.then_some(End::TimeLimit))
    }

    /// Says whether the reader is behind. One who has stopped listening finds the pages in the directory.
    fn hand_over(&self, pages: Vec<Page>) -> bool {
        pages
            .into_iter()
            .for_each(|page| drop(self.pages.try_send(page)));
        self.pages.capacity() < PAGE_CHANNEL - PAGES_WAITING && !self.pages.is_closed()
    }
}

pub(super) async fn crawl(
    mut engine: Engine,
    retriever: Arc<Retriever>,
    seeds: &mut Seeds,
    mut inbox: mpsc::UnboundedReceiver<Command>,
    passes: Passes,
    mut controls: Controls,
) -> Result<Ending, CrawlError> {
    admit_first_seeds(&mut engine, seeds, &mut controls).await?;
    if seeds.state() != SourceState::More {
        engine.begin(passes)?;
    }

    let (mut running, mut jobs) = (JoinSet::new(), Vec::new());
    let mut next_progress = Moment::default();
    let end = loop {
        engine.flush()?;
        engine.step_route()?;
        let is_reader_behind = controls.hand_over(engine.take_pages());
        let now = Moment::now();
        if now >= next_progress {
            next_progress = now + PROGRESS_EVERY;
            controls.progress.send_replace(engine.progress());
        }

        let interruption = controls.interruption(now);
        let goes_on = interruption.is_none();
        let may_start = goes_on && !is_reader_behind && !engine.is_paused();
        let most_requests = controls.concurrency.min(retriever.room());
        if may_start {
            engine.dispatch(
                (most_requests + engine.side_jobs()).saturating_sub(running.len()),
                &mut jobs,
            )?;
        }
        jobs.drain(..)
            .for_each(|job| drop(running.spawn(retriever.clone().run(job))));
        // A page in the browser would wait for requests that no longer start. It stays queued.
        if !goes_on && running.len() == engine.rendering() {
            running.shutdown().await;
        }
        let awaits_seeds = seeds.state() != SourceState::End;
        if running.is_empty()
            && let Some(end) = interruption.or_else(|| {
                (!engine.is_paused())
                    .then(|| engine.end())?
                    .filter(|end| !awaits_seeds || *end == End::PageLimit)
            })
        {
            break end;
        }

        let has_room = may_start && running.len() < most_requests + engine.side_jobs();
        let due = engine
            .next_due(has_room)
            .into_iter()
            .chain(controls.deadline.filter(|_| goes_on))
            .min();
        let mut finished = tokio::select! {
            biased;
            batch = seeds.next_batch(), if awaits_seeds && goes_on => {
                batch.and_then(|batch| engine.admit_seeds(&batch.seeds, batch.then != SourceState::End))?;
                running.try_join_next()
            }
            Some(command) = inbox.recv() => {
                engine.obey(command)?;
                running.try_join_next()
            }
            Some(job) = running.join_next() => Some(job),
            () = wait(&mut engine, due) => None,
            _ = controls.stop.changed(), if goes_on => None,
            _ = controls.pages.reserve_many(PAGE_CHANNEL - PAGES_WAITING / 2), if is_reader_behind => None,
        };
        while let Some(job) = finished {
            engine.complete(
                job.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())),
                &mut jobs,
            )?;
            finished = running.try_join_next();
        }
    };

    finish(engine, end, &controls).await
}

/// Takes in seeds until their source ends or pauses.
async fn admit_first_seeds(
    engine: &mut Engine,
    seeds: &mut Seeds,
    controls: &mut Controls,
) -> Result<(), CrawlError> {
    // `--max-time` does not cut a seed list short: a resume with `--dir` alone would lack its rest.
    let has_seeds = !seeds.first().is_empty();
    while seeds.state() == SourceState::More && !*controls.stop.borrow() {
        let batch = tokio::select! {
            biased;
            batch = seeds.next_batch() => batch?,
            _ = controls.stop.changed() => break,
        };
        if has_seeds {
            engine.admit_seeds(&batch.seeds, batch.then != SourceState::End)?;
        }
        while engine.route().is_behind() {
            step(engine).await?;
        }
        controls.progress.send_replace(engine.progress());
    }
    Ok(())
}

async fn finish(mut engine: Engine, end: End, controls: &Controls) -> Result<Ending, CrawlError> {
    let goodbye = async {
        while !engine.leave_route() {
            step(&mut engine).await?;
        }
        Ok::<_, CrawlError>(())
    };
    if tokio::time::timeout(LONGEST_GOODBYE, goodbye)
        .await
        .ok()
        .transpose()?
        .is_none()
    {
        tracing::warn!(
            "Redis did not answer; this worker's hosts will pass to others when its leases run out"
        );
    }
    engine.close(&end)?;
    controls.hand_over(engine.take_pages());
    let progress = engine.progress();
    controls.progress.send_replace(progress.clone());
    Ok(Ending {
        end,
        progress,
        requests: engine.requests,
    })
}

/// Returns at `due`, or when the route has an answer. Safe to cancel.
async fn wait(engine: &mut Engine, due: Option<Moment>) {
    let sleep = async {
        match due.map(|due| due.since(Moment::now())) {
            Some(Duration::ZERO) => tokio::task::yield_now().await,
            Some(time) => tokio::time::sleep(time).await,
            None => std::future::pending().await,
        }
    };
    tokio::select! {
        biased;
        () = poll_fn(|context| engine.route().poll_answer(context)) => {}
        () = sleep => {}
    }
}

/// Lets the route alone go on.
async fn step(engine: &mut Engine) -> Result<(), CrawlError> {
    let due = engine.route().next_call();
    wait(engine, due).await;
    engine.step_route()
}
