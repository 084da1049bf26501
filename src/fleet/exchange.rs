//! One round trip to Redis: roots first, then links, and only then the acknowledgements, so that no
//! URL leaves its queue before what it led to has arrived.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::try_join_all;
use redis::{FromRedisValue, Script, ScriptInvocation};

use super::messages::{letter, state_of};
use super::server::Connection;
use super::{
    EntryId, FleetError, FleetStatus, HostOrder, Known, LEASE, PARTITIONS, Pulled, Reply, Request,
    Server, Spelling, host_of, partition_of,
};
use crate::crawldb::{Forward, Index, Intent, Keys};
use crate::scope::Role;
use crate::store::{Offset, Record, cbor};

const LONGEST_BACKOFF_MS: u64 = crate::frontier::LONGEST_WAIT.as_millis() as u64;

macro_rules! script {
    ($file:literal) => {
        LazyLock::new(|| {
            Script::new(concat!(
                include_str!("lua/prelude.lua"),
                include_str!($file)
            ))
        })
    };
}

static ADMIT: LazyLock<Script> = script!("lua/admit.lua");
static LEASES: LazyLock<Script> = script!("lua/leases.lua");
static HANDSHAKE: LazyLock<Script> = script!("lua/handshake.lua");
static HEARTBEAT: LazyLock<Script> = script!("lua/heartbeat.lua");

/// The index of the keys that concern the whole crawl, after those of the partitions.
const ALL: usize = PARTITIONS;

/// Every key of a script but the hosts' queues, in the order in which `prelude.lua` names them.
const KEYS: [&str; 13] = [
    "stamps", "sent", "seen", "hosts", "leases", "rests", "down", "queued", "open", "counts",
    "workers", "roots", "root-set",
];

type Bytes = Vec<u8>;
type HostNews = (String, Vec<(u32, String, String, Bytes)>);
type PartitionNews = (u64, u64, i64, u64, u64, u64);

/// A worker's connection. After any error it is thrown away, and a new one says where to go on from.
pub(crate) struct Exchange {
    server: Server,
    connection: Connection,
    keys: Keys,
    worker: u64,
    /// The stamp of the last call to each partition.
    stamps: [AtomicU64; PARTITIONS + 1],
    roots_known: usize,
}

impl Exchange {
    /// Connects, and returns how much of this worker's journal every partition has had.
    pub async fn open(
        server: Server,
        keys: Keys,
        worker: u64,
        is_new_run: bool,
    ) -> Result<(Self, Offset), FleetError> {
        let connection = server.rejoin().await?;
        let exchange = Self {
            server,
            connection,
            keys,
            worker,
            stamps: Default::default(),
            roots_known: 0,
        };
        let handshake = |part| {
            exchange.call::<(u64, String)>(&HANDSHAKE, part, |call| {
                _ = call.arg(is_new_run).arg(LONGEST_BACKOFF_MS)
            })
        };
        let answers = try_join_all((0..PARTITIONS).map(handshake)).await?;
        // The `volatile` policies evict only keys that expire, and ours do not.
        if let Some((_, policy)) = answers
            .iter()
            .find(|(_, policy)| policy.starts_with("allkeys"))
        {
            return Err(FleetError::Evicts(policy.clone()));
        }
        Ok((
            exchange,
            Offset(answers.iter().map(|&(sent, _)| sent).min().unwrap_or(0)),
        ))
    }

