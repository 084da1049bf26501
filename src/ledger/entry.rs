//! What a crawl writes in its journal. The order of fields and variants is part of the format.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Marking;
use crate::bloom::Fingerprint;
use crate::canon::{Fired, Rule};
use crate::fetch::Validators;
use crate::frontier::{Lane, Moment};
use crate::output::Page;
use crate::page::Signature;
use crate::scope::{Lineage, Reason, Role, Rooted, Sample, Subject};
use crate::store::Position;
use crate::warc::Stored;

/// One decision, and the keys that point at it from now on.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Entry {
    pub fact: Fact,
    pub marks: Vec<Marking>,
}

/// What was decided or found.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Fact {
    /// A URL joins the frontier.
    Queued { task: Task, lane: Lane },
    /// A URL is skipped or held. It stays so while its mark still points here.
    Stopped { task: Task, reason: Reason },
    /// A new spelling of a known key. `earlier` is the one that was merged before it.
    Merged {
        task: Task,
        rule: Rule,
        earlier: Option<Position>,
    },
    /// A URL answered with a redirect. If it is `owed` a record, that waits for the end of the
    /// chain, which may come back to it and get a page.
    Redirected {
        visit: Box<Visit>,
        owed: bool,
        capture: Option<Vec<u8>>,
    },
    /// One line of `pages.jsonl`.
    Recorded(Box<Visit>),
    /// With `--links`, the keys that a page links. They replace any that it had before.
    Links { from: String, to: Vec<Fingerprint> },
    /// A page links a URL that a sitemap brought in.
    Linked { key: Fingerprint, from: String },
    /// A sitemap was read, or could not be.
    Sitemap {
        task: Task,
        listed: u64,
        problem: Option<String>,
    },
    /// A URL puts its site in scope.
    Root { url: String, rooted: Rooted },
    /// Two pages that differ in one parameter were compared.
    Compared {
        subject: Subject,
        sample: Sample,
        urls: [String; 2],
    },
    /// An origin must not be asked before `until`.
    Rest { origin: String, until: Moment },
    /// An origin's `Crawl-delay`.
    Pace { origin: String, delay: Duration },
    /// Nothing but its marks.
    Marks,
    /// In a shared crawl, links that go to Redis.
    Forwarded(Vec<Forward>),
}

/// A link on its way to Redis.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forward {
    pub(crate) task: Task,
    pub(crate) intent: Intent,
    /// The rules that made its key.
    pub(crate) fired: Fired,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Intent {
    Fetch,
    /// It was stopped, and other settings have released it.
    Again,
    /// Redis is asked only whether it is new.
    Stop(Reason),
}

impl Fact {
    /// The URL that it is about, as a task that would fetch it.
    pub fn into_task(self) -> Option<Task> {
        match self {
            Self::Queued { task, .. }
            | Self::Stopped { task, .. }
            | Self::Merged { task, .. }
            | Self::Sitemap { task, .. } => Some(task),
            other => other.into_visit().map(|visit| {
                let Visit {
                    page:
                        Page {
                            url,
                            depth,
                            referrer,
                            ..
                        },
                    key,
                    role,
                    lineage,
                    ..
                } = *visit;
                Task {
                    url,
                    key,
                    role,
                    depth,
                    referrer,
                    lineage,
                    chain: None,
                }
            }),
        }
    }

    /// The reply that it holds.
    pub fn into_visit(self) -> Option<Box<Visit>> {
        match self {
            Self::Redirected { visit, .. } | Self::Recorded(visit) => Some(visit),
            _ => None,
        }
    }
}

/// A URL to fetch, and how it was found.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Task {
    pub url: String,
    pub key: Fingerprint,
    pub role: Role,
    pub depth: u32,
    pub referrer: Option<String>,
    pub lineage: Lineage,
    pub chain: Option<Box<Chain>>,
}

impl Task {
    /// The key whose mark says that this task still stands.
    pub(crate) fn ticket(&self) -> Fingerprint {
        self.chain.as_ref().map_or(self.key, |chain| chain.ticket)
    }

    /// Its turn in a crawl that goes level by level. A sitemap's depth is not one of links.
    pub(crate) fn level(&self) -> u32 {
        if self.role == Role::Sitemap {
            0
        } else {
            self.depth
        }
    }

    pub(crate) fn hops(&self) -> &[Hop] {
        self.chain.as_ref().map_or(&[], |chain| &chain.hops)
    }
}

/// The redirects that led to a task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chain {
    /// Its own key in the exact set, since its target's key may belong to another task.
    pub(crate) ticket: Fingerprint,
    pub(crate) hops: Vec<Hop>,
    /// A cookie was set on the way, so the same URL may answer otherwise now.
    pub(crate) got_cookie: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Hop {
    pub key: Fingerprint,
    /// The URL's [`Note::Record`](super::Note::Record).
    pub record: Fingerprint,
    /// This chain writes its record.
    pub owed: bool,
}

/// A page's record, and what a later pass or a report needs besides.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Visit {
    /// The line in `pages.jsonl`.
    pub page: Page,
    /// The fingerprint of its key.
    pub key: Fingerprint,
    /// Why it was wanted.
    pub role: Role,
    /// The status that it stands for: that of the pass before, if this one got a 304.
    pub standing: Option<u16>,
    /// The record of the same URL that this one replaces.
    pub previous: Option<Position>,
    /// Where its body is in the archive.
    pub stored: Option<Stored>,
    /// With `--similar`, the signature of its text.
    pub signature: Option<Signature>,
    pub(crate) lineage: Lineage,
    pub(crate) validators: Validators,
    /// A hash of the settings that it was read with. With others, a 304 is not enough.
    pub(crate) reading: u32,
    pub(crate) essences: Vec<u64>,
}

impl Visit {
    /// Whether it stands for a 2xx reply.
    pub fn is_success(&self) -> bool {
        matches!(self.standing, Some(200..=299))
    }

    /// Whether it is a whole 2xx reply with a body, so that its digest says what the page is.
    pub fn has_content(&self) -> bool {
        self.is_success() && self.page.error.is_none() && self.page.bytes > 0
    }
}
