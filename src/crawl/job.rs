//! What the loop hands to a fetch task, and what comes back.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, SystemTime};

use http::HeaderMap;
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use crate::crawldb::Task;
use crate::fetch::{Connection, Cut, FetchError, Reply, Search, ServerId, Trust, Validators};
use crate::frontier::{OriginId, RobotsReply};
use crate::output::{Digest, PackedContent};
use crate::page::sitemap::Sitemap;
use crate::page::{Barrier, Document, Session};
use crate::store::Offset;
use crate::warc::Capture;

pub(super) struct Job {
    pub origin: OriginId,
    pub trust: Trust,
    pub reading: Reading,
    pub connection: Connection,
    pub work: Work,
}

/// What to look for in a reply, besides what the settings ask for.
#[derive(Clone, Copy, Default)]
pub(super) struct Reading {
    /// The request acts in the user's name.
    pub is_signed_in: bool,
    pub wants_text: bool,
    /// It is among its host's first pages, so it is not yet known whether their text is wanted.
    pub is_early: bool,
}

pub(super) enum Work {
    Locate(String, Search),
    /// Its host has been given up.
    GiveUp(Box<Attempt>),
    Robots(String),
    Probe(Task),
    Resource(Box<Resource>),
    Render(Unrendered),
    Page {
        offset: Offset,
        task: Task,
        validators: Option<Validators>,
    },
}

pub(super) enum Outcome {
    Located(OriginId, Result<ServerId, FetchError>),
    Robots(
        OriginId,
        Result<RobotsReply, FetchError>,
        Option<Box<Capture>>,
    ),
    /// The answer for a page that was good.
    Probed(OriginId, Box<Attempt>),
    /// A large page counts against the memory budget until the loop has taken its links in.
    Page(OriginId, Box<Attempt>, Option<OwnedSemaphorePermit>),
    /// A page's request has ended, and the browser is next.
    Fetched(OriginId, Unrendered),
    Rendered(OriginId, Box<Attempt>),
    Resource(
        OriginId,
        Box<Resource>,
        Result<Box<(Reply, Option<Capture>)>, FetchError>,
    ),
}

/// A page as it was fetched and read.
#[cfg_attr(not(feature = "render"), expect(dead_code))]
pub(super) struct Unrendered {
    pub attempt: Box<Attempt>,
    pub reply: Arc<Reply>,
    pub reading: Reading,
}

/// A request that a page makes while it is rendered. It gets no record.
pub(super) struct Resource {
    pub url: String,
    pub page: String,
    pub headers: HeaderMap,
    /// Another site's page must not act in the user's name, or read what only the user may.
    pub is_same_site: bool,
    pub waits_for_turn: Arc<AtomicBool>,
    /// Dropping it says that the host is down.
    pub answer: oneshot::Sender<Result<Reply, RenderFault>>,
}

/// Why a page lacks what rendering should have added.
pub(super) struct RenderFault {
    pub message: String,
    /// Another attempt may cure it.
    pub is_transient: bool,
}

impl RenderFault {
    pub fn transient(message: impl ToString) -> Self {
        Self {
            message: message.to_string(),
            is_transient: true,
        }
    }
}

/// One request for a task.
pub(super) struct Attempt {
    pub offset: Offset,
    pub task: Task,
    pub at: SystemTime,
    pub answer: Result<Answer, FetchError>,
}

/// A reply, with its body read and let go of.
pub(super) struct Answer {
    pub status: u16,
    pub redirect: Option<Redirect>,
    pub content_type: Option<String>,
    pub bytes: u64,
    pub digest: Digest,
    pub cut: Option<Cut>,
    pub was_flowing: bool,
    pub retry_after: Option<Duration>,
    pub validators: Validators,
    pub content: Content,
    pub barrier: Option<Barrier>,
    /// It is looked for only where the user is signed in.
    pub session: Session,
    pub is_login_form: bool,
    pub capture: Option<Capture>,
    pub main_content: Option<PackedContent>,
    pub took: Duration,
    pub is_rendered: bool,
    /// For a page that was rendered, the wording of its reply.
    pub fetched_wording: Option<u64>,
    /// It was requested only to see that it works.
    pub is_checked_only: bool,
    pub render_fault: Option<RenderFault>,
}

pub(super) struct Redirect {
    /// `None` if `Location` is no http(s) URL.
    pub target: Option<String>,
    pub is_permanent: bool,
    pub sets_cookie: bool,
}

#[expect(clippy::large_enum_variant, reason = "nearly every reply is a page")]
pub(super) enum Content {
    Unread,
    Page {
        document: Document,
        masked_digest: Option<u64>,
    },
    Sitemap(Sitemap),
    /// A parser gave up on it.
    Unreadable,
}
