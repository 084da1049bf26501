//! What the seeds stand for: the sites that they put in scope, and the origins that get secrets.

use foldhash::HashSet;
use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::bloom::Seed;
use crate::canon::{Parts, without_www};
use crate::settings::ScopeKind;

/// How a URL came to be a root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
#[rustfmt::skip]
pub enum Rooted {
    /// The user named it.
    #[n(0)] Seed,
    /// A seed redirects to it. It is in scope, but may not have a private address.
    #[n(1)] Redirect,
}

/// A kind of secret that the user can name together with a seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
#[rustfmt::skip]
pub enum Secret {
    /// `--header`
    #[n(0)] Headers,
    /// `--cookies`
    #[n(1)] Cookies,
    /// `user:password@`
    #[n(2)] Login,
}

#[derive(Clone, Copy)]
enum Token {
    SeedOrigin,
    Site,
    Domain,
    Folder,
    SignedIn,
    Headers,
    Cookies,
    Login,
}

impl From<Secret> for Token {
    fn from(secret: Secret) -> Self {
        match secret {
            Secret::Headers => Self::Headers,
            Secret::Cookies => Self::Cookies,
            Secret::Login => Self::Login,
        }
    }
}

/// Holds hashes, so that a seed's host costs a few bytes. They are keyed with the directory's
/// secret seed, so no site can pick a name that passes for another.
#[derive(Serialize, Deserialize)]
pub(crate) struct Roots {
    seed: Seed,
    tokens: HashSet<u64>,
    grants: [u64; 3],
}

impl Roots {
    pub fn new(seed: Seed) -> Self {
        Self {
            seed,
            tokens: HashSet::default(),
            grants: [0; 3],
        }
    }

    /// Whether [`Roots::add`] would change anything.
    pub fn lacks(&self, url: Parts, rooted: Rooted, kind: ScopeKind) -> bool {
        self.tokens_of(url, rooted, kind)
            .any(|token| !self.tokens.contains(&token))
    }

    pub fn add(&mut self, url: Parts, rooted: Rooted, kind: ScopeKind) {
        let tokens: Vec<_> = self.tokens_of(url, rooted, kind).collect();
        self.tokens.extend(tokens);
    }

    /// Whether a seed names this host and port, under either scheme.
    pub fn is_seed_host(&self, url: Parts) -> bool {
        let twin = || {
            format!(
                "{}://{}",
                if url.is_https() { "http" } else { "https" },
                url.authority()
            )
        };
        self.is_seed_origin(url.origin()) || self.is_seed_origin(&twin())
    }

    pub fn is_seed_origin(&self, origin: &str) -> bool {
        self.has(Token::SeedOrigin, origin)
    }

    pub fn grant(&mut self, secret: Secret, origin: &str) {
        let is_new = self.tokens.insert(self.token(secret.into(), origin));
        self.tokens
            .insert(self.token(Token::SignedIn, site(Parts::of(origin))));
        self.grants[secret as usize] += u64::from(is_new);
    }

    /// Whether some run named just this origin together with such a secret.
    pub fn is_granted(&self, secret: Secret, origin: &str) -> bool {
        self.has(secret.into(), origin)
    }

    /// Whether requests for a URL act in the user's name. A host's sessions span its schemes and `www.`.
    pub fn is_signed_in(&self, url: Parts) -> bool {
        self.has(Token::SignedIn, site(url))
    }

    /// How many origins were named with such a secret.
    pub fn grants(&self, secret: Secret) -> u64 {
        self.grants[secret as usize]
    }

    pub fn cover(&self, url: Parts, kind: ScopeKind) -> bool {
        match kind {
            ScopeKind::Any => true,
            ScopeKind::Host => self.has(Token::Site, site(url)),
            ScopeKind::Domain => self.has(Token::Domain, domain(url)),
            ScopeKind::Prefix => {
                let path = url.path();
                let mut folders = path
                    .match_indices('/')
                    .map(|(end, _)| &path[..end])
                    .chain([path]);
                folders.any(|folder| self.tokens.contains(&self.folder_token(url, folder)))
            }
        }
    }

    fn tokens_of(
        &self,
        url: Parts,
        rooted: Rooted,
        kind: ScopeKind,
    ) -> impl Iterator<Item = u64> + use<> {
        let tokens = [
            (rooted == Rooted::Seed).then(|| self.token(Token::SeedOrigin, url.origin())),
            Some(self.token(Token::Site, site(url))),
            // Only where they are needed: a long seed list has as many folders as lines.
            (kind == ScopeKind::Domain).then(|| self.token(Token::Domain, domain(url))),
            (kind == ScopeKind::Prefix).then(|| self.folder_token(url, folder(url.path()))),
        ];
        tokens.into_iter().flatten()
    }

    fn has(&self, token: Token, text: &str) -> bool {
        self.tokens.contains(&self.token(token, text))
    }

    fn token(&self, token: Token, text: &str) -> u64 {
        xxh3_64_with_seed(text.as_bytes(), self.seed.0.wrapping_add(token as u64))
    }

    fn folder_token(&self, url: Parts, folder: &str) -> u64 {
        xxh3_64_with_seed(folder.as_bytes(), self.token(Token::Folder, site(url)))
    }
}

/// The host and port without `www.`. The default ports are not spelled, so they count as one.
fn site(url: Parts<'_>) -> &str {
    without_www(url.authority())
}

/// The registrable domain. An address has none, and stands for itself with its port.
pub(crate) fn domain(url: Parts<'_>) -> &str {
    let host = url.host();
    if host.starts_with('[') || host.parse::<std::net::Ipv4Addr>().is_ok() {
        return url.authority();
    }
    crate::canon::suffix::registrable_domain(host)
}

/// Whether `target` is on the same site as `seed`, in a folder that holds the seed's.
pub(crate) fn is_above(target: Parts, seed: Parts) -> bool {
    let below = folder(seed.path()).strip_prefix(folder(target.path()));
    site(target) == site(seed) && below.is_some_and(|below| below.starts_with('/'))
}

/// `/docs/`, `/docs` and `/docs/index.html` all mean the folder `/docs`.
fn folder(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some((folder, file)) if file.is_empty() || has_extension(file) => folder,
        _ => path,
    }
}

/// `index.html` has one; the version in `/docs/3.12` does not.
fn has_extension(file: &str) -> bool {
    file.rsplit_once('.')
        .is_some_and(|(_, extension)| extension.starts_with(|c: char| c.is_ascii_alphabetic()))
}
