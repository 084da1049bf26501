//! The cookie jar, shared by all requests and kept in a file between runs.

mod chains;
mod netscape;
mod sites;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use cookie_store::Cookie;
use http::header::{COOKIE, HeaderValue, SET_COOKIE};
use url::Url;

use super::{Head, Request, header_text, site_of};
use crate::store::files::{self, Durability};
pub use chains::CookieScope;
use chains::{Carried, Chains};
use sites::{Entry, Sites};

/// The limit on a `Set-Cookie` value, attributes included. Browsers allow 4,096 without them.
const MAX_COOKIE_BYTES: usize = 5000;

/// A cookie file that cannot be used. The message never holds a cookie.
#[derive(Debug, thiserror::Error)]
pub enum CookieError {
    /// The file cannot be read.
    #[error("cannot read the cookie file {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A line of a Netscape cookie file is malformed.
    #[error("{}, line {line}: {problem}", path.display())]
    Line {
        /// The file.
        path: PathBuf,
        /// The line's number, from 1.
        line: usize,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// The jar's own file is damaged.
    #[error("{} is damaged; delete it to go on without the saved cookies", .0.display())]
    Damaged(PathBuf),
}

/// Cookies by RFC 6265, within fixed bounds. The default jar is empty and has no file.
#[derive(Default)]
pub struct CookieJar {
    path: Option<PathBuf>,
    sites: Mutex<Sites>,
    chains: Mutex<Chains>,
    /// Held while saving, so that an older state cannot land on top of a newer one.
    saving: Mutex<()>,
    /// Lets a crawl that meets no cookie take no lock.
    in_use: AtomicBool,
    has_user_cookies: AtomicBool,
    changed: AtomicBool,
}

impl CookieJar {
    /// Opens the jar kept in `path`, which is empty if the file is missing.
    pub fn open(path: impl Into<PathBuf>) -> Result<Self, CookieError> {
        let path = path.into();
        let entries: Vec<Entry> = match std::fs::read(&path) {
            Ok(json) => {
                serde_json::from_slice(&json).map_err(|_| CookieError::Damaged(path.clone()))?
            }
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            Err(cause) => return Err(CookieError::Read { path, cause }),
        };
        let jar = Self {
            path: Some(path),
            in_use: AtomicBool::new(!entries.is_empty()),
            has_user_cookies: AtomicBool::new(entries.iter().any(Entry::is_users)),
            ..Self::default()
        };
        for entry in entries {
            jar.sites().put(entry);
        }
        Ok(jar)
    }

    /// Adds the unexpired cookies of a Netscape cookie file, and counts them. They go only with
    /// requests whose [`Trust`](super::Trust) says so. Importing the same file again keeps the values that servers
    /// have sent since.
    pub fn import(&self, netscape_file: &Path) -> Result<usize, CookieError> {
        let cookies = netscape::read(netscape_file)?;
        let count = cookies.len();
        for cookie in cookies {
            self.change().import(cookie);
            self.has_user_cookies.store(true, Relaxed);
        }
        Ok(count)
    }

    /// Replaces the jar's file, which only its owner can read, if a cookie has changed.
    pub fn save_if_changed(&self) -> io::Result<()> {
        let Some(path) = &self.path else {
            return Ok(());
        };
        let _saving = self.saving.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.changed.swap(false, Relaxed) {
            return Ok(());
        }
        self.save(path)
            .inspect_err(|_| self.changed.store(true, Relaxed))
    }

    fn save(&self, path: &Path) -> io::Result<()> {
        let json = serde_json::to_vec(&self.sites().unexpired().collect::<Vec<_>>())?;
        files::replace(path, Durability::Secret, |file| file.write_all(&json))
    }

    pub(crate) fn has_user_cookies(&self) -> bool {
        self.has_user_cookies.load(Relaxed)
    }

