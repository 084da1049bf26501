//! One URL: its key, and what a crawl did with it.

use serde::Serialize;

use super::crawls::effective_page;
use super::{Crawls, ReportError};
use crate::canon::{KeyRules, Normalizer, Parts, Rule, UrlError, request_url, without_www};
use crate::crawldb::{Event, Index, Task};
use crate::learn::Evidence;
use crate::output::Page;
use crate::scope::{Reason, Role};

/// How a URL comes to its key.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    /// The URL as it would be requested.
    pub url: String,
    /// The spelling that stands for its page.
    pub key: String,
    /// The rules that changed something, weakest first.
    pub rules: Vec<Rule>,
}

/// What became of a URL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// No seed, link, redirect or sitemap led to its page.
    #[default]
    NeverSeen,
    /// It was skipped.
    Skipped,
    /// A limit or a trap keeps it back.
    Held,
    /// It waits to be fetched.
    Queued,
    /// Another spelling stands for it.
    Merged,
    /// It was read as a sitemap, which gets no record.
    Sitemap,
    /// It has a record.
    Fetched,
}

/// All that a crawl knows of one URL.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Trace {
    /// What became of it.
    pub fate: Fate,
    /// The spelling that stands for it, and the rule that merges the two.
    pub merged_into: Option<Spelling>,
    /// Why it is skipped or held, or the spelling that stands for it is.
    pub reason: Option<Reason>,
    /// For a hold that was learned: the kind of URL, and what that kind had brought.
    pub evidence: Option<Evidence>,
    /// Its latest record, or that of the spelling that stands for it.
    pub page: Option<Page>,
    /// Whether its page waits to be fetched, perhaps once more.
    pub queued: bool,
    /// What went wrong with it as a sitemap.
    pub problem: Option<String>,
    /// Whether it is a seed, or the spelling that stands for it is.
    pub seed: bool,
    /// The first spelling of its key that was skipped, if that is another.
    pub refused: Option<Refusal>,
    /// The spellings that were merged into its key, oldest first.
    pub spellings: Vec<Spelling>,
    /// The pages, sitemaps and redirects that lead to it, in any spelling.
    pub linked_from: Vec<String>,
    /// For a URL that was never seen: the same under another scheme, `www.` or last slash, if that was.
    pub lookalikes: Vec<String>,
    /// Whether `linked_from` is complete. Without `--links` it has only the first source.
    pub all_links: bool,
}

/// A spelling, and the rule that merges it with another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[allow(missing_docs)]
pub struct Spelling {
    pub url: String,
    pub rule: Option<Rule>,
}

/// A spelling that was skipped.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs)]
pub struct Refusal {
    pub url: String,
    pub reason: Reason,
}

impl Explanation {
    /// Runs `rules` over an absolute http(s) URL.
    pub fn of(url: &str, rules: &KeyRules) -> Result<Self, UrlError> {
        let requested = request_url(url)?;
        // A password is no part of a request URL, and must not be shown as part of a key.
        let mut text = url.to_owned();
        if let Ok(mut parsed) = url::Url::parse(url)
            && (!parsed.username().is_empty() || parsed.password().is_some())
        {
            parsed.set_username("").and(parsed.set_password(None)).ok();
            text = parsed.into();
        }
        let key = Normalizer::new(rules).key(&text)?;
        Ok(Self {
            url: requested,
            rules: key.fired.iter().collect(),
            key: key.text.into_owned(),
        })
    }
}

impl Crawls {
    /// What became of a URL. Of several directories, the one that got furthest with it tells.
    pub fn trace(&mut self, url: &str) -> Result<Trace, ReportError> {
        let url = &self.page_url(url)?;
        let mut traces = Vec::new();
        for dir in 0..self.histories.len() {
            traces.push(self.trace_in(dir, url)?);
        }
        traces.sort_by_key(|trace| trace.fate);
        let mut trace = traces.pop().unwrap_or_default();
        for other in traces {
            trace.linked_from.extend(other.linked_from);
            trace.spellings.extend(other.spellings);
        }
        if trace.fate == Fate::NeverSeen {
            trace.lookalikes = self.seen_among(lookalikes(url))?;
        }
        trace.all_links = self
            .settings()?
            .iter()
            .all(|settings| settings.keeps_links());
        if trace.all_links && trace.fate != Fate::NeverSeen {
            self.find_linkers(url, &mut trace.linked_from)?;
            // The journal's order would change with each refresh.
            trace.linked_from.sort();
        }
        let mut named = foldhash::HashSet::default();
        (trace.linked_from).retain(|source| named.insert(source.clone()));
        named.clear();
        (trace.spellings).retain(|spelling| named.insert(spelling.url.clone()));
        Ok(trace)
    }

