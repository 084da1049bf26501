//! The one crawl loop.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::job::{Job, Outcome};
use super::seeds::Seeds;
use super::worker::Worker;
use super::{CrawlError, End, Ending};
use crate::frontier::Moment;
use crate::ledger::Progress;
use crate::output::Page;

const PROGRESS_EVERY: Duration = Duration::from_millis(200);

/// The loop's way to a crawl's state, in batches.
pub(super) trait Store: Send {
    /// Takes in request URLs that the user named.
    fn admit(&mut self, seeds: &[String]) -> impl Future<Output = Result<(), CrawlError>> + Send;

    /// Called once all seeds are in, before the first lease.
    fn begin(&mut self) -> impl Future<Output = Result<(), CrawlError>> + Send;

    /// Adds to `jobs` up to `room` that may start now.
    fn lease(
        &mut self,
        room: usize,
        jobs: &mut Vec<Job>,
    ) -> impl Future<Output = Result<(), CrawlError>> + Send;

    /// Takes in what jobs found, and commits when that is due. It may be given none.
    fn complete(
        &mut self,
        outcomes: &mut Vec<Outcome>,
    ) -> impl Future<Output = Result<(), CrawlError>> + Send;

    /// Returns when `complete` has a duty or, if `has_room`, `lease` may have more. Safe to cancel.
    fn wait(&mut self, has_room: bool) -> impl Future<Output = ()> + Send;

    /// Asked when no job is running: whether and why the crawl is over.
    fn end(&mut self) -> impl Future<Output = Result<Option<End>, CrawlError>> + Send;

    fn close(&mut self, end: &End) -> impl Future<Output = Result<(), CrawlError>> + Send;

    fn progress(&self) -> Progress;

    /// The pages that were committed since the last call, if they are streamed.
    fn take_pages(&mut self) -> Vec<Page>;
}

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
        if *self.stop.borrow() {
            Some(End::Stopped)
        } else {
            self.deadline
                .filter(|&deadline| now >= deadline)
                .map(|_| End::TimeLimit)
        }
    }

    async fn hand_over(&self, pages: Vec<Page>) {
        for page in pages {
            // An owner who has stopped listening still finds the page in the directory.
            self.pages.send(page).await.ok();
        }
    }
}

pub(super) async fn crawl(
    mut store: impl Store,
    worker: Arc<Worker>,
    mut seeds: Seeds,
    mut controls: Controls,
) -> Result<Ending, CrawlError> {
    // `--max-time` does not cut a seed list short: a resume with `--dir` alone would lack its rest.
    while !*controls.stop.borrow()
        && let Some(batch) = seeds.next_batch(&worker.fetcher)?
    {
        store.admit(&batch).await?;
        controls.progress.send_replace(store.progress());
    }
    if !*controls.stop.borrow() {
        seeds.check_secrets()?;
        store.begin().await?;
    }

    let mut running = JoinSet::new();
    let (mut jobs, mut outcomes) = (Vec::new(), Vec::new());
    let mut next_progress = Moment::default();
    let end = loop {
        store.complete(&mut outcomes).await?;
        controls.hand_over(store.take_pages()).await;
        let now = Moment::now();
        if now >= next_progress {
            next_progress = now + PROGRESS_EVERY;
            controls.progress.send_replace(store.progress());
        }

        let interruption = controls.interruption(now);
        let goes_on = interruption.is_none();
        if goes_on {
            store
                .lease(controls.concurrency - running.len(), &mut jobs)
                .await?;
            for job in jobs.drain(..) {
                running.spawn(worker.clone().run(job));
            }
        }
        if running.is_empty()
            && let Some(end) = if goes_on {
                store.end().await?
            } else {
                interruption
            }
        {
            break end;
        }

        let has_room = goes_on && running.len() < controls.concurrency;
        let time_left = controls.deadline.map(|deadline| deadline.since(now));
        let mut finished = tokio::select! {
            biased;
            Some(job) = running.join_next() => Some(job),
            () = store.wait(has_room) => None,
            _ = controls.stop.changed(), if goes_on => None,
            () = async { tokio::time::sleep(time_left.unwrap_or_default()).await }, if goes_on && time_left.is_some() => None,
        };
        while let Some(job) = finished {
            outcomes
                .push(job.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())));
            finished = running.try_join_next();
        }
    };
    store.close(&end).await?;
    controls.hand_over(store.take_pages()).await;
    let progress = store.progress();
    controls.progress.send_replace(progress.clone());
    Ok(Ending { end, progress })
}
