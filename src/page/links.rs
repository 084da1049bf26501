//! The links of one document: as written, and then resolved.

use std::borrow::Cow;

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};

use super::{Document, Hints, Limit};
use crate::canon::{AppliedRules, Resolver, UrlError};

const MAX_LINKS: usize = 250_000;
const MAX_LINK_BYTES: usize = 32 << 20;
/// A long base can make a page's links a thousand times its size. Once they have grown by this much,
/// only short ones are kept.
const MAX_GROWTH: usize = 512 << 10;
const SHORT_LINK: usize = 256;

/// What a link leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LinkKind {
    /// Another page.
    Page,
    /// Something that this page needs in order to be shown.
    Asset,
}

/// One of [`Links`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link<'a> {
    /// The URL to request.
    pub url: &'a str,
    /// What it leads to.
    pub kind: LinkKind,
    /// The rules that were applied between the link as written and `url`.
    pub applied: AppliedRules,
    /// What its markup says of it.
    pub hints: Hints,
}

/// A list of links that shares one string, so that a link costs no allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Links {
    urls: String,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Entry {
    end: usize,
    kind: LinkKind,
    applied: AppliedRules,
    hints: Hints,
}

impl Links {
    /// The number of links.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The link at `index`.
    ///
    /// # Panics
    /// If `index` is not below [`len`](Self::len).
    pub fn get(&self, index: usize) -> Link<'_> {
        let Entry {
            end,
            kind,
            applied,
            hints,
        } = self.entries[index];
        let start = index.checked_sub(1).map_or(0, |i| self.entries[i].end);
        let url = &self.urls[start..end];
        Link {
            url,
            kind,
            applied,
            hints,
        }
    }

    /// The links in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Link<'_>> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Adds a link to a request URL.
    pub fn push(&mut self, url: &str, kind: LinkKind, applied: AppliedRules) {
        self.urls.push_str(url);
        self.end_link(kind, applied, Hints::default());
    }

    #[cfg(feature = "render")]
    pub(crate) fn extend(&mut self, others: &Self) {
        let own = foldhash::HashSet::from_iter(self.iter().map(|link| link.url));
        for link in Vec::from_iter(others.iter().filter(|link| !own.contains(link.url))) {
            self.urls.push_str(link.url);
            self.end_link(link.kind, link.applied, link.hints);
        }
    }

    pub(super) fn push_href(
        &mut self,
        resolver: &Resolver,
        href: &str,
        kind: LinkKind,
        hints: Hints,
    ) -> Result<(), UrlError> {
        let applied = resolver.resolve(href, &mut self.urls)?;
        self.end_link(kind, applied, hints);
        Ok(())
    }

    pub(super) fn is_full(&self) -> bool {
        self.len() >= MAX_LINKS || self.urls.len() >= MAX_LINK_BYTES
    }

    fn end_link(&mut self, kind: LinkKind, applied: AppliedRules, hints: Hints) {
        let end = self.urls.len();
        self.entries.push(Entry {
            end,
            kind,
            applied,
            hints,
        });
    }
}

/// Links as written. They are resolved last, as a `<base>` also applies to the links before it.
#[derive(Default)]
pub(super) struct Hrefs<'a> {
    pub base: Option<Cow<'a, str>>,
    pub canonical: Option<Cow<'a, str>>,
    pub moved_to: Option<Cow<'a, str>>,
    written: Vec<(Cow<'a, str>, LinkKind, Hints)>,
    overflowed: bool,
    pub keeps_routes: bool,
    /// Where citations are wanted, the words of each link by its index in `written`.
    labels: Vec<(usize, String)>,
}

impl<'a> Hrefs<'a> {
    pub fn push(&mut self, href: Cow<'a, str>, kind: LinkKind, hints: Hints) {
        if self.written.len() < MAX_LINKS {
            self.written.push((href, kind, hints));
        } else {
            self.overflowed = true;
        }
    }

    /// Gives the link that is pushed next these words.
    pub fn label_next(&mut self, label: String) {
        self.labels.push((self.written.len(), label));
    }

    /// Adds an asset, unless it is blank, inline data or a part of this document.
    pub fn push_asset(&mut self, href: Cow<'a, str>) {
        let text = href.trim_ascii();
        let is_data = (text.get(..5)).is_some_and(|start| start.eq_ignore_ascii_case("data:"));
        if !(text.is_empty() || text.starts_with('#') || is_data) {
            self.push(href, LinkKind::Asset, Hints::default());
        }
    }

    /// Fills in the links of the `document` at `url`.
    pub fn resolve(self, url: &str, encoding: &'static Encoding, document: &mut Document) {
        let Ok(mut resolver) = Resolver::new(url, encoding) else {
            document.invalid_links = self.written.len() as u32;
            return;
        };
        let absolute = |resolver: &Resolver, href: Option<Cow<'_, str>>| {
            let mut url = String::new();
            resolver.resolve(&href?, &mut url).ok().map(|_| url)
        };
        if let Some(base) = absolute(&resolver, self.base) {
            resolver = Resolver::new(&base, encoding).unwrap_or(resolver);
        }
        resolver = resolver.keeping_routes(self.keeps_routes);
        document.canonical = document
            .canonical
            .take()
            .or(absolute(&resolver, self.canonical));
        document.moved_to = document
            .moved_to
            .take()
            .or(absolute(&resolver, self.moved_to));

        let links = &mut document.links;
        let likely_bytes = (self.written.iter()).map(|(href, ..)| href.len() + url.len());
        links.urls.reserve(likely_bytes.sum::<usize>().min(1 << 20));
        links.entries.reserve(self.written.len());
        let (mut overflowed, mut growth) = (self.overflowed, 0);
        let mut labels = self.labels.into_iter().peekable();
        for (index, (href, kind, hints)) in self.written.iter().enumerate() {
            // Each new link is journaled with its page's URL, so that counts too.
            if links.is_full() || links.len() * url.len() > MAX_LINK_BYTES {
                overflowed = true;
                break;
            }
            let start = links.urls.len();
            let (count, pushed) = (links.len(), links.push_href(&resolver, href, *kind, *hints));
            if pushed.is_err() {
                document.invalid_links += 1;
            } else if let Some(excess) =
                (links.urls.len() - start).checked_sub(SHORT_LINK + 3 * href.len())
            {
                growth += excess;
                if growth > MAX_GROWTH {
                    // A link to a part of the page itself is no loss.
                    overflowed |= links.urls[start..] != *url;
                    links.entries.pop();
                    links.urls.truncate(start);
                }
            }
            if let Some(citations) = &mut document.citations
                && let Some((_, label)) = labels.next_if(|(of, _)| *of == index)
            {
                match pushed {
                    Ok(()) if links.len() > count => citations.add_link(count, href, label),
                    Ok(()) => {}
                    Err(error) => citations.add_invalid(href, error == UrlError::NotHttp, label),
                }
            }
        }
        document.limit = document.limit.or(overflowed.then_some(Limit::TooManyLinks));
    }
}
