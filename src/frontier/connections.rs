//! The limits that origins share: requests in flight to one address, and idle connections in all.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::origin::{OriginId, Origins};
use crate::fetch::{Connection, IDLE_TIMEOUT, ServerId};
use crate::store::Moment;

/// One address, which many names may share.
#[derive(Default)]
struct Server {
    in_flight: u32,
    waiting: VecDeque<OriginId>,
}

#[derive(Default)]
pub(super) struct Connections {
    per_address: u32,
    servers: HashMap<ServerId, Server>,
    most_kept: usize,
    /// The origins that may keep idle connections, oldest first.
    kept: VecDeque<OriginId>,
}

impl Connections {
    pub fn new(per_address: u32, most_kept: usize) -> Self {
        Self {
            per_address,
            most_kept,
            ..Self::default()
        }
    }

    pub fn is_idle(&self) -> bool {
        self.servers.is_empty()
    }

    /// Whether the address can take another request. If not, the origin waits in line for it.
    pub fn has_room(&mut self, origins: &mut Origins, id: OriginId, address: ServerId) -> bool {
        let server = self.servers.entry(address).or_default();
        let has_room = server.in_flight < self.per_address;
        if !has_room && !std::mem::replace(&mut origins[id].waits_for_server, true) {
            server.waiting.push_back(id);
        }
        has_room
    }

    /// Counts a request. reqwest has no cap on idle connections in all, so only so many origins may
    /// keep any.
    pub fn open(&mut self, origins: &mut Origins, id: OriginId, now: Moment) -> Connection {
        self.count(origins, id);
        let is_kept = origins[id]
            .host
            .as_ref()
            .is_some_and(|host| host.keeps_connections);
        let keeps = is_kept || self.kept.len() < self.most_kept || self.drop_oldest(origins, now);
        if let Some(host) = &mut origins[id].host {
            (host.requests, host.last_request) = (host.requests.saturating_add(1), now);
            host.keeps_connections = keeps;
        }
        self.kept.extend((keeps && !is_kept).then_some(id));
        if keeps {
            Connection::Keep
        } else {
            Connection::Close
        }
    }

    pub fn count(&mut self, origins: &mut Origins, id: OriginId) {
        origins[id].in_flight += 1;
        if let Some(address) = origins[id].server {
            self.servers.entry(address).or_default().in_flight += 1;
        }
    }

    /// Counts a request as ended.
    pub fn close(&mut self, origins: &mut Origins, id: OriginId) {
        origins[id].in_flight -= 1;
        let server = origins[id]
            .server
            .and_then(|address| self.servers.get_mut(&address));
        server.into_iter().for_each(|server| server.in_flight -= 1);
    }

    /// The next origin in line for this one's address, if that has room.
    pub fn next_in_line(&mut self, origins: &mut Origins, id: OriginId) -> Option<OriginId> {
        let address = origins[id].server?;
        let server = self
            .servers
            .get_mut(&address)
            .filter(|server| server.in_flight < self.per_address)?;
        let next = server.waiting.pop_front();
        if next.is_none() && server.in_flight == 0 {
            self.servers.remove(&address);
        }
        next.inspect(|&next| origins[next].waits_for_server = false)
    }

    /// Takes the oldest origin off the list, if its connections have surely been closed.
    fn drop_oldest(&mut self, origins: &mut Origins, now: Moment) -> bool {
        let Some(oldest) = self.kept.pop_front() else {
            return false;
        };
        let in_flight = origins[oldest].in_flight;
        if let Some(host) = &mut origins[oldest].host {
            if in_flight > 0 || now.since(host.last_request) < 2 * IDLE_TIMEOUT {
                self.kept.push_back(oldest);
                return false;
            }
            host.keeps_connections = false;
        }
        true
    }
}
