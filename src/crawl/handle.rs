//! A crawl that is running on its own threads, so that its disk work never blocks the caller's.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};

use super::command::{Command, Commands, Steering};
use super::run::{Controls, PAGE_CHANNEL};
use super::{CrawlError, Ending, Live, Progress};
use crate::output::Page;
use crate::store::Moment;

/// A running crawl, and a stream of its pages. Dropping it stops the crawl and waits for that.
pub struct Running {
    remote: Remote,
    pages: mpsc::Receiver<Page>,
    thread: Option<JoinHandle<Result<Ending, CrawlError>>>,
}

/// Watches, steers or stops a crawl from elsewhere.
#[derive(Clone, Debug)]
pub struct Remote {
    stop: watch::Sender<bool>,
    progress: watch::Receiver<Progress>,
    commands: Commands,
}

impl Remote {
    /// Lets the requests in flight finish, checkpoints, and ends the run.
    pub fn stop(&self) {
        self.stop.send_replace(true);
    }

    /// How the crawl stood a moment ago.
    pub fn progress(&self) -> Progress {
        self.progress.borrow().clone()
    }

    /// What the crawl is doing now. `None` once the run has ended.
    pub async fn inspect(&self) -> Option<Live> {
        let (sender, answer) = oneshot::channel();
        self.commands.send(Command::Inspect(sender)).ok()?;
        answer.await.ok()
    }

    /// Changes the crawl, and returns once the change is stored.
    pub async fn steer(&self, steering: Steering) -> Result<(), CrawlError> {
        let (sender, answer) = oneshot::channel();
        self.commands.send(Command::Steer(steering, sender)).ok();
        answer.await.unwrap_or(Err(CrawlError::Ended))
    }
}

impl Running {
    pub(super) fn spawn<F>(
        concurrency: usize,
        max_time: Option<Duration>,
        commands: Commands,
        crawl: impl FnOnce(Controls) -> F,
    ) -> Result<Self, CrawlError>
    where
        F: Future<Output = Result<Ending, CrawlError>> + Send + 'static,
    {
        let (stop, stop_receiver) = watch::channel(false);
        let (progress_sender, progress) = watch::channel(Progress::default());
        let (page_sender, pages) = mpsc::channel(PAGE_CHANNEL);
        let deadline = max_time.map(|time| Moment::now() + time);
        let crawl = crawl(Controls {
            concurrency,
            deadline,
            stop: stop_receiver,
            progress: progress_sender,
            pages: page_sender,
        });
        let no_threads = |why| CrawlError::Machine(format!("cannot start threads: {why}"));
        // At least two, so that requests go on while the loop writes a checkpoint.
        let workers = thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 16));
        let run = move || {
            let runtime = tokio::runtime::Builder::new_multi_thread()
                .worker_threads(workers)
                .enable_all()
                .build()
                .map_err(no_threads)?;
            let ending = runtime.block_on(runtime.spawn(crawl));
            // A DNS lookup that hangs is not worth waiting for.
            runtime.shutdown_background();
            ending.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
        };
        let thread = thread::Builder::new()
            .name("crawl".into())
            .spawn(run)
            .map_err(no_threads)?;
        Ok(Self {
            remote: Remote {
                stop,
                progress,
                commands,
            },
            pages,
            thread: Some(thread),
        })
    }

    /// A handle for watching or stopping the crawl while this one is being waited on.
    pub fn remote(&self) -> Remote {
        self.remote.clone()
    }

    /// The next page, after [`Crawl::stream_pages`](super::Crawl::stream_pages). `None` once the run has ended.
    pub async fn next_page(&mut self) -> Option<Page> {
        self.pages.recv().await
    }

    /// Like [`Running::next_page`], for a caller that is not async.
    pub fn wait_for_page(&mut self) -> Option<Page> {
        self.pages.blocking_recv()
    }

    /// Whether the next page would come without a wait.
    pub fn has_page(&self) -> bool {
        !self.pages.is_empty()
    }

    /// Waits for the run to end. Pages that were not taken are in the directory all the same.
    pub async fn finish(mut self) -> Result<Ending, CrawlError> {
        while self.next_page().await.is_some() {}
        self.wait()
    }

    /// Like [`Running::finish`], for a caller that is not async.
    pub fn wait(mut self) -> Result<Ending, CrawlError> {
        self.pages.close();
        let thread = self
            .thread
            .take()
            .expect("only this takes the thread, and it takes self");
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl futures_util::Stream for Running {
    type Item = Page;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Page>> {
        self.pages.poll_recv(context)
    }
}

impl Drop for Running {
    /// Waits, so that the directory is free again when the handle is gone.
    fn drop(&mut self) {
        self.remote.stop();
        self.pages.close();
        drop(self.thread.take().map(JoinHandle::join));
    }
}
