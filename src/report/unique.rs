//! The pages that have content, in groups of duplicates.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::Crawls;
use super::crawls::EventId;
use crate::bloom::Fingerprint;
use crate::canon::Parts;
use crate::crawldb::Visit;
use crate::output::{Change, Digest};
use crate::page::{Groups, Signature, near_groups};
use crate::store::StoreError;

/// As many as a crawl follows.
const MOST_REDIRECTS: usize = 10;
/// The site's name or a date may come before a heading.
const FIRST_LINES: usize = 3;

/// What it takes to compare a page with others, in few bytes.
struct Candidate {
    id: EventId,
    /// Its key, by the rules of the first directory.
    key: Option<Fingerprint>,
    /// The key of the page that it names as its canonical.
    canonical: Option<Fingerprint>,
    title: Option<u64>,
    has_content: bool,
    signature: Option<Signature>,
    plainness: (usize, usize, u64),
}

pub(super) struct Unique {
    /// Each group with the page to keep first, in the order of their first records.
    pub groups: Vec<Vec<EventId>>,
    /// The pages that a refresh has found to be gone.
    pub gone: Vec<EventId>,
}

impl Unique {
    pub fn of(crawls: &mut Crawls) -> Result<Self, StoreError> {
        let mut gone = Vec::new();
        let (mut pages, mut digests, mut similar) =
            (Vec::new(), Vec::<(Digest, u32)>::new(), Vec::new());
        crawls.each_page::<StoreError>(|crawls, (id, visit)| {
            gone.extend((visit.page.change == Some(Change::Gone)).then_some(id));
            if visit.may_be_duplicate()
                && visit.role.rights().is_document
                && !visit.says_not_found
                && !visit.is_login_form
            {
                let index = pages.len() as u32;
                digests.extend(
                    visit
                        .page
                        .digest
                        .into_iter()
                        .chain(visit.content.map(|kept| kept.digest))
                        .map(|digest| (digest, index)),
                );
                similar.extend(visit.signature.map(|signature| (signature, index)));
                pages.push(Candidate::of(crawls, id, &visit)?);
            }
            Ok(())
        })?;
        let mut groups = Groups::new(pages.len());
        digests.sort_unstable();
        for pair in digests.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            groups.join(pair[0].1, pair[1].1);
        }
        for near in near_groups(&Vec::from_iter(
            similar.iter().map(|&(signature, _)| signature),
        )) {
            near.windows(2).for_each(|pair| {
                groups.join(similar[pair[0] as usize].1, similar[pair[1] as usize].1)
            });
        }
        // A canonical that was not crawled is stood for by the first page that names it.
        let named = HashSet::from_iter(pages.iter().filter_map(|page| page.canonical));
        let own_keys = pages
            .iter()
            .zip(0..)
            .filter_map(|(page, index)| Some((page.key.filter(|key| named.contains(key))?, index)));
        let mut holders = HashMap::from_iter(own_keys);
        for (page, index) in pages.iter().zip(0..) {
            if let Some(holder) = page
                .canonical
                .map(|key| *holders.entry(key).or_insert(index))
                && page.is_twin_of(&pages[holder as usize])
            {
                groups.join(index, holder);
            }
        }
        let groups = groups.into_lists(1).into_iter().map(|group| {
            in_order(
                crawls,
                Vec::from_iter(group.into_iter().map(|index| &pages[index as usize])),
            )
        });
        let groups = groups.collect::<Result<_, _>>()?;
        Ok(Self { groups, gone })
    }
}

/// First comes the canonical, then the page whose title names the content, and then the plainest.
fn in_order(crawls: &Crawls, group: Vec<&Candidate>) -> Result<Vec<EventId>, StoreError> {
    let named = HashSet::from_iter(group.iter().filter_map(|page| page.canonical));
    let titles_differ = group.iter().any(|page| page.title != group[0].title);
    let mut ranked = Vec::with_capacity(group.len());
    for page in &group {
        let is_canonical = page.key.is_some_and(|key| named.contains(&key));
        let heading = match titles_differ && page.has_content {
            true => heading_in_title(crawls, page.id)?,
            false => 0,
        };
        ranked.push((!is_canonical, Reverse(heading), page.plainness, page.id));
    }
    ranked.sort_unstable();
    Ok(ranked.into_iter().map(|(.., id)| id).collect())
}

/// How long the longest of a page's first lines is that its title repeats. A list that shows
/// only one post has that post's content, but not its title.
fn heading_in_title(crawls: &Crawls, id: EventId) -> Result<usize, StoreError> {
    let visit = crawls.visit(id)?;
    let Some((title, kept)) = visit.page.title.as_deref().zip(visit.content) else {
        return Ok(0);
    };
    let text = crawls.histories[id.dir].read_content(kept)?.text;
    let repeated = text
        .lines()
        .take(FIRST_LINES)
        .filter(|line| title.contains(line));
    Ok(repeated.map(str::len).max().unwrap_or(0))
}

/// Of two URLs, the lower is the plainer.
pub(super) fn plainness(url: &str) -> (usize, usize, u64) {
    (
        Parts::of(url).params().count(),
        url.len() + 2 * usize::from(url.starts_with("http:")),
        xxh3_64(url.as_bytes()),
    )
}

impl Candidate {
    fn of(crawls: &mut Crawls, id: EventId, visit: &Visit) -> Result<Self, StoreError> {
        let (page, mut canonical) = (&visit.page, visit.page.canonical.clone());
        for _ in 0..MOST_REDIRECTS {
            let elsewhere = canonical.as_ref().filter(|url| **url != page.url);
            let outcome = elsewhere
                .map(|url| crawls.outcome(url))
                .transpose()?
                .flatten();
            let Some(target) = outcome.and_then(|(_, visit)| visit.page.location) else {
                break;
            };
            canonical = Some(target);
        }
        Ok(Self {
            id,
            key: crawls.histories[0].key(&page.url),
            canonical: canonical.and_then(|url| crawls.histories[0].key(&url)),
            title: page.title.as_ref().map(|title| xxh3_64(title.as_bytes())),
            has_content: visit.content.is_some(),
            signature: visit
                .content
                .and_then(|kept| kept.signature)
                .or(visit.signature),
            plainness: plainness(&page.url),
        })
    }

    /// Many sites name their home page, or the first page of a list, as the canonical of other pages. So a
    /// canonical is believed only where the texts bear it out or, if those are not known, the titles.
    fn is_twin_of(&self, other: &Self) -> bool {
        match self.signature.zip(other.signature) {
            Some((ours, theirs)) => ours.is_related(theirs),
            None => self.title == other.title,
        }
    }
}