    fn seen_among(&mut self, urls: Vec<String>) -> Result<Vec<String>, ReportError> {
        let mut seen = Vec::new();
        for url in urls.iter().filter_map(|url| request_url(url).ok()) {
            for dir in 0..self.histories.len() {
                if self.trace_in(dir, &url)?.fate != Fate::NeverSeen {
                    seen.push(url);
                    break;
                }
            }
        }
        Ok(seen)
    }

    pub(super) fn trace_in(&mut self, dir: usize, url: &str) -> Result<Trace, ReportError> {
        let keys = self.histories[dir].keys.clone();
        let (key, applied) = keys.of(url)?;
        let mut holder = self.event_of(dir, key)?;
        if holder.is_none() {
            let refreshes = self.histories[dir].progress.totals.refreshes;
            holder = self.event_of(dir, keys.sitemap(url, refreshes))?;
        }

        let mut trace = Trace::default();
        if let Some((_, event)) = holder
            && let Some(task) = trace.take_holder(event)
        {
            let own = self.record(url)?;
            if task.url != url && own.is_none() {
                let theirs = keys.of(&task.url)?.1;
                trace.fate = Fate::Merged;
                trace.merged_into = Some(Spelling {
                    url: task.url.clone(),
                    rule: applied.merging(theirs),
                });
                trace.page = self
                    .record(&task.url)?
                    .map(|(_, v)| effective_page(*v))
                    .or(trace.page);
            }
            trace.note_source(task);
        }
        if let Some((_, visit)) = self.record(url)? {
            trace.fate = Fate::Fetched;
            trace.linked_from.extend(visit.page.referrer.clone());
            trace.page = Some(effective_page(*visit));
        }
        if let Some((_, Event::NotFetched { task, reason, .. })) =
            self.event_of(dir, Index::Skipped.on(key))?
        {
            trace.take_skip(url, task, reason);
        }
        if let Some((_, Event::Linked { from, .. })) = self.event_of(dir, Index::Linked.on(key))? {
            trace.linked_from.push(from);
        }

        let mut next = self
            .event_of(dir, Index::Merged.on(key))?
            .map(|(_, event)| event);
        while let Some(Event::Merged {
            task,
            rule,
            earlier,
        }) = next
        {
            if task.url == url {
                trace.linked_from.extend(task.referrer);
            }
            let (url, rule) = (task.url, Some(rule));
            trace.spellings.push(Spelling { url, rule });
            next = earlier
                .map(|at| self.histories[dir].event(at))
                .transpose()?;
        }
        trace.spellings.reverse();
        Ok(trace)
    }
}

/// The URLs that people type one for another, though they are different pages to a crawl.
fn lookalikes(url: &str) -> Vec<String> {
    let parts = Parts::of(url);
    let (host, path) = (parts.authority(), parts.path());
    let query = &parts.path_and_query()[path.len()..];
    let (host, path) = (without_www(host), path.trim_suffix('/'));
    let slashes = if path.is_empty() {
        &["/"][..]
    } else {
        &["", "/"]
    };
    (["https://", "http://", "https://www.", "http://www."].iter())
        .flat_map(|start| {
            slashes
                .iter()
                .map(move |slash| format!("{start}{host}{path}{slash}{query}"))
        })
        .collect()
}

impl Trace {
    /// Takes in the event that the URL's key points at.
    fn take_holder(&mut self, event: Event) -> Option<Task> {
        self.fate = match &event {
            Event::Queued { .. } => Fate::Queued,
            Event::NotFetched {
                reason, evidence, ..
            } => {
                (self.reason, self.evidence) = (Some(*reason), evidence.clone());
                Fate::Held
            }
            Event::Sitemap { problem, .. } => {
                self.problem.clone_from(problem);
                Fate::Sitemap
            }
            // A redirect has no record until its chain ends.
            Event::Recorded(visit) | Event::Redirected { visit, .. } => {
                self.page = Some(effective_page(*visit.clone()));
                Fate::Fetched
            }
            _ => return None,
        };
        self.queued = self.fate == Fate::Queued;
        event.into_task()
    }

    /// A skip is kept apart from the key, which another spelling may have all the same.
    fn take_skip(&mut self, url: &str, task: Task, reason: Reason) {
        let is_own = task.url == url;
        if !is_own {
            let url = task.url.clone();
            self.refused = Some(Refusal { url, reason });
        }
        if self.fate == Fate::NeverSeen || is_own && self.fate == Fate::Merged {
            (self.fate, self.reason) = (Fate::Skipped, Some(reason));
            self.note_source(task);
        }
    }

    fn note_source(&mut self, task: Task) {
        self.seed |= task.role == Role::Seed && task.referrer.is_none();
        self.linked_from.extend(task.referrer);
    }
}
