//! A worker's calls to Redis: when the next is due, what it carries, and what its answer changes.
//! One is under way at a time.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::task::JoinHandle;

use super::balance::Balance;
use super::mailbox::{Mailbox, record_not_fetched, take_verdict};
use crate::crawl::CrawlError;
use crate::crawl::admission::Decider;
use crate::crawldb::{CrawlDb, Entry, Event};
use crate::fleet::{Exchange, FleetError, FleetStatus, Reply, Request, Server};
use crate::seen::Recent;
use crate::store::{Moment, Offset, Scan, StoreError, Unread};

/// Calls are at least this far apart, so that each carries a batch.
const CALL_EVERY: Duration = Duration::from_millis(2);
const POLL_EVERY: Duration = Duration::from_millis(200);
/// For a worker with nothing to do, which waits for hosts, the next level, or the end.
const IDLE_POLL_EVERY: Duration = Duration::from_millis(25);
const RECONNECT_EVERY: Duration = Duration::from_millis(500);
/// Redis does nothing else while it runs a script.
const MOST_LINKS: usize = 4096;

/// A call gives the connection back, unless it has failed or was the last.
enum Answer {
    Opened(Exchange, Offset),
    Replied(Exchange, Box<Reply>),
    Left,
}

/// The call to Redis that is under way.
struct Call {
    task: JoinHandle<Result<Answer, FleetError>>,
    answer: Option<Result<Answer, FleetError>>,
    asked: Moment,
    /// Its links come from the journal, and may have been counted.
    is_resend: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Working,
    Leaving,
    Left,
}

pub(super) struct Calls {
    server: Server,
    worker: u64,
    /// How many URLs of a host are pulled ahead.
    window: usize,
    /// Here between calls, unless Redis has been lost.
    exchange: Option<Exchange>,
    call: Option<Call>,
    /// The part of the journal that Redis may lack.
    resend: Option<Scan>,
    /// How much of the journal Redis has, or is being sent.
    sent: Offset,
    last_call: Moment,
    last_poll: Moment,
    /// The last call brought or took something, or there is something to acknowledge.
    is_lively: bool,
    pub is_away: bool,
    phase: Phase,
    pub status: FleetStatus,
    /// The last two statuses were the same, so `status` is a true picture.
    is_steady: bool,
    level: u32,
}

impl Calls {
    pub async fn open(
        server: Server,
        db: &mut CrawlDb,
        mailbox: &mut Mailbox,
        window: usize,
    ) -> Result<Self, CrawlError> {
        let worker = db.become_worker();
        let (exchange, sent) =
            Exchange::open(server.clone(), db.keys().clone(), worker, true).await?;
        let mut calls = Self {
            server,
            worker,
            window,
            exchange: None,
            call: None,
            resend: None,
            sent,
            last_call: Moment::default(),
            last_poll: Moment::default(),
            is_lively: true,
            is_away: false,
            phase: Phase::Working,
            status: FleetStatus::default(),
            is_steady: false,
            level: 0,
        };
        calls.start_over(db, mailbox, exchange, sent)?;
        Ok(calls)
    }

    pub fn has_unsent(&self, mailbox: &Mailbox) -> bool {
        self.resend.is_some() || !mailbox.links.is_empty() || !mailbox.roots.is_empty()
    }

    pub fn is_idle(&self, mailbox: &Mailbox) -> bool {
        self.is_steady && !self.is_lively && !self.has_unsent(mailbox)
    }

    pub fn is_disconnected(&self) -> bool {
        self.exchange.is_none() && self.is_away
    }

    /// Starts to send what is left and hand the hosts back, and says whether that is done.
    pub fn leave(&mut self) -> bool {
        if self.phase == Phase::Working {
            self.phase = Phase::Leaving;
        }
        self.phase == Phase::Left && self.call.is_none()
    }

