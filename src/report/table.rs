//! The report's tables: their names and columns, and each in full as CSV.

use std::io::{self, Write};

use super::writers::Sheet;
use super::{Crawls, ReportError, Survey, graph};

/// One of the report's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[strum(serialize_all = "kebab-case")]
pub enum Table {
    /// Parameters that never changed a page
    Suggestions,
    /// Duplicate links, counted by rule
    Rules,
    /// Each spelling that was merged into another
    Merged,
    /// The Bloom filter's layers
    Filter,
    /// Pages, redirects and broken URLs by host
    Hosts,
    /// URL patterns, with their requests, distinct pages and held URLs
    Patterns,
    /// Pages by status
    Statuses,
    /// Groups of pages with the same body
    Duplicates,
    /// Groups of pages with nearly the same text, with --similar
    Similar,
    /// Pages whose rel=canonical cannot be right
    Canonicals,
    /// Each URL that redirects, and where that ends
    Redirects,
    /// Broken URLs, a row for each source
    Broken,
    /// The pages that have broken links, and how many
    BrokenSources,
    /// Links whose fragment the page lacks, with --check-links
    Anchors,
    /// Links that are no URLs, with --check-links
    Malformed,
    /// Links whose sites turn robots away or are out of reach, with --check-links
    Unchecked,
    /// Pages that say "not found" with status 200
    #[strum(serialize = "soft-404")]
    #[cfg_attr(feature = "cli", value(name = "soft-404"))]
    Soft404,
    /// Pages with no title, or with another page's
    Titles,
    /// Pages with no description, or with another page's
    Descriptions,
    /// Pages that say noindex and are in a sitemap
    Noindex,
    /// Pages that took two seconds or more
    Slow,
    /// Every URL that has a record
    Pages,
    /// Skipped and held URLs, but for traps
    Skips,
    /// URLs that are held as traps
    Traps,
    /// Pages that only a sitemap names
    SitemapOnly,
    /// Sitemaps that could not be read whole
    SitemapProblems,
    /// What the last refresh found new, changed or gone
    Changes,
    /// The link graph, with --links
    Links,
}

/// What a column holds, which decides how a page shows it.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Kind {
    Url,
    Text,
    Code,
    Status,
    Count,
    Size,
    Rate,
}

pub(super) type Columns = &'static [(&'static str, Kind)];

/// Takes a table's rows, or as many as it wants. A row may have members, such as the sources of a
/// broken link.
pub(super) trait Sink {
    /// Announces the rows, and gives back those that are wanted.
    fn rows<'a, T>(&mut self, all: &'a [T]) -> &'a [T];

    /// Starts a row, and gives back the members that are wanted.
    fn group<'a, T>(&mut self, cells: Vec<String>, members: &'a [T]) -> io::Result<&'a [T]>;

    fn member(&mut self, cells: Vec<String>) -> io::Result<()>;

    fn row(&mut self, cells: Vec<String>) -> io::Result<()> {
        self.group::<()>(cells, &[]).map(drop)
    }
}

impl Table {
    /// Writes the whole table. A row with members is repeated for each.
    pub fn write_csv(self, crawls: &mut Crawls, out: impl Write) -> Result<(), ReportError> {
        let (columns, member_columns) = self.columns();
        let mut sheet = Sheet::new(out);
        if self == Self::Links {
            graph::write(crawls, &mut sheet)?;
            return Ok(sheet.finish()?);
        }
        let survey = Survey::of(crawls)?;
        if self == Self::Similar && !survey.settings.iter().any(|one| one.similar) {
            return Err(ReportError::NotKept("signatures", "--similar"));
        }
        // Any crawl may have met a URL that it has no route to.
        let needs_check = matches!(self, Self::Anchors | Self::Malformed)
            || self == Self::Unchecked && survey.unchecked.is_empty();
        if needs_check && !survey.settings.iter().any(|one| one.check_links) {
            return Err(ReportError::NotKept("details of links", "--check-links"));
        }
        sheet.row(columns.iter().chain(member_columns).map(|(name, _)| name))?;
        let mut flat = Flat {
            sheet,
            cells: Vec::new(),
            member_columns,
        };
        survey.list(self, crawls, &mut flat)?;
        Ok(flat.sheet.finish()?)
    }

