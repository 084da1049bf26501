//! The URLs that have left their queues and have no outcome yet: in flight, or waiting for a retry.

use foldhash::HashMap;

use super::{OriginId, Priority};
use crate::bloom::Fingerprint;
use crate::store::{Moment, Offset};

pub(super) struct Claim {
    pub origin: OriginId,
    pub priority: Priority,
    pub key: Fingerprint,
    pub failures: u32,
    /// When its latest attempt began.
    pub started: Moment,
    /// Other entries for the same key, which wait for this one's outcome.
    pub followers: Vec<(Offset, OriginId)>,
}

/// A key has at most one claim.
#[derive(Default)]
pub(super) struct Claims {
    by_offset: HashMap<Offset, Claim>,
    by_key: HashMap<Fingerprint, Offset>,
}

impl Claims {
    pub fn len(&self) -> usize {
        self.by_offset.len()
    }

    pub fn has_key(&self, key: Fingerprint) -> bool {
        self.by_key.contains_key(&key)
    }

    pub fn get_mut(&mut self, offset: Offset) -> Option<&mut Claim> {
        self.by_offset.get_mut(&offset)
    }

    pub fn insert(&mut self, offset: Offset, claim: Claim) {
        self.by_key.insert(claim.key, offset);
        self.by_offset.insert(offset, claim);
    }

    pub fn remove(&mut self, offset: Offset) -> Option<Claim> {
        let claim = self.by_offset.remove(&offset);
        claim.inspect(|claim| _ = self.by_key.remove(&claim.key))
    }

    /// Makes an entry wait for the claim on `key`, if another entry has one.
    pub fn follow(&mut self, key: Fingerprint, offset: Offset, origin: OriginId) -> bool {
        let leader = self.by_key.get(&key).filter(|&&leader| leader != offset);
        let claim = leader.and_then(|leader| self.by_offset.get_mut(leader));
        claim
            .map(|claim| claim.followers.push((offset, origin)))
            .is_some()
    }

    /// Every entry that a resume has to queue again.
    pub fn entries(&self) -> Vec<(Offset, OriginId)> {
        let of_claim = |(&offset, claim): (_, &Claim)| {
            [&claim.followers[..], &[(offset, claim.origin)]].concat()
        };
        self.by_offset.iter().flat_map(of_claim).collect()
    }
}
