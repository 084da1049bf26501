//! Which hosts a worker keeps, gives back and asks for. Each aims for an equal share.

use std::time::Duration;

use foldhash::HashSet;

use super::leases::Leases;
use crate::crawl::config::Config;
use crate::fleet::{FleetStatus, HostOrder, Order, Request, host_of};
use crate::frontier::Frontier;
use crate::store::Moment;

/// Each lease is renewed several times a second, so one worker cannot hold any number.
const MOST_HOSTS: u64 = 2048;
/// A host with nothing to do is kept this long, in case more links to it come.
const LINGER: Duration = Duration::from_secs(1);
/// URLs pulled ahead, for each request that a host may have in flight: at a set rate, and at none.
const PACED_WINDOW: usize = 8;
const OPEN_WINDOW: usize = 32;

/// How many URLs of a host are pulled ahead.
pub(super) fn window(config: &Config) -> usize {
    let per_request = if config.settings.rate > 0.0 {
        PACED_WINDOW
    } else {
        OPEN_WINDOW
    };
    config.settings.per_host.get().min(config.concurrency()) * per_request
}

pub(super) struct Balance<'a> {
    pub status: &'a mut FleetStatus,
    pub window: usize,
    pub is_leaving: bool,
}

impl Balance<'_> {
    fn share(&self) -> usize {
        let status = &self.status;
        // A host that was down is worth another try only while the crawl goes on anyway.
        let retried = u64::from(status.hosts_down > 0 && status.lowest_level.is_some());
        (status.hosts_up.div_ceil(status.workers.max(1)) + retried).min(MOST_HOSTS) as usize
    }

    pub fn wanted_hosts(&self, leases: &Leases) -> u64 {
        if self.is_leaving || self.status.lowest_level.is_none() {
            return 0;
        }
        let room = self.share().saturating_sub(leases.hosts.len()) as u64;
        room.min(self.status.hosts_free.iter().sum())
    }

    /// Adds an order for each leased host that needs one, and claims for more hosts.
    pub fn order_hosts(
        self,
        request: &mut Request,
        leases: &mut Leases,
        frontier: &Frontier,
        is_all_sent: bool,
        now: Moment,
    ) {
        let mut wanted = self.wanted_hosts(leases);
        for (claim, free) in request.claims.iter_mut().zip(&mut self.status.hosts_free) {
            *claim = std::mem::take(free).min(wanted);
            wanted -= *claim;
        }

        let (share, window) = (self.share(), self.window);
        let mut surplus = leases
            .hosts
            .values()
            .filter(|lease| !lease.is_leaving)
            .count()
            .saturating_sub(share.max(1));
        let linked: HashSet<_> = request
            .links
            .iter()
            .map(|link| host_of(&link.task.url))
            .collect();
        for (host, lease) in &mut leases.hosts {
            if !lease.pulled.is_empty() {
                lease.last_busy = now;
            }
            let acks = if is_all_sent {
                std::mem::take(&mut lease.acks)
            } else {
                Vec::new()
            };
            acks.iter()
                .for_each(|ack| _ = lease.pulled.remove(&ack.entry));
            let is_hungry = lease.pulled.len() <= window / 2
                && (lease.cursor.is_none() || linked.contains(&**host));
            if !request.polls && !self.is_leaving && acks.is_empty() && !is_hungry {
                continue;
            }
            let state = frontier.host_state(host, now);
            // A host that moves is looked up and has its robots.txt read again, which a few URLs do not repay.
            let is_worth_moving = lease.pulled.len() > window / 4 && !state.is_in_doubt;
            if !lease.is_leaving
                && (surplus > 0 && is_worth_moving
                    || self.is_leaving
                    || now.since(lease.last_busy) > LINGER)
            {
                lease.is_leaving = true;
                surplus = surplus.saturating_sub(1);
            }
            let order = match (
                is_all_sent && !state.is_busy,
                state.is_stalled,
                lease.is_leaving,
            ) {
                (true, true, _) => Order::Down,
                (true, _, true) => Order::Release,
                _ => Order::Keep,
            };
            lease.is_leaving |= order != Order::Keep;
            let wanted = if lease.is_leaving {
                0
            } else {
                window.saturating_sub(lease.pulled.len())
            };
            let pause_ms = state.pause.as_millis() as u64;
            request.hosts.push(HostOrder {
                host: host.to_string(),
                order,
                pause_ms,
                cursor: lease.cursor.clone(),
                wanted,
                acks,
            });
        }
    }
}