    /// Takes in the `Set-Cookie` values of a reply, passing over those that a browser would.
    pub(super) fn store(&self, url: &Url, request: &Request, head: &Head) {
        if !head.sets_cookie() && !self.in_use.load(Relaxed) {
            return;
        }
        let (site, gets_users) = (
            site_of(url.host_str().unwrap_or_default()),
            request.trust.cookies,
        );
        let cookies = (head.headers.get_all(SET_COOKIE).into_iter())
            .filter(|value| value.len() <= MAX_COOKIE_BYTES)
            .filter_map(|value| {
                Cookie::parse(
                    with_usual_zone(header_text::from_bytes(value.as_bytes())),
                    url,
                )
                .ok()
            })
            // A cookie for a public suffix, such as `Domain=co.uk`, belongs to another site.
            .filter(|cookie| sites::home_of(cookie) == site);
        let CookieScope::Chain {
            id,
            is_first,
            has_come_back,
        } = request.cookies
        else {
            return cookies.for_each(|cookie| self.change().receive(cookie, gets_users));
        };
        let mut carried = self.chains().take(id);
        if is_first {
            carried.clear();
        } else if has_come_back && (200..300).contains(&head.status) {
            carried
                .drain(..)
                .for_each(|needed| self.change().receive(needed.cookie, gets_users));
        }
        for new in cookies.map(|cookie| Carried::new(cookie, url)) {
            carried.retain(|old| !sites::same_cookie(&old.cookie, &new.cookie));
            let renews =
                self.sites().has(&new.cookie) || request.trust.headers.contains_key(COOKIE);
            if new.lasts(url, renews) {
                self.change().receive(new.cookie, gets_users);
            } else {
                carried.push(new);
            }
        }
        if !carried.is_empty() && (300..400).contains(&head.status) {
            self.in_use.store(true, Relaxed);
            self.chains().put(id, carried);
        }
    }

    /// The `Cookie` header for a request, if the jar adds anything to the one that the user `given`.
    pub(super) fn header_for(
        &self,
        url: &Url,
        request: &Request,
        given: Option<&HeaderValue>,
    ) -> Option<HeaderValue> {
        if !self.in_use.load(Relaxed) {
            return None;
        }
        let (mut sites, chains) = (self.sites(), self.chains());
        let mut cookies = sites.matching(url, request.trust.cookies);
        if let CookieScope::Chain {
            id,
            is_first: false,
            has_come_back,
        } = request.cookies
        {
            let carried = chains
                .get(id)
                .iter()
                .filter(|one| has_come_back || !one.is_choice);
            for cookie in carried
                .map(|one| &one.cookie)
                .filter(|cookie| cookie.matches(url))
            {
                cookies.retain(|old| !sites::same_cookie(old, cookie));
                cookies.extend(Some(cookie).filter(|cookie| !cookie.is_expired()));
            }
        }
        if cookies.is_empty() {
            return None;
        }
        let given = given.map(|value| header_text::from_bytes(value.as_bytes()));
        let is_replaced = |pair: &str| {
            let name = pair.split_once('=').map_or(pair, |(name, _)| name);
            cookies.iter().any(|cookie| cookie.name() == name)
        };
        let pairs: Vec<String> = (given
            .as_deref()
            .unwrap_or_default()
            .split(';')
            .map(str::trim))
        .filter(|pair| !pair.is_empty() && !is_replaced(pair))
        .map(str::to_owned)
        .chain(cookies.iter().map(|cookie| cookie.stripped().to_string()))
        .collect();
        let mut value = header_text::to_value(&pairs.join("; "))?;
        value.set_sensitive(true);
        Some(value)
    }

    fn chains(&self) -> MutexGuard<'_, Chains> {
        self.chains.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn sites(&self) -> MutexGuard<'_, Sites> {
        self.sites.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The flags are set under the lock, so a save that clears them also sees the change.
    fn change(&self) -> MutexGuard<'_, Sites> {
        let sites = self.sites();
        self.in_use.store(true, Relaxed);
        self.changed.store(true, Relaxed);
        sites
    }
}

/// Browsers ignore the zone of an `Expires`, while the parser takes no other than `GMT`.
fn with_usual_zone(cookie: String) -> String {
    let respell = |(index, part): (usize, &str)| match part.trim_end().rsplit_once(' ') {
        Some((date, zone))
            if index > 0
                && date
                    .trim_start()
                    .to_ascii_lowercase()
                    .starts_with("expires")
                && date.contains(':')
                && !zone.starts_with(|c: char| c.is_ascii_digit()) =>
        {
            format!("{date} GMT")
        }
        _ => part.to_owned(),
    };
    Vec::from_iter(cookie.split(';').enumerate().map(respell)).join(";")
}
