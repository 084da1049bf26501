//! A page's record, and what a later pass or a report needs besides.

use minicbor::{Decode, Encode};

use super::{ChangeLog, Task};
use crate::bloom::Fingerprint;
use crate::fetch::{Validators, is_transient};
use crate::learn::Finding;
use crate::output::{KeptContent, Layout, Page};
use crate::page::{Barrier, Hints, Signature};
use crate::scope::{Role, TrapState};
use crate::store::Offset;
use crate::warc::Stored;

/// A page's record, and what a later pass or a report needs besides.
#[derive(Clone, Debug, Default, Encode, Decode)]
#[rustfmt::skip]
pub struct Visit {
    /// The line in `pages.jsonl`.
    #[n(0)] pub page: Page,
    /// The fingerprint of its key.
    #[n(1)] pub key: Fingerprint,
    /// Why it was wanted.
    #[n(2)] pub role: Role,
    /// Its status, or after a 304 the one that was confirmed.
    #[n(3)] pub effective_status: Option<u16>,
    /// The record of the same URL that this one replaces.
    #[n(4)] pub previous: Option<Offset>,
    /// Where its body is in the archive.
    #[n(5)] pub stored: Option<Stored>,
    /// With `--similar`, the signature of its text.
    #[n(6)] pub signature: Option<Signature>,
    #[n(7)] pub(crate) trap_state: TrapState,
    #[n(8)] pub(crate) validators: Validators,
    /// A hash of the settings that it was read with. With others, a 304 is not enough.
    #[n(9)] pub(crate) reading: u32,
    /// A hash of its text and its links, less the parameters of its own URL that those hand on.
    #[n(10)] pub(crate) masked_digest: Option<u64>,
    /// What it gave in place of content.
    #[n(11)] pub(crate) barrier: Option<Barrier>,
    /// It offered to log out.
    #[cbor(default)] #[n(12)] pub(crate) shows_session: bool,
    /// What was learned from it.
    #[n(13)] pub finding: Option<Finding>,
    /// What the markup of its link says.
    #[cbor(default)] #[n(14)] pub(crate) hints: Hints,
    /// It is the record before it with a lower depth, and stands for no request.
    #[cbor(default)] #[n(15)] pub(crate) is_amendment: bool,
    /// With `--content`, where its main content is.
    #[n(16)] pub(crate) content: Option<KeptContent>,
    /// It is short, and its title or its first heading says that there is no such page.
    #[cbor(default)] #[n(17)] pub(crate) says_not_found: bool,
    /// For HTML, a hash of the text and links of its reply, and one of those that the browser showed.
    #[n(18)] pub(crate) wording: Option<u64>,
    #[n(19)] pub(crate) rendered_wording: Option<u64>,
    /// A page's first record in the first pass needs none.
    #[n(20)] pub(crate) change_log: Option<ChangeLog>,
    /// Its body is in the archive under another URL.
    #[cbor(default)] #[n(21)] pub(crate) shares_capture: bool,
    /// It asks for a password at an address such as `/login`, and has `noindex`.
    #[cbor(default)] #[n(22)] pub(crate) is_login_form: bool,
    /// It failed because this machine had no route to it.
    #[cbor(default)] #[n(23)] pub(crate) lacked_route: bool,
    /// With `--content`, how its main content is laid out.
    #[n(24)] pub(crate) layout: Option<Layout>,
}

impl Visit {
    /// Whether its effective status is 2xx.
    pub fn is_success(&self) -> bool {
        matches!(self.effective_status, Some(200..=299))
    }

    /// Whether it is a whole 2xx reply with a body, so that its digest says what the page is.
    pub fn has_content(&self) -> bool {
        self.is_success() && self.page.error.is_none() && self.page.bytes > 0
    }

    /// Whether another page with the same body would be its duplicate. Empty shells are all alike.
    pub fn may_be_duplicate(&self) -> bool {
        self.has_content() && self.barrier.is_none() && !self.page.outside
    }

    /// Whether it repeats an earlier record, since the reply was a 304 or a failure, or there was none.
    pub fn repeats_previous(&self) -> bool {
        self.page.status == Some(304) || self.page.refresh_error.is_some() || self.is_amendment
    }

    /// Whether it has the status, the target, and the text and links of `other`. What has no wording goes by its bytes.
    pub(crate) fn says_the_same_as(&self, other: &Self) -> bool {
        let wordings = self
            .rendered_wording
            .zip(other.rendered_wording)
            .or(self.wording.zip(other.wording));
        let is_rearranged =
            (self.layout.zip(other.layout)).is_some_and(|(ours, theirs)| ours.rearranges(theirs));
        let is_alike = self.page.digest == other.page.digest
            || wordings.is_some_and(|(ours, theirs)| ours == theirs) && !is_rearranged;
        self.effective_status == other.effective_status
            && self.page.location == other.page.location
            && (!self.is_success() || is_alike)
    }

    pub(crate) fn is_missing(&self) -> bool {
        matches!(self.effective_status, Some(404 | 410))
    }

    pub(crate) fn is_refusal(&self) -> bool {
        self.barrier
            .is_some_and(|barrier| barrier != Barrier::Shell)
    }

    /// Whether the server's trouble kept it from saying anything of the page.
    pub fn is_inconclusive(&self) -> bool {
        self.effective_status.is_none_or(is_transient)
    }

    pub(crate) fn into_task(self) -> Task {
        let Self {
            key,
            role,
            trap_state,
            page,
            hints,
            ..
        } = self;
        let Page {
            url,
            depth,
            referrer,
            ..
        } = page;
        Task {
            url,
            key,
            role,
            depth,
            referrer,
            trap_state,
            hints,
            ..Task::default()
        }
    }
}
