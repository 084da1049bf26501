//! The rules that skip or hold a URL, in the order in which they are asked.

use regex::RegexSet;

use super::{Reason, Role, Roots, TrapState};
use crate::action::{self, Action};
use crate::canon::Parts;
use crate::fetch::guard;
use crate::settings::{Limit, ScopeKind, Settings, SettingsError};

/// Sitemap indexes and redirects that may lie between robots.txt and a sitemap.
const DEEPEST_SITEMAP: u32 = 8;

/// What a URL's host is known to allow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Permission {
    /// Its address and its robots.txt have yet to be fetched.
    Unknown,
    Allowed,
    Disallowed,
    /// It is outside the scope, and has answered with 429 or has no robots.txt to give.
    TurnedAway,
    PrivateAddress,
}

/// How a URL was reached.
#[derive(Clone, Copy, Default)]
pub(crate) struct LinkContext {
    pub role: Role,
    pub is_redirect_target: bool,
    /// What the link to it says that it does.
    pub action: Action,
    pub depth: u32,
    pub trap_state: TrapState,
    /// The URLs of its host that have been requested, or are being.
    pub host_pages: u64,
}

/// The checked settings that decide which URLs are wanted.
pub(crate) struct Policy {
    pub scope: ScopeKind,
    pub max_depth: Limit,
    pub max_pages: Limit,
    pub max_pages_per_host: Limit,
    pub learns: bool,
    pub checks_links: bool,
    pub reads_sitemaps: bool,
    include: RegexSet,
    exclude: RegexSet,
    allow_traps: RegexSet,
    allow_actions: RegexSet,
    allow_private: bool,
    ignores_robots: bool,
}

impl Policy {
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        let patterns = |name, list: &[String]| {
            RegexSet::new(list).map_err(|why| SettingsError::invalid(name, why))
        };
        Ok(Self {
            scope: settings.scope,
            max_depth: settings.max_depth,
            max_pages: settings.max_pages,
            max_pages_per_host: settings.max_pages_per_host,
            learns: settings.learn,
            checks_links: settings.check_links,
            reads_sitemaps: settings.sitemaps,
            include: patterns("include", &settings.include)?,
            exclude: patterns("exclude", &settings.exclude)?,
            allow_traps: patterns("allow-trap", &settings.allow_traps)?,
            allow_actions: patterns("allow-action", &settings.allow_actions)?,
            allow_private: settings.allow_private,
            ignores_robots: settings.ignore_robots,
        })
    }

    /// Why this spelling is not to be requested.
    pub fn skip(
        &self,
        url: &str,
        context: LinkContext,
        roots: &Roots,
        host: Permission,
    ) -> Option<Reason> {
        let (parts, needs_scope) = (Parts::of(url), context.role.rights().needs_scope);
        let may_be_private = || self.allow_private || roots.is_seed_host(parts);
        Some(match host {
            _ if needs_scope && !roots.cover(parts, self.scope) => Reason::OutOfScope,
            _ if matches(&self.exclude, url) => Reason::Excluded,
            _ if needs_scope && !self.include.is_empty() && !matches(&self.include, url) => {
                Reason::NotIncluded
            }
            _ if self.is_action(url, context, roots) => Reason::Action,
            Permission::Disallowed if self.obeys_robots(url, roots) => Reason::Robots,
            Permission::TurnedAway => Reason::TurnedAway,
            Permission::PrivateAddress => Reason::PrivateAddress,
            Permission::Unknown
                if guard::names_private_address(parts.host()) && !may_be_private() =>
            {
                Reason::PrivateAddress
            }
            _ => return None,
        })
    }

    /// The scope as far as it concerns whole hosts.
    pub fn host_scope(&self) -> ScopeKind {
        if self.scope == ScopeKind::Prefix {
            ScopeKind::Host
        } else {
            self.scope
        }
    }

    pub fn allows_trap(&self, url: &str) -> bool {
        matches(&self.allow_traps, url)
    }

    /// Whether robots.txt and `nofollow` count on this URL's host.
    pub fn obeys_robots(&self, url: &str, roots: &Roots) -> bool {
        !(self.ignores_robots && roots.is_seed_host(Parts::of(url)))
    }

    /// The user may name any URL, but not where it redirects.
    fn is_action(&self, url: &str, context: LinkContext, roots: &Roots) -> bool {
        let action = context.action.max(action::of_url(url));
        action != Action::None
            && (context.role != Role::Seed || context.is_redirect_target)
            && action.acts(roots.is_signed_in(Parts::of(url)))
            && !matches(&self.allow_actions, url)
    }

    /// Why a page that was reached in this way has to wait.
    pub fn hold(&self, url: &str, context: LinkContext) -> Option<Reason> {
        let rights = context.role.rights();
        if !rights.is_page {
            return (context.depth > DEEPEST_SITEMAP).then_some(Reason::MaxDepth);
        }
        let trap = || context.trap_state.trap(Parts::of(url));
        if rights.obeys_depth && !self.max_depth.allows(context.depth.into()) {
            Some(Reason::MaxDepth)
        } else if rights.may_be_trapped
            && let Some(trap) = trap()
            && !self.allows_trap(url)
        {
            Some(trap)
        } else {
            (!self.max_pages_per_host.allows(context.host_pages + 1))
                .then_some(Reason::MaxPagesPerHost)
        }
    }
}

