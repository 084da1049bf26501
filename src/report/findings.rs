//! One row for each table of the report: its title, what it holds, and what to do about that.

use super::survey::Copies;
use super::{Survey, Table};
use crate::canon::Rule;

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
pub(super) enum Weight {
    Fix,
    Improve,
    Note,
}

pub(super) struct Topic {
    pub table: Table,
    pub title: &'static str,
    pub intro: &'static str,
    /// For a table of findings: their weight, the noun that counts them and what follows it, and what to do.
    pub advice: Option<(Weight, &'static str, &'static str, &'static str)>,
}

/// In the order of the report, which has the most pressing first.
#[rustfmt::skip]
pub(super) const TOPICS: [Topic; 24] = {
    use Weight::{Fix, Improve, Note};
    const fn topic(table: Table, title: &'static str, intro: &'static str, advice: Option<(Weight, &'static str, &'static str, &'static str)>) -> Topic {
        Topic { table, title, intro, advice }
    }
    [
        topic(Table::Broken, "Broken links", "URLs that gave an error or no reply, with the pages that link them. A crawl with neither --links nor --check-links knows only the first such page.",
            Some((Fix, "broken URL", "", "Correct or remove the links, or redirect each URL to the page that replaced it."))),
        topic(Table::BrokenSources, "Pages with broken links", "Mending the first of these mends the most.", None),
        topic(Table::Anchors, "Missing anchors", "Links to a part of a page that the page does not have.",
            Some((Fix, "missing anchor", "", "Correct each link's fragment, or give its target that id."))),
        topic(Table::Malformed, "Malformed links", "Links that are no URLs.",
            Some((Fix, "malformed link", "", "Correct how each is written."))),
        topic(Table::Soft404, "Soft 404s", "Pages whose title or heading says that they were not found, though their status is 200.",
            Some((Fix, "page", " saying \"not found\" with status 200", "Answer with 404 or 410, and mend the links that lead there."))),
        topic(Table::Canonicals, "Canonical conflicts", "Pages whose rel=canonical names a URL that cannot stand for them.",
            Some((Fix, "page", " with a conflicting canonical", "Point each rel=canonical at a working page that names itself."))),
        topic(Table::Traps, "Traps", "Where links seemed to go on without end, and the requests on the way to the URLs that the crawl then held.",
            Some((Fix, "URL", " in a crawler trap", "End the chain of links, or disallow it in robots.txt. If the pages are real, crawl with --allow-trap."))),
        topic(Table::SitemapProblems, "Sitemap problems", "",
            Some((Fix, "sitemap", " that could not be read whole", "Repair each one, or stop naming it."))),
        topic(Table::Noindex, "Noindex in a sitemap", "Pages that a sitemap offers for indexing, and that refuse it.",
            Some((Fix, "noindex page", " in a sitemap", "Take each out of the sitemap, or drop its noindex."))),
        topic(Table::Duplicates, "Duplicate pages", "Each group answered with the very same body. A page that names the one to keep as its canonical needs no fix.",
            Some((Improve, "duplicate page", " without a canonical", "Link the URL to keep, and redirect the others to it or name it as their canonical."))),
        topic(Table::Suggestions, "Suggested settings", "Pages that differed only in these parameters were always the same.",
            Some((Improve, "parameter", " that never changed a page", "Take each out of the site's links, or ignore it in the next crawl."))),
        topic(Table::Similar, "Near-duplicate pages", "Each page shares most of its main text with another in its group. A group whose pages name one canonical needs no fix.",
            Some((Improve, "group", " of nearly equal pages", "Merge them, tell them apart, or name the one to keep as the canonical."))),
        topic(Table::Titles, "Titles", "Pages that may be indexed, and have no title or that of another page.",
            Some((Improve, "page", " with a missing or duplicate title", "Give each a title of its own."))),
        topic(Table::Descriptions, "Descriptions", "Pages that may be indexed, and have no description or that of another page.",
            Some((Improve, "page", " with a missing or duplicate description", "Give each a meta description of its own."))),
        topic(Table::Slow, "Slow pages", "Pages whose reply took two seconds or more.",
            Some((Improve, "slow page", "", "Cache each, or make it smaller."))),
        topic(Table::Redirects, "Redirects", "Each URL that redirects, the longest chains first.",
            Some((Improve, "redirect chain", "", "Link and redirect straight to the last URL."))),
        topic(Table::Unchecked, "Unchecked links", "Outside links that may well work, but whose sites turn robots away, may not be asked, or cannot be reached from the crawling machine.",
            Some((Note, "outside link", " that could not be checked", "Try them in a browser."))),
        topic(Table::SitemapOnly, "Only in a sitemap", "Pages that a sitemap lists and no crawled page links.",
            Some((Note, "page", " that only a sitemap names", "Link each from the site, or take it out of the sitemap."))),
        topic(Table::Changes, "Changes", "",
            Some((Note, "page", " new, changed or gone", "Check that what is gone was meant to go."))),
        topic(Table::Pages, "Pages", "Every URL that was requested.", None),
        topic(Table::Hosts, "Hosts", "", None),
        topic(Table::Statuses, "Statuses", "", None),
        topic(Table::Patterns, "URL patterns", "What each kind of URL cost, and how many of its pages had something of their own. Held URLs were not requested, since their kind had long brought nothing new.",
            Some((Note, "URL", " held, since their kinds brought nothing new", "Spot checks found nothing in them. To fetch them all the same, resume with --learn=false."))),
        topic(Table::Skips, "Skipped URLs", "URLs that were found and not requested.", None),
    ]
};

impl Table {
    /// The tables that list faults.
    pub fn of_findings() -> impl Iterator<Item = Self> {
        TOPICS
            .iter()
            .filter(|topic| topic.advice.is_some())
            .map(|topic| topic.table)
    }
}

impl Survey {
    /// How much there is to do in a table.
    pub fn findings(&self, table: Table) -> usize {
        let lists = &self.lists;
        match table {
            Table::Broken => self.broken.len(),
            Table::Anchors => self.anchors.len(),
            Table::Malformed => self.malformed.len(),
            Table::Unchecked => self.unchecked.len(),
            Table::Soft404 => self.pages.soft_404.len(),
            Table::Canonicals => self.conflicts.len(),
            Table::Traps => self.traps.iter().map(|trap| trap.held.len()).sum(),
            Table::SitemapProblems => lists.bad_sitemaps.len(),
            Table::Noindex => self.pages.listed_noindex.len(),
            Table::Duplicates => self.duplicates.iter().map(|copies| copies.to_fix).sum(),
            Table::Similar => self
                .similar
                .iter()
                .filter(|&Copies { to_fix, .. }| *to_fix > 0)
                .count(),
            Table::Suggestions => self.suggestions.len(),
            Table::Titles => self.pages.titles.count(),
            Table::Descriptions => self.pages.descriptions.count(),
            Table::Slow => self.pages.slow.len(),
            Table::Redirects => self
                .redirects
                .iter()
                .filter(|one| one.hops.len() > 1)
                .count(),
            Table::SitemapOnly => lists.sitemap_only.len(),
            Table::Changes => lists.news,
            Table::Patterns => lists
                .not_fetched
                .iter()
                .filter(|(reason, _)| reason.is_learned())
                .map(|(_, ids)| ids.len())
                .sum(),
            Table::Rules => {
                lists.merged[Rule::Tracking].len() + lists.merged[Rule::SessionId].len()
            }
            _ => 0,
        }
    }
}
