//! What an audit looks for, found in one pass over the journals and a few looks back.
//!
//! A survey keeps ids and not text, so it takes some tens of bytes a page. A table reads the
//! text of just the rows that it shows.

mod canonicals;
mod citations;
mod copies;
mod links;
mod orphans;
mod pages;
mod params;
mod patterns;
mod suggestions;
mod timeline;
mod traps;

use std::cmp::Reverse;

use enum_map::EnumMap;
use foldhash::HashMap;

pub(super) use canonicals::Conflict;
pub(super) use citations::Faults;
pub(super) use copies::Copies;
pub(super) use links::{Broken, Redirect};
pub(super) use pages::{PageFindings, Texts};
pub use params::Subject;
pub(super) use patterns::PatternCounts;
pub use suggestions::Suggestion;
pub(super) use timeline::{Sample, Timeline};
pub(super) use traps::Trap;

use super::crawls::EventId;
use super::stats::PageCounts;
use super::{Crawls, Diagnosis, ReportError, Stats};
use crate::canon::{Parts, Rule};
use crate::crawldb::{Event, Visit};
use crate::learn::Yield;
use crate::output::{Change, Digest};
use crate::page::Signature;
use crate::scope::{Reason, Role};
use crate::settings::Settings;
use crate::store::StoreError;
use citations::CitationSearch;
use links::SourceSearch;
use suggestions::Evidence;

/// The findings on one or more crawls, for [`Survey::write_html`] and [`Table`](super::Table).
pub struct Survey {
    pub(super) settings: Vec<Settings>,
    pub(super) stats: Stats,
    pub(super) diagnosis: Option<Diagnosis>,
    pub(super) suggestions: Vec<Suggestion>,
    /// The lines of a config file that apply the suggestions.
    pub(super) config: String,
    pub(super) timelines: Vec<Timeline>,
    /// Here and in the groups, the largest come first.
    pub(super) hosts: Vec<(String, HostCounts)>,
    pub(super) patterns: Vec<(String, PatternCounts)>,
    pub(super) duplicates: Vec<Copies>,
    pub(super) similar: Vec<Copies>,
    pub(super) conflicts: Vec<Conflict>,
    pub(super) redirects: Vec<Redirect>,
    pub(super) broken: Vec<Broken>,
    pub(super) unchecked: Vec<Broken>,
    pub(super) anchors: Faults,
    pub(super) malformed: Faults,
    pub(super) traps: Vec<Trap>,
    pub(super) pages: PageFindings,
    pub(super) lists: Lists,
}