    pub fn poll_answer(&mut self, context: &mut Context) -> Poll<()> {
        let Some(call) = &mut self.call else {
            return Poll::Pending;
        };
        if call.answer.is_none() {
            let joined = ready!(Pin::new(&mut call.task).poll(context));
            call.answer =
                Some(joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())));
        }
        Poll::Ready(())
    }

    pub fn next_call(&self, mailbox: &Mailbox) -> Option<Moment> {
        let is_waiting = || {
            mailbox
                .leases
                .hosts
                .values()
                .all(|lease| lease.pulled.is_empty())
        };
        Some(match self.exchange {
            _ if self.call.is_some() || self.phase == Phase::Left => return None,
            None => self.last_call + RECONNECT_EVERY,
            _ if self.is_lively || self.phase == Phase::Leaving || self.has_unsent(mailbox) => {
                self.last_call + CALL_EVERY
            }
            _ if is_waiting() => self.last_poll + IDLE_POLL_EVERY,
            _ => self.last_poll + POLL_EVERY,
        })
    }

    pub fn step(
        &mut self,
        mut decider: Decider,
        mailbox: &mut Mailbox,
        recent: &mut Recent,
    ) -> Result<(), CrawlError> {
        if self
            .call
            .as_ref()
            .is_some_and(|call| call.task.is_finished())
        {
            _ = self.poll_answer(&mut Context::from_waker(std::task::Waker::noop()));
        }
        if let Some(Call {
            answer: Some(answer),
            asked,
            is_resend,
            ..
        }) = self.call.take_if(|call| call.answer.is_some())
        {
            match answer {
                Ok(Answer::Opened(exchange, sent)) => {
                    recent.clear();
                    self.start_over(decider.db, mailbox, exchange, sent)?;
                }
                Ok(Answer::Replied(exchange, reply)) => {
                    self.exchange = Some(exchange);
                    self.take_reply(&mut decider, mailbox, *reply, asked, is_resend)?;
                }
                Ok(Answer::Left) => {}
                Err(FleetError::Redis(why)) => {
                    if !std::mem::replace(&mut self.is_away, true) {
                        tracing::warn!("lost Redis ({why}); waiting for it");
                    }
                    self.is_steady = false;
                }
                Err(error) => return Err(error.into()),
            }
        }
        self.is_lively |= decider
            .db
            .dequeued
            .as_ref()
            .is_some_and(|ids| !ids.is_empty());
        let now = Moment::now();
        if self.next_call(mailbox).is_some_and(|due| now >= due) {
            self.call(decider.db, mailbox, now)?;
        }
        Ok(())
    }

    fn call(
        &mut self,
        db: &mut CrawlDb,
        mailbox: &mut Mailbox,
        now: Moment,
    ) -> Result<(), StoreError> {
        self.last_call = now;
        mailbox.leases.end_lapsed(now);
        let is_resend = self.resend.is_some();
        let is_done = self.phase == Phase::Leaving
            && !self.has_unsent(mailbox)
            && mailbox.leases.hosts.is_empty();
        let task = match self.exchange.take() {
            exchange if is_done => {
                self.phase = Phase::Left;
                tokio::spawn(async {
                    if let Some(exchange) = exchange {
                        exchange.leave().await.ok();
                    }
                    Ok(Answer::Left)
                })
            }
            Some(mut exchange) => {
                let request = self.request(db, mailbox, now)?;
                tokio::spawn(async move {
                    let reply = exchange.round_trip(request).await?;
                    Ok(Answer::Replied(exchange, Box::new(reply)))
                })
            }
            None => {
                let opening =
                    Exchange::open(self.server.clone(), db.keys().clone(), self.worker, false);
                tokio::spawn(async {
                    opening
                        .await
                        .map(|(exchange, sent)| Answer::Opened(exchange, sent))
                })
            }
        };
        self.call = Some(Call {
            task,
            answer: None,
            asked: now,
            is_resend,
        });
        Ok(())
    }

    fn request(
        &mut self,
        db: &mut CrawlDb,
        mailbox: &mut Mailbox,
        now: Moment,
    ) -> Result<Request, StoreError> {
        let is_quiet = !self.is_lively && !self.has_unsent(mailbox);
        let polls = is_quiet || now >= self.last_poll + POLL_EVERY;
        let mut request = Request {
            level: self.level,
            polls,
            ..Request::default()
        };
        mailbox.acknowledge(db)?;
        db.commit()?;
        if self.resend.is_some() {
            self.read_back(&mut request)?;
        } else {
            request.roots = std::mem::take(&mut mailbox.roots);
            request.links = mailbox
                .links
                .drain(..mailbox.links.len().min(MOST_LINKS))
                .collect();
        }
        // An acknowledgement must not overtake the links of its page.
        let is_all_sent = !self.has_unsent(mailbox);
        if is_all_sent {
            self.sent = db.end();
        }
        request.sent = self.sent;
        self.balance().order_hosts(
            &mut request,
            &mut mailbox.leases,
            db.frontier(),
            is_all_sent,
            now,
        );
        if polls {
            self.last_poll = now;
        }
        Ok(request)
    }

    fn balance(&mut self) -> Balance<'_> {
        Balance {
            status: &mut self.status,
            window: self.window,
            is_leaving: self.phase != Phase::Working,
        }
    }

    fn read_back(&mut self, request: &mut Request) -> Result<(), StoreError> {
        while request.links.len() < MOST_LINKS
            && let Some(scan) = &mut self.resend
        {
            let Some(commit) = scan.next_commit::<Entry, Unread>()? else {
                self.resend = None;
                break;
            };
            self.sent = scan.end();
            for (_, entry) in commit.events {
                match entry.event {
                    Event::Forwarded(links) => request.links.extend(links),
                    Event::Root { url, rooted } => request.roots.push((url, rooted)),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// Goes on from what Redis really has, which after a restart may be less than it had.
    fn start_over(
        &mut self,
        db: &mut CrawlDb,
        mailbox: &mut Mailbox,
        exchange: Exchange,
        sent: Offset,
    ) -> Result<(), StoreError> {
        db.commit()?;
        // A power cut may have taken more of the journal than Redis had been sent.
        self.sent = if sent <= db.end() { sent } else { Offset(0) };
        self.resend = (self.sent < db.end())
            .then(|| db.scan(self.sent))
            .transpose()?;
        mailbox.links.clear();
        mailbox.roots.clear();
        mailbox
            .leases
            .hosts
            .values_mut()
            .for_each(|lease| lease.cursor = None);
        (self.exchange, self.is_lively) = (Some(exchange), true);
        Ok(())
    }

    fn take_reply(
        &mut self,
        decider: &mut Decider,
        mailbox: &mut Mailbox,
        reply: Reply,
        asked: Moment,
        is_resend: bool,
    ) -> Result<(), StoreError> {
        if std::mem::take(&mut self.is_away) {
            tracing::info!("Redis is back, and is being sent what it may have lost");
        }
        self.is_lively = !reply.links.is_empty();
        for (url, rooted) in reply.roots {
            decider.db.add_root(&url, rooted)?;
        }
        for (link, known) in reply.links {
            match known {
                // Redis had this from us before, but its answer may never have been journaled.
                Some(known) if is_resend && known.is_not_fetched => {
                    record_not_fetched(decider.db, link)?
                }
                Some(_) if is_resend => {}
                _ => take_verdict(decider.db, link, known)?,
            }
        }
        mailbox
            .leases
            .end(|host, _| reply.ended.iter().any(|ended| ended == host));
        for (host, entries) in reply.held {
            let is_new = !mailbox.leases.hosts.contains_key(host.as_str());
            mailbox.leases.grant(&host, asked);
            if is_new {
                decider.db.frontier_mut().revive(&host);
                // The roots must be fresh before its first URL, or that would seem out of scope.
                self.last_poll = Moment::default();
            }
            self.is_lively |= is_new || !entries.is_empty();
            entries
                .into_iter()
                .try_for_each(|entry| mailbox.import(decider, &host, entry))?;
        }
        if let Some(status) = reply.status {
            self.is_steady = status.version == self.status.version;
            let opened = status
                .lowest_level
                .filter(|_| self.is_steady)
                .unwrap_or(0)
                .max(status.level);
            self.is_lively |= opened > self.level;
            (self.level, self.status) = (self.level.max(opened), status);
            self.is_lively |= self.balance().wanted_hosts(&mailbox.leases) > 0;
        }
        Ok(())
    }
}
