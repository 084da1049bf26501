//! The user's lists of parameters to ignore and to keep.

use std::borrow::Cow;

use foldhash::HashMap;
use percent_encoding::percent_decode_str;

use super::parts::split_port;
use super::{AppliedRules, KeyRules, Parts, RuleSet, aggressive};

/// What the user wants done with a parameter. The greater wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Wish {
    Ignore,
    Keep,
}

/// Entries are matched against a key's own host and path, and are spelled here as keys are.
/// Otherwise a key might match an entry that its URL did not, and so not be its own key.
#[derive(Clone, Debug, Default)]
pub(super) struct ParamLists {
    everywhere: Vec<Entry>,
    by_host: HashMap<String, Vec<Entry>>,
}

#[derive(Clone, Debug)]
struct Entry {
    wish: Wish,
    port: Option<u16>,
    path: Option<Vec<u8>>,
    name: Vec<u8>,
}

/// The entries for one origin.
#[derive(Clone, Copy)]
pub(super) struct OriginLists<'a> {
    everywhere: &'a [Entry],
    of_host: &'a [Entry],
    port: u16,
}

impl ParamLists {
    pub fn new(settings: &KeyRules) -> Self {
        let settings = settings.clone().tidied();
        let merges_sites = settings.rules == RuleSet::Aggressive;
        let entries = |ignore: &[String], keep: &[String], port| -> Vec<Entry> {
            let ignored = ignore.iter().map(|text| (text, Wish::Ignore));
            let kept = keep.iter().map(|text| (text, Wish::Keep));
            ignored
                .chain(kept)
                .map(|(text, wish)| Entry::new(text, wish, port, settings.rules))
                .collect()
        };
        let mut by_host = HashMap::<String, Vec<Entry>>::default();
        for (authority, params) in &settings.hosts {
            let (mut host, mut port) = split_port(authority);
            if merges_sites {
                host = aggressive::without_www(host);
                port = port.map(|port| if port == 80 { 443 } else { port });
            }
            let more = entries(&params.ignore_params, &params.keep_params, port);
            by_host.entry(host.to_owned()).or_default().extend(more);
        }
        Self {
            everywhere: entries(&settings.ignore_params, &settings.keep_params, None),
            by_host,
        }
    }

    #[inline]
    pub fn of_origin(&self, origin: &str) -> OriginLists<'_> {
        let mut lists = OriginLists {
            everywhere: &self.everywhere,
            of_host: &[],
            port: 0,
        };
        if !self.by_host.is_empty() {
            let parts = Parts::of(origin);
            lists.of_host = self.by_host.get(parts.host()).map_or(&[], Vec::as_slice);
            lists.port = parts.port();
        }
        lists
    }
}

impl OriginLists<'_> {
    /// The wish for a parameter. Without a path, only entries for every path count.
    #[inline]
    pub fn wish(&self, path: Option<&str>, name: &str) -> Option<Wish> {
        if self.everywhere.is_empty() && self.of_host.is_empty() {
            return None;
        }
        self.search(path, name)
    }

    fn search(&self, path: Option<&str>, name: &str) -> Option<Wish> {
        let name = decoded(name);
        (self.everywhere.iter().chain(self.of_host))
            .filter(|entry| entry.port.is_none_or(|port| port == self.port))
            .filter(|entry| matches_stars(&entry.name, &name))
            .filter(|entry| match &entry.path {
                Some(pattern) => path.is_some_and(|path| matches_path(pattern, &decoded(path))),
                None => true,
            })
            .map(|entry| entry.wish)
            .max()
    }
}

impl Entry {
    fn new(text: &str, wish: Wish, port: Option<u16>, rules: RuleSet) -> Self {
        let (path, name) = text.split_once('?').unwrap_or(("", text));
        let mut path = Cow::Borrowed(path);
        if rules == RuleSet::Aggressive {
            aggressive::path(&mut path, &mut AppliedRules::default());
        }
        Self {
            wish,
            port,
            path: (!path.is_empty()).then(|| decoded(&path).into_owned()),
            name: decoded(name).into_owned(),
        }
    }
}

/// So that the entry `filter[size]` also names `filter%5Bsize%5D`.
fn decoded(text: &str) -> Cow<'_, [u8]> {
    percent_decode_str(text).into()
}

fn matches_path(pattern: &[u8], path: &[u8]) -> bool {
    let is_slash = |byte: &u8| *byte == b'/';
    let mut segments = path.split(is_slash);
    let all_match = pattern
        .split(is_slash)
        .all(|part| segments.next().is_some_and(|one| matches_stars(part, one)));
    all_match && segments.next().is_none()
}

/// Whether `text` is `pattern` with any run of bytes for each `*`.
fn matches_stars(pattern: &[u8], text: &[u8]) -> bool {
    let mut pieces = pattern.split(|&byte| byte == b'*');
    let Some(mut rest) = pieces.next().and_then(|first| text.strip_prefix(first)) else {
        return false;
    };
    let Some(last) = pieces.next_back() else {
        return rest.is_empty();
    };
    for piece in pieces {
        match memchr::memmem::find(rest, piece) {
            Some(at) => rest = &rest[at + piece.len()..],
            None => return false,
        }
    }
    rest.ends_with(last)
}
