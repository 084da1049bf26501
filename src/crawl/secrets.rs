//! Which origin gets which of the user's secrets. This is decided here and nowhere else.
//!
//! A secret belongs to the origins of the seeds that were named with it. One that was named for
//! http goes to the same host over https too, but never the other way. A run without seeds gives its
//! secrets to the origins that earlier runs named with them.

use foldhash::{HashMap, HashSet};
use http::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use percent_encoding::percent_decode_str;
use url::Url;

use super::CrawlError;
use super::config::Config;
use crate::bloom::Fingerprint;
use crate::canon::{Parts, page_url};
use crate::crawldb::CrawlDb;
use crate::fetch::Trust;
use crate::scope::Secret;
use crate::settings::{SecretName, SettingsError, Withheld};
use crate::store::{Directory, StoreError};

const MOST_MENTIONED: usize = 5;

pub(super) struct Secrets {
    headers: HeaderMap,
    /// The origins that this run named with its headers. Earlier runs may have had other values.
    header_origins: HashSet<Fingerprint>,
    has_cookie_file: bool,
    /// The jar had cookies of the user's before this run.
    had_cookies: bool,
    /// `Authorization` values by origin.
    logins: HashMap<String, HeaderValue>,
    is_worker: bool,
    is_insecure: bool,
    keeps_routes: bool,
    /// The names of the secrets that earlier runs had, and of this run's.
    needed: Withheld,
    given: Withheld,
}

impl Secrets {
    /// Refuses to go on without a header or a proxy login that an earlier run had.
    pub fn new(
        config: &Config,
        directory: &Directory,
        had_cookies: bool,
    ) -> Result<Self, CrawlError> {
        let headers = config.headers.iter().cloned();
        let secrets = Self {
            headers: headers.map(|header| (header.name, header.value)).collect(),
            header_origins: HashSet::default(),
            has_cookie_file: config.settings.cookies.is_some(),
            had_cookies,
            logins: HashMap::default(),
            is_worker: config.is_shared,
            is_insecure: config.settings.insecure,
            keeps_routes: config.settings.keeps_routes(),
            needed: Withheld::stored_in(directory)?,
            given: Withheld(config.secrets().map(|name| name.to_string()).collect()),
        };
        secrets
            .require(|secret| !SecretName::is_seed_login(secret))
            .map(|()| secrets)
    }

    /// Finds owners for the secrets that no seed of this run will name.
    pub fn open(&self, db: &mut CrawlDb, has_seeds: bool) -> Result<(), CrawlError> {
        let had_headers = self.needed.0.iter().any(|name| SecretName::is_header(name));
        let resume = db.totals().resume;
        for (secret, flag, had, has) in [
            (
                Secret::Headers,
                "--header",
                had_headers,
                !self.headers.is_empty(),
            ),
            (
                Secret::Cookies,
                "--cookies",
                self.had_cookies,
                self.has_cookie_file,
            ),
        ] {
            let (is_unnamed, is_unowned) = (has && !has_seeds, db.roots().grants(secret) == 0);
            let is_ambiguous = secret == Secret::Headers && resume.headers_differ;
            // A worker's seeds may be any other worker's.
            if is_unnamed && (is_ambiguous || is_unowned && self.is_worker) {
                return Err(CrawlError::SecretNeedsSeeds(flag));
            }
            if !self.is_worker && (resume.lacks_grants && had || is_unnamed && is_unowned) {
                grant_to_all_seeds(db, secret)?;
            }
        }
        db.set_resume_state(|resume| resume.lacks_grants = false);
        Ok(db.commit()?)
    }

    /// Gives a seed's origin this run's secrets, and returns the seed without its login.
    pub fn take_seed(&mut self, db: &mut CrawlDb, seed: &str) -> Result<String, CrawlError> {
        let unusable = |why| CrawlError::Seeds(format!("a seed cannot be used: {why}").into());
        let url = page_url(seed, self.keeps_routes).map_err(unusable)?;
        let parts = Parts::of(&url);
        if url != seed
            && let Some(login) = basic_login(seed)
        {
            // Another worker would fetch the host without it.
            if self.is_worker {
                return Err(CrawlError::NotForWorkers(
                    "a login in a seed, unlike --header Authorization on every worker,",
                ));
            }
            db.grant(Secret::Login, parts.origin())?;
            self.logins.insert(parts.origin().into(), login);
            self.given
                .0
                .insert(SecretName::SeedLogin(parts.authority()).to_string());
        }
        if !self.headers.is_empty() {
            self.header_origins
                .insert(db.keys().spelling(parts.origin()));
            db.grant(Secret::Headers, parts.origin())?;
        }
        if self.has_cookie_file {
            db.grant(Secret::Cookies, parts.origin())?;
        }
        Ok(url)
    }

