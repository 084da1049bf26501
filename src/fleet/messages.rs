//! What a worker and Redis tell each other in one round trip.

use crate::bloom::Fingerprint;
use crate::canon::AppliedRules;
use crate::crawldb::{Forward, Task, UrlState};
use crate::scope::Rooted;
use crate::store::Offset;

use super::PARTITIONS;

/// Everything that a worker has to say.
#[derive(Default)]
pub(crate) struct Request {
    /// With these links, all of the worker's journal up to here has been sent.
    pub sent: Offset,
    pub roots: Vec<(String, Rooted)>,
    pub links: Vec<Forward>,
    pub hosts: Vec<HostOrder>,
    /// How many more hosts to lease in each partition.
    pub claims: [u64; PARTITIONS],
    /// The deepest level that may be fetched.
    pub level: u32,
    /// Whether to ask for the whole crawl's status.
    pub polls: bool,
}

pub(crate) struct HostOrder {
    pub host: String,
    pub order: Order,
    /// How long the next worker must wait before it asks this host.
    pub pause_ms: u64,
    /// The last entry that was pulled.
    pub cursor: Option<EntryId>,
    pub wanted: usize,
    pub acks: Vec<Ack>,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Order {
    Keep,
    Release,
    /// Release it, and let nobody wait for it.
    Down,
}

/// Names an entry in a host's queue.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct EntryId {
    pub level: u32,
    pub id: String,
}

pub(crate) struct Ack {
    pub entry: EntryId,
    pub key: Fingerprint,
    /// `None` leaves the key as Redis has it.
    pub state: Option<UrlState>,
}

pub(crate) struct Reply {
    /// The request's links, each with what was known of it, if it was not new.
    pub links: Vec<(Forward, Option<Known>)>,
    /// The hosts that were asked about and are gone, having been released or lost.
    pub ended: Vec<String>,
    /// The hosts that were kept or newly leased.
    pub held: Vec<(String, Vec<Pulled>)>,
    pub roots: Vec<(String, Rooted)>,
    pub status: Option<FleetStatus>,
}

pub(crate) struct Pulled {
    pub entry: EntryId,
    /// The state of the task's key in Redis.
    pub state: UrlState,
    pub task: Task,
}

/// The spelling that has a key, in a few bytes.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Spelling {
    pub applied: AppliedRules,
    pub hash: [u8; 4],
}

#[derive(Clone, Copy)]
pub(crate) struct Known {
    pub first: Spelling,
    /// It is known only as skipped or held.
    pub is_not_fetched: bool,
    /// This link's own.
    pub spelling: Spelling,
}

/// The status of the whole crawl. The partitions are read one by one, so this is a true picture only
/// if two in a row have the same `version`.
#[derive(Clone, Default)]
pub(crate) struct FleetStatus {
    /// Grows with every change to a queue.
    pub version: u64,
    pub queued: u64,
    /// The lowest level with URLs on a host that is not down.
    pub lowest_level: Option<u32>,
    /// The deepest level that some worker has found to be open.
    pub level: u32,
    pub workers: u64,
    pub hosts_up: u64,
    pub hosts_down: u64,
    pub hosts_free: [u64; PARTITIONS],
}

/// A state as the scripts spell it.
pub(super) fn letter(state: UrlState) -> &'static str {
    match state {
        UrlState::Queued | UrlState::Forgotten => "q",
        UrlState::Unclaimed | UrlState::Held | UrlState::Indexed => "v",
        UrlState::Done | UrlState::Failed => "d",
        UrlState::PermanentRedirect => "m",
        UrlState::TemporaryRedirect => "b",
    }
}

pub(super) fn state_of(text: &str) -> UrlState {
    [
        UrlState::Unclaimed,
        UrlState::Done,
        UrlState::PermanentRedirect,
        UrlState::TemporaryRedirect,
    ]
    .into_iter()
    .find(|&state| letter(state) == text)
    .unwrap_or(UrlState::Queued)
}
