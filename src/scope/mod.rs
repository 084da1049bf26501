//! Admit or skip, with a reason: hosts, patterns, limits, traps and learned parameters. No I/O.

pub(crate) mod lessons;
mod reason;
mod roots;
mod traps;

use regex::RegexSet;
use serde::{Deserialize, Serialize};

pub use lessons::{Lessons, Sample, Subject, Tally};
pub use reason::Reason;
pub use roots::Rooted;
pub(crate) use roots::{Naming, Roots, domain};
pub(crate) use traps::Likeness;
pub use traps::Lineage;

use crate::canon::Parts;
use crate::settings::{Limit, ScopeKind, Settings, SettingsError};

/// Why a URL is wanted, which decides the rules that it has to pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// The user named it, or a seed redirects to it.
    Seed,
    /// A page links it.
    Link,
    /// A sitemap lists it, and no page had linked it by then.
    Listed,
    /// A page needs it to be shown. It may be on any public host.
    Asset,
    /// It lists pages, and gets no record. Its depth counts indexes and redirects.
    Sitemap,
}

/// Sitemap indexes and redirects that may lie between robots.txt and a sitemap.
const DEEPEST_SITEMAP: u32 = 8;

/// The checked settings that decide which URLs are wanted.
pub(crate) struct Scope {
    pub kind: ScopeKind,
    include: RegexSet,
    exclude: RegexSet,
    allow_traps: RegexSet,
    max_depth: Limit,
}

impl Scope {
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        let patterns = |name, list: &[String]| {
            RegexSet::new(list).map_err(|why| SettingsError::invalid(name, why))
        };
        Ok(Self {
            kind: settings.scope,
            include: patterns("include", &settings.include)?,
            exclude: patterns("exclude", &settings.exclude)?,
            allow_traps: patterns("allow-trap", &settings.allow_traps)?,
            max_depth: settings.max_depth,
        })
    }

    /// Why this spelling is not to be requested.
    pub fn refusal(&self, url: &str, role: Role, roots: &Roots) -> Option<Reason> {
        let is_found = matches!(role, Role::Link | Role::Listed);
        if is_found && !roots.cover(Parts::of(url), self.kind) {
            Some(Reason::OutOfScope)
        } else if !self.exclude.is_empty() && self.exclude.is_match(url) {
            Some(Reason::Excluded)
        } else if is_found && !self.include.is_empty() && !self.include.is_match(url) {
            Some(Reason::NotIncluded)
        } else {
            None
        }
    }

    /// Why a page that was reached in this way has to wait.
    pub fn hold(&self, url: &str, role: Role, depth: u32, lineage: Lineage) -> Option<Reason> {
        match role {
            Role::Seed => None,
            Role::Sitemap => (depth > DEEPEST_SITEMAP).then_some(Reason::MaxDepth),
            _ if !self.max_depth.allows(depth.into()) => Some(Reason::MaxDepth),
            _ => lineage
                .trap(Parts::of(url))
                .filter(|_| !self.allow_traps.is_match(url)),
        }
    }
}
