//! Pages that only a sitemap names.

use foldhash::{HashMap, HashSet};

use crate::crawldb::{Event, Forward, Index};
use crate::report::Crawls;
use crate::report::crawls::EventId;
use crate::scope::Role;
use crate::store::StoreError;

/// Whether anything but a sitemap led to a URL, in any directory.
pub(super) fn is_linked(crawls: &mut Crawls, url: &str) -> Result<bool, StoreError> {
    for history in &mut crawls.histories {
        let Some(key) = history.key(url) else {
            continue;
        };
        if history.state_of(Index::Linked.on(key))?.is_some()
            || history
                .state_of(key)?
                .is_some_and(|state| !state.status().listed)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A worker of a shared crawl cannot tell that a link leads to a page that a sitemap brought in,
/// and makes no note of it. The links that it sent to Redis show it.
pub(super) fn drop_forwarded(
    crawls: &mut Crawls,
    pages: &mut Vec<EventId>,
) -> Result<(), StoreError> {
    let mut by_key = HashMap::default();
    for &page in pages.iter() {
        let url = crawls.visit(page)?.page.url;
        let keys = crawls.histories.iter().filter_map(|one| one.key(&url));
        by_key.extend(keys.map(|key| (key, page)));
    }
    let mut linked = HashSet::default();
    crawls.each_event::<StoreError>(|crawls, id, event| {
        let Event::Forwarded(links) = event else {
            return Ok(());
        };
        for Forward { task, .. } in links {
            let source = |url: String| crawls.histories[id.dir].key(&url);
            if let Some(&page) = by_key.get(&task.key)
                && task.role != Role::Listed
                && task.referrer.and_then(source) != Some(task.key)
            {
                linked.insert(page);
            }
        }
        Ok(())
    })?;
    pages.retain(|page| !linked.contains(page));
    Ok(())
}