/// The findings that need no more than a look at one event.
#[derive(Default)]
pub(super) struct Lists {
    pub merged: EnumMap<Rule, Vec<EventId>>,
    pub not_fetched: EnumMap<Reason, Vec<EventId>>,
    pub sitemap_only: Vec<EventId>,
    /// The last reading of each, if that had a problem.
    pub bad_sitemaps: Vec<EventId>,
    pub changed: EnumMap<Change, Vec<EventId>>,
    /// How many of those their last check found. A page stays gone, but that is news only once.
    pub news: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct HostCounts {
    /// Its first record that is no asset and no outside link.
    pub first: Option<EventId>,
    pub pages: u64,
    pub redirects: u64,
    pub broken: u64,
    pub bytes: u64,
}

/// What the first pass gathers.
#[derive(Default)]
struct Gathered {
    lists: Lists,
    counts: PageCounts,
    evidence: Evidence,
    patterns: patterns::Patterns,
    digests: foldhash::HashSet<u64>,
    hosts: HashMap<String, HostCounts>,
    bodies: Vec<(Digest, EventId)>,
    texts: Vec<(Digest, EventId, Signature)>,
    bad_sitemaps: HashMap<String, EventId>,
    conflicts: Vec<Conflict>,
    redirects: Vec<EventId>,
    broken: Vec<EventId>,
    unchecked: Vec<EventId>,
    pages: PageFindings,
    with_query: Vec<EventId>,
    has_links: bool,
    is_shared: bool,
    /// The URL of the last record that was its page's latest.
    last_page: Option<String>,
    /// The lists of links that came right after such a record, and so need no looking up.
    current_links: Vec<EventId>,
}

impl Survey {
    /// Reads the crawls through.
    pub fn of(crawls: &mut Crawls) -> Result<Self, ReportError> {
        let settings = crawls.settings()?;
        let (mut all, mut timelines) = (Gathered::default(), Vec::new());
        for dir in 0..crawls.histories.len() {
            let mut timeline = Timeline::default();
            for commit in crawls.histories[dir].commits()? {
                let commit = commit?;
                timeline.add(&commit);
                for (offset, entry) in commit.events {
                    all.take(crawls, EventId { dir, offset }, entry.event)?;
                }
            }
            timelines.push(timeline);
        }

        if all.is_shared && !all.lists.sitemap_only.is_empty() {
            orphans::drop_forwarded(crawls, &mut all.lists.sitemap_only)?;
        }
        let redirects = links::follow_redirects(crawls, &all.redirects, &all.broken)?;
        let mut wanted = [&all.broken[..], &all.unchecked].concat();
        wanted.sort_unstable();
        let (mut sources, mut citations) = (
            SourceSearch::new(crawls, &wanted, &redirects)?,
            CitationSearch::default(),
        );
        if all.has_links
            && (!wanted.is_empty() || settings.iter().any(|settings| settings.check_links))
        {
            crawls.skim(|crawls, id, entry| {
                let Event::Links {
                    from,
                    to,
                    citations: cited,
                } = entry
                else {
                    return Ok(());
                };
                let hits = sources.hits(&from, &to);
                if (!hits.is_empty() || cited.is_some())
                    && (all.current_links.binary_search(&id).is_ok()
                        || crawls.links_are_current(id, &from)?)
                {
                    sources.add(crawls, id, &from, hits);
                    cited.map_or(Ok(()), |cited| citations.take(crawls, id, &to, cited))?;
                }
                Ok(())
            })?;
        }
        let (unchecked, broken) = sources
            .finish()
            .into_iter()
            .partition(|one| all.unchecked.binary_search(&one.page).is_ok());
        let mut savings = all.evidence.conclude(crawls);
        if !savings.is_empty() {
            (all.with_query.iter()).try_for_each(|&id| savings.take(crawls, id))?;
        }

        let mut hosts = Vec::from_iter(all.hosts);
        hosts.sort_unstable_by(|(a, of_a), (b, of_b)| {
            (of_b.first.is_some(), of_b.pages, a).cmp(&(of_a.first.is_some(), of_a.pages, b))
        });
        all.lists.bad_sitemaps.extend(all.bad_sitemaps.values());
        all.lists.bad_sitemaps.sort_unstable();
        Ok(Self {
            stats: all.counts.into_stats(crawls)?,
            diagnosis: Diagnosis::of(crawls)?,
            config: savings.config(&settings),
            suggestions: savings.finish(),
            duplicates: copies::same_bodies(crawls, all.bodies)?,
            similar: copies::similar_texts(crawls, all.texts)?,
            patterns: all.patterns.finish(),
            conflicts: all.conflicts,
            broken,
            unchecked,
            anchors: citations.anchors,
            malformed: citations.malformed,
            traps: traps::of(
                crawls,
                all.lists
                    .not_fetched
                    .iter()
                    .filter(|(reason, _)| reason.is_trap()),
            )?,
            pages: all.pages.finish(),
            lists: all.lists,
            settings,
            timelines,
            hosts,
            redirects,
        })
    }

    /// The counts, with each page once.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }

