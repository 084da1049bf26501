//! A survey's findings as rows of text, in the order of [`Table::columns`].

use std::cmp::Reverse;

use http::StatusCode;

use super::crawls::{EventId, effective_page};
use super::survey::{Copies, Texts};
use super::table::Sink;
use super::writers::or_empty;
use super::{Crawls, ReportError, Survey, Table, link_rows};
use crate::canon::Rule;
use crate::crawldb::{Event, Task};
use crate::output::Page;
use crate::store::StoreError;

macro_rules! cells {
    ($($cell:expr),*) => { vec![$($cell.to_string()),*] };
}

pub(super) type Listed = Result<(), ReportError>;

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
            Table::Duplicates => list_copies(&self.duplicates, crawls, sink),
            Table::Similar => list_copies(&self.similar, crawls, sink),
            Table::Canonicals => self.list_conflicts(crawls, sink),
            Table::Redirects => self.list_redirects(crawls, sink),
            Table::Broken => link_rows::list_broken(&self.broken, crawls, sink),
            Table::Unchecked => link_rows::list_broken(&self.unchecked, crawls, sink),
            Table::BrokenSources => link_rows::list_sources(&self.broken, crawls, sink),
            Table::Anchors => link_rows::list_faults(&self.anchors, crawls, sink),
            Table::Malformed => link_rows::list_faults(&self.malformed, crawls, sink),
            Table::Soft404 => list_pages(&self.pages.soft_404, crawls, sink, titled),
            Table::Noindex => list_pages(&self.pages.listed_noindex, crawls, sink, titled),
            Table::Titles => list_texts(&self.pages.titles, crawls, sink, |page| page.title),
            Table::Descriptions => list_texts(&self.pages.descriptions, crawls, sink, |page| {
                page.description
            }),
            Table::Slow => list_pages(
                &Vec::from_iter(self.pages.slow.iter().map(|&(_, id)| id)),
                crawls,
                sink,
                |page| cells![page.url, or_empty(page.response_ms), page.bytes],
            ),
            Table::Pages => list_pages(&self.pages.all, crawls, sink, |page| {
                cells![
                    page.url,
                    or_empty(page.status),
                    or_empty(page.title),
                    page.depth,
                    page.bytes,
                    or_empty(page.response_ms),
                    or_empty(page.referrer)
                ]
            }),
            Table::Traps => self.list_traps(crawls, sink),
            Table::Skips => self.list_skips(crawls, sink),
            Table::SitemapOnly => list_pages(&self.lists.sitemap_only, crawls, sink, |page| {
                cells![
                    page.url,
                    or_empty(page.status),
                    or_empty(page.title),
                    or_empty(page.referrer)
                ]
            }),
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

    fn list_skips(&self, crawls: &Crawls, sink: &mut impl Sink) -> Listed {
        for &(reason, ids) in sink.rows(&filled(
            self.lists
                .not_fetched
                .iter()
                .filter(|(reason, _)| !reason.is_trap()),
        )) {
            list_found(
                sink.group(cells![reason, reason.describe(), ids.len()], ids)?,
                crawls,
                sink,
            )?;
        }
        Ok(())
    }

    fn list_traps(&self, crawls: &Crawls, sink: &mut impl Sink) -> Listed {
        for trap in sink.rows(&self.traps) {
            let cells = cells![
                trap.start,
                trap.requests,
                trap.reason,
                trap.reason.describe(),
                trap.held.len()
            ];
            list_found(sink.group(cells, &trap.held)?, crawls, sink)?;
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

fn list_pages(
    ids: &[EventId],
    crawls: &Crawls,
    sink: &mut impl Sink,
    cells: fn(Page) -> Vec<String>,
) -> Listed {
    sink.rows(ids)
        .iter()
        .try_for_each(|&id| Ok(sink.row(cells(effective_page(*crawls.visit(id)?)))?))
}

fn titled(page: Page) -> Vec<String> {
    vec![page.url, or_empty(page.title), or_empty(page.referrer)]
}

fn list_texts(
    texts: &Texts,
    crawls: &Crawls,
    sink: &mut impl Sink,
    text_of: fn(Page) -> Option<String>,
) -> Listed {
    let missing = Some(("missing", &texts.missing)).filter(|(_, ids)| !ids.is_empty());
    for (problem, ids) in sink.rows(&Vec::from_iter(
        missing
            .into_iter()
            .chain(texts.shared.iter().map(|ids| ("duplicate", ids))),
    )) {
        for &id in sink.group(
            cells![
                problem,
                or_empty(text_of(crawls.visit(ids[0])?.page)),
                ids.len()
            ],
            ids,
        )? {
            sink.member(vec![crawls.visit(id)?.page.url])?;
        }
    }
    Ok(())
}

fn list_copies(groups: &[Copies], crawls: &Crawls, sink: &mut impl Sink) -> Listed {
    for (Copies { pages, to_fix }, number) in sink.rows(groups).iter().zip(1..) {
        let members = sink.group(
            cells![
                number,
                crawls.visit(pages[0])?.page.url,
                pages.len(),
                to_fix
            ],
            pages,
        )?;
        list_titled(members, crawls, sink)?;
    }
    Ok(())
}

fn list_titled(ids: &[EventId], crawls: &Crawls, sink: &mut impl Sink) -> Listed {
    ids.iter().try_for_each(|&id| {
        let page = crawls.visit(id)?.page;
        Ok(sink.member(vec![page.url, or_empty(page.title)])?)
    })
}

fn list_found(ids: &[EventId], crawls: &Crawls, sink: &mut impl Sink) -> Listed {
    ids.iter().try_for_each(|&id| {
        let found = task(crawls, id)?;
        Ok(sink.member(vec![found.url, or_empty(found.referrer)])?)
    })
}

fn list_layers(crawls: &Crawls, sink: &mut impl Sink) -> Listed {
    let mut layers = Vec::new();
    for history in &crawls.histories {
        let of = match crawls.histories.len() {
            1 => String::new(),
            _ => format!(" of {}", history.directory.path().display()),
        };
        let names = (1..).map(|number: u32| format!("{number}{of}"));
        layers.extend(names.zip(&history.progress.layers));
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
        list_titled(sink.group(cells![name, ids.len()], ids)?, crawls, sink)?;
    }
    Ok(())
}

/// The lists that are not empty, the longest first.
fn filled<'a, K>(lists: impl Iterator<Item = (K, &'a Vec<EventId>)>) -> Vec<(K, &'a Vec<EventId>)> {
    let mut lists = Vec::from_iter(lists.filter(|(_, ids)| !ids.is_empty()));
    lists.sort_by_key(|(_, ids)| Reverse(ids.len()));
    lists
}

pub(super) fn task(crawls: &Crawls, id: EventId) -> Result<Task, StoreError> {
    let task = crawls.event(id)?.into_task();
    task.ok_or_else(|| crawls.damaged(id))
}

pub(super) fn meaning(status: Option<u16>) -> &'static str {
    let reason = |status| StatusCode::from_u16(status).ok()?.canonical_reason();
    status.map_or("No reply", |status| reason(status).unwrap_or("Unknown"))
}
