//! What a worker and Redis tell each other in one round.

use crate::bloom::Fingerprint;
use crate::canon::Fired;
use crate::ledger::{Forward, State, Task};
use crate::scope::Rooted;
use crate::store::Position;

use super::PARTITIONS;

/// Everything that a worker has to say.
#[derive(Default)]
pub(crate) struct Request {
    /// With these links, all of the worker's journal up to here has been sent.
    pub sent: Position,
    pub roots: Vec<(String, Rooted)>,
    pub links: Vec<Forward>,
    pub hosts: Vec<HostOrder>,
    /// How many more hosts to lease in each partition.
    pub claims: [u64; PARTITIONS],
    /// The deepest level that may be fetched.
    pub level: u32,
    /// Whether to ask how the whole crawl stands.
    pub polls: bool,
}

pub(crate) struct HostOrder {
    pub host: String,
    pub order: Order,
    /// How long the next worker must wait before it asks this host.
    pub pause_ms: u64,
    /// The last entry that was pulled.
    pub place: Option<EntryId>,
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
    pub state: Option<State>,
}

pub(crate) struct Reply {
    /// The request's links, each with what was known of it, if it was not new.
    pub links: Vec<(Forward, Option<Known>)>,
    /// The hosts that were asked about and are gone, having been released or lost.
    pub ended: Vec<String>,
    /// The hosts that were kept or newly leased.
    pub held: Vec<(String, Vec<Pulled>)>,
    pub roots: Vec<(String, Rooted)>,
    pub standing: Option<Standing>,
}

pub(crate) struct Pulled {
    pub entry: EntryId,
    /// Where the task's key stands in Redis.
    pub state: State,
    pub task: Task,
}

/// The spelling that has a key, in a few bytes.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Spelling {
    pub fired: Fired,
    pub hash: [u8; 4],
}

#[derive(Clone, Copy)]
pub(crate) struct Known {
    pub first: Spelling,
    /// It is known only as skipped or held.
    pub is_stopped: bool,
    /// This link's own.
    pub spelling: Spelling,
}

/// How the whole crawl stands. The partitions are read one by one, so this is a true picture only
/// if two in a row have the same `version`.
#[derive(Clone, Default)]
pub(crate) struct Standing {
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
pub(super) fn letter(state: State) -> &'static str {
    match state {
        State::Queued | State::Forgotten => "q",
        State::Vacant | State::Held | State::Noted => "v",
        State::Done | State::Failed => "d",
        State::Moved => "m",
        State::Bounced => "b",
    }
}

pub(super) fn state_of(text: &str) -> State {
    [State::Vacant, State::Done, State::Moved, State::Bounced]
        .into_iter()
        .find(|&state| letter(state) == text)
        .unwrap_or(State::Queued)
}