    /// The parameters that never changed a page, those that would save most first.
    pub fn suggestions(&self) -> &[Suggestion] {
        &self.suggestions
    }
}

impl Gathered {
    fn take(&mut self, crawls: &mut Crawls, id: EventId, event: Event) -> Result<(), StoreError> {
        match event {
            Event::Recorded(visit) if crawls.is_latest(id, &visit)? => {
                self.take_page(crawls, id, &visit)?;
                self.last_page = Some(visit.page.url);
            }
            Event::Links { from, .. } => {
                self.has_links = true;
                if self.last_page.take() == Some(from) {
                    self.current_links.push(id);
                }
            }
            Event::NotFetched {
                reason, ref task, ..
            } if crawls.histories[id.dir].is_current(id.offset, &event)? => {
                self.lists.not_fetched[reason].push(id);
                if task.hints.is_outside && reason != Reason::Excluded {
                    self.unchecked.push(id);
                }
                if reason.is_learned() || reason.is_trap() {
                    self.patterns.add(
                        &task.url,
                        PatternCounts {
                            held: 1,
                            ..PatternCounts::default()
                        },
                    );
                }
            }
            Event::Merged { task, rule, .. } => {
                // It may have been requested after all, as a redirect's target or a stand-in.
                let history = &mut crawls.histories[id.dir];
                if history.state_of(history.keys.record(&task.url))?.is_none() {
                    self.lists.merged[rule].push(id);
                }
            }
            Event::Sitemap { task, problem, .. } => {
                match problem {
                    Some(_) => self.bad_sitemaps.insert(task.url, id),
                    None => self.bad_sitemaps.remove(&task.url),
                };
            }
            Event::Forwarded(_) => self.is_shared = true,
            _ => {}
        }
        Ok(())
    }

    fn take_page(
        &mut self,
        crawls: &mut Crawls,
        id: EventId,
        visit: &Visit,
    ) -> Result<(), StoreError> {
        let page = &visit.page;
        self.counts.add(visit);
        let name = Parts::of(&page.url).authority();
        let host = match self.hosts.get_mut(name) {
            Some(host) => host,
            None => self.hosts.entry(name.into()).or_default(),
        };
        host.first = host
            .first
            .or((visit.role.rights().is_document).then_some(id));
        host.pages += 1;
        host.bytes += page.bytes;
        self.pages.take(crawls, id, visit)?;
        if is_unchecked(visit) {
            self.unchecked.push(id);
        } else if is_broken(visit) && !hides_mail(&page.url) {
            host.broken += 1;
            self.broken.push(id);
        } else if page.location.is_some() {
            host.redirects += 1;
            self.redirects.push(id);
        }
        if let Some(digest) = page.digest.filter(|_| visit.may_be_duplicate()) {
            self.bodies.push((digest, id));
            (self.texts).extend(visit.signature.map(|text| (digest, id, text)));
        }
        if page.url.contains('?') {
            self.with_query.push(id);
            self.evidence.compare(crawls, id, visit)?;
        }
        let is_new = page
            .digest
            .is_some_and(|digest| self.digests.insert(digest.0 as u64));
        let finding = visit.finding.as_ref().filter(|_| visit.previous.is_none());
        let distinct = visit.has_content()
            && finding.map_or(is_new, |finding| finding.brought != Yield::Nothing);
        self.patterns.add(
            &page.url,
            PatternCounts {
                requests: 1,
                distinct: distinct.into(),
                held: 0,
            },
        );
        self.conflicts.extend(Conflict::of(crawls, id, visit)?);
        if visit.role == Role::Listed && !orphans::is_linked(crawls, &page.url)? {
            self.lists.sitemap_only.push(id);
        }
        if let Some(change) = page.change.filter(|&change| change != Change::Unchanged) {
            self.lists.news += usize::from(
                visit
                    .change_log
                    .is_none_or(|log| log.changed_in == log.checked_in),
            );
            self.lists.changed[change].push(id);
        }
        Ok(())
    }
}

/// Whether a visitor gets no page: no reply, an error status, or a redirect that leads nowhere.
fn is_broken(visit: &Visit) -> bool {
    match visit.effective_status {
        None | Some(400..) => !is_unchecked(visit),
        Some(300..=399) => visit.page.error.is_some(),
        Some(_) => false,
    }
}

/// Whether a site is out of this machine's reach, or is outside the crawl and has turned it away. That says nothing of the link.
fn is_unchecked(visit: &Visit) -> bool {
    visit.lacked_route
        || visit.page.outside && (visit.is_refusal() || visit.effective_status == Some(429))
}

/// A CDN puts such links in place of mail addresses, and its script turns them back.
fn hides_mail(url: &str) -> bool {
    Parts::of(url)
        .path()
        .starts_with("/cdn-cgi/l/email-protection")
}

fn largest_first(groups: impl Iterator<Item = Vec<EventId>>) -> Vec<Vec<EventId>> {
    let mut groups = Vec::from_iter(groups);
    groups.sort_unstable_by_key(|group| (Reverse(group.len()), group.first().copied()));
    groups
}
