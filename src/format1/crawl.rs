//! The records of a crawl. An enum without fields is read as an index into a list of its variants.
#![allow(
    dead_code,
    reason = "a field that has no use now still has to be read past"
)]
#![allow(
    clippy::needless_update,
    reason = "a field that is added later must not need a change here"
)]

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde::Deserialize;

use super::{Key, RULES, counts};
use crate::canon::AppliedRules;
use crate::crawldb::{self as db, Event, Priority, Refresh, UrlState};
use crate::fetch::Validators;
use crate::output::{self, Change, Digest, Timestamp};
use crate::page::Signature;
use crate::scope::{Reason, Role, Rooted, TrapState};
use crate::store::{Moment, Offset, Record};
use crate::warc::{ArchiveEnd, Stored};

#[rustfmt::skip]
const REASONS: [Reason; 12] = [
    Reason::OutOfScope, Reason::Excluded, Reason::NotIncluded, Reason::Robots, Reason::Nofollow,
    Reason::PrivateAddress, Reason::MaxDepth, Reason::MaxPagesPerHost, Reason::RepeatingPath,
    Reason::GrowingUrl, Reason::RepeatingPages, Reason::LearnedParam,
];
#[rustfmt::skip]
const STATES: [UrlState; 9] = [
    UrlState::Unclaimed, UrlState::Queued, UrlState::Forgotten, UrlState::Held, UrlState::Done,
    UrlState::Failed, UrlState::PermanentRedirect, UrlState::TemporaryRedirect, UrlState::Indexed,
];
const ROLES: [Role; 5] = [
    Role::Seed,
    Role::Link,
    Role::Listed,
    Role::Asset,
    Role::Sitemap,
];
const ROOTED: [Rooted; 2] = [Rooted::Seed, Rooted::Redirect];
const CHANGES: [Change; 4] = [
    Change::New,
    Change::Changed,
    Change::Unchanged,
    Change::Gone,
];
const REFRESHES: [Refresh; 3] = [Refresh::Idle, Refresh::Queueing, Refresh::Fetching];

type Variant = u8;

fn variant<T: Copy>(all: &[T], index: Variant) -> Option<T> {
    all.get(usize::from(index)).copied()
}

#[derive(Deserialize)]
enum Fact {
    Queued {
        task: Task,
        lane: u32,
    },
    Stopped {
        task: Task,
        reason: Variant,
    },
    Merged {
        task: Task,
        rule: Variant,
        earlier: Option<u64>,
    },
    Redirected {
        visit: Box<Visit>,
        owed: bool,
        capture: Option<Vec<u8>>,
    },
    Recorded(Box<Visit>),
    Links {
        from: String,
        to: Vec<Key>,
    },
    Linked {
        key: Key,
        from: String,
    },
    Sitemap {
        task: Task,
        listed: u64,
        problem: Option<String>,
    },
    Root {
        url: String,
        rooted: Variant,
    },
    Compared {
        host: String,
        path: String,
        param: String,
        sample: Variant,
        urls: [String; 2],
    },
    Rest {
        origin: String,
        until: u64,
    },
    Pace {
        origin: String,
        delay: Duration,
    },
    Marks,
    Forwarded(Vec<(Task, Intent, u16)>),
}

#[derive(Deserialize)]
struct Marking {
    key: Key,
    state: Variant,
    respelled: bool,
    listed: bool,
    is_new: bool,
}

#[derive(Deserialize)]
enum Intent {
    Fetch,
    Again,
    Stop(Variant),
}

#[derive(Deserialize)]
struct Task {
    url: String,
    key: Key,
    role: Variant,
    depth: u32,
    referrer: Option<String>,
    lineage: Lineage,
    chain: Option<Chain>,
}

#[derive(Deserialize)]
struct Chain {
    ticket: Key,
    /// Each hop's key, the index of its record, and whether that is pending.
    hops: Vec<(Key, Key, bool)>,
    got_cookie: bool,
}

#[derive(Deserialize)]
struct Lineage {
    digest: Option<u32>,
    outline: Option<u64>,
    echoes: u16,
    growth: u16,
}

