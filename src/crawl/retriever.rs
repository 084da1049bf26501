//! The work that runs beside the loop: one request, and reading its reply.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::config::{Config, Share};
use super::job::{Answer, Attempt, Content, Job, Outcome, Reading, Redirect, Work};
use crate::action::{is_challenge_url, is_login_url};
use crate::canon::{Parts, Resolver};
use crate::crawldb::Task;
use crate::fetch::{
    CookieScope, Cut, Failure, FetchError, Fetcher, Head, ROBOTS_MAX_BYTES, Reply, Request, Robots,
    is_transient,
};
use crate::frontier::{RetryableError, RobotsReply};
use crate::output::Digest;
use crate::page::{self, Barrier, Document, Format, Session, Wants, sitemap};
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
/// A larger file that is not HTML is told from others by its digest alone.
const LARGEST_TEXT: usize = 1 << 20;
/// The sitemap protocol's limit.
const LARGEST_SITEMAP: u64 = 50 << 20;

pub(super) struct Retriever {
    fetcher: Fetcher,
    wants: Wants,
    /// Where large captures wait, if there is an archive.
    capture_folder: Option<PathBuf>,
    /// In KiB.
    parsing: Arc<Semaphore>,
    parsing_budget: u64,
    /// For reading off the runtime's threads. A tree or a huge body takes much memory, so only
    /// enough are read at once to keep the cores busy.
    slow_reads: Semaphore,
}

impl Retriever {
    pub fn new(config: &Config, fetcher: Fetcher, directory: PathBuf) -> Self {
        let parsing_budget = (config.memory(Share::Parsing) >> 10).clamp(1, 1 << 28);
        Self {
            fetcher,
            wants: config.wants.clone(),
            capture_folder: config.settings.warc.then_some(directory),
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
            Work::Locate(url, preconnect) => Outcome::Located(
                origin,
                Box::pin(self.fetcher.reach(&url, &trust, preconnect)).await,
            ),
            Work::GiveUp(attempt) => Outcome::Page(origin, attempt, None),
            Work::Robots(url) => Outcome::Robots(
                origin,
                Box::pin(self.robots(Request {
                    url: &url,
                    ..request
                }))
                .await,
            ),
            Work::Probe(task) => {
                let request = Request {
                    max_body: Some(LARGEST_PROBE),
                    ..request
                };
                let (attempt, _) = Box::pin(self.attempt(Offset(0), task, request, reading)).await;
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
                let (attempt, memory) = self.attempt(offset, task, request, reading).await;
                Outcome::Page(origin, attempt, memory)
            }
        }
    }

    async fn attempt(
        self: &Arc<Self>,
        offset: Offset,
        task: Task,
        request: Request<'_>,
        reading: Reading,
    ) -> (Box<Attempt>, Option<OwnedSemaphorePermit>) {
        let at = SystemTime::now();
        let mut request = Request {
            url: &task.url,
            cookies: cookie_scope(&task),
            ..request
        };
        match task.role.rights() {
            Rights { is_page: false, .. } => request.max_body = Some(LARGEST_SITEMAP),
            _ if self.capture_folder.is_some() => {}
            Rights {
                may_list_urls: true,
                ..
            } => request.keep = |head| is_readable(head) || may_list_urls(head),
            _ if reading.wants_text => {
                request.keep = |head| {
                    is_readable(head) || is_success(head) && page::is_text(head.content_type())
                }
            }
            _ => request.keep = is_readable,
        }
        let (answer, memory) = match self.fetcher.get(request).await {
            Ok(reply) => self.answer(&task, at, reply, reading).await,
            Err(error) => (Err(error), None),
        };
        (
            Box::new(Attempt {
                offset,
                task,
                at,
                answer,
            }),
            memory,
        )
    }

