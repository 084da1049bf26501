//! Which URL may be fetched next: a queue for each origin, the pace, and retries.
//!
//! The queues hold journal positions, and may hold more than is left to do: whoever takes an
//! [`Offer`] checks that it still stands. So recovery only ever pushes, and never has to find an
//! entry to remove.

mod health;
mod hosts;
mod live;
mod moment;
mod offers;
mod origin;
mod queue;
mod start;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub(crate) use health::{Fate, Setback};
pub(crate) use live::RobotsReply;
pub use moment::Moment;
pub(crate) use offers::{LONGEST_WAIT, Offer};
pub use origin::Lane;
pub(crate) use origin::OriginId;
use origin::{Origin, Standing};
pub(crate) use start::{Permission, Start};

use crate::bloom::Fingerprint;
use crate::fetch::ServerId;
use crate::store::{Checkpoints, Position, StoreError};

#[derive(Clone, Copy)]
pub(crate) struct FrontierSettings {
    /// The least time between two requests to a host.
    pub period: Duration,
    pub per_host: u32,
    pub per_address: u32,
    pub retries: u32,
    /// Whether a level of depth ends before the next one starts.
    pub by_level: bool,
    /// How many origins may keep idle connections, within the limit on open files.
    pub keepers: usize,
    /// For queued positions, and as much again for live origins.
    pub memory: usize,
}

/// Boxed, since a list of the origins themselves would need three times their memory as it grew.
type Origins = Vec<Box<Origin>>;

/// With its name, its queue's head, and its entries in the maps of the frontier and the scope.
const ORIGIN_BYTES: u64 = 350;

/// What a checkpoint holds of the frontier; [`Frontier::snapshot`] writes it.
#[derive(Deserialize)]
pub(crate) struct FrontierSnapshot(Origins, Vec<(Position, OriginId)>);

/// A URL that has left its queue and is not settled yet: in flight, or waiting for a retry.
struct Claim {
    origin: OriginId,
    lane: Lane,
    key: Fingerprint,
    failures: u32,
    /// When its latest attempt began.
    started: Moment,
    /// Other entries for the same key, which wait for this one's outcome.
    followers: Vec<(Position, OriginId)>,
}

/// One address, which many names may share.
#[derive(Default)]
struct Server {
    in_flight: u32,
    waiting: VecDeque<OriginId>,
}

pub(crate) struct Frontier {
    settings: FrontierSettings,
    origins: Origins,
    ids: HashMap<Arc<str>, OriginId>,
    claims: HashMap<Position, Claim>,
    claimed_keys: HashMap<Fingerprint, Position>,

    /// Live origins that may have something to offer. A needless entry costs only a look.
    ready: VecDeque<OriginId>,
    /// The same for origins that are not live. They go second, so few are live at once.
    cold: VecDeque<OriginId>,
    alarms: BinaryHeap<Reverse<(Moment, OriginId)>>,
    servers: HashMap<ServerId, Server>,
    deferred: Vec<OriginId>,
    active: usize,
    level: Lane,
    front_only: bool,
    turns: u64,

    /// Live origins that had nothing to do, oldest first.
    spare: VecDeque<OriginId>,
    live_bytes: usize,
    keepers: VecDeque<OriginId>,
    /// Why stalled origins are so, for the first few.
    troubles: HashMap<OriginId, String>,

    long_tails: Vec<OriginId>,
    /// Positions that have come into memory since it was last measured.
    taken_in: usize,
}

impl Frontier {
    pub fn new(settings: FrontierSettings) -> Self {
        Self {
            settings,
            origins: Vec::new(),
            ids: HashMap::default(),
            claims: HashMap::default(),
            claimed_keys: HashMap::default(),
            ready: VecDeque::new(),
            cold: VecDeque::new(),
            alarms: BinaryHeap::new(),
            servers: HashMap::default(),
            deferred: Vec::new(),
            active: 0,
            level: if settings.by_level {
                Lane::of_depth(0)
            } else {
                Lane::LAST
            },
            front_only: false,
            turns: 0,
            spare: VecDeque::new(),
            live_bytes: 0,
            keepers: VecDeque::new(),
            troubles: HashMap::default(),
            long_tails: Vec::new(),
            taken_in: 0,
        }
    }

    pub fn restore(
        settings: FrontierSettings,
        FrontierSnapshot(origins, unsettled): FrontierSnapshot,
        checkpoints: &mut Checkpoints,
    ) -> Result<Self, StoreError> {
        let mut frontier = Self {
            origins,
            ..Self::new(settings)
        };
        for id in (0..frontier.origins.len() as u32).map(OriginId) {
            frontier[id]
                .lanes
                .iter()
                .try_for_each(|(_, queue)| queue.verify(checkpoints))?;
            frontier.register(id);
            if !frontier[id].lanes.is_empty() {
                frontier.activate(id);
            }
        }
        for (position, id) in unsettled {
            frontier.push(id, Lane::FRONT, position);
        }
        Ok(frontier)
    }

