//! The work that runs beside the loop: one request, within the budgets for reading its reply.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::config::{Config, Share};
use super::job::{Answer, Attempt, Job, Outcome, Reading, Unrendered, Work};
use super::reader::{Reader, is_readable, is_success, may_list_urls, redirect_of};
use super::render::Renderer;
use crate::crawldb::Task;
use crate::fetch::{
    CookieScope, Cut, Failure, FetchError, Fetcher, Head, ROBOTS_MAX_BYTES, Reply, Request, Robots,
};
use crate::frontier::{RetryableError, RobotsReply};
use crate::page;
use crate::scope::{Rights, Role};
use crate::store::Offset;
use crate::warc::Capture;

/// A body this large is read within the budget for parsing.
const LARGE_BODY: u64 = 128 << 10;
/// A body this large is read on a thread of its own, so that other requests go on meanwhile.
const HUGE_BODY: u64 = 2 << 20;
/// The body itself, and links that can take several times its size.
const PARSING_COST: u64 = 8;
/// About what gzip makes of a sitemap.
const SITEMAP_PACKING: u64 = 32;
/// Enough of a page to tell it from a challenge or a login form.
const LARGEST_PROBE: u64 = 1 << 20;
/// Enough for the anchors of nearly any page. A video is not downloaded just to see that it is there.
const LARGEST_CHECK: u64 = 2 << 20;
/// The sitemap protocol's limit.
const LARGEST_SITEMAP: u64 = 50 << 20;

pub(super) struct Retriever {
    fetcher: Fetcher,
    reader: Reader,
    renderer: Option<Renderer>,
    /// In KiB.
    parsing: Arc<Semaphore>,
    parsing_budget: u64,
    /// For reading off the runtime's threads. A tree or a huge body takes much memory, so only
    /// enough are read at once to keep the cores busy.
    slow_reads: Semaphore,
}

impl Retriever {
    pub fn new(
        config: &Config,
        fetcher: Fetcher,
        renderer: Option<Renderer>,
        directory: PathBuf,
    ) -> Self {
        let parsing_budget = (config.memory(Share::Parsing) >> 10).clamp(1, 1 << 28);
        Self {
            fetcher,
            renderer,
            reader: Reader {
                wants: config.wants.clone(),
                wants_content: config.settings.content,
                keeps_assets: config.settings.assets,
                capture_folder: config.settings.warc.then_some(directory),
            },
            parsing: Arc::new(Semaphore::new(parsing_budget as usize)),
            parsing_budget,
            slow_reads: Semaphore::new(
                std::thread::available_parallelism().map_or(1, usize::from) + 1,
            ),
        }
    }

    pub async fn run(
        self: Arc<Self>,
        Job {
            origin,
            trust,
            reading,
            connection,
            work,
        }: Job,
    ) -> Outcome {
        let request = Request {
            url: "",
            trust: &trust,
            connection,
            cookies: CookieScope::Crawl,
            validators: None,
            keep: |_| true,
            max_body: None,
        };
        match work {
            // Boxed, so that every page's future does not carry room for these.
            Work::Locate(url, search) => Outcome::Located(
                origin,
                Box::pin(self.fetcher.reach(&url, &trust, search)).await,
            ),
            Work::GiveUp(attempt) => Outcome::Page(origin, attempt, None),
            Work::Robots(url) => match Box::pin(self.robots(Request {
                url: &url,
                ..request
            }))
            .await
            {
                Ok((reply, capture)) => Outcome::Robots(origin, Ok(reply), capture.map(Box::new)),
                Err(error) => Outcome::Robots(origin, Err(error), None),
            },
            Work::Probe(task) => {
                let request = Request {
                    max_body: Some(LARGEST_PROBE),
                    ..request
                };
                let (attempt, ..) = Box::pin(self.attempt(Offset(0), task, request, reading)).await;
                Outcome::Probed(origin, attempt)
            }
            Work::Page {
                offset,
                task,
                validators,
            } => {
                let request = Request {
                    validators: validators.as_ref(),
                    ..request
                };
                let (attempt, reply, memory) = self.attempt(offset, task, request, reading).await;
                let may_render = |reply: &Arc<Reply>| {
                    (self.renderer.as_ref()).is_some_and(|renderer| {
                        reply
                            .body
                            .bytes()
                            .is_ok_and(|body| renderer.may_render(&attempt, &body))
                    })
                };
                match reply.filter(may_render) {
                    Some(reply) => Outcome::Fetched(
                        origin,
                        Unrendered {
                            attempt,
                            reply,
                            reading,
                        },
                    ),
                    None => Outcome::Page(origin, attempt, memory),
                }
            }
            Work::Render(page) => Outcome::Rendered(
                origin,
                match &self.renderer {
                    Some(renderer) => Box::pin(renderer.render(page, &self.reader)).await,
                    None => page.attempt,
                },
            ),
            Work::Resource(resource) => {
                let fetched = Box::pin(self.resource(Request {
                    url: &resource.url,
                    ..request
                }))
                .await;
                Outcome::Resource(origin, resource, fetched.map(Box::new))
            }
        }
    }

