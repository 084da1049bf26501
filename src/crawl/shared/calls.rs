//! A worker's calls to Redis: when the next is due, what it carries, and what its answer changes.
//! One is under way at a time.

use std::time::Duration;

use tokio::task::JoinHandle;

use super::Shared;
use crate::crawl::CrawlError;
use crate::fleet::{Exchange, FleetError, Reply, Request};
use crate::frontier::Moment;
use crate::ledger::{Entry, Fact, Totals};
use crate::store::Position;

/// Rounds are at least this far apart, so that each carries a batch.
const ROUND_EVERY: Duration = Duration::from_millis(2);
const POLL_EVERY: Duration = Duration::from_millis(200);
/// For a worker with nothing to do, which waits for hosts, the next level, or the end.
const IDLE_POLL_EVERY: Duration = Duration::from_millis(25);
const RECONNECT_EVERY: Duration = Duration::from_millis(500);
/// Redis does nothing else while it runs a script.
const MOST_LINKS: usize = 4096;

/// A call gives the connection back, unless it has failed.
pub(super) type Answer = Result<(Exchange, News), FleetError>;

pub(super) enum News {
    Opened(Position),
    Round(Box<Reply>),
}

/// The call to Redis that is under way.
pub(super) struct Call {
    pub task: JoinHandle<Answer>,
    asked: Moment,
    /// Its links come from the journal, and may have been counted.
    is_resend: bool,
}

impl Shared {
    /// Takes Redis's answer if it has come, and makes the next call if one is due.
    pub(super) fn step(&mut self) -> Result<(), CrawlError> {
        if let Some(answer) = self.answer.take()
            && let Some(call) = self.call.take()
        {
            match answer {
                Ok((exchange, News::Opened(sent))) => self.start_over(exchange, sent)?,
                Ok((exchange, News::Round(reply))) => {
                    self.exchange = Some(exchange);
                    self.take_reply(*reply, &call)?;
                }
                Err(FleetError::Redis(why)) => {
                    if !std::mem::replace(&mut self.is_away, true) {
                        tracing::warn!("lost Redis ({why}); waiting for it");
                    }
                    self.is_steady = false;
                }
                Err(refusal) => return Err(refusal.into()),
            }
        }
        let now = Moment::now();
        let is_done = self.is_closing && !self.has_unsent() && self.local.leases().hosts.is_empty();
        if self.call.is_none() && !is_done && now >= self.next_call() {
            self.call(now)
        } else {
            Ok(())
        }
    }

    pub(super) fn next_call(&self) -> Moment {
        let Some(sharing) = self
            .local
            .sharing
            .as_ref()
            .filter(|_| self.exchange.is_some())
        else {
            return self.last_call + RECONNECT_EVERY;
        };
        if self.is_lively || self.has_unsent() || self.local.ledger.has_settled() {
            self.last_call + ROUND_EVERY
        } else if sharing
            .leases
            .hosts
            .values()
            .all(|lease| lease.pulled.is_empty())
        {
            self.last_poll + IDLE_POLL_EVERY
        } else {
            self.last_poll + POLL_EVERY
        }
    }

    pub(super) fn has_unsent(&self) -> bool {
        self.resend.is_some()
            || self
                .local
                .sharing
                .as_ref()
                .is_some_and(|sharing| !sharing.links.is_empty() || !sharing.roots.is_empty())
    }

    fn call(&mut self, now: Moment) -> Result<(), CrawlError> {
        self.last_call = now;
        self.local.leases().end_lapsed(now);
        let is_resend = self.resend.is_some();
        let task = match self.exchange.take() {
            Some(mut exchange) => {
                let request = self.request(now)?;
                tokio::spawn(async move {
                    exchange
                        .round(request)
                        .await
                        .map(|reply| (exchange, News::Round(Box::new(reply))))
                })
            }
            None => {
                let ledger = &self.local.ledger;
                let opening = Exchange::open(
                    self.server.clone(),
                    ledger.keys.clone(),
                    ledger.totals.worker.unwrap_or_default(),
                    false,
                );
                tokio::spawn(async {
                    opening
                        .await
                        .map(|(exchange, sent)| (exchange, News::Opened(sent)))
                })
            }
        };
        self.call = Some(Call {
            task,
            asked: now,
            is_resend,
        });
        Ok(())
    }

