//! Keeping what one link chooses, such as a language, from changing the rest of the site.
//!
//! A link's cookies go along its own redirects and then no further, unless they are a session or a
//! consent, or the chain has shown that a page needs them: it came back to a URL, and got the page.

use std::collections::HashMap;

use cookie_store::Cookie;
use url::Url;

/// When this much is held, the older half goes. A chain that loses its cookies only bounces again.
const MOST_BYTES: usize = 8 << 20;
/// A value this long is no choice from a menu.
const SHORTEST_TOKEN: usize = 16;

const CONSENTS: [&str; 11] = [
    "consent",
    "gdpr",
    "accept",
    "agree",
    "cookie",
    "terms",
    "verif",
    "adult",
    "over18",
    "clearance",
    "disclaimer",
];
const SESSIONS: [&str; 9] = [
    "sess", "sid", "auth", "token", "login", "logged", "jwt", "csrf", "xsrf",
];
const CHOICES: [&str; 12] = [
    "lang", "locale", "currency", "country", "theme", "skin", "style", "view", "sort", "pref",
    "mobile", "sidebar",
];

/// Which later requests get the cookies that a reply sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CookieScope {
    /// All of them.
    Crawl,
    /// The hops of one chain of redirects, but for cookies that the rest of the site needs.
    Chain {
        /// Names the chain.
        id: u128,
        /// No redirect led to this request.
        is_first: bool,
        /// The chain has passed this URL before.
        has_come_back: bool,
    },
}

pub(super) struct Carried {
    pub cookie: Cookie<'static>,
    /// The URL that set it also spelled it out, so it goes only to a URL that the chain comes back to.
    pub is_choice: bool,
}

impl Carried {
    pub fn new(cookie: Cookie<'static>, url: &Url) -> Self {
        let mut pieces = url[url::Position::BeforePath..].split(['/', '?', '&', '=']);
        let is_spelled = pieces.any(|piece| {
            [cookie.name(), cookie.value()]
                .iter()
                .any(|text| text.len() > 1 && text.eq_ignore_ascii_case(piece))
        });
        let is_choice =
            cookie.value().len() < SHORTEST_TOKEN && is_spelled || is_named(&cookie, &CHOICES);
        Self { cookie, is_choice }
    }

    /// Whether it is for the whole crawl. A link with a query may start a session that holds its choice.
    pub fn lasts(&self, url: &Url, renews: bool) -> bool {
        let is_session =
            is_named(&self.cookie, &SESSIONS) || self.cookie.value().len() >= SHORTEST_TOKEN;
        let is_consent = is_named(&self.cookie, &CONSENTS) && !is_named(&self.cookie, &CHOICES);
        let may_start = url.query().is_none() || crate::action::is_login_url(url.as_str());
        is_consent || is_session && !self.is_choice && (renews || may_start)
    }
}

fn is_named(cookie: &Cookie, parts: &[&str]) -> bool {
    let name = cookie.name().to_ascii_lowercase();
    parts.iter().any(|part| name.contains(part))
}

/// The cookies of the chains that are under way. Many end without a last request, so old ones are dropped.
#[derive(Default)]
pub(super) struct Chains {
    newer: HashMap<u128, Vec<Carried>>,
    older: HashMap<u128, Vec<Carried>>,
    bytes: usize,
}

impl Chains {
    pub fn get(&self, id: u128) -> &[Carried] {
        self.newer
            .get(&id)
            .or_else(|| self.older.get(&id))
            .map_or(&[], |cookies| cookies)
    }

    pub fn take(&mut self, id: u128) -> Vec<Carried> {
        let older = self.older.remove(&id);
        self.newer.remove(&id).or(older).unwrap_or_default()
    }

    pub fn put(&mut self, id: u128, cookies: Vec<Carried>) {
        let size = |one: &Carried| {
            2 * size_of::<Carried>() + one.cookie.name().len() + one.cookie.value().len()
        };
        self.bytes += cookies.iter().map(size).sum::<usize>();
        if self.bytes > MOST_BYTES / 2 {
            (self.older, self.bytes) = (std::mem::take(&mut self.newer), 0);
        }
        self.newer.insert(id, cookies);
    }
}