    async fn robots(&self, request: Request<'_>) -> Result<RobotsReply, FetchError> {
        // One byte over, so that the parser can tell a cut last line from a whole one.
        let Reply {
            head, body, cut, ..
        } = self
            .fetcher
            .get(Request {
                max_body: Some(ROBOTS_MAX_BYTES + 1),
                ..request
            })
            .await?;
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
                redirect_of(request.url, &head).and_then(|redirect| redirect.target),
                cut,
            ) {
                (Some(target), _) => RobotsReply::Moved(target),
                _ if !is_success(&head) => RobotsReply::Rules(Robots::allow_all()),
                (_, None | Some(Cut::TooLarge)) => RobotsReply::Rules(Robots::parse(
                    &body.bytes().map_err(local)?,
                    &self.wants.agent,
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
        reply: Reply,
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
        let builds_tree = size > 0 && !self.wants.extractors.is_empty();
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
            self.read(task, at, &reply, reading)
        } else {
            let _turn = self.slow_reads.acquire().await;
            let (retriever, task) = (self.clone(), task.clone());
            let read =
                tokio::task::spawn_blocking(move || retriever.read(&task, at, &reply, reading));
            read.await.map_err(io::Error::other).flatten()
        };
        (answer.map_err(local), memory)
    }

    fn read(
        &self,
        task: &Task,
        at: SystemTime,
        reply: &Reply,
        reading: Reading,
    ) -> io::Result<Answer> {
        let Reply {
            head, body, cut, ..
        } = reply;
        let (mut content, mut session) = (Content::Unread, Session::Unknown);
        let redirect = redirect_of(&task.url, head);
        let mut barrier = barrier_of(head, redirect.as_ref());
        let may_list = !task.is_page() || task.role.rights().may_list_urls && may_list_urls(head);
        if is_success(head)
            && (is_readable(head)
                || may_list
                || reading.wants_text && page::is_text(head.content_type()))
        {
            let bytes = body.bytes()?;
            // A fault in a parser costs this page, and not the crawl.
            content = catch_unwind(AssertUnwindSafe(|| {
                self.content(task, head, &bytes, reading)
            }))
            .unwrap_or(Content::Unreadable);
            if let Content::Page { document, .. } = &content
                && !matches!(Format::of(head.content_type()), Format::Css | Format::Other)
            {
                barrier =
                    barrier.or_else(|| Barrier::of_page(&bytes, head.content_type(), document));
                session = if reading.is_signed_in {
                    Session::of_page(&bytes)
                } else {
                    session
                };
            }
        }
        if is_success(head) && task.is_page() {
            add_header_links(&mut content, &task.url, head);
        }
        let capture_folder = self.capture_folder.as_ref().filter(|_| task.is_page());
        Ok(Answer {
            status: head.status,
            redirect,
            barrier,
            session,
            content_type: head.content_type().map(Into::into),
            bytes: body.len(),
            digest: Digest(body.digest()),
            cut: *cut,
            was_flowing: reply.was_flowing,
            retry_after: head.retry_after(SystemTime::now()),
            validators: head.validators(),
            content,
            capture: capture_folder
                .map(|folder| Capture::of(&task.url, at, reply, folder))
                .transpose()?,
        })
    }

    fn content(&self, task: &Task, head: &Head, body: &[u8], reading: Reading) -> Content {
        let (url, content_type) = (task.url.as_str(), head.content_type());
        if !task.is_page()
            || (task.role.rights().may_list_urls && sitemap::sniff(body, url, content_type))
        {
            return Content::Sitemap(sitemap::read(body, url));
        }
        let wants = Wants {
            fingerprint: reading.wants_text && (is_readable(head) || body.len() <= LARGEST_TEXT),
            ..self.wants.clone()
        };
        let mut document = page::read(body, url, content_type, &wants);
        if task.hints.is_alternate
            && document.links.is_empty()
            && sitemap::sniff(body, url, content_type)
        {
            document.links = sitemap::read(body, url).pages;
        }
        // Without this page's text, the first of its variants would seem to bring something.
        let is_variant =
            |link: Parts| link.query().is_some() && link.origin() == Parts::of(url).origin();
        if reading.is_early
            && !wants.fingerprint
            && document
                .links
                .iter()
                .any(|link| is_variant(Parts::of(link.url)))
        {
            let wants = Wants {
                fingerprint: true,
                agent: wants.agent.clone(),
                ..Wants::default()
            };
            document.fingerprint = page::read(body, url, content_type, &wants).fingerprint;
        }
        for tag in head.robots_tags() {
            document.nofollow |= page::header_says_nofollow(tag, &wants.agent);
            document.noindex |= page::header_says_noindex(tag, &wants.agent);
        }
        Content::Page {
            masked_digest: masked_digest(url, &document),
            document,
        }
    }
}

/// A file of any type may have links in its headers.
fn add_header_links(content: &mut Content, url: &str, head: &Head) {
    let (links, refresh) = (
        Vec::from_iter(head.values(http::header::LINK)),
        head.values(http::header::REFRESH).next(),
    );
    if links.is_empty() && refresh.is_none() {
        return;
    }
    if matches!(content, Content::Unread) {
        *content = Content::Page {
            document: Document::default(),
            masked_digest: None,
        };
    }
    if let Content::Page { document, .. } = content {
        page::read_headers(&links, refresh, url, document);
    }
}

/// Equal for two values of a parameter that a site only hands on to its links.
fn masked_digest(url: &str, document: &Document) -> Option<u64> {
    let own = Vec::from_iter(Parts::of(url).params().map(|(name, _)| name).take(8));
    let text = document.fingerprint.as_ref().filter(|_| !own.is_empty())?;
    let add = |hash, text: &str| xxhash_rust::xxh3::xxh3_64_with_seed(text.as_bytes(), hash);
    Some(
        document
            .links
            .iter()
            .map(|link| Parts::of(link.url))
            .fold(text.exact, |hash, link| {
                let others = link.params().filter(|(name, _)| !own.contains(name));
                others
                    .map(|(_, pair)| pair)
                    .fold(add(hash, link.path()), add)
            }),
    )
}

/// What a reply's head alone shows to stand in the way.
fn barrier_of(head: &Head, redirect: Option<&Redirect>) -> Option<Barrier> {
    let target = redirect
        .filter(|redirect| !redirect.is_permanent)
        .and_then(|redirect| redirect.target.as_deref());
    match head.status {
        _ if head.is_challenge() || target.is_some_and(is_challenge_url) => {
            Some(Barrier::Challenge)
        }
        _ if target.is_some_and(is_login_url) => Some(Barrier::Login),
        401 => Some(Barrier::Login),
        404 | 410 => None,
        status @ (400..500 | 600..) => (!is_transient(status)).then_some(Barrier::Forbidden),
        _ => None,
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

fn is_success(head: &Head) -> bool {
    (200..300).contains(&head.status)
}

fn is_readable(head: &Head) -> bool {
    is_success(head) && Format::of(head.content_type()) != Format::Other
}

fn may_list_urls(head: &Head) -> bool {
    let content_type = head.content_type().unwrap_or_default().to_ascii_lowercase();
    ["xml", "gzip", "text/plain", "octet-stream"]
        .iter()
        .any(|kind| content_type.contains(kind))
}

fn redirect_of(url: &str, head: &Head) -> Option<Redirect> {
    if !matches!(head.status, 301 | 302 | 303 | 307 | 308) {
        return None;
    }
    let resolve = |location: String| {
        let mut target = String::new();
        Resolver::new(url, encoding_rs::UTF_8)
            .and_then(|base| base.resolve(&location, &mut target))
            .ok()
            .map(|_| target)
    };
    Some(Redirect {
        target: head.location().and_then(resolve),
        is_permanent: matches!(head.status, 301 | 308),
        sets_cookie: head.sets_cookie(),
    })
}

fn local(error: io::Error) -> FetchError {
    FetchError::new(
        Failure::Local,
        format!("cannot use a temporary file: {error}"),
    )
}
