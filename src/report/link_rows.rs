//! The rows of the tables about links that do not work, each with its sources.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::Crawls;
use super::crawls::EventId;
use super::rows::{Listed, meaning, task};
use super::survey::{Broken, Faults};
use super::table::Sink;
use super::writers::or_empty;
use crate::crawldb::Event;
use crate::store::StoreError;

pub(super) fn list_broken(all: &[Broken], crawls: &Crawls, sink: &mut impl Sink) -> Listed {
    for broken in sink.rows(all) {
        let cells = match crawls.event(broken.page)? {
            Event::NotFetched { task, reason, .. } => {
                vec![task.url, String::new(), reason.describe().into()]
            }
            event => {
                let visit = event
                    .into_visit()
                    .ok_or_else(|| crawls.damaged(broken.page))?;
                let challenge = visit.is_success().then(|| "a challenge or a login".into());
                let problem = visit
                    .page
                    .error
                    .or(challenge)
                    .unwrap_or_else(|| meaning(visit.effective_status).into());
                vec![visit.page.url, or_empty(visit.effective_status), problem]
            }
        };
        for source in sink.group(cells, &broken.sources)? {
            let (event, target) = (
                crawls.event(source.named_at)?,
                task(crawls, source.target)?.url,
            );
            let label = match (&event, crawls.histories[source.named_at.dir].key(&target)) {
                (
                    Event::Links {
                        to,
                        citations: Some(citations),
                        ..
                    },
                    Some(key),
                ) => citations
                    .links
                    .iter()
                    .find(|cited| to.get(cited.link as usize) == Some(&key))
                    .map(|cited| cited.label.clone()),
                _ => None,
            };
            sink.member(vec![
                source_of(event),
                or_empty((source.target != broken.page).then_some(target)),
                or_empty(label),
            ])?;
        }
    }
    Ok(())
}

/// The pages with broken links, those with the most first.
pub(super) fn list_sources(all: &[Broken], crawls: &Crawls, sink: &mut impl Sink) -> Listed {
    let (mut by_event, mut by_page) = (
        HashMap::<EventId, usize>::default(),
        HashMap::<String, usize>::default(),
    );
    all.iter()
        .flat_map(|broken| &broken.sources)
        .for_each(|source| *by_event.entry(source.named_at).or_default() += 1);
    for (id, count) in by_event {
        *by_page.entry(source_at(crawls, id)?).or_default() += count;
    }
    let mut pages = Vec::from_iter(
        by_page
            .into_iter()
            .map(|(page, count)| (Reverse(count), page)),
    );
    pages.sort_unstable();
    Ok(sink
        .rows(&pages)
        .iter()
        .try_for_each(|(Reverse(count), page)| sink.row(vec![page.clone(), count.to_string()]))?)
}

pub(super) fn list_faults(faults: &Faults, crawls: &Crawls, sink: &mut impl Sink) -> Listed {
    let mut faults = Vec::from_iter(faults);
    faults.sort_by_key(|(_, sources)| Reverse(sources.len()));
    for &(link, sources) in sink.rows(&faults) {
        for (id, label) in sink.group(vec![link.clone()], sources)? {
            sink.member(vec![source_at(crawls, *id)?, label.clone()])?;
        }
    }
    Ok(())
}

fn source_at(crawls: &Crawls, id: EventId) -> Result<String, StoreError> {
    crawls.event(id).map(source_of)
}

/// A list of links is its page's, and any other event names its referrer.
fn source_of(event: Event) -> String {
    match event {
        Event::Links { from, .. } => from,
        other => or_empty(other.into_task().and_then(|task| task.referrer)),
    }
}