    pub async fn round_trip(&mut self, mut request: Request) -> Result<Reply, FleetError> {
        let mut reply = Reply {
            links: Vec::new(),
            ended: Vec::new(),
            held: Vec::new(),
            roots: Vec::new(),
            status: None,
        };
        let mut status = FleetStatus::default();
        if request.polls || !request.roots.is_empty() {
            let roots;
            (status.workers, status.level, roots) =
                self.heartbeat(&request, LEASE.as_millis() as u64).await?;
            self.roots_known += roots.len();
            reply.roots = roots
                .iter()
                .map(|root| decode(root))
                .collect::<Result<_, _>>()?;
        }

        let links = by_partition(std::mem::take(&mut request.links), |link| {
            host_of(&link.task.url)
        });
        let admitting = links
            .into_iter()
            .enumerate()
            .filter(|(_, links)| !links.is_empty())
            .map(|(part, links)| self.admit(part, links));
        reply.links = try_join_all(admitting)
            .await?
            .into_iter()
            .flatten()
            .collect();

        let hosts = by_partition(std::mem::take(&mut request.hosts), |order| &order.host);
        let parts: Vec<_> = (0..PARTITIONS)
            .filter(|&part| request.polls || request.claims[part] > 0 || !hosts[part].is_empty())
            .collect();
        let updated = try_join_all(
            parts
                .iter()
                .map(|&part| self.update_leases(part, &request, &hosts[part])),
        )
        .await?;
        for (part, (held, (version, queued, lowest, up, down, free))) in
            parts.into_iter().zip(updated)
        {
            let ended = hosts[part]
                .iter()
                .filter(|order| held.iter().all(|(host, _)| *host != order.host));
            reply.ended.extend(ended.map(|order| order.host.clone()));
            for (host, entries) in held {
                let pull = |(level, id, state, task): (u32, String, String, Bytes)| {
                    Ok(Pulled {
                        entry: EntryId { level, id },
                        state: state_of(&state),
                        task: decode(&task)?,
                    })
                };
                reply.held.push((
                    host,
                    entries
                        .into_iter()
                        .map(pull)
                        .collect::<Result<_, FleetError>>()?,
                ));
            }
            status.version += version;
            status.queued += queued;
            status.lowest_level = status
                .lowest_level
                .into_iter()
                .chain(u32::try_from(lowest))
                .min();
            status.hosts_up += up;
            status.hosts_down += down;
            status.hosts_free[part] = free;
        }
        reply.status = request.polls.then_some(status);
        Ok(reply)
    }

    /// Takes this worker off the list of workers, so that the others' shares grow at once.
    pub async fn leave(self) -> Result<(), FleetError> {
        self.heartbeat(&Request::default(), 0).await.map(drop)
    }

    async fn heartbeat(
        &self,
        request: &Request,
        stays_ms: u64,
    ) -> Result<(u64, u32, Vec<Bytes>), FleetError> {
        let arguments = |call: &mut ScriptInvocation| {
            call.arg(stays_ms).arg(request.level).arg(self.roots_known);
            request
                .roots
                .iter()
                .for_each(|root| _ = call.arg(encode(root)));
        };
        self.call(&HEARTBEAT, ALL, arguments).await
    }

    async fn admit(
        &self,
        part: usize,
        links: Vec<Forward>,
    ) -> Result<Vec<(Forward, Option<Known>)>, FleetError> {
        let mut spellings = Vec::with_capacity(links.len());
        let arguments = |call: &mut ScriptInvocation| {
            for Forward {
                task,
                intent,
                applied,
            } in &links
            {
                let exact = self.keys.spelling(&task.url);
                let renewal = task
                    .earlier
                    .as_ref()
                    .map_or_default(|earlier| format!("renew {}", earlier.page.pass));
                let (kind, index) = match (intent, &task.chain) {
                    (Intent::NotFetched(reason), _) if reason.is_hold() => {
                        ("stopped", Index::Held.on(task.key))
                    }
                    (Intent::NotFetched(_), _) => ("stopped", Index::Skipped.on(task.key)),
                    (Intent::Renew, _) => (&renewal[..], Index::Record.on(exact)),
                    (_, Some(_)) => ("hop", task.id()),
                    (Intent::Again, _) => ("again", Index::Spelling.on(exact)),
                    (Intent::Fetch, _) if task.role == Role::Listed => {
                        ("listed", Index::Listed.on(task.key))
                    }
                    (Intent::Fetch, _) => ("link", Index::Spelling.on(exact)),
                };
                let spelling = Spelling {
                    applied: *applied,
                    hash: (exact.0 as u32).to_le_bytes(),
                };
                call.arg(kind)
                    .arg(&task.key.0.to_le_bytes())
                    .arg(&index.0.to_le_bytes())
                    .arg(postcard::to_vec(&spelling).unwrap_or_default());
                call.arg(host_of(&task.url))
                    .arg(if self.server.goes_by_level() {
                        task.level()
                    } else {
                        0
                    })
                    .arg(encode(task));
                spellings.push(spelling);
            }
        };
        let answers: Vec<Bytes> = self.call(&ADMIT, part, arguments).await?;
        let known = |(answer, spelling): (Bytes, Spelling)| {
            answer
                .get(1..)
                .map(|first| {
                    Ok(Known {
                        first: postcard::from_bytes(first)
                            .map_err(|why| FleetError::Foreign(why.to_string()))?,
                        is_not_fetched: answer.starts_with(b"n"),
                        spelling,
                    })
                })
                .transpose()
        };
        let known = answers
            .into_iter()
            .zip(spellings)
            .map(known)
            .collect::<Result<Vec<_>, FleetError>>()?;
        Ok(links.into_iter().zip(known).collect())
    }

