//! The one crawl loop.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::engine::Engine;
use super::rescan::Passes;
use super::retriever::Retriever;
use super::seeds::Seeds;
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
    passes: Passes,
    mut controls: Controls,
) -> Result<Ending, CrawlError> {
    // `--max-time` does not cut a seed list short: a resume with `--dir` alone would lack its rest.
    while seeds.has_more() {
        engine.admit_seeds(&seeds.next_batch()?, seeds.has_more())?;
        while engine.route().is_behind() {
            step(&mut engine).await?;
        }
        controls.progress.send_replace(engine.progress());
        if *controls.stop.borrow() {
            break;
        }
    }
    if !seeds.has_more() {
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
        let may_start = goes_on && !is_reader_behind;
        if may_start {
            engine.dispatch(
                controls.concurrency + engine.locating() - running.len(),
                &mut jobs,
            )?;
            jobs.drain(..)
                .for_each(|job| drop(running.spawn(retriever.clone().run(job))));
        }
        if running.is_empty()
            && let Some(end) = interruption.or_else(|| engine.end())
        {
            break end;
        }

        let has_room = may_start && running.len() < controls.concurrency + engine.locating();
        let due = engine
            .next_due(has_room)
            .into_iter()
            .chain(controls.deadline.filter(|_| goes_on))
            .min();
        let mut finished = tokio::select! {
            biased;
            Some(job) = running.join_next() => Some(job),
            () = wait(&mut engine, due) => None,
            _ = controls.stop.changed(), if goes_on => None,
            _ = controls.pages.reserve_many(PAGE_CHANNEL - PAGES_WAITING / 2), if is_reader_behind => None,
        };
        while let Some(job) = finished {
            engine.complete(
                job.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())),
            )?;
            finished = running.try_join_next();
        }
    };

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