fn matches(patterns: &RegexSet, url: &str) -> bool {
    !patterns.is_empty() && patterns.is_match(url)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bloom::Seed;
    use crate::scope::Rooted;

    #[test]
    fn the_first_rule_that_applies_to_a_role_gives_the_reason() {
        use Permission::*;
        use Reason::{Excluded, NotIncluded, OutOfScope, Robots};
        let settings = Settings {
            include: vec!["/in".into()],
            exclude: vec!["/out".into()],
            ..Settings::default()
        };
        let (policy, mut roots) = (Policy::new(&settings).unwrap(), Roots::new(Seed(1)));
        roots.add(Parts::of("http://10.0.0.1/"), Rooted::Seed, policy.scope);
        for (url, role, host, reason) in [
            ("http://10.0.0.1/in", Role::Link, Unknown, None),
            (
                "http://b.test/in/out",
                Role::Link,
                Disallowed,
                Some(OutOfScope),
            ),
            ("http://b.test/out", Role::Asset, Disallowed, Some(Excluded)),
            (
                "http://10.0.0.1/",
                Role::Listed,
                Disallowed,
                Some(NotIncluded),
            ),
            ("http://10.0.0.1/", Role::Seed, Disallowed, Some(Robots)),
            (
                "http://10.0.0.2/",
                Role::Asset,
                Unknown,
                Some(Reason::PrivateAddress),
            ),
        ] {
            assert_eq!(
                policy.skip(
                    url,
                    LinkContext {
                        role,
                        ..LinkContext::default()
                    },
                    &roots,
                    host
                ),
                reason,
                "{url}"
            );
        }
    }

    #[test]
    fn only_the_limit_on_a_host_holds_a_seed() {
        let settings = Settings {
            max_depth: Limit(Some(1)),
            max_pages_per_host: Limit(Some(5)),
            ..Settings::default()
        };
        let policy = Policy::new(&settings).unwrap();
        let hold = |role, depth, host_pages| {
            policy.hold(
                "http://a.test/x/x/x/x/x/x",
                LinkContext {
                    role,
                    depth,
                    host_pages,
                    ..LinkContext::default()
                },
            )
        };
        assert_eq!(hold(Role::Link, 2, 5), Some(Reason::MaxDepth));
        assert_eq!(hold(Role::Link, 1, 5), Some(Reason::RepeatingPath));
        assert_eq!(hold(Role::Seed, 2, 5), Some(Reason::MaxPagesPerHost));
        assert_eq!(
            (hold(Role::Seed, 2, 4), hold(Role::Sitemap, 2, 5)),
            (None, None)
        );
    }
}
