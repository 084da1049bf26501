//! What the exact set keeps for a key: its state, and the journal entry that gave it.

use serde::{Deserialize, Serialize};
use strum::FromRepr;

use crate::bloom::Fingerprint;
use crate::seen::Value;
use crate::store::Position;

/// Where a key stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, FromRepr)]
#[repr(u8)]
pub enum State {
    /// The spelling that had it was refused, so it is free for another.
    #[default]
    Vacant,
    /// It waits in the frontier.
    Queued,
    /// The user asked for it to be fetched again, and it waits in the frontier.
    Forgotten,
    /// A limit or a trap keeps it back.
    Held,
    /// It gave a page, or a status that another attempt would not change.
    Done,
    /// It ran out of retries.
    Failed,
    /// It answered with a permanent redirect.
    Moved,
    /// It answered with a temporary redirect, so another chain may request it again.
    Bounced,
    /// It is a [`Note`](super::Note), and no page's key.
    Noted,
}

impl State {
    /// Whether it waits in the frontier.
    pub fn is_queued(self) -> bool {
        matches!(self, Self::Queued | Self::Forgotten)
    }
}

/// A state, and two things that save reading the entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    /// Where the key stands.
    pub state: State,
    /// The entry's URL is not its own key.
    pub respelled: bool,
    /// A sitemap brought it in, so the first link to it is worth noting.
    pub listed: bool,
}

impl From<State> for Status {
    fn from(state: State) -> Self {
        Self {
            state,
            ..Self::default()
        }
    }
}

/// A [`Status`] and a [`Position`] in 64 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mark(u64);

impl Mark {
    pub(crate) fn new(status: Status, place: Position) -> Self {
        Self(
            place.0 << 6
                | u64::from(status.listed) << 5
                | u64::from(status.respelled) << 4
                | status.state as u64,
        )
    }

    /// The state and its flags.
    pub fn status(self) -> Status {
        Status {
            state: self.state(),
            respelled: self.0 & 1 << 4 != 0,
            listed: self.0 & 1 << 5 != 0,
        }
    }

    /// Where the key stands.
    pub fn state(self) -> State {
        State::from_repr(self.0 as u8 & 15).unwrap_or_default()
    }

    /// The entry that set it.
    pub fn place(self) -> Position {
        Position(self.0 >> 6)
    }
}

impl Value for Mark {
    const BYTES: usize = 8;

    fn to_bits(self) -> u64 {
        self.0
    }

    fn from_bits(bits: u64) -> Self {
        Self(bits)
    }
}

/// Points a key at the entry that holds this marking.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Marking {
    /// A page's key, or a note.
    pub key: Fingerprint,
    /// What it becomes.
    pub status: Status,
    /// The key enters the filter here.
    pub is_new: bool,
}

impl Marking {
    /// Changes a key that the filter has, or sets one that it never needs.
    pub(crate) fn set(key: Fingerprint, status: impl Into<Status>) -> Self {
        Self {
            key,
            status: status.into(),
            is_new: false,
        }
    }

    pub(crate) fn note(key: Fingerprint) -> Self {
        Self::set(key, State::Noted)
    }
}
