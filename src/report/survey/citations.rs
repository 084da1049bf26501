//! Links whose fragment their page lacks, and links that are no URLs.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::bloom::Fingerprint;
use crate::crawldb::Event;
use crate::page::Citations;
use crate::report::Crawls;
use crate::report::crawls::EventId;
use crate::report::graph::Names;
use crate::store::StoreError;

/// Most links lead to a few pages, so their anchors are kept, up to about so many.
const MOST_CACHED: usize = 1 << 21;
const MOST_REDIRECTS: usize = 10;

/// By what is wrong, as it is written: each source's list of links, and the link's words.
pub type Faults = BTreeMap<String, Vec<(EventId, String)>>;

#[derive(Default)]
pub(super) struct CitationSearch {
    pub anchors: Faults,
    pub malformed: Faults,
    names: Names,
    /// A key's URL, and the anchors of the page that it leads to.
    targets: HashMap<Fingerprint, (String, Citations)>,
    cached: usize,
}

impl CitationSearch {
    /// Takes in the current links of one page.
    pub fn take(
        &mut self,
        crawls: &mut Crawls,
        source: EventId,
        to: &[Fingerprint],
        citations: Citations,
    ) -> Result<(), StoreError> {
        for (href, label) in citations.malformed {
            self.malformed
                .entry(href)
                .or_default()
                .push((source, label));
        }
        for cited in citations
            .links
            .into_iter()
            .filter(|cited| !cited.fragment.is_empty())
        {
            let Some(&key) = to.get(cited.link as usize) else {
                continue;
            };
            if !self.targets.contains_key(&key) {
                let url = self
                    .names
                    .url(crawls, source.dir, key)?
                    .unwrap_or_default()
                    .to_owned();
                let anchors = anchors_at(crawls, &url)?;
                self.cached += 32 + anchors.as_ref().map_or(0, Vec::len);
                if self.cached > MOST_CACHED {
                    (self.targets, self.cached) = Default::default();
                }
                self.targets.insert(
                    key,
                    (
                        url,
                        Citations {
                            anchors,
                            ..Citations::default()
                        },
                    ),
                );
            }
            if let Some((url, _)) = self
                .targets
                .get(&key)
                .filter(|(_, page)| page.lacks(&cited.fragment))
            {
                self.anchors
                    .entry(format!("{url}#{}", cited.fragment))
                    .or_default()
                    .push((source, cited.label));
            }
        }
        Ok(())
    }
}

/// The anchors of the page that a URL leads to, if they are all known.
fn anchors_at(crawls: &mut Crawls, url: &str) -> Result<Option<Vec<u32>>, StoreError> {
    let mut found = crawls.outcome(url)?;
    for _ in 0..MOST_REDIRECTS {
        let Some(target) = found
            .as_ref()
            .and_then(|(_, visit)| visit.page.location.clone())
        else {
            break;
        };
        found = crawls.outcome(&target)?;
    }
    let Some((id, visit)) = found.filter(|(_, visit)| {
        visit.has_content() && !visit.says_not_found && !super::hides_mail(&visit.page.url)
    }) else {
        return Ok(None);
    };
    let index = crawls.histories[id.dir].keys.links(&visit.page.url);
    Ok(match crawls.event_of(id.dir, index)? {
        Some((_, Event::Links { citations, .. })) => {
            citations.and_then(|citations| citations.anchors)
        }
        _ => None,
    })
}
