//! Reading a reply: its links, its text, and what stands in the way. No network.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::SystemTime;

use super::job::{Answer, Content, Reading, Redirect};
use crate::action::{is_challenge_url, is_login_url};
use crate::canon::{Parts, Resolver};
use crate::crawldb::Task;
use crate::fetch::{Head, Reply, is_transient};
use crate::output::Digest;
use crate::page::{self, Barrier, Document, Format, Session, Wants, sitemap};
use crate::warc::Capture;

/// A larger file that is not HTML is told from others by its digest alone.
const LARGEST_TEXT: usize = 1 << 20;

pub(super) struct Reader {
    pub wants: Wants,
    /// Where large captures wait, if there is an archive.
    pub capture_folder: Option<PathBuf>,
}

impl Reader {
    pub fn read(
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

pub(super) fn is_success(head: &Head) -> bool {
    (200..300).contains(&head.status)
}

pub(super) fn is_readable(head: &Head) -> bool {
    is_success(head) && Format::of(head.content_type()) != Format::Other
}

pub(super) fn may_list_urls(head: &Head) -> bool {
    let content_type = head.content_type().unwrap_or_default().to_ascii_lowercase();
    ["xml", "gzip", "text/plain", "octet-stream"]
        .iter()
        .any(|kind| content_type.contains(kind))
}

pub(super) fn redirect_of(url: &str, head: &Head) -> Option<Redirect> {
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
