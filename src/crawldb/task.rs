//! A URL to fetch, and how it was found.

use minicbor::{Decode, Encode};

use super::Visit;
use crate::bloom::Fingerprint;
use crate::page::Hints;
use crate::scope::{LinkContext, Role, TrapState};

/// A URL to fetch, and how it was found.
#[derive(Clone, Debug, Default, Encode, Decode)]
#[allow(missing_docs)]
#[rustfmt::skip]
pub struct Task {
    #[n(0)] pub url: String,
    #[n(1)] pub key: Fingerprint,
    #[n(2)] pub role: Role,
    #[n(3)] pub depth: u32,
    #[n(4)] pub referrer: Option<String>,
    #[n(5)] pub trap_state: TrapState,
    #[n(6)] pub chain: Option<Box<Chain>>,
    /// Its key was fetched before in a lower role, so it may have a record already.
    #[n(7)] pub is_promoted: bool,
    /// What the markup of its link says.
    #[cbor(default)] #[n(8)] pub hints: Hints,
    /// In a shared crawl, the record that it is to follow. The worker that gets it may have none.
    #[n(9)] pub(crate) earlier: Option<Box<Visit>>,
}

impl Task {
    /// The record that another worker has made of it, if that is later than this worker's `own`.
    pub(crate) fn later_than(&self, own: Option<&Visit>) -> Option<&Visit> {
        self.earlier
            .as_deref()
            .filter(|theirs| own.is_none_or(|own| own.page.pass < theirs.page.pass))
    }

    /// The key whose state says whether this task is still queued.
    pub(crate) fn id(&self) -> Fingerprint {
        self.chain.as_ref().map_or(self.key, |chain| chain.id)
    }

    pub(crate) fn is_page(&self) -> bool {
        self.role.rights().is_page
    }

    /// Its turn in a crawl that goes level by level. A sitemap's depth is not one of links.
    pub(crate) fn level(&self) -> u32 {
        if self.is_page() { self.depth } else { 0 }
    }

    /// Whether https was only our guess. That is never so for a redirect's target.
    pub(crate) fn may_use_http(&self) -> bool {
        self.hints.lacks_scheme && self.referrer.is_none() && self.url.starts_with("https:")
    }

    pub(crate) fn hops(&self) -> &[Hop] {
        self.chain.as_ref().map_or(&[], |chain| &chain.hops)
    }

    pub(crate) fn context(&self) -> LinkContext {
        LinkContext {
            role: self.role,
            is_redirect_target: self.chain.is_some(),
            action: self.hints.action,
            depth: self.depth,
            trap_state: self.trap_state,
            host_pages: 0,
        }
    }
}

/// The redirects that led to a task.
#[derive(Clone, Debug, Default, Encode, Decode)]
#[rustfmt::skip]
pub struct Chain {
    /// Its own key in the exact set, since its target's key may belong to another task.
    #[n(0)] pub(crate) id: Fingerprint,
    #[n(1)] pub(crate) hops: Vec<Hop>,
    /// A cookie was set on the way, so the same URL may answer otherwise now.
    #[n(2)] pub(crate) got_cookie: bool,
    /// Its hops got their records before anyone could know how it would end.
    #[n(3)] pub(crate) is_recorded_early: bool,
}

#[derive(Clone, Copy, Debug, Encode, Decode)]
#[rustfmt::skip]
pub(crate) struct Hop {
    #[n(0)] pub key: Fingerprint,
    /// The URL's [`Index::Record`](super::Index::Record).
    #[n(1)] pub record: Fingerprint,
    /// This chain has yet to write its record.
    #[n(2)] pub is_pending: bool,
}
