//! Cookies in memory, grouped by registrable domain and bounded.

use std::cmp::Reverse;
use std::collections::HashMap;

use cookie_store::Cookie;
use serde::{Deserialize, Serialize};
use url::Url;
use xxhash_rust::xxh3::xxh3_64;

use crate::fetch::site_of;

/// The most cookies that one site's servers may set, as in browsers.
const MAX_PER_SITE: usize = 180;

/// The memory for all the cookies that servers set.
const MAX_BYTES: usize = 4 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    cookie: Cookie<'static>,
    owner: Owner,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Owner {
    /// A server set it, and any request may carry it.
    Server,
    /// It came from the user's file, or replaced one that did. The hash of the file's value
    /// tells a fresh export from the same file imported again.
    User { imported: u64 },
}

impl Entry {
    pub(super) fn is_users(&self) -> bool {
        self.owner != Owner::Server
    }

    /// What it counts towards [`MAX_BYTES`]. The user's cookies are never evicted.
    fn cost(&self) -> usize {
        let text = self.cookie.name().len() + self.cookie.value().len() + self.cookie.path.len();
        match self.owner {
            Owner::Server => 2 * size_of::<Self>() + text,
            Owner::User { .. } => 0,
        }
    }
}

#[derive(Default)]
struct Site {
    /// Oldest first.
    entries: Vec<Entry>,
    last_used: u64,
}

#[derive(Default)]
pub(super) struct Sites {
    by_domain: HashMap<String, Site>,
    cost: usize,
    /// Counts uses, to order the sites by their last one.
    clock: u64,
}

/// The site that a cookie is filed under.
pub(super) fn home_of(cookie: &Cookie<'_>) -> String {
    site_of(&cookie.domain.as_cow().unwrap_or_default()).to_owned()
}

/// Whether one cookie is a version of the other.
pub(super) fn same_cookie(a: &Cookie<'_>, b: &Cookie<'_>) -> bool {
    a.name() == b.name() && *a.path == *b.path && a.domain.as_cow() == b.domain.as_cow()
}

impl Sites {
    pub(super) fn import(&mut self, cookie: Cookie<'static>) {
        let imported = xxh3_64(cookie.value().as_bytes());
        let owner = Owner::User { imported };
        if self.users_version(&cookie) != Some(owner) {
            self.put(Entry { cookie, owner });
        }
    }

    /// Only an origin that gets the user's cookie may replace it.
    pub(super) fn receive(&mut self, cookie: Cookie<'static>, gets_users: bool) {
        let replaced = (self.users_version(&cookie)).filter(|_| gets_users);
        let owner = replaced.unwrap_or(Owner::Server);
        self.put(Entry { cookie, owner });
    }

    pub(super) fn has(&self, cookie: &Cookie<'_>) -> bool {
        let mut entries = self
            .by_domain
            .get(&home_of(cookie))
            .into_iter()
            .flat_map(|site| &site.entries);
        entries.any(|entry| same_cookie(&entry.cookie, cookie))
    }

    fn users_version(&self, cookie: &Cookie<'_>) -> Option<Owner> {
        let mut entries = self.by_domain.get(&home_of(cookie))?.entries.iter();
        let found = entries.find(|entry| entry.is_users() && same_cookie(&entry.cookie, cookie));
        found.map(|entry| entry.owner)
    }

    /// Adds or replaces a cookie. An expired one only removes its older version.
    pub(super) fn put(&mut self, new: Entry) {
        let home = home_of(&new.cookie);
        let mut site = self.by_domain.remove(&home).unwrap_or_default();
        let cost_of = |site: &Site| site.entries.iter().map(Entry::cost).sum::<usize>();
        self.cost -= cost_of(&site);
        site.entries.retain(|old| {
            let replaced =
                old.is_users() == new.is_users() && same_cookie(&old.cookie, &new.cookie);
            !replaced && !old.cookie.is_expired()
        });
        if !new.cookie.is_expired() {
            site.entries.reserve_exact(1);
            site.entries.push(new);
        }
        let mut from_servers = (0..site.entries.len()).filter(|&i| !site.entries[i].is_users());
        if let Some(oldest) = from_servers.next()
            && from_servers.count() >= MAX_PER_SITE
        {
            site.entries.remove(oldest);
        }
        self.cost += cost_of(&site);
        self.clock += 1;
        site.last_used = self.clock;
        if !site.entries.is_empty() {
            self.by_domain.insert(home, site);
        }
        if self.cost > MAX_BYTES {
            self.evict();
        }
    }