    async fn update_leases(
        &self,
        part: usize,
        request: &Request,
        hosts: &[HostOrder],
    ) -> Result<(Vec<HostNews>, PartitionNews), FleetError> {
        let arguments = |call: &mut ScriptInvocation| {
            call.arg(request.sent.0)
                .arg(LEASE.as_millis() as u64)
                .arg(request.level)
                .arg(request.claims[part]);
            for host in hosts {
                let (level, id) = host
                    .cursor
                    .as_ref()
                    .map_or((-1, ""), |cursor| (i64::from(cursor.level), &cursor.id));
                call.arg(&host.host)
                    .arg(<&str>::from(host.order))
                    .arg(host.pause_ms)
                    .arg(level)
                    .arg(id)
                    .arg(host.wanted)
                    .arg(host.acks.len());
                for ack in &host.acks {
                    call.arg(ack.entry.level)
                        .arg(&ack.entry.id)
                        .arg(&ack.key.0.to_le_bytes())
                        .arg(ack.state.map_or_default(letter));
                }
            }
        };
        self.call(&LEASES, part, arguments).await
    }

    async fn call<T: FromRedisValue>(
        &self,
        script: &Script,
        part: usize,
        arguments: impl FnOnce(&mut ScriptInvocation),
    ) -> Result<T, FleetError> {
        let base = if part == ALL {
            self.server.base("all")
        } else {
            self.server.base(part)
        };
        let mut call = script.key(&base);
        KEYS.iter()
            .for_each(|name| _ = call.key(format!("{base}{name}")));
        let last_stamp = self.stamps[part].fetch_add(1, Ordering::Relaxed);
        arguments(call.arg(self.worker).arg(last_stamp).arg(last_stamp + 1));
        Ok(call.invoke_async(&mut self.connection.clone()).await?)
    }
}

fn by_partition<T>(items: Vec<T>, host: impl Fn(&T) -> &str) -> [Vec<T>; PARTITIONS] {
    let mut parts: [Vec<T>; PARTITIONS] = Default::default();
    items
        .into_iter()
        .for_each(|item| parts[partition_of(host(&item))].push(item));
    parts
}

/// Starts a value in numbered fields. One of version 1 starts with a URL's length, which is never 0.
const NUMBERED: u8 = 0;

fn encode(value: &impl minicbor::Encode<()>) -> Bytes {
    let mut bytes = vec![NUMBERED];
    cbor::append(value, &mut bytes);
    bytes
}

fn decode<T: Record>(bytes: &[u8]) -> Result<T, FleetError> {
    let value = match bytes {
        [NUMBERED, rest @ ..] => minicbor::decode(rest).ok(),
        _ => T::from_format_1(bytes),
    };
    value.ok_or_else(|| FleetError::Foreign("an entry cannot be read".into()))
}
