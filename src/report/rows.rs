//! A survey's findings as rows of text, in the order of [`Table::columns`].

use std::cmp::Reverse;

use http::StatusCode;

use super::crawls::EventId;
use super::table::Sink;
use super::writers::or_empty;
use super::{Crawls, ReportError, Survey, Table};
use crate::canon::Rule;
use crate::crawldb::{Event, Progress, Task};
use crate::store::StoreError;

macro_rules! cells {
    ($($cell:expr),*) => { vec![$($cell.to_string()),*] };
}

type Listed = Result<(), ReportError>;

impl Survey {
    /// Gives a table's rows to `sink`. The link graph is no part of a survey, and has none here.
    pub(super) fn list(&self, table: Table, crawls: &mut Crawls, sink: &mut impl Sink) -> Listed {
        match table {
            Table::Suggestions => self.list_suggestions(sink),
            Table::Rules => self.list_rules(sink),
            Table::Merged => self.list_merged(crawls, sink),
            Table::Filter => list_layers(crawls, sink),
            Table::Hosts => self.list_hosts(sink),
            Table::Patterns => {
                let mut rows = sink.rows(&self.patterns).iter();
                Ok(rows.try_for_each(|(pattern, of)| {
                    sink.row(cells![pattern, of.requests, of.distinct, of.held])
                })?)
            }
            Table::Statuses => self.list_statuses(sink),
            Table::Duplicates => list_groups((1..).zip(&self.duplicates), crawls, sink),
            Table::Similar => list_groups((1..).zip(&self.similar), crawls, sink),
            Table::Canonicals => self.list_conflicts(crawls, sink),
            Table::Redirects => self.list_redirects(crawls, sink),
            Table::Broken => self.list_broken(crawls, sink),
            Table::Skips | Table::Traps => self.list_stopped(table, crawls, sink),
            Table::SitemapOnly => self.list_sitemap_only(crawls, sink),
            Table::SitemapProblems => self.list_bad_sitemaps(crawls, sink),
            Table::Changes => list_groups(self.lists.changed.iter(), crawls, sink),
            Table::Links => Ok(()),
        }
    }

    fn list_suggestions(&self, sink: &mut impl Sink) -> Listed {
        for one in sink.rows(&self.suggestions) {
            let cells = cells![one.subject.host, one.entry(), one.pairs, one.requests_saved];
            for [first, second] in sink.group(cells, std::slice::from_ref(&one.example))? {
                sink.member(cells![second, first])?;
            }
        }
        Ok(())
    }

    fn list_rules(&self, sink: &mut impl Sink) -> Listed {
        let mut counts = Vec::from_iter(&self.stats.duplicates);
        counts.sort_by_key(|&(_, count)| Reverse(count));
        for &(name, count) in sink.rows(&counts) {
            let rule = Rule::ALL.into_iter().find(|rule| rule.name() == *name);
            let meaning = rule.map_or(
                "spelled just as before, so it needs no rule",
                Rule::describe,
            );
            sink.row(cells![name, count, meaning])?;
        }
        Ok(())
    }

    fn list_merged(&self, crawls: &mut Crawls, sink: &mut impl Sink) -> Listed {
        for &(rule, ids) in sink.rows(&filled(self.lists.merged.iter())) {
            for &id in sink.group(cells![rule], ids)? {
                let merged = task(crawls, id)?;
                let holder = crawls.event_of(id.dir, merged.key)?;
                let into = match holder.and_then(|(_, event)| event.into_task()) {
                    Some(holder) => Some(holder.url),
                    // In a shared crawl another worker may have it.
                    None => crawls
                        .outcome(&merged.url)?
                        .map(|(_, visit)| visit.page.url),
                };
                sink.member(vec![merged.url, or_empty(into), or_empty(merged.referrer)])?;
            }
        }
        Ok(())
    }

    fn list_hosts(&self, sink: &mut impl Sink) -> Listed {
        for (host, of) in sink.rows(&self.hosts) {
            sink.row(cells![host, of.pages, of.redirects, of.broken, of.bytes])?;
        }
        Ok(())
    }

    fn list_statuses(&self, sink: &mut impl Sink) -> Listed {
        let statuses = self.stats.statuses.iter();
        let mut counts = Vec::from_iter(statuses.map(|(&status, &count)| (Some(status), count)));
        let silent = self.stats.pages - self.stats.statuses.values().sum::<u64>();
        counts.extend((silent > 0).then_some((None, silent)));
        for &(status, count) in sink.rows(&counts) {
            sink.row(cells![or_empty(status), meaning(status), count])?;
        }
        Ok(())
    }

    fn list_conflicts(&self, crawls: &Crawls, sink: &mut impl Sink) -> Listed {
        for conflict in sink.rows(&self.conflicts) {
            let page = crawls.visit(conflict.page)?.page;
            sink.row(cells![page.url, or_empty(page.canonical), conflict.problem])?;
        }
        Ok(())
    }