    /// The columns of a row, and those of its members.
    pub(super) fn columns(self) -> (Columns, Columns) {
        use Kind::{Code, Count, Rate, Size, Status, Text, Url};
        const FOUND: Columns = &[("url", Url), ("linked_from", Url)];
        const CITED: Columns = &[("linked_from", Url), ("link_text", Text)];
        const TITLED: Columns = &[("url", Url), ("title", Text)];
        match self {
            Self::Suggestions => (
                &[
                    ("host", Url),
                    ("ignore", Code),
                    ("pairs_compared", Count),
                    ("requests_saved", Count),
                ],
                &[("example", Url), ("same_as", Url)],
            ),
            Self::Rules => (&[("rule", Code), ("links", Count), ("meaning", Text)], &[]),
            Self::Merged => (
                &[("rule", Code)],
                &[("url", Url), ("merged_into", Url), ("linked_from", Url)],
            ),
            Self::Filter => (
                &[
                    ("layer", Code),
                    ("capacity", Count),
                    ("keys", Count),
                    ("bytes", Size),
                    ("fill", Rate),
                    ("error_allowed", Rate),
                    ("error_predicted", Rate),
                ],
                &[],
            ),
            Self::Hosts => (
                &[
                    ("host", Url),
                    ("pages", Count),
                    ("redirects", Count),
                    ("broken", Count),
                    ("bytes", Size),
                ],
                &[],
            ),
            Self::Patterns => (
                &[
                    ("pattern", Text),
                    ("requests", Count),
                    ("distinct_pages", Count),
                    ("held", Count),
                ],
                &[],
            ),
            Self::Statuses => (
                &[("status", Status), ("meaning", Text), ("pages", Count)],
                &[],
            ),
            Self::Duplicates | Self::Similar => (
                &[
                    ("group", Code),
                    ("keep", Url),
                    ("pages", Count),
                    ("to_fix", Count),
                ],
                TITLED,
            ),
            Self::Canonicals => (&[("url", Url), ("canonical", Url), ("which", Text)], &[]),
            Self::Redirects => (
                &[("url", Url), ("hops", Count), ("ends_with", Status)],
                &[("status", Status), ("to", Url)],
            ),
            Self::BrokenSources => (&[("linked_from", Url), ("broken_links", Count)], &[]),
            Self::Anchors => (&[("url", Url)], CITED),
            Self::Malformed => (&[("link", Code)], CITED),
            Self::Soft404 | Self::Noindex => {
                (&[("url", Url), ("title", Text), ("linked_from", Url)], &[])
            }
            Self::Titles => (
                &[("problem", Code), ("title", Text), ("pages", Count)],
                &[("url", Url)],
            ),
            Self::Descriptions => (
                &[("problem", Code), ("description", Text), ("pages", Count)],
                &[("url", Url)],
            ),
            Self::Slow => (
                &[("url", Url), ("milliseconds", Count), ("bytes", Size)],
                &[],
            ),
            Self::Pages => (
                &[
                    ("url", Url),
                    ("status", Status),
                    ("title", Text),
                    ("depth", Count),
                    ("bytes", Size),
                    ("milliseconds", Count),
                    ("linked_from", Url),
                ],
                &[],
            ),
            Self::Broken | Self::Unchecked => (
                &[("url", Url), ("status", Status), ("problem", Text)],
                &[("linked_from", Url), ("through", Url), ("link_text", Text)],
            ),
            Self::Skips => (&[("reason", Code), ("why", Text), ("urls", Count)], FOUND),
            Self::Traps => (
                &[
                    ("start", Url),
                    ("requests", Count),
                    ("reason", Code),
                    ("why", Text),
                    ("urls", Count),
                ],
                FOUND,
            ),
            Self::SitemapOnly => (
                &[
                    ("url", Url),
                    ("status", Status),
                    ("title", Text),
                    ("sitemap", Url),
                ],
                &[],
            ),
            Self::SitemapProblems => (&[("sitemap", Url), ("problem", Text)], &[]),
            Self::Changes => (&[("change", Code), ("pages", Count)], TITLED),
            Self::Links => (&[("from", Url), ("to", Url)], &[]),
        }
    }
}

struct Flat<W: Write> {
    sheet: Sheet<W>,
    cells: Vec<String>,
    member_columns: Columns,
}

impl<W: Write> Sink for Flat<W> {
    fn rows<'a, T>(&mut self, all: &'a [T]) -> &'a [T] {
        all
    }

    fn group<'a, T>(&mut self, cells: Vec<String>, members: &'a [T]) -> io::Result<&'a [T]> {
        self.cells = cells;
        if members.is_empty() {
            self.member(vec![String::new(); self.member_columns.len()])?;
        }
        Ok(members)
    }

    fn member(&mut self, cells: Vec<String>) -> io::Result<()> {
        self.sheet.row(self.cells.iter().chain(&cells))
    }
}
