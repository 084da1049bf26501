//! The report as one HTML file, which needs nothing else and can be read without its script.

mod advice;
mod chart;
mod listing;
#[cfg(feature = "service")]
mod spool;
#[cfg(feature = "service")]
mod view;

use std::io::Write;

use askama::Template;
use bytesize::ByteSize;

use super::findings::{TOPICS, Topic};
use super::survey::{Sample, Timeline};
use super::{Crawls, ReportError, Survey, Table, shell_word};
use crate::canon::Parts;
use crate::numbers::counted;
use crate::numbers::{percent, thousands as count};
use crate::output::Timestamp;
use advice::Advice;
use chart::{Chart, FilterError};
use listing::{Listing, MOST_ROWS, PAGE_ROWS, Row, shown};
#[cfg(feature = "service")]
pub(crate) use spool::Query;
#[cfg(feature = "service")]
pub(crate) use view::View;

#[derive(Template)]
#[template(path = "report.html")]
struct Report<'a> {
    site: String,
    dates: String,
    /// What is left out of the URLs that start with it.
    origin: String,
    figures: [Figure; 4],
    advice: Vec<Advice>,
    config: &'a str,
    /// The `--dir` of a command that is to run as it is pasted.
    dirs: String,
    is_served: bool,
    is_live: bool,
    /// Lets the page's own script run, and no other.
    nonce: String,
    growth: Option<Chart>,
    progress: [Chart; 2],
    rules: Vec<RuleBar>,
    has_merged: bool,
    filter: Listing,
    filter_error: Option<FilterError>,
    sections: Vec<Section>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Delivery {
    File,
    Served { is_live: bool },
}

mod filters {
    #[askama::filter_fn]
    pub fn thousands(
        number: impl std::borrow::Borrow<usize>,
        _: &dyn askama::Values,
    ) -> askama::Result<String> {
        Ok(super::count(*number.borrow() as u64))
    }
}

struct Figure {
    label: &'static str,
    value: String,
    detail: String,
}

struct RuleBar {
    /// Its name, its count and its meaning.
    row: Row,
    share: f64,
    examples: Option<Row>,
}

struct Section {
    title: &'static str,
    intro: String,
    listing: Listing,
}

impl Survey {
    /// Writes the report. `crawls` are the ones that were surveyed.
    pub fn write_html(&self, crawls: &mut Crawls, out: impl Write) -> Result<(), ReportError> {
        self.write_page(crawls, Delivery::File, out)
    }

    fn write_page(
        &self,
        crawls: &mut Crawls,
        delivery: Delivery,
        mut out: impl Write,
    ) -> Result<(), ReportError> {
        let origin = self.only_origin(crawls)?;
        let listing = |table, crawls: &mut Crawls| {
            let is_whole = delivery == Delivery::File && table != Table::Merged;
            let mut listing =
                Listing::new(table, &origin, if is_whole { MOST_ROWS } else { PAGE_ROWS });
            self.list(table, crawls, &mut listing).map(|()| listing)
        };
        let mut sections = Vec::new();
        for topic in &TOPICS {
            let mut listing = listing(topic.table, crawls)?;
            if topic.table == Table::Pages && delivery == Delivery::File {
                for (row, &id) in listing.rows.iter_mut().zip(&self.pages.all) {
                    let url = crawls.visit(id)?.page.url;
                    let mut trace = crawls.trace_in(id.dir, &url)?;
                    // The row has the first source, and the others would be most of the file.
                    trace.linked_from.clear();
                    row.details = trace
                        .rows(&url)
                        .map(|(label, lines)| {
                            (label, lines.iter().map(|line| shown(line)).collect())
                        })
                        .into();
                }
            }
            if !listing.rows.is_empty()
                || matches!(topic.table, Table::Broken | Table::Pages | Table::Hosts)
            {
                sections.push(Section {
                    title: topic.title,
                    intro: self.intro(topic),
                    listing,
                });
            }
        }
        let paths = crawls
            .histories
            .iter()
            .map(|history| history.directory.path());
        let dirs = Vec::from_iter(paths.map(|path| {
            shell_word(
                &std::path::absolute(path)
                    .unwrap_or(path.into())
                    .to_string_lossy(),
            )
        }))
        .join(" ");
        let progress = Timeline::joined(&self.timelines);
        let day = |point: Option<&(_, Sample)>| {
            let time = point.map(|(_, sample)| Timestamp(sample.at.into()).to_string());
            time.unwrap_or_default().chars().take(10).collect()
        };
        let mut days: Vec<String> = vec![day(progress.first()), day(progress.last())];
        days.dedup();
        let report = Report {
            site: self.site(),
            dates: days.join(" to "),
            figures: self.figures(),
            advice: advice::of(self),
            config: &self.config,
            dirs,
            is_served: delivery != Delivery::File,
            is_live: delivery == Delivery::Served { is_live: true },
            nonce: uuid::Uuid::new_v4().simple().to_string(),
            growth: chart::growth(self),
            progress: chart::progress(&progress),
            rules: self.rule_bars(
                listing(Table::Rules, crawls)?,
                listing(Table::Merged, crawls)?,
            ),
            has_merged: self.lists.merged.values().any(|all| !all.is_empty()),
            filter: listing(Table::Filter, crawls)?,
            filter_error: FilterError::of(self),
            sections,
            origin,
        };
        report.write_into(&mut out)?;
        Ok(out.flush()?)
    }