    fn request(&mut self, now: Moment) -> Result<Request, CrawlError> {
        let is_quiet = !self.is_lively && !self.has_unsent() && !self.local.ledger.has_settled();
        let mut request = Request {
            level: self.level,
            polls: is_quiet || now >= self.last_poll + POLL_EVERY,
            ..Request::default()
        };
        self.local.acknowledge_settled()?;
        self.local.ledger.commit()?;
        if self.resend.is_some() {
            self.read_back(&mut request)?;
        } else if let Some(sharing) = &mut self.local.sharing {
            request.roots = std::mem::take(&mut sharing.roots);
            request.links = sharing
                .links
                .drain(..sharing.links.len().min(MOST_LINKS))
                .collect();
        }
        // An acknowledgement must not overtake the links of its page.
        let is_all_sent = !self.has_unsent();
        if is_all_sent {
            self.sent = self.local.ledger.end();
        }
        request.sent = self.sent;
        self.order_hosts(&mut request, is_all_sent, now);
        if request.polls {
            self.last_poll = now;
        }
        Ok(request)
    }

    fn read_back(&mut self, request: &mut Request) -> Result<(), CrawlError> {
        while request.links.len() < MOST_LINKS
            && let Some(scan) = &mut self.resend
        {
            let Some(commit) = scan.next_commit::<Entry, Totals>()? else {
                self.resend = None;
                break;
            };
            self.sent = scan.end();
            for (_, entry) in commit.events {
                match entry.fact {
                    Fact::Forwarded(links) => request.links.extend(links),
                    Fact::Root { url, rooted } => request.roots.push((url, rooted)),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// Goes on from what Redis really has, which after a restart may be less than it had.
    pub(super) fn start_over(
        &mut self,
        exchange: Exchange,
        sent: Position,
    ) -> Result<(), CrawlError> {
        self.local.ledger.commit()?;
        let end = self.local.ledger.end();
        // A power cut may have taken more of the journal than Redis had been sent.
        self.sent = if sent <= end { sent } else { Position(0) };
        self.resend = (self.sent < end)
            .then(|| self.local.ledger.scan(self.sent))
            .transpose()?;
        self.local.forget_recent();
        if let Some(sharing) = &mut self.local.sharing {
            sharing.links.clear();
            sharing.roots.clear();
            sharing
                .leases
                .hosts
                .values_mut()
                .for_each(|lease| lease.place = None);
        }
        (self.exchange, self.is_lively) = (Some(exchange), true);
        Ok(())
    }

    fn take_reply(&mut self, reply: Reply, call: &Call) -> Result<(), CrawlError> {
        if std::mem::take(&mut self.is_away) {
            tracing::info!("Redis is back, and is being sent what it may have lost");
        }
        self.is_lively = !reply.links.is_empty();
        for (url, rooted) in reply.roots {
            self.local.add_root_here(&url, rooted)?;
        }
        for (link, known) in reply.links {
            match known {
                // Redis had this from us before, but its answer may never have been journaled.
                Some(known) if call.is_resend && known.is_stopped => {
                    self.local.note_stopped(link)?
                }
                Some(_) if call.is_resend => {}
                _ => self.local.take_verdict(link, known)?,
            }
        }
        self.local
            .leases()
            .end(|host, _| reply.ended.iter().any(|ended| ended == host));
        for (host, entries) in reply.held {
            let is_new = !self.local.leases().hosts.contains_key(host.as_str());
            self.local.leases().grant(&host, call.asked);
            if is_new {
                self.local.ledger.frontier_mut().revive(&host);
                // The roots must be fresh before its first URL, or a seed would go without its headers.
                self.last_poll = Moment::default();
            }
            self.is_lively |= is_new || !entries.is_empty();
            entries
                .into_iter()
                .try_for_each(|entry| self.local.import(&host, entry))?;
        }
        if let Some(standing) = reply.standing {
            self.is_steady = standing.version == self.standing.version;
            let opened = standing
                .lowest_level
                .filter(|_| self.is_steady)
                .unwrap_or(0)
                .max(standing.level);
            self.is_lively |= opened > self.level;
            self.level = self.level.max(opened);
            self.standing = standing;
            self.is_lively |= self.wanted_hosts() > 0;
        }
        Ok(())
    }

    /// Returns when `step` has something to do.
    pub(super) async fn next_step(
        call: &mut Option<Call>,
        answer: &mut Option<Answer>,
        due: Moment,
    ) {
        match call {
            Some(_) if answer.is_some() => {}
            Some(call) => {
                *answer = Some(
                    (&mut call.task)
                        .await
                        .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())),
                )
            }
            None => tokio::time::sleep(due.since(Moment::now())).await,
        }
    }

    pub(super) async fn step_once(&mut self) -> Result<(), CrawlError> {
        let due = self.next_call();
        Self::next_step(&mut self.call, &mut self.answer, due).await;
        self.step()
    }
}
