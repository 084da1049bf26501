//! What a crawl writes in its journal. The numbers are part of the format, and are never used again.

use std::sync::LazyLock;
use std::time::Duration;

use minicbor::bytes::ByteVec;
use minicbor::{Decode, Decoder, Encode, decode};

use super::{Task, Update, Visit};
use crate::bloom::Fingerprint;
use crate::canon::{AppliedRules, Rule};
use crate::frontier::Priority;
use crate::learn::Evidence;
use crate::page::Citations;
use crate::scope::{Reason, Rooted, Secret};
use crate::store::{Moment, Offset, Record, cbor};

/// One event, and the keys that point at it from now on.
#[derive(Debug, Encode, Decode)]
#[allow(missing_docs)]
#[rustfmt::skip]
pub struct Entry {
    #[n(0)] pub event: Event,
    #[n(1)] pub updates: Vec<Update>,
}

/// What was decided or found.
#[derive(Debug, Encode, Decode)]
#[allow(missing_docs)]
#[non_exhaustive]
#[rustfmt::skip]
pub enum Event {
    /// A URL joins the frontier.
    #[n(0)] Queued { #[n(0)] task: Task, #[n(1)] priority: Priority },
    /// A URL is skipped or held. It stays so while the exact set still points here.
    #[n(1)] NotFetched { #[n(0)] task: Task, #[n(1)] reason: Reason, #[n(2)] evidence: Option<Evidence> },
    /// A new spelling of a known key. `earlier` is the one that was merged before it.
    #[n(2)] Merged { #[n(0)] task: Task, #[n(1)] rule: Rule, #[n(2)] earlier: Option<Offset> },
    /// A URL answered with a redirect. A pending record waits for the end of the chain, which may
    /// come back to the URL and get a page.
    #[n(3)] Redirected { #[n(0)] visit: Box<Visit>, #[n(1)] is_pending: bool, #[n(2)] capture: Option<ByteVec> },
    /// One line of `pages.jsonl`.
    #[n(4)] Recorded(#[n(0)] Box<Visit>),
    /// With `--links`, the keys that a page links. They replace any that it had before. A citation names its link by its index in `to`.
    #[n(5)] Links { #[n(0)] from: String, #[n(1)] to: Vec<Fingerprint>, #[n(2)] citations: Option<Citations> },
    /// A page links a URL that a sitemap brought in.
    #[n(6)] Linked { #[n(0)] key: Fingerprint, #[n(1)] from: String },
    /// A sitemap was read, or could not be.
    #[n(7)] Sitemap { #[n(0)] task: Task, #[n(1)] listed: u64, #[n(2)] problem: Option<String> },
    /// A URL puts its site in scope.
    #[n(8)] Root { #[n(0)] url: String, #[n(1)] rooted: Rooted },
    /// An origin must not be asked before `until`.
    #[n(10)] Backoff { #[n(0)] origin: String, #[n(1)] until: Moment },
    /// An origin's `Crawl-delay`.
    #[n(11)] Pace { #[n(0)] origin: String, #[n(1)] delay: Duration },
    /// Nothing but its updates.
    #[n(12)] Updates,
    /// In a shared crawl, links that go to Redis.
    #[n(13)] Forwarded(#[n(0)] Vec<Forward>),
    /// A seed named an origin together with a secret. The secret itself is not stored.
    #[n(14)] Granted { #[n(0)] origin: String, #[n(1)] secret: Secret },
    /// A hash of the date that a sitemap or a feed gives for a page, and the pass in which that last differed from the one before.
    #[n(15)] Dated { #[n(0)] date: u64, #[n(1)] moved_in: Option<u32> },
    /// What was learned from a record that compacting has dropped.
    #[n(16)] Judged(#[n(0)] Box<Visit>),
}

/// A link on its way to Redis.
#[derive(Clone, Debug, Encode, Decode)]
#[rustfmt::skip]
pub struct Forward {
    #[n(0)] pub(crate) task: Task,
    #[n(1)] pub(crate) intent: Intent,
    /// The rules that made its key.
    #[n(2)] pub(crate) applied: AppliedRules,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[rustfmt::skip]
pub(crate) enum Intent {
    #[n(0)] Fetch,
    /// It was skipped or held, and has been released.
    #[n(1)] Again,
    /// It was fetched, and is to be fetched again.
    #[n(3)] Renew,
    /// Redis is asked only whether it is new.
    #[n(2)] NotFetched(#[n(0)] Reason),
}

impl Event {
    /// The URL that it is about, as a task that would fetch it.
    pub fn into_task(self) -> Option<Task> {
        match self {
            Self::Queued { task, .. }
            | Self::NotFetched { task, .. }
            | Self::Merged { task, .. }
            | Self::Sitemap { task, .. } => Some(task),
            other => other.into_visit().map(|visit| visit.into_task()),
        }
    }

    /// The reply that it holds.
    pub fn visit(&self) -> Option<&Visit> {
        match self {
            Self::Redirected { visit, .. } | Self::Recorded(visit) => Some(visit),
            _ => None,
        }
    }

    /// Like [`Event::visit`], for one who keeps it.
    pub fn into_visit(self) -> Option<Box<Visit>> {
        match self {
            Self::Redirected { visit, .. } | Self::Recorded(visit) => Some(visit),
            _ => None,
        }
    }
}

/// An entry's event, which is not even decoded unless it is a redirect or a list of links.
pub(crate) struct LinksOnly(pub Option<Event>);

impl<'b> Decode<'b, ()> for LinksOnly {
    fn decode(from: &mut Decoder<'b>, _: &mut ()) -> Result<Self, decode::Error> {
        static WANTED: LazyLock<[Option<u32>; 2]> = LazyLock::new(|| {
            let redirect = Event::Redirected {
                visit: Box::default(),
                is_pending: false,
                capture: None,
            };
            let links = Event::Links {
                from: String::new(),
                to: Vec::new(),
                citations: None,
            };
            [redirect, links].map(|event| variant(Decoder::new(&cbor::to_vec(&event))))
        });
        fn variant(mut event: Decoder) -> Option<u32> {
            event.array().and_then(|_| event.u32()).ok()
        }
        from.array()?;
        let is_wanted = WANTED.contains(&variant(from.clone()));
        is_wanted.then(|| from.decode()).transpose().map(Self)
    }
}

impl Record for LinksOnly {
    fn from_format_1(payload: &[u8]) -> Option<Self> {
        Entry::from_format_1(payload).map(|entry| Self(Some(entry.event)))
    }
}
