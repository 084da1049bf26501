//! The hosts that a worker leases, and the entries of their queues that it has yet to acknowledge.

use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};

use crate::bloom::Fingerprint;
use crate::crawldb::{Task, UrlState};
use crate::fleet::{Ack, EntryId, LEASE, host_of};
use crate::store::Moment;

/// A worker lets go of a lease this long before Redis would give it to another.
const MARGIN: Duration = Duration::from_secs(3);

pub(super) struct Lease {
    /// By this worker's clock, counted from before it asked.
    until: Moment,
    /// Nothing new starts. It is released once nothing is in flight.
    pub is_leaving: bool,
    pub cursor: Option<EntryId>,
    pub pulled: HashSet<EntryId>,
    pub acks: Vec<Ack>,
    pub last_busy: Moment,
}

/// An entry that waits for its task's outcome.
struct Receipt {
    host: Arc<str>,
    entry: EntryId,
    key: Fingerprint,
}

#[derive(Default)]
pub(super) struct Leases {
    pub hosts: HashMap<Arc<str>, Lease>,
    /// By the task's id. Several spellings of a key share one.
    receipts: HashMap<Fingerprint, Vec<Receipt>>,
}

impl Leases {
    /// Notes that Redis granted or renewed a lease, in answer to a call that was made at `asked`.
    pub fn grant(&mut self, host: &str, asked: Moment) -> &mut Lease {
        let fresh = || Lease {
            until: asked,
            is_leaving: false,
            cursor: None,
            pulled: HashSet::default(),
            acks: Vec::new(),
            last_busy: asked,
        };
        let lease = self.hosts.entry(host.into()).or_insert_with(fresh);
        lease.until = asked + (LEASE - MARGIN);
        lease
    }

    /// Forgets hosts, and what was pulled from them.
    pub fn end(&mut self, has_ended: impl Fn(&str, &Lease) -> bool) {
        let before = self.hosts.len();
        self.hosts.retain(|host, lease| !has_ended(host, lease));
        if self.hosts.len() < before {
            self.receipts.retain(|_, receipts| {
                receipts.retain(|receipt| self.hosts.contains_key(&receipt.host));
                !receipts.is_empty()
            });
        }
    }

    pub fn end_lapsed(&mut self, now: Moment) {
        self.end(|_, lease| lease.until <= now);
    }

    /// Whether the task's outcome may still be recorded.
    pub fn may_commit(&self, task: &Task) -> bool {
        self.is_awaited(task.id())
            && self
                .hosts
                .get(host_of(&task.url))
                .is_some_and(|lease| Moment::now() < lease.until)
    }

    pub fn may_start(&self, task: &Task) -> bool {
        self.may_commit(task)
            && self
                .hosts
                .get(host_of(&task.url))
                .is_some_and(|lease| !lease.is_leaving)
    }

    pub fn is_awaited(&self, task_id: Fingerprint) -> bool {
        self.receipts.contains_key(&task_id)
    }

    pub fn await_outcome(&mut self, host: &str, entry: EntryId, task: &Task) {
        if let Some((host, _)) = self.hosts.get_key_value(host) {
            self.receipts.entry(task.id()).or_default().push(Receipt {
                host: host.clone(),
                entry,
                key: task.key,
            });
        }
    }

    /// The key whose state a task's entries will report.
    pub fn key_of(&self, task_id: Fingerprint) -> Option<Fingerprint> {
        Some(self.receipts.get(&task_id)?.first()?.key)
    }

    pub fn acknowledge(&mut self, task_id: Fingerprint, state: Option<UrlState>) {
        for Receipt { host, entry, key } in self.receipts.remove(&task_id).unwrap_or_default() {
            if let Some(lease) = self.hosts.get_mut(&host) {
                lease.acks.push(Ack { entry, key, state });
            }
        }
    }

    /// Leaves a task's entries in their queues, to be pulled again.
    pub fn abandon(&mut self, task_id: Fingerprint) {
        for receipt in self.receipts.remove(&task_id).unwrap_or_default() {
            if let Some(lease) = self.hosts.get_mut(&receipt.host) {
                lease.pulled.remove(&receipt.entry);
                lease.cursor = None;
            }
        }
    }
}
