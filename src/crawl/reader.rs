//! Reading a reply: its links, its text, and what stands in the way. No network.

use std::cell::LazyCell;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::SystemTime;

use super::job::{Answer, Content, Reading, Redirect};
use crate::action::{is_challenge_url, is_login_url};
use crate::canon::{Parts, Resolver};
use crate::crawldb::Task;
use crate::fetch::{Head, Reply, is_transient};
use crate::output::{Digest, PackedContent};
use crate::page::{self, Barrier, Document, Format, Session, Wants, sitemap};
use crate::warc::Capture;

/// A larger file that is not HTML is told from others by its digest alone.
const LARGEST_TEXT: usize = 1 << 20;

/// A rendered page with less, such as "Loading...", is still a shell.
#[cfg(feature = "render")]
const SHORTEST_RENDERED_TEXT: usize = 12;

pub(super) struct Reader {
    pub wants: Wants,
    pub wants_content: bool,
    pub keeps_assets: bool,
    /// Where large captures wait, if there is an archive.
    pub capture_folder: Option<PathBuf>,
}

impl Reader {
    pub fn only_checks(&self, task: &Task) -> bool {
        task.role.rights().is_embedded
            && self.wants.citations
            && (task.hints.is_outside || !self.keeps_assets)
    }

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
        let mut is_login_form = false;
        let redirect = redirect_of(&task.url, head, self.wants.routes);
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
                self.content(task, &task.url, head.content_type(), &bytes, reading)
            }))
            .unwrap_or(Content::Unreadable);
            if let Content::Page { document, .. } = &content
                && Format::of(head.content_type()).may_be_html()
            {
                barrier =
                    barrier.or_else(|| Barrier::of_page(&bytes, head.content_type(), document));
                let shown = LazyCell::new(|| Session::of_page(&bytes));
                is_login_form =
                    document.noindex && is_login_url(&task.url) && *shown == Session::AsksPassword;
                if reading.is_signed_in {
                    session = *shown;
                }
            }
        }
        let has_content = self.wants_content
            && is_success(head)
            && task.role.rights().is_document
            && !matches!(content, Content::Sitemap(_));
        let main_content = if has_content {
            page::Content::of(&body.bytes()?, &task.url, head.content_type())
        } else {
            None
        };
        if let Content::Page { document, .. } = &mut content
            && document.language.is_none()
        {
            document.language = head
                .values(http::header::CONTENT_LANGUAGE)
                .next()
                .filter(|name| (1..=64).contains(&name.len()))
                .map(Into::into);
        }
        if is_success(head) && task.is_page() {
            read_headers(&mut content, &task.url, head, &self.wants.agent);
        }
        let capture_folder = self.capture_folder.as_ref();
        Ok(Answer {
            status: head.status,
            redirect,
            barrier,
            session,
            is_login_form,
            content_type: head.content_type().map(Into::into),
            bytes: body.len(),
            digest: Digest(body.digest()),
            cut: *cut,
            was_flowing: reply.was_flowing,
            retry_after: head.retry_after(SystemTime::now()),
            validators: head.validators(),
            content,
            main_content: main_content.map(PackedContent::of).transpose()?,
            took: reply.took,
            is_rendered: false,
            fetched_wording: None,
            is_checked_only: self.only_checks(task),
            render_fault: None,
            capture: capture_folder
                .map(|folder| Capture::of(&task.url, at, reply, folder))
                .transpose()?,
        })
    }

    /// Reads what the browser shows in place of the reply: the HTML, its address, and where it tried to go.
    /// The reply's own links stay.
    #[cfg(feature = "render")]
    pub fn read_rendered(
        &self,
        task: &Task,
        head: &Head,
        (html, url, moved_to): (&str, &str, Option<&str>),
        reading: Reading,
        answer: &mut Answer,
    ) -> io::Result<()> {
        let (body, content_type) = (html.as_bytes(), Some(page::RENDERED_TYPE));
        let is_own = |url: &&str| Parts::of(url).origin() == Parts::of(&task.url).origin();
        let url = Some(url).filter(is_own).unwrap_or(&task.url);
        let read = catch_unwind(AssertUnwindSafe(|| {
            self.content(task, url, content_type, body, reading)
        }));
        let fetched = std::mem::replace(&mut answer.content, read.unwrap_or(Content::Unreadable));
        if let (
            Content::Page { document, .. },
            Content::Page {
                document: fetched, ..
            },
        ) = (&mut answer.content, fetched)
        {
            let is_empty = |barrier: &Barrier| {
                *barrier != Barrier::Shell
                    || page::readable_text(body, content_type).len() < SHORTEST_RENDERED_TEXT
            };
            answer.barrier = Barrier::of_page(body, content_type, document).filter(is_empty);
            answer.fetched_wording = fetched.wording;
            document.links.extend(&fetched.links);
            (document.language, document.moved_to) = (
                document.language.take().or(fetched.language),
                fetched.moved_to,
            );
            let targets = [Some(url), moved_to]
                .into_iter()
                .flatten()
                .filter_map(|url| crate::canon::page_url(url, true).ok());
            targets.filter(|url| *url != task.url).for_each(|url| {
                document
                    .links
                    .push(&url, page::LinkKind::Page, Default::default())
            });
            document.moved_to = moved_to
                .and_then(|url| crate::canon::page_url(url, true).ok())
                .filter(|_| answer.barrier.is_some())
                .or(document.moved_to.take());
        }
        read_headers(&mut answer.content, &task.url, head, &self.wants.agent);
        if reading.is_signed_in {
            answer.session = Session::of_page(body);
        }
        // An archive cannot give a rendered page's text, so that is kept beside it.
        let wants_content = self.wants_content || self.capture_folder.is_some();
        answer.main_content = wants_content
            .then(|| page::Content::of(body, url, content_type))
            .flatten()
            .map(PackedContent::of)
            .transpose()?;
        (answer.digest, answer.is_rendered) = (Digest(xxhash_rust::xxh3::xxh3_128(body)), true);
        Ok(())
    }

    fn content(
        &self,
        task: &Task,
        url: &str,
        content_type: Option<&str>,
        body: &[u8],
        reading: Reading,
    ) -> Content {
        if !task.is_page()
            || (task.role.rights().may_list_urls && sitemap::sniff(body, url, content_type))
        {
            return Content::Sitemap(sitemap::read(body, url));
        }
        let wants = Wants {
            fingerprint: reading.wants_text
                && (Format::of(content_type) != Format::Other || body.len() <= LARGEST_TEXT),
            is_alternate: task.hints.is_alternate,
            ..self.wants.clone()
        };
        let mut document = page::read(body, url, content_type, &wants);
        if task.hints.is_alternate
            && document.links.is_empty()
            && sitemap::sniff(body, url, content_type)
        {
            let feed = sitemap::read(body, url);
            (document.links, document.dates) = (feed.pages, feed.dates);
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
        Content::Page {
            masked_digest: masked_digest(url, &document),
            document,
        }
    }
}

/// A file of any type may have links and directives in its headers.
fn read_headers(content: &mut Content, url: &str, head: &Head, agent: &str) {
    let (links, refresh) = (
        Vec::from_iter(head.values(http::header::LINK)),
        head.values(http::header::REFRESH).next(),
    );
    if links.is_empty() && refresh.is_none() && head.robots_tags().next().is_none() {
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
        for tag in head.robots_tags() {
            document.nofollow |= page::header_says_nofollow(tag, agent);
            document.noindex |= page::header_says_noindex(tag, agent);
        }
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

pub(super) fn redirect_of(url: &str, head: &Head, keeps_routes: bool) -> Option<Redirect> {
    if !matches!(head.status, 301 | 302 | 303 | 307 | 308) {
        return None;
    }
    let resolve = |location: String| {
        let mut target = String::new();
        Resolver::new(url, encoding_rs::UTF_8)
            .and_then(|base| {
                base.keeping_routes(keeps_routes)
                    .resolve(&location, &mut target)
            })
            .ok()
            .map(|_| target)
    };
    Some(Redirect {
        target: head.location().and_then(resolve),
        is_permanent: matches!(head.status, 301 | 308),
        sets_cookie: head.sets_cookie(),
    })
}
