//! The kinds that a URL is of. No single template fits every application, so a URL is of several
//! kinds at once, and each kind is judged by itself.

use std::fmt;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::canon::Parts;
use crate::scope::{Chain, Reason, is_dated, masked};

/// A URL with more of either is told apart by these.
const MOST_PARAMS: usize = 12;
const MOST_FOLDERS: usize = 3;

/// A longer query describes a search, and names no one thing.
const LONGEST_ITEM_QUERY: usize = 64;

/// A URL, and what is known of it before it is fetched.
#[derive(Clone, Copy)]
pub(crate) struct Lead<'a> {
    pub url: Parts<'a>,
    /// Its link calls it another format of the page that has the link.
    pub is_alternate: bool,
    pub chain: Chain,
    /// It is the next page of a list, whose later pages may alone lead to their items.
    pub is_next_page: bool,
    /// Pages in a row, on the way to it, that had nothing new.
    pub barren: u16,
    /// For workers that go level by level, its depth. Each level is learned apart, since a URL that
    /// a later level released would come too late to be the shortest way to others.
    pub level: u32,
}

/// What the URLs of one kind have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trait<'a> {
    /// They have a parameter of this name, among any others.
    Name(&'a str),
    /// They have this many parameters.
    Count(usize),
    /// They have just the same names. The next three traits are within such a set.
    Names,
    Folder(&'a str),
    Last(&'a str),
    Value(&'a str, &'a str),
    /// They have no query, and lie in this folder.
    PlainFolder(&'a str),
    /// They have no query, and end in this segment.
    PlainLast(&'a str),
    /// They were found at the end of such a chain.
    Chain(Chain),
}

#[derive(Clone, Copy)]
pub(super) struct Kind<'a> {
    pub id: u64,
    /// The same for the kinds that differ from it only in a value or a segment.
    pub slot: u64,
    pub of: Trait<'a>,
}

impl Trait<'_> {
    /// A narrower kind that brings something overrules a wider one that does not.
    pub fn narrowness(self) -> u8 {
        match self {
            Self::Name(_) | Self::Count(_) => 0,
            Self::Names => 1,
            Self::Chain(_) => 3,
            _ => 2,
        }
    }

    pub fn is_plain(self) -> bool {
        matches!(self, Self::PlainFolder(_) | Self::PlainLast(_))
    }

    pub fn reason(self) -> Reason {
        match self {
            Self::Chain(Chain::Deeper) => Reason::RepeatingPath,
            Self::Chain(_) => Reason::RepeatingPages,
            _ if self.is_plain() => Reason::LearnedPattern,
            _ => Reason::LearnedParam,
        }
    }
}

impl<'a> Lead<'a> {
    pub(super) fn host(&self) -> u64 {
        xxh3_64_with_seed(self.url.authority().as_bytes(), 0)
    }

    fn params(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        // A query of one bare word, as in `?12345`, is a value.
        self.url.likely_pairs().map(|pair| {
            pair.split_once('=').unwrap_or(if pair.len() > 16 {
                ("", pair)
            } else {
                (pair, "")
            })
        })
    }

    /// 0 for a plain URL, and up to 3 for one with many parameters. Plainer URLs are fetched first.
    pub fn rank(&self) -> u8 {
        (self.params().take(3).count() as u8 + u8::from(self.is_alternate)).min(3)
    }

    /// Whether a value looks like a session's token or a hash.
    pub(super) fn has_token(&self) -> bool {
        self.params().any(|(_, value)| {
            value.len() >= 24 && value.bytes().all(|byte| byte.is_ascii_alphanumeric())
        })
    }

    /// Whether all its parameters were handed on from `other`.
    pub(super) fn is_view_of(&self, other: &Lead) -> bool {
        self.rank() > 0
            && self
                .params()
                .all(|pair| other.params().any(|theirs| theirs == pair))
    }

    /// Whether this could be an item of which `list` is the list, and not one more view of it.
    pub(super) fn is_item_of(&self, list: &Lead) -> bool {
        let shares_pair = self
            .params()
            .any(|pair| list.params().any(|theirs| theirs == pair));
        let has_names_of = |one: &Lead, other: &Lead| {
            other
                .params()
                .all(|(name, _)| one.params().any(|(own, _)| own == name))
        };
        let is_elsewhere = masked(self.url.path(), 0) != masked(list.url.path(), 0)
            || list.rank() > 0 && !shares_pair && !has_names_of(self, list);
        is_elsewhere
            && self
                .url
                .query()
                .is_none_or(|query| query.len() <= LONGEST_ITEM_QUERY)
            && !self.is_view_of(list)
            && !list.is_view_of(self)
    }

    pub(super) fn kinds(&self) -> Vec<Kind<'a>> {
        let host = self.host() ^ u64::from(self.level) << 1 ^ u64::from(self.is_alternate);
        let path = self.url.path().trim_end_matches('/');
        let (folder, last) = path.rsplit_once('/').unwrap_or_default();
        let depth = path.matches('/').count() as u64;
        let mut kinds = Vec::new();
        let mut add = |of, slot: u64, id: u64| kinds.push(Kind { id, slot, of });
        if self.chain != Chain::None {
            // A calendar says nothing of a list elsewhere. Its months have names, so only its top folder counts.
            let place = match self.chain {
                Chain::Longer if is_dated(self.url) => path.split('/').nth(1).unwrap_or_default(),
                Chain::Longer => path,
                _ => "",
            };
            // Nor do its days say anything of its months.
            let shape = if self.chain == Chain::Longer {
                depth * 16 + self.params().count() as u64
            } else {
                0
            };
            let id = masked(place, host ^ (self.chain as u64) << 40 ^ shape << 44);
            add(Trait::Chain(self.chain), id, id);
        }
        let count = self.params().count();
        if count == 0 {
            if !folder.is_empty() {
                add(
                    Trait::PlainFolder(folder),
                    0,
                    masked(folder, host ^ 1 << 41),
                );
                add(Trait::PlainLast(last), 0, masked(last, host ^ depth << 42));
            }
            // A number alone says too little of the folder that it lies in.
            kinds.retain(|kind| {
                kind.of != Trait::PlainLast(last)
                    || last.contains(char::is_alphabetic)
                        && !last.contains(|c: char| c.is_ascii_digit())
            });
            return kinds;
        }
        let mut names: Vec<_> = self
            .params()
            .take(MOST_PARAMS)
            .map(|(name, _)| (masked(name, host), name))
            .collect();
        names.sort_unstable();
        names.dedup_by_key(|&mut (id, _)| id);
        names
            .iter()
            .for_each(|&(id, name)| add(Trait::Name(name), id, id));
        let set = names.iter().fold(host, |set, (id, _)| {
            xxh3_64_with_seed(&id.to_le_bytes(), set)
        });
        add(Trait::Names, set, set);
        if count > 1 {
            let id = masked("count", host ^ (count as u64) << 48);
            add(Trait::Count(count), id, id);
        }
        let folders = path
            .match_indices('/')
            .skip(1)
            .take(MOST_FOLDERS)
            .map(|(end, _)| &path[..end]);
        for (index, folder) in folders.enumerate() {
            let slot = masked("folder", set ^ index as u64);
            add(Trait::Folder(folder), slot, masked(folder, slot));
        }
        let slot = masked("last", set ^ depth);
        add(Trait::Last(last), slot, masked(last, slot));
        for (name, value) in self.params().take(MOST_PARAMS) {
            let slot = masked(name, set);
            let id = masked(value, slot);
            if kinds.iter().all(|kind| kind.id != id) {
                kinds.push(Kind {
                    id,
                    slot,
                    of: Trait::Value(name, value),
                });
            }
        }
        kinds
    }

    /// The URLs of a kind, as the subject of a sentence.
    pub(super) fn describe(&self, of: Trait) -> String {
        let names = Vec::from_iter(self.params().take(MOST_PARAMS).map(|(name, _)| name)).join("&");
        let urls = if self.is_alternate {
            "other formats"
        } else {
            "URLs"
        };
        let text = fmt::from_fn(|f| match of {
            Trait::Name(name) => write!(f, "{urls} with the parameter {name}"),
            Trait::Count(count) => write!(f, "{urls} with {count} parameters"),
            Trait::Names => write!(f, "{urls} with ?{names}"),
            Trait::Folder(folder) => write!(f, "{urls} below {folder}/ with ?{names}"),
            Trait::Last(last) => write!(f, "{urls} like …/{last}?{names}"),
            Trait::Value(name, value) => {
                write!(f, "{urls} with ?{names} where {name} is like {value}")
            }
            Trait::PlainFolder(folder) => write!(f, "{urls} in {folder}/"),
            Trait::PlainLast(last) => write!(f, "{urls} that end in /{last}"),
            Trait::Chain(Chain::Deeper) => {
                f.write_str("URLs below a page that repeats the page above it")
            }
            Trait::Chain(_) => {
                f.write_str("URLs at the end of a long chain of pages with nothing new")
            }
        });
        format!("{:.200}", text.to_string())
    }
}