#[derive(Deserialize)]
struct Page {
    url: String,
    status: Option<u16>,
    error: Option<String>,
    depth: u32,
    referrer: Option<String>,
    location: Option<String>,
    content_type: Option<String>,
    bytes: u64,
    /// Little-endian.
    digest: Option<[u8; 16]>,
    title: Option<String>,
    canonical: Option<String>,
    fetched_at: SystemTime,
    pass: u32,
    change: Option<Variant>,
    fields: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
struct Visit {
    page: Page,
    key: Key,
    role: Variant,
    standing: Option<u16>,
    previous: Option<u64>,
    stored: Option<(u32, u64)>,
    signature: Option<[u32; 8]>,
    lineage: Lineage,
    etag: Option<String>,
    last_modified: Option<String>,
    reading: u32,
    essences: Vec<u64>,
}

#[derive(Deserialize)]
struct Totals {
    at: u64,
    pages: u64,
    queued: u64,
    statuses: BTreeMap<u16, u64>,
    errors: u64,
    bytes: u64,
    retries: u64,
    sitemaps: u64,
    links: [u64; 4],
    identical: u64,
    merged: [u64; 13],
    duplicate_bodies: u64,
    stopped: [u64; 12],
    changes: [u64; 4],
    false_positives: u64,
    later_passes: u32,
    refreshes: u32,
    refresh: Variant,
    is_running: bool,
    admission: u64,
    must_reconsider: bool,
    worker: Option<u64>,
    pages_length: u64,
    archive_end: (u32, u64, u64),
}

impl Record for db::Entry {
    fn from_format_1(payload: &[u8]) -> Option<Self> {
        let (fact, markings): (Fact, Vec<Marking>) = postcard::from_bytes(payload).ok()?;
        let event = fact.upgrade()?;
        let asset = match &event {
            Event::Queued { task, .. } | Event::NotFetched { task, .. } => {
                Some((task.role, task.key))
            }
            Event::Recorded(visit) | Event::Redirected { visit, .. } => {
                Some((visit.role, visit.key))
            }
            _ => None,
        };
        let update = |old: Marking| {
            let status = db::Status {
                state: variant(&STATES, old.state)?,
                respelled: old.respelled,
                listed: old.listed,
                is_asset: asset == Some((Role::Asset, old.key.into())),
            };
            Some(db::Update {
                key: old.key.into(),
                status,
                is_new: old.is_new,
            })
        };
        Some(Self {
            updates: markings.into_iter().map(update).collect::<Option<_>>()?,
            event,
        })
    }
}

/// A task in a queue on Redis.
impl Record for db::Task {
    fn from_format_1(payload: &[u8]) -> Option<Self> {
        postcard::from_bytes::<Task>(payload).ok()?.upgrade()
    }
}

/// A root in the list on Redis.
impl Record for (String, Rooted) {
    fn from_format_1(payload: &[u8]) -> Option<Self> {
        let (url, rooted) = postcard::from_bytes(payload).ok()?;
        Some((url, variant(&ROOTED, rooted)?))
    }
}

impl Record for db::Totals {
    fn from_format_1(payload: &[u8]) -> Option<Self> {
        let old: Totals = postcard::from_bytes(payload).ok()?;
        let ([found, new, duplicate, invalid], (file, len, index_len)) =
            (old.links, old.archive_end);
        let counts = db::Counts {
            pages: old.pages,
            queued: old.queued,
            statuses: old.statuses,
            errors: old.errors,
            bytes: old.bytes,
            retries: old.retries,
            sitemaps: old.sitemaps,
            links: db::LinkCounts {
                found,
                new,
                duplicate,
                invalid,
            },
            identical: old.identical,
            merged: counts(RULES, old.merged),
            duplicate_bodies: old.duplicate_bodies,
            not_fetched: counts(REASONS, old.stopped),
            changes: counts(CHANGES, old.changes),
            false_positives: old.false_positives,
            ..Default::default()
        };
        let resume = db::ResumeState {
            refresh: variant(&REFRESHES, old.refresh)?,
            is_running: old.is_running,
            admission: old.admission,
            must_reconsider: old.must_reconsider,
            lacks_grants: true,
            ..Default::default()
        };
        Some(Self {
            at: Moment(old.at),
            counts,
            later_passes: old.later_passes,
            refreshes: old.refreshes,
            worker: old.worker,
            resume,
            pages_length: old.pages_length,
            archive_end: ArchiveEnd {
                file,
                len,
                index_len,
            },
            ..Default::default()
        })
    }
}

impl Fact {
    fn upgrade(self) -> Option<Event> {
        let forward = |(task, intent, applied): (Task, Intent, u16)| {
            let intent = match intent {
                Intent::Fetch => db::Intent::Fetch,
                Intent::Again => db::Intent::Again,
                Intent::Stop(reason) => db::Intent::NotFetched(variant(&REASONS, reason)?),
            };
            Some(db::Forward {
                task: task.upgrade()?,
                intent,
                applied: AppliedRules(applied),
            })
        };
        Some(match self {
            Self::Queued { task, lane } => Event::Queued {
                task: task.upgrade()?,
                priority: match lane {
                    0 => Priority::FRONT,
                    u32::MAX => Priority::LAST,
                    level => Priority::new(level - 1, 0),
                },
            },
            Self::Stopped { task, reason } => Event::NotFetched {
                task: task.upgrade()?,
                reason: variant(&REASONS, reason)?,
                evidence: None,
            },
            Self::Merged {
                task,
                rule,
                earlier,
            } => Event::Merged {
                task: task.upgrade()?,
                rule: variant(&RULES, rule)?,
                earlier: earlier.map(Offset),
            },
            Self::Redirected {
                visit,
                owed,
                capture,
            } => Event::Redirected {
                visit: visit.upgrade()?,
                is_pending: owed,
                capture: capture.map(Into::into),
            },
            Self::Recorded(visit) => Event::Recorded(visit.upgrade()?),
            Self::Links { from, to } => Event::Links {
                citations: None,
                from,
                to: to.into_iter().map(Into::into).collect(),
            },
            Self::Linked { key, from } => Event::Linked {
                key: key.into(),
                from,
            },
            Self::Sitemap {
                task,
                listed,
                problem,
            } => Event::Sitemap {
                task: task.upgrade()?,
                listed,
                problem,
            },
            Self::Root { url, rooted } => Event::Root {
                url,
                rooted: variant(&ROOTED, rooted)?,
            },
            // The report compares such pages itself.
            Self::Compared { .. } => Event::Updates,
            Self::Rest { origin, until } => Event::Backoff {
                origin,
                until: Moment(until),
            },
            Self::Pace { origin, delay } => Event::Pace { origin, delay },
            Self::Marks => Event::Updates,
            Self::Forwarded(links) => {
                Event::Forwarded(links.into_iter().map(forward).collect::<Option<_>>()?)
            }
        })
    }
}

impl Task {
    fn upgrade(self) -> Option<db::Task> {
        let hop = |(key, record, is_pending): (Key, Key, bool)| db::Hop {
            key: key.into(),
            record: record.into(),
            is_pending,
        };
        let chain = self.chain.map(|old| db::Chain {
            id: old.ticket.into(),
            hops: old.hops.into_iter().map(hop).collect(),
            got_cookie: old.got_cookie,
            ..Default::default()
        });
        Some(db::Task {
            url: self.url,
            key: self.key.into(),
            role: variant(&ROLES, self.role)?,
            depth: self.depth,
            referrer: self.referrer,
            trap_state: self.lineage.upgrade(),
            chain: chain.map(Box::new),
            ..Default::default()
        })
    }
}

impl Lineage {
    fn upgrade(self) -> TrapState {
        TrapState::with_growth(self.growth)
    }
}

impl Visit {
    fn upgrade(self) -> Option<Box<db::Visit>> {
        let old = self.page;
        let page = output::Page {
            url: old.url,
            status: old.status,
            error: old.error,
            depth: old.depth,
            referrer: old.referrer,
            location: old.location,
            content_type: old.content_type,
            bytes: old.bytes,
            digest: old.digest.map(|bytes| Digest(u128::from_le_bytes(bytes))),
            title: old.title,
            canonical: old.canonical,
            fetched_at: Timestamp(old.fetched_at),
            pass: old.pass,
            change: old.change.and_then(|change| variant(&CHANGES, change)),
            fields: old.fields,
            ..Default::default()
        };
        Some(Box::new(db::Visit {
            page,
            key: self.key.into(),
            role: variant(&ROLES, self.role)?,
            effective_status: self.standing,
            previous: self.previous.map(Offset),
            stored: self.stored.map(|(file, offset)| Stored { file, offset }),
            signature: self.signature.map(Signature),
            trap_state: self.lineage.upgrade(),
            validators: Validators {
                etag: self.etag,
                last_modified: self.last_modified,
            },
            reading: self.reading,
            ..Default::default()
        }))
    }
}