    /// Frees a quarter of the memory at once, so that sorting the sites is rare.
    fn evict(&mut self) {
        let mut sites: Vec<&mut Site> = self.by_domain.values_mut().collect();
        sites.sort_unstable_by_key(|site| site.last_used);
        for site in sites {
            if self.cost <= MAX_BYTES / 4 * 3 {
                break;
            }
            let evicted = site.entries.extract_if(.., |entry| !entry.is_users());
            self.cost -= evicted.map(|entry| entry.cost()).sum::<usize>();
        }
        self.by_domain.retain(|_, site| !site.entries.is_empty());
    }

    /// The cookies to send to a URL, longest path first.
    pub(super) fn matching(&mut self, url: &Url, gets_users: bool) -> Vec<&Cookie<'static>> {
        let home = site_of(url.host_str().unwrap_or_default());
        let Some(site) = self.by_domain.get_mut(home) else {
            return Vec::new();
        };
        self.clock += 1;
        site.last_used = self.clock;
        let live = |owned_by_user| {
            (site.entries.iter())
                .filter(move |entry| entry.is_users() == owned_by_user)
                .map(|entry| &entry.cookie)
                .filter(|cookie| cookie.matches(url) && !cookie.is_expired())
        };
        let users: Vec<_> = live(true).filter(|_| gets_users).collect();
        let mut cookies: Vec<_> = live(false)
            .filter(|cookie| !users.iter().any(|user| same_cookie(user, cookie)))
            .collect();
        cookies.extend(users);
        cookies.sort_by_key(|cookie| Reverse(cookie.path.len()));
        cookies
    }

    pub(super) fn unexpired(&self) -> impl Iterator<Item = &Entry> {
        let entries = self.by_domain.values().flat_map(|site| &site.entries);
        entries.filter(|entry| !entry.cookie.is_expired())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(sites: &mut Sites, url: &Url, text: String) {
        sites.receive(Cookie::parse(text, url).unwrap(), false);
    }

    #[test]
    fn a_site_keeps_its_newest_cookies() {
        let (mut sites, url) = (Sites::default(), "http://a.test/".parse().unwrap());
        for n in 0..MAX_PER_SITE + 20 {
            set(&mut sites, &url, format!("c{n}=1"));
        }
        let kept = sites.matching(&url, false);
        assert_eq!((kept.len(), kept[0].name()), (MAX_PER_SITE, "c20"));
    }

    #[test]
    fn a_flood_of_sites_evicts_idle_ones_but_not_busy_ones_or_the_users() {
        let mut sites = Sites::default();
        let [idle, busy, user] =
            ["idle", "busy", "user"].map(|name| format!("http://{name}.test/").parse().unwrap());
        sites.import(Cookie::parse("a=1", &user).unwrap());
        set(&mut sites, &idle, "a=1".into());
        set(&mut sites, &busy, "a=1".into());
        for n in 0..3000 {
            let url = format!("http://s{n}.test/").parse().unwrap();
            set(&mut sites, &url, format!("a={}", "x".repeat(4000)));
            assert_eq!(sites.matching(&busy, false).len(), 1);
        }
        assert!(sites.unexpired().count() * 4000 < MAX_BYTES);
        assert_eq!(sites.matching(&idle, true).len(), 0);
        assert_eq!(sites.matching(&user, true).len(), 1);
    }
}
