//! Groups of pages with the same body or nearly the same text, and which page of each to keep.

use super::largest_first;
use crate::output::Digest;
use crate::page::{Signature, near_groups};
use crate::report::Crawls;
use crate::report::crawls::EventId;
use crate::report::unique::plainness;
use crate::store::StoreError;

pub struct Copies {
    /// The one to keep comes first: the canonical, or else the plainest URL.
    pub pages: Vec<EventId>,
    /// How many of the others do not name it as their canonical yet.
    pub to_fix: usize,
}

pub(super) fn same_bodies(
    crawls: &Crawls,
    mut bodies: Vec<(Digest, EventId)>,
) -> Result<Vec<Copies>, StoreError> {
    bodies.sort_unstable();
    let groups = bodies
        .chunk_by(|a, b| a.0 == b.0)
        .filter(|group| group.len() > 1);
    judge(
        crawls,
        largest_first(groups.map(|group| group.iter().map(|&(_, id)| id).collect())),
    )
}

/// The first page with a body stands for its exact copies, which are a finding of their own.
pub(super) fn similar_texts(
    crawls: &Crawls,
    mut texts: Vec<(Digest, EventId, Signature)>,
) -> Result<Vec<Copies>, StoreError> {
    texts.sort_unstable_by_key(|&(digest, id, _)| (digest, id));
    texts.dedup_by_key(|&mut (digest, ..)| digest);
    texts.sort_unstable_by_key(|&(_, id, _)| id);
    let (ids, signatures): (Vec<_>, Vec<_>) =
        texts.into_iter().map(|text| (text.1, text.2)).unzip();
    let of_group = |group: Vec<u32>| group.iter().map(|&at| ids[at as usize]).collect();
    judge(
        crawls,
        largest_first(near_groups(&signatures).into_iter().map(of_group)),
    )
}

/// Those with work to do come first.
fn judge(crawls: &Crawls, groups: Vec<Vec<EventId>>) -> Result<Vec<Copies>, StoreError> {
    let copies = |mut pages: Vec<EventId>| {
        // For each page: its key, that of its canonical, and how plain its URL is.
        let describe = |&id: &EventId| {
            let (page, key) = (crawls.visit(id)?.page, |url: &str| {
                crawls.histories[0].key(url)
            });
            Ok((
                key(&page.url),
                page.canonical.as_deref().and_then(key),
                plainness(&page.url),
            ))
        };
        let all = pages
            .iter()
            .map(describe)
            .collect::<Result<Vec<_>, StoreError>>()?;
        let named =
            foldhash::HashSet::from_iter(all.iter().filter_map(|&(_, canonical, _)| canonical));
        let first = (0..all.len())
            .min_by_key(|&at| {
                (
                    !all[at].0.is_some_and(|key| named.contains(&key)),
                    all[at].2,
                )
            })
            .unwrap_or(0);
        let canonical = all[first].1.or(all[first].0);
        pages[..=first].rotate_right(1);
        Ok(Copies {
            pages,
            to_fix: (0..all.len())
                .filter(|&at| at != first && all[at].1 != canonical)
                .count(),
        })
    };
    let mut groups = groups
        .into_iter()
        .map(copies)
        .collect::<Result<Vec<_>, StoreError>>()?;
    groups.sort_by_key(|copies| copies.to_fix == 0);
    Ok(groups)
}
