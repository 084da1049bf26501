//! What the exact set keeps for a key: its state, and the journal entry that gave it.

use minicbor::{Decode, Encode};
use strum::FromRepr;

use crate::bloom::Fingerprint;
use crate::seen::Value;
use crate::store::Offset;

/// The state of a URL's key. `docs/architecture.md` has the moves between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode, FromRepr)]
#[cbor(index_only)]
#[repr(u8)]
#[rustfmt::skip]
pub enum UrlState {
    /// The spelling that had it was skipped, so it is free for another.
    #[default] #[n(0)] Unclaimed,
    /// It waits in the frontier.
    #[n(1)] Queued,
    /// The user asked for it to be fetched again, and it waits in the frontier.
    #[n(2)] Forgotten,
    /// A limit or a trap keeps it back.
    #[n(3)] Held,
    /// It gave a page, or a status that another attempt would not change.
    #[n(4)] Done,
    /// It ran out of retries.
    #[n(5)] Failed,
    /// It answered with 301 or 308.
    #[n(6)] PermanentRedirect,
    /// It answered with another redirect, so another chain may request it again.
    #[n(7)] TemporaryRedirect,
    /// It is an [`Index`](super::Index) entry, and no page's key.
    #[n(8)] Indexed,
}

impl UrlState {
    /// Whether it waits in the frontier.
    pub fn is_queued(self) -> bool {
        matches!(self, Self::Queued | Self::Forgotten)
    }

    /// Whether it was requested, and has its outcome.
    pub fn is_fetched(self) -> bool {
        matches!(
            self,
            Self::Done | Self::Failed | Self::PermanentRedirect | Self::TemporaryRedirect
        )
    }
}

/// A state, and three things that save reading the entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[rustfmt::skip]
pub struct Status {
    /// The key's state.
    #[n(0)] pub state: UrlState,
    /// The entry's URL is not its own key.
    #[n(1)] pub respelled: bool,
    /// A sitemap brought it in, so the first link to it is worth noting.
    #[n(2)] pub listed: bool,
    /// A link outranks the entry's role.
    #[n(3)] pub is_asset: bool,
}

/// A [`Status`] and an [`Offset`] in 64 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeyState(u64);

impl KeyState {
    const RESPELLED: u64 = 1 << 4;
    const LISTED: u64 = 1 << 5;
    const ASSET: u64 = 1 << 63;

    pub(crate) fn new(status: Status, offset: Offset) -> Self {
        let flags = (u64::from(status.respelled) * Self::RESPELLED)
            | (u64::from(status.listed) * Self::LISTED)
            | (u64::from(status.is_asset) * Self::ASSET);
        Self(offset.0 << 6 | flags | status.state as u64)
    }

    /// The state and its flags.
    pub fn status(self) -> Status {
        Status {
            state: self.state(),
            respelled: self.0 & Self::RESPELLED != 0,
            listed: self.0 & Self::LISTED != 0,
            is_asset: self.0 & Self::ASSET != 0,
        }
    }

    /// The state alone.
    pub fn state(self) -> UrlState {
        UrlState::from_repr(self.0 as u8 & 15).unwrap_or_default()
    }

    /// The entry that set it.
    pub fn offset(self) -> Offset {
        Offset((self.0 & !Self::ASSET) >> 6)
    }

    pub(crate) fn is_claimed(self) -> bool {
        self.state() != UrlState::Unclaimed
    }

    /// Whether the entry at `offset` is the one that waits in the frontier for this key.
    pub(crate) fn is_queued_at(self, offset: Offset) -> bool {
        self.state().is_queued() && self.offset() == offset
    }
}

impl Value for KeyState {
    const BYTES: usize = 8;

    fn to_bits(self) -> u64 {
        self.0
    }

    fn from_bits(bits: u64) -> Self {
        Self(bits)
    }
}

/// Points a key at the entry that holds this update.
#[derive(Clone, Copy, Debug, Encode, Decode)]
#[rustfmt::skip]
pub struct Update {
    /// A page's key, or one of an index.
    #[n(0)] pub key: Fingerprint,
    /// What it becomes.
    #[n(1)] pub status: Status,
    /// The key enters the filter here.
    #[n(2)] pub is_new: bool,
}

impl Update {
    /// Changes a key that the filter has, or sets one that it never needs.
    pub(super) fn set(key: Fingerprint, state: UrlState) -> Self {
        Self {
            key,
            status: Status {
                state,
                ..Status::default()
            },
            is_new: false,
        }
    }

    pub(super) fn index(key: Fingerprint) -> Self {
        Self::set(key, UrlState::Indexed)
    }
}