    pub fn room(&self) -> usize {
        self.fetcher.room()
    }

    pub async fn close(&self) {
        if let Some(renderer) = &self.renderer {
            renderer.close().await;
        }
    }

    /// An exchange that gets no record.
    async fn resource(&self, request: Request<'_>) -> Result<(Reply, Option<Capture>), FetchError> {
        let (at, mut reply) = (SystemTime::now(), self.fetcher.get(request).await?);
        let capture = self
            .reader
            .capture_folder
            .as_ref()
            .map(|folder| Capture::of(request.url, at, &reply, folder));
        reply.body.detach().map_err(local)?;
        Ok((reply, capture.transpose().map_err(local)?))
    }

    /// With a renderer, an asset or the shell of a route is fetched once for all who need it.
    async fn get(&self, task: &Task, request: Request<'_>) -> Result<Arc<Reply>, FetchError> {
        let is_shared =
            task.chain.is_none() && (task.role.rights().is_embedded || task.url.contains('#'));
        let Some(renderer) = self
            .renderer
            .as_ref()
            .filter(|_| is_shared && request.max_body.is_none())
        else {
            return self.fetcher.get(request).await.map(Arc::new);
        };
        if let Some(reply) = renderer.shared_reply(&task.url) {
            return Ok(reply);
        }
        let keep = |head: &Head| {
            is_readable(head)
                || head
                    .content_type()
                    .is_some_and(|kind| kind.contains("script"))
        };
        let mut reply = self
            .fetcher
            .get(Request {
                keep: if self.reader.capture_folder.is_some() {
                    request.keep
                } else {
                    keep
                },
                ..request
            })
            .await?;
        if !keep(&reply.head) {
            return Ok(Arc::new(reply));
        }
        reply.body.detach().map_err(local)?;
        let reply = Arc::new(reply);
        renderer.share_reply(&task.url, &reply);
        Ok(reply)
    }

    async fn attempt(
        self: &Arc<Self>,
        offset: Offset,
        task: Task,
        request: Request<'_>,
        reading: Reading,
    ) -> (
        Box<Attempt>,
        Option<Arc<Reply>>,
        Option<OwnedSemaphorePermit>,
    ) {
        let at = SystemTime::now();
        let mut request = Request {
            url: &task.url,
            cookies: cookie_scope(&task),
            ..request
        };
        match task.role.rights() {
            Rights { is_page: false, .. } => request.max_body = Some(LARGEST_SITEMAP),
            _ if self.reader.only_checks(&task) => request.max_body = Some(LARGEST_CHECK),
            _ if self.reader.capture_folder.is_some() => {}
            Rights {
                may_list_urls: true,
                ..
            } => {
                request.keep = |head| {
                    is_readable(head) || may_list_urls(head) || page::is_text(head.content_type())
                }
            }
            _ if reading.wants_text || self.reader.wants_content => {
                request.keep = |head| {
                    is_readable(head) || is_success(head) && page::is_text(head.content_type())
                }
            }
            _ => request.keep = is_readable,
        }
        let reply = self.get(&task, request).await;
        let (answer, memory) = match &reply {
            Ok(reply) => self.answer(&task, at, reply, reading).await,
            Err(error) => (Err(error.clone()), None),
        };
        (
            Box::new(Attempt {
                offset,
                task,
                at,
                answer,
            }),
            reply.ok(),
            memory,
        )
    }