    /// The origin of the first page, if all pages but assets and outside links are on its host.
    fn only_origin(&self, crawls: &Crawls) -> Result<String, ReportError> {
        let Some((_, only)) = self.hosts.first().filter(|_| self.own_hosts() == 1) else {
            return Ok(String::new());
        };
        let first = only.first.map(|id| crawls.visit(id)).transpose()?;
        let origin = first.map(|visit| Parts::of(&visit.page.url).origin().into());
        Ok(origin.unwrap_or_default())
    }

    fn site(&self) -> String {
        match (self.hosts.first(), self.own_hosts()) {
            (None, _) => "No pages yet".into(),
            (Some((host, _)), ..=1) => host.clone(),
            (Some((host, _)), all) => format!("{host} and {}", counted(all - 1, "more host")),
        }
    }

    fn intro(&self, topic: &Topic) -> String {
        let changes = self
            .stats
            .refresh
            .iter()
            .flatten()
            .filter(|_| topic.table == Table::Changes);
        match &Vec::from_iter(changes.map(|(change, &pages)| format!("{} {change}", count(pages))))
            [..]
        {
            [] => topic.intro.into(),
            changes => format!("Pages in the last refresh: {}.", changes.join(", ")),
        }
    }

    fn own_hosts(&self) -> usize {
        self.hosts
            .iter()
            .filter(|(_, counts)| counts.first.is_some())
            .count()
    }

    fn figures(&self) -> [Figure; 4] {
        let (stats, pages) = (&self.stats, self.stats.pages.max(1) as f64);
        let of_pages = |part: u64| format!("{} of the pages", percent(part as f64 / pages));
        let figure = |label, value, detail| Figure {
            label,
            value,
            detail,
        };
        let (copies, broken) = (stats.duplicate_bodies, self.broken.len() as u64);
        let links = format!("of {} found", counted(stats.links.found, "link"));
        let size = format!("{} in all", ByteSize(stats.bytes));
        [
            figure("Pages", count(stats.pages), size),
            figure("Duplicate links", percent(stats.duplicate_share()), links),
            figure("Duplicate pages", count(copies), of_pages(copies)),
            figure("Broken URLs", count(broken), of_pages(broken)),
        ]
    }

    fn rule_bars(&self, rules: Listing, mut merged: Listing) -> Vec<RuleBar> {
        let bar = |row: Row| {
            let name = &row.cells[0].text;
            let links = self.stats.duplicates.get(&**name).copied();
            let examples = merged.rows.iter().position(|of| of.cells[0].text == *name);
            RuleBar {
                share: links.unwrap_or(0) as f64 / self.stats.links.duplicate.max(1) as f64,
                examples: examples.map(|index| merged.rows.remove(index)),
                row,
            }
        };
        rules.rows.into_iter().map(bar).collect()
    }
}
