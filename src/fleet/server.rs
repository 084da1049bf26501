//! Reaching Redis, alone or as a cluster, and agreeing with it on which crawl this is.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use redis::aio::{ConnectionLike, MultiplexedConnection};
use redis::cluster::ClusterClientBuilder;
use redis::cluster_async::ClusterConnection;
use redis::{AsyncConnectionConfig, Client, Cmd, Pipeline, RedisFuture, Value};
use serde::{Deserialize, Serialize};

use super::FleetError;
use crate::bloom::Seed;
use crate::canon::KeyRules;

/// The client's own default is half a second, which a large batch or a fork can outlast.
const TIMEOUT: Duration = Duration::from_secs(10);

/// The version of what Redis holds, which changes apart from that of directories.
const VERSION: u32 = 2;

/// A shared crawl on one server or cluster.
#[derive(Clone)]
pub(crate) struct Server {
    url: String,
    name: String,
    config: SharedConfig,
    /// A cluster's nodes as they were last seen, since the one that was named may fail.
    nodes: Arc<Mutex<Vec<String>>>,
}

/// What all the workers of a crawl must have in common. The first to arrive sets it.
#[derive(Clone, Serialize, Deserialize)]
struct SharedConfig {
    format: u32,
    seed: Seed,
    keys: KeyRules,
    by_level: bool,
}

#[derive(Clone)]
pub(super) enum Connection {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl Server {
    /// Joins the crawl, or founds it if `may_found`. `seed` is that of the worker's directory, if it has one.
    /// Gives `None` if there is no such crawl.
    pub fn join(
        url: String,
        name: String,
        keys: KeyRules,
        by_level: bool,
        seed: Option<Seed>,
        may_found: bool,
    ) -> Result<Option<Self>, FleetError> {
        if !(1..=64).contains(&name.len())
            || !name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
        {
            return Err(FleetError::BadName);
        }
        let mut server = Self {
            url,
            name,
            nodes: Arc::default(),
            config: SharedConfig {
                format: VERSION,
                seed: seed.unwrap_or_else(Seed::random),
                keys,
                by_level,
            },
        };
        let ask = || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build();
            runtime
                .map_err(|why| FleetError::Redis(why.to_string()))?
                .block_on(async { server.config(&mut server.connect().await?, may_found).await })
        };
        // On a thread of its own, since the caller may be inside a runtime.
        let theirs = std::thread::scope(|scope| scope.spawn(ask).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let Some(theirs) = theirs else {
            return Ok(None);
        };
        if seed.is_none() {
            server.config.seed = theirs.seed;
        }
        server.agree(&theirs).map(|()| Some(server))
    }

    /// Every worker's directory has this seed, so that a fingerprint means the same to all.
    pub fn seed(&self) -> Seed {
        self.config.seed
    }

    pub(super) fn goes_by_level(&self) -> bool {
        self.config.by_level
    }

    /// The start of the keys of one partition, or of those that concern the whole crawl.
    pub(super) fn base(&self, part: impl std::fmt::Display) -> String {
        format!("bloomcrawl:{{{}:{part}}}:", self.name)
    }

    /// Connects again, to a server that may have forgotten the crawl.
    pub(super) async fn rejoin(&self) -> Result<Connection, FleetError> {
        let mut connection = self.connect().await?;
        self.config(&mut connection, true)
            .await?
            .map_or(Ok(()), |theirs| self.agree(&theirs))?;
        Ok(connection)
    }