    /// Called once all seeds are in.
    pub fn note_header_owners(&self, db: &mut CrawlDb) {
        let named = self.header_origins.len() as u64;
        let differ = db.roots().grants(Secret::Headers) > named;
        db.set_resume_state(|resume| {
            resume.headers_differ = if named > 0 {
                differ
            } else {
                resume.headers_differ
            }
        });
    }

    /// Refuses to go on without a login that an earlier run had.
    pub fn require_all(&self) -> Result<(), CrawlError> {
        self.require(|_| true)?;
        for secret in self.given.0.difference(&self.needed.0).take(MOST_MENTIONED) {
            tracing::info!("{secret} is not stored; give it again to resume this crawl");
        }
        Ok(())
    }

    /// The names of all secrets that a resume needs.
    pub fn withheld(&self) -> Withheld {
        Withheld(&self.needed.0 | &self.given.0)
    }

    /// What a request for `url` may carry. `None` if its origin had headers that this run lacks.
    pub fn trust(&self, db: &CrawlDb, url: &str) -> Option<Trust> {
        let (parts, roots) = (Parts::of(url), db.roots());
        let is_seed_host = roots.is_seed_host(parts);
        let mut trust = Trust {
            may_be_private: is_seed_host,
            is_insecure: is_seed_host && self.is_insecure,
            signed_in: !self.headers.is_empty()
                || !self.logins.is_empty()
                || self.had_cookies
                || self.has_cookie_file,
            ..Trust::default()
        };
        if !trust.signed_in {
            return Some(trust);
        }
        let plain = format!("http://{}", parts.authority());
        let owners = [parts.origin(), &plain];
        let is_granted = |secret| owners.iter().any(|origin| roots.is_granted(secret, origin));
        if !self.headers.is_empty() && is_granted(Secret::Headers) {
            let is_named =
                |origin: &&str| self.header_origins.contains(&db.keys().spelling(origin));
            if !self.header_origins.is_empty() && !owners.iter().any(is_named) {
                return None;
            }
            trust.headers.clone_from(&self.headers);
        }
        if let Some(login) = owners.iter().find_map(|origin| self.logins.get(*origin)) {
            trust.headers.entry(AUTHORIZATION).or_insert(login.clone());
        }
        trust.cookies = is_granted(Secret::Cookies);
        Some(trust)
    }

    fn require(&self, is_due: impl Fn(&str) -> bool) -> Result<(), CrawlError> {
        let missing = self
            .needed
            .0
            .difference(&self.given.0)
            .find(|secret| is_due(secret));
        missing.map_or(Ok(()), |secret| {
            Err(SettingsError::SecretMissing(secret.clone()).into())
        })
    }
}

/// Where a host is a seed under both schemes, only https gets the secret.
fn grant_to_all_seeds(db: &mut CrawlDb, secret: Secret) -> Result<(), StoreError> {
    let is_seed = |origin: &str| db.roots().is_seed_origin(origin);
    let has_safer = |origin: &str| {
        origin
            .strip_prefix("http:")
            .is_some_and(|rest| is_seed(&format!("https:{rest}")))
    };
    let seeds = db
        .frontier()
        .names()
        .filter(|origin| is_seed(origin) && !has_safer(origin));
    let seeds: Vec<_> = seeds.map(String::from).collect();
    seeds.iter().try_for_each(|origin| db.grant(secret, origin))
}

/// The `Authorization` value for a URL's `user:password@`.
fn basic_login(url: &str) -> Option<HeaderValue> {
    let url = Url::parse(url)
        .ok()
        .filter(|url| url.authority().contains('@'))?;
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or(""));
    let pair: Vec<u8> = percent_decode_str(&pair).collect();
    let mut value =
        HeaderValue::try_from(format!("Basic {}", data_encoding::BASE64.encode(&pair))).ok()?;
    value.set_sensitive(true);
    Some(value)
}