    fn list_redirects(&self, crawls: &Crawls, sink: &mut impl Sink) -> Listed {
        for chain in sink.rows(&self.redirects) {
            let end = chain.end.map(|end| crawls.visit(end)).transpose()?;
            let (url, status) = (
                crawls.visit(chain.hops[0])?.page.url,
                or_empty(end.and_then(|end| end.effective_status)),
            );
            for &hop in sink.group(cells![url, chain.hops.len(), status], &chain.hops)? {
                let hop = crawls.visit(hop)?;
                sink.member(vec![
                    or_empty(hop.effective_status),
                    or_empty(hop.page.location),
                ])?;
            }
        }
        Ok(())
    }

    fn list_broken(&self, crawls: &Crawls, sink: &mut impl Sink) -> Listed {
        for broken in sink.rows(&self.broken) {
            let visit = crawls.visit(broken.page)?;
            let (status, page) = (visit.effective_status, visit.page);
            let problem = page.error.unwrap_or_else(|| meaning(status).into());
            let cells = vec![page.url, or_empty(status), problem];
            for source in sink.group(cells, &broken.sources)? {
                let from = match crawls.event(source.named_at)? {
                    Event::Links { from, .. } => from,
                    other => or_empty(other.into_task().and_then(|task| task.referrer)),
                };
                let redirect = (source.target != broken.page).then(|| task(crawls, source.target));
                let through = redirect.transpose()?.map(|redirect| redirect.url);
                sink.member(vec![from, or_empty(through)])?;
            }
        }
        Ok(())
    }

    fn list_stopped(&self, table: Table, crawls: &Crawls, sink: &mut impl Sink) -> Listed {
        let mut reasons = filled(self.lists.not_fetched.iter());
        reasons.retain(|(reason, _)| reason.is_trap() == (table == Table::Traps));
        for &(reason, ids) in sink.rows(&reasons) {
            let cells = cells![reason, reason.describe(), ids.len()];
            for &id in sink.group(cells, ids)? {
                let stopped = task(crawls, id)?;
                sink.member(vec![stopped.url, or_empty(stopped.referrer)])?;
            }
        }
        Ok(())
    }

    fn list_sitemap_only(&self, crawls: &Crawls, sink: &mut impl Sink) -> Listed {
        for &id in sink.rows(&self.lists.sitemap_only) {
            let visit = crawls.visit(id)?;
            let (status, page) = (or_empty(visit.effective_status), visit.page);
            let (title, sitemap) = (or_empty(page.title), or_empty(page.referrer));
            sink.row(vec![page.url, status, title, sitemap])?;
        }
        Ok(())
    }

    fn list_bad_sitemaps(&self, crawls: &Crawls, sink: &mut impl Sink) -> Listed {
        for &id in sink.rows(&self.lists.bad_sitemaps) {
            if let Event::Sitemap { task, problem, .. } = crawls.event(id)? {
                sink.row(vec![task.url, or_empty(problem)])?;
            }
        }
        Ok(())
    }
}

fn list_layers(crawls: &Crawls, sink: &mut impl Sink) -> Listed {
    let mut layers = Vec::new();
    for history in &crawls.histories {
        let of = match crawls.histories.len() {
            1 => String::new(),
            _ => format!(" of {}", history.directory.path().display()),
        };
        let names = (1..).map(|number: u32| format!("{number}{of}"));
        layers.extend(names.zip(Progress::read(&history.directory)?.layers));
    }
    for (name, layer) in sink.rows(&layers) {
        let size = cells![name, layer.capacity, layer.count, layer.bits / 8];
        let rates = cells![layer.fill, layer.target_error, layer.predicted_error];
        sink.row([size, rates].concat())?;
    }
    Ok(())
}

fn list_groups<'a>(
    groups: impl Iterator<Item = (impl ToString, &'a Vec<EventId>)>,
    crawls: &Crawls,
    sink: &mut impl Sink,
) -> Listed {
    for (name, ids) in sink.rows(&filled(groups)) {
        for &id in sink.group(cells![name, ids.len()], ids)? {
            let page = crawls.visit(id)?.page;
            sink.member(vec![page.url, or_empty(page.title)])?;
        }
    }
    Ok(())
}

/// The lists that are not empty, the longest first.
fn filled<'a, K>(lists: impl Iterator<Item = (K, &'a Vec<EventId>)>) -> Vec<(K, &'a Vec<EventId>)> {
    let mut lists = Vec::from_iter(lists.filter(|(_, ids)| !ids.is_empty()));
    lists.sort_by_key(|(_, ids)| Reverse(ids.len()));
    lists
}

fn task(crawls: &Crawls, id: EventId) -> Result<Task, StoreError> {
    let task = crawls.event(id)?.into_task();
    task.ok_or_else(|| crawls.damaged(id))
}

fn meaning(status: Option<u16>) -> &'static str {
    let reason = |status| StatusCode::from_u16(status).ok()?.canonical_reason();
    status.map_or("No reply", |status| reason(status).unwrap_or("Unknown"))
}