    async fn connect(&self) -> Result<Connection, FleetError> {
        crate::fetch::install_cryptography();
        let mut nodes = self.nodes().clone();
        if nodes.is_empty() {
            let config = AsyncConnectionConfig::new()
                .set_connection_timeout(Some(TIMEOUT))
                .set_response_timeout(Some(TIMEOUT));
            let mut single = Client::open(&*self.url)?
                .get_multiplexed_async_connection_with_config(&config)
                .await?;
            let info: String = redis::cmd("INFO")
                .arg("cluster")
                .query_async(&mut single)
                .await?;
            if !info.contains("cluster_enabled:1") {
                return Ok(Connection::Single(single));
            }
        }
        nodes.push(self.url.clone());
        let cluster = ClusterClientBuilder::new(nodes)
            .connection_timeout(TIMEOUT)
            .response_timeout(TIMEOUT)
            .retries(3)
            .build()?;
        let mut connection = cluster.get_async_connection().await?;
        let table: String = redis::cmd("CLUSTER")
            .arg("NODES")
            .query_async(&mut connection)
            .await?;
        *self.nodes() = table
            .lines()
            .filter_map(|line| self.url_of_node(line))
            .collect();
        Ok(Connection::Cluster(connection))
    }

    fn nodes(&self) -> std::sync::MutexGuard<'_, Vec<String>> {
        self.nodes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The named URL, with the address in a line of `CLUSTER NODES`: `ID HOST:PORT@BUS ...`.
    fn url_of_node(&self, line: &str) -> Option<String> {
        let (host, port) = line.split([' ', '@']).nth(1)?.rsplit_once(':')?;
        let mut url = url::Url::parse(&self.url).ok()?;
        url.set_ip_host(host.parse().ok()?).ok()?;
        url.set_port(port.parse().ok()).ok().map(|()| url.into())
    }

    async fn config(
        &self,
        connection: &mut Connection,
        may_found: bool,
    ) -> Result<Option<SharedConfig>, FleetError> {
        // Every version reads this key first, so it keeps the name that it had in version 1.
        let key = self.base("all") + "charter";
        let unreadable = |why: serde_json::Error| {
            FleetError::Redis(format!("{key} is not what this release writes: {why}"))
        };
        if may_found {
            redis::cmd("SETNX")
                .arg(&key)
                .arg(serde_json::to_string(&self.config).map_err(unreadable)?)
                .exec_async(connection)
                .await?;
        }
        let text: Option<String> = redis::cmd("GET").arg(&key).query_async(connection).await?;
        let config = text.map(|text| serde_json::from_str::<SharedConfig>(&text));
        let mut config = config.transpose().map_err(unreadable)?;
        // Older entries stay readable. The new version keeps out workers that could not read ours.
        if let Some(older) = config.as_mut().filter(|config| config.format < VERSION) {
            older.format = VERSION;
            let text = serde_json::to_string(older).map_err(unreadable)?;
            redis::cmd("SET")
                .arg(&key)
                .arg(text)
                .exec_async(connection)
                .await?;
        }
        Ok(config)
    }

    fn agree(&self, theirs: &SharedConfig) -> Result<(), FleetError> {
        let ours = &self.config;
        let differs =
            |describe: &dyn Fn(&SharedConfig) -> String| match (describe(theirs), describe(ours)) {
                (theirs, ours) if theirs == ours => Ok(()),
                (theirs, ours) => Err(FleetError::Differs {
                    name: self.name.clone(),
                    theirs,
                    ours,
                }),
            };
        differs(&|config| format!("format version {}", config.format))?;
        differs(&|config| format!("the key rules {}", config.keys))?;
        differs(&|config| {
            if config.by_level {
                "a --max-depth"
            } else {
                "no --max-depth"
            }
            .into()
        })?;
        if theirs.seed == ours.seed {
            Ok(())
        } else {
            Err(FleetError::OtherCrawl(self.name.clone()))
        }
    }
}

impl ConnectionLike for Connection {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        match self {
            Self::Single(connection) => connection.req_packed_command(command),
            Self::Cluster(connection) => connection.req_packed_command(command),
        }
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        commands: &'a Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        match self {
            Self::Single(connection) => connection.req_packed_commands(commands, offset, count),
            Self::Cluster(connection) => connection.req_packed_commands(commands, offset, count),
        }
    }

    fn get_db(&self) -> i64 {
        match self {
            Self::Single(connection) => connection.get_db(),
            Self::Cluster(connection) => connection.get_db(),
        }
    }
}
