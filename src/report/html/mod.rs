//! The report as one HTML file, which needs nothing else and runs no script.

mod advice;
mod chart;
mod listing;
mod words;

use std::io::Write;

use askama::Template;
use bytesize::ByteSize;

use super::survey::{Sample, Timeline};
use super::{Crawls, ReportError, Survey, Table};
use crate::canon::Parts;
use crate::output::Timestamp;
use advice::Advice;
use chart::{Chart, FilterError};
use listing::{Listing, Row};
pub use words::counted;
use words::{count, percent};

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
    suggestions: Listing,
    progress: [Chart; 2],
    rules: Vec<RuleBar>,
    has_merged: bool,
    filter: Listing,
    filter_error: Option<FilterError>,
    sections: Vec<Section>,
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
    pub fn write_html(&self, crawls: &mut Crawls, mut out: impl Write) -> Result<(), ReportError> {
        let origin = self.only_origin(crawls)?;
        let mut listing = |table| {
            let mut listing = Listing::new(table, &origin);
            self.list(table, crawls, &mut listing).map(|()| listing)
        };
        let mut sections = Vec::new();
        for (table, title, intro) in self.sections() {
            let listing = listing(table)?;
            sections.push(Section {
                title,
                intro,
                listing,
            });
        }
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
            suggestions: listing(Table::Suggestions)?,
            progress: chart::progress(&progress),
            rules: self.rule_bars(listing(Table::Rules)?, listing(Table::Merged)?),
            has_merged: self.lists.merged.values().any(|all| !all.is_empty()),
            filter: listing(Table::Filter)?,
            filter_error: FilterError::of(self),
            sections,
            origin,
        };
        report.write_into(&mut out)?;
        Ok(out.flush()?)
    }

    /// The origin of the first page, if all pages are on its host.
    fn only_origin(&self, crawls: &Crawls) -> Result<String, ReportError> {
        let [(_, only)] = &self.hosts[..] else {
            return Ok(String::new());
        };
        let first = only.first.map(|id| crawls.visit(id)).transpose()?;
        let origin = first.map(|visit| Parts::of(&visit.page.url).origin().into());
        Ok(origin.unwrap_or_default())
    }

    fn site(&self) -> String {
        match &self.hosts[..] {
            [] => "No pages yet".into(),
            [(host, _)] => host.clone(),
            [(host, _), more @ ..] => {
                format!("{host} and {}", counted(more.len(), "more host"))
            }
        }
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

    /// The plain tables, less those that this crawl can have nothing in.
    fn sections(&self) -> Vec<(Table, &'static str, String)> {
        let broken = match self.settings.iter().all(|settings| settings.links) {
            true => "URLs that gave an error or no reply, with the pages that link them.",
            false => {
                "URLs that gave an error or no reply, with the first page that linked each. \
                 A crawl with --links names every such page."
            }
        };
        let changes = self.stats.refresh.iter().flatten();
        let changes = Vec::from_iter(changes.map(|(change, &n)| format!("{} {change}", count(n))));
        let changes = format!("Pages in the last refresh: {}.", changes.join(", "));
        let all = [
            (Table::Hosts, "Hosts", ""),
            (
                Table::Patterns,
                "URL patterns",
                "What each kind of URL cost, and how many of its pages had something of their own. Held URLs were not requested, since their kind had long brought nothing new.",
            ),
            (Table::Statuses, "Statuses", ""),
            (
                Table::Duplicates,
                "Duplicate pages",
                "Each group answered with the very same body.",
            ),
            (
                Table::Similar,
                "Near-duplicate pages",
                "Each page shares most of its main text with another in its group.",
            ),
            (
                Table::Canonicals,
                "Canonical conflicts",
                "Pages whose rel=canonical names a URL that cannot stand for them.",
            ),
            (
                Table::Redirects,
                "Redirects",
                "Each URL that redirects, the longest chains first.",
            ),
            (Table::Broken, "Broken links", broken),
            (
                Table::Skips,
                "Skipped URLs",
                "URLs that were found and not requested.",
            ),
            (
                Table::Traps,
                "Traps",
                "Where links seemed to go on without end, and the crawl stopped following them.",
            ),
            (
                Table::SitemapOnly,
                "Only in a sitemap",
                "Pages that a sitemap lists and no crawled page links.",
            ),
            (Table::SitemapProblems, "Sitemap problems", ""),
            (Table::Changes, "Changes", &changes),
        ];
        let applies = |table: Table| match table {
            Table::Similar => self.settings.iter().any(|settings| settings.similar),
            Table::SitemapOnly => self.stats.sitemaps > 0,
            Table::SitemapProblems => !self.lists.bad_sitemaps.is_empty(),
            Table::Changes => self.stats.refresh.is_some(),
            _ => true,
        };
        let wanted = all.into_iter().filter(|&(table, ..)| applies(table));
        (wanted.map(|(table, title, intro)| (table, title, intro.into()))).collect()
    }
}