    /// Reads back as a [`FrontierSnapshot`].
    pub fn snapshot(&self) -> impl Serialize {
        let claims = self.claims.iter();
        let unsettled = claims.flat_map(|(&position, claim)| {
            claim
                .followers
                .iter()
                .copied()
                .chain([(position, claim.origin)])
        });
        (&self.origins, unsettled.collect::<Vec<_>>())
    }

    /// About how many bytes [`Frontier::snapshot`] comes to.
    pub fn checkpoint_cost(&self) -> u64 {
        self.origins.len() as u64 * 64
    }

    /// About how much memory the list of origins takes.
    pub fn origin_bytes(&self) -> u64 {
        self.origins.len() as u64 * ORIGIN_BYTES
    }

    /// An origin such as `https://example.com`, if it was ever queued or a seed.
    pub fn find(&self, name: &str) -> Option<OriginId> {
        self.ids.get(name).copied()
    }

    pub fn origin(&mut self, name: &str) -> OriginId {
        self.find(name).unwrap_or_else(|| {
            let id = OriginId(self.origins.len() as u32);
            self.origins.push(Box::new(Origin {
                name: name.into(),
                ..Origin::default()
            }));
            self.register(id);
            id
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.origins.iter().map(|origin| &*origin.name)
    }

    pub fn name(&self, id: OriginId) -> &str {
        &self[id].name
    }

    pub fn push(&mut self, id: OriginId, lane: Lane, position: Position) {
        self.taken_in += 1;
        if self[id].lane_mut(lane).push(position) == queue::SEGMENT {
            self.long_tails.push(id);
        }
        if self[id].standing != Standing::Stalled {
            self.activate(id);
        }
    }

    /// Counts one more URL of this origin as requested.
    pub fn count_page(&mut self, id: OriginId) {
        self[id].pages += 1;
    }

    /// The URLs of this origin's host that have been requested, or are being.
    pub fn pages_of_host(&self, id: OriginId) -> u64 {
        self.host(id)
            .map(|origin| origin.pages + origin.live.as_ref().map_or(0, |live| live.claimed))
            .sum()
    }

    /// How many URLs are in flight or wait for a retry.
    pub fn claimed(&self) -> u64 {
        self.claims.len() as u64
    }

    /// Moves long queues to sled, and all queues if they have outgrown their share of memory.
    pub fn maintain(&mut self, checkpoints: &mut Checkpoints) -> Result<(), StoreError> {
        for id in std::mem::take(&mut self.long_tails) {
            self[id]
                .lanes
                .iter_mut()
                .try_for_each(|(_, queue)| queue.spill_tail(checkpoints))?;
        }
        let room = self.settings.memory / size_of::<Position>();
        if self.taken_in > (room / 4).max(self.origins.len()) {
            self.taken_in = 0;
            let held: usize = self
                .origins
                .iter()
                .flat_map(|origin| &origin.lanes)
                .map(|(_, queue)| queue.held())
                .sum();
            if held > room / 2 {
                for (_, queue) in self.origins.iter_mut().flat_map(|origin| &mut origin.lanes) {
                    queue.spill_head(checkpoints)?;
                    queue.spill_tail(checkpoints)?;
                }
            }
        }
        Ok(())
    }

    fn register(&mut self, id: OriginId) {
        let name = self[id].name.clone();
        let twin = match name.strip_prefix("https") {
            Some(rest) => format!("http{rest}"),
            None => name.replacen("http", "https", 1),
        };
        if let Some(twin) = self.find(&twin) {
            self[twin].twin = Some(id);
            self[id].twin = Some(twin);
        }
        self.ids.insert(name, id);
    }

    /// An origin and its twin.
    fn host(&self, id: OriginId) -> impl Iterator<Item = &Origin> {
        [Some(id), self[id].twin]
            .into_iter()
            .flatten()
            .map(|id| &self[id])
    }

    fn activate(&mut self, id: OriginId) {
        self.set_standing(id, Standing::Active);
        self.wake(id);
    }

    fn wake(&mut self, id: OriginId) {
        if !std::mem::replace(&mut self[id].is_awake, true) {
            if self[id].live.is_some() {
                self.ready.push_back(id)
            } else {
                self.cold.push_back(id)
            }
        }
    }

    fn set_standing(&mut self, id: OriginId, standing: Standing) {
        let before = std::mem::replace(&mut self[id].standing, standing);
        if before == standing {
            return;
        }
        self.active = self.active + usize::from(standing == Standing::Active)
            - usize::from(before == Standing::Active);
        if standing == Standing::Deferred {
            self.deferred.push(id);
        }
        if standing != Standing::Active {
            self.mark_spare(id);
        }
    }
}

impl Index<OriginId> for Frontier {
    type Output = Origin;

    fn index(&self, id: OriginId) -> &Origin {
        &self.origins[id.0 as usize]
    }
}

impl IndexMut<OriginId> for Frontier {
    fn index_mut(&mut self, id: OriginId) -> &mut Origin {
        &mut self.origins[id.0 as usize]
    }
}