    async fn robots(
        &self,
        request: Request<'_>,
    ) -> Result<(RobotsReply, Option<Capture>), FetchError> {
        // One byte over, so that the parser can tell a cut last line from a whole one.
        let (reply, capture) = self
            .resource(Request {
                max_body: Some(ROBOTS_MAX_BYTES + 1),
                ..request
            })
            .await?;
        Ok((self.read_robots(request.url, reply)?, capture))
    }

    fn read_robots(
        &self,
        url: &str,
        Reply {
            head, body, cut, ..
        }: Reply,
    ) -> Result<RobotsReply, FetchError> {
        if let Some(error) =
            RetryableError::of_status(head.status, head.retry_after(SystemTime::now()))
        {
            return Ok(RobotsReply::Failed(
                error,
                format!("status {}", head.status),
            ));
        }
        Ok(
            match (
                redirect_of(url, &head, false).and_then(|redirect| redirect.target),
                cut,
            ) {
                (Some(target), _) => RobotsReply::Moved(target),
                _ if !is_success(&head) => RobotsReply::Rules(Robots::allow_all()),
                (_, None | Some(Cut::TooLarge)) => RobotsReply::Rules(Robots::parse(
                    &body.bytes().map_err(local)?,
                    &self.reader.wants.agent,
                )),
                (_, Some(cut)) => RobotsReply::Failed(RetryableError::Broken, cut.to_string()),
            },
        )
    }

    /// Nothing waits for the network while it holds a share of the budget, so this cannot deadlock.
    async fn answer(
        self: &Arc<Self>,
        task: &Task,
        at: SystemTime,
        reply: &Arc<Reply>,
        reading: Reading,
    ) -> (Result<Answer, FetchError>, Option<OwnedSemaphorePermit>) {
        let kept = if reply.body.is_kept() {
            reply.body.len()
        } else {
            0
        };
        let size = if !task.is_page() {
            kept * SITEMAP_PACKING
        } else {
            kept
        };
        let mut memory = None;
        let builds_tree =
            size > 0 && (!self.reader.wants.extractors.is_empty() || self.reader.wants_content);
        if size >= LARGE_BODY {
            let cost = ((size * PARSING_COST) >> 10).min(self.parsing_budget);
            memory = self
                .parsing
                .clone()
                .acquire_many_owned(cost as u32)
                .await
                .ok();
        }
        let answer = if size < HUGE_BODY && !builds_tree {
            self.reader.read(task, at, reply, reading)
        } else {
            let _turn = self.slow_reads.acquire().await;
            let (retriever, task, reply) = (self.clone(), task.clone(), reply.clone());
            let read = tokio::task::spawn_blocking(move || {
                retriever.reader.read(&task, at, &reply, reading)
            });
            read.await.map_err(io::Error::other).flatten()
        };
        (answer.map_err(local), memory)
    }
}

/// A seed gets what any new visitor would. What a link gets may be a choice that others must not share.
fn cookie_scope(task: &Task) -> CookieScope {
    let hops = task.hops();
    match task.role {
        Role::Seed => CookieScope::Crawl,
        _ => CookieScope::Chain {
            id: hops.first().map_or(task.key, |first| first.key).0,
            is_first: hops.is_empty(),
            has_come_back: hops.iter().any(|hop| hop.key == task.key),
        },
    }
}

fn local(error: io::Error) -> FetchError {
    FetchError::new(
        Failure::Local,
        format!("cannot use a temporary file: {error}"),
    )
}
