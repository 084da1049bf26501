//! What was found and what to do about it, the most pressing first.

use super::words::counted;
use crate::canon::Rule;
use crate::report::{Survey, Table};

pub struct Advice {
    pub weight: Weight,
    pub finding: String,
    pub action: String,
    /// The section that has the details.
    pub table: Table,
}

#[derive(Clone, Copy, strum::Display)]
pub enum Weight {
    Fix,
    Improve,
    Note,
}

pub fn of(survey: &Survey) -> Vec<Advice> {
    let mut all = Vec::from_iter(survey.diagnosis.iter().map(|diagnosis| Advice {
        weight: Weight::Fix,
        finding: format!("Next to nothing was crawled: {}", diagnosis.cause),
        action: format!("{}.", diagnosis.remedy),
        table: Table::Skips,
    }));
    let mut add = |weight, table, number: usize, (noun, rest): (&str, &str), action: &str| {
        all.extend((number > 0).then(|| Advice {
            weight,
            finding: format!("{}{rest}", counted(number, noun)),
            action: action.into(),
            table,
        }));
    };
    let (lists, stats) = (&survey.lists, &survey.stats);
    add(
        Weight::Note,
        Table::Hosts,
        stats.queued as usize,
        ("URL", " still to fetch"),
        "The crawl is not finished, so this report covers only part of the site.",
    );
    add(
        Weight::Note,
        Table::Changes,
        stats.refresh_errors as usize,
        ("page", " that could not be fetched again"),
        "The report shows the last good version. To try again, crawl with --retry-failed.",
    );
    add(
        Weight::Fix,
        Table::Broken,
        survey.broken.len(),
        ("broken URL", ""),
        "Correct or remove the links, or redirect each URL to the page that replaced it.",
    );
    add(
        Weight::Fix,
        Table::Canonicals,
        survey.conflicts.len(),
        ("page", " with a conflicting canonical"),
        "Point each rel=canonical at a working page that names itself.",
    );
    let traps = lists
        .not_fetched
        .iter()
        .filter(|(reason, _)| reason.is_trap());
    add(
        Weight::Fix,
        Table::Traps,
        traps.map(|(_, ids)| ids.len()).sum(),
        ("URL", " in a crawler trap"),
        "End the chain of links, or disallow it in robots.txt. If the pages are real, crawl with --allow-trap.",
    );
    add(
        Weight::Fix,
        Table::SitemapProblems,
        lists.bad_sitemaps.len(),
        ("sitemap", " that could not be read whole"),
        "Repair each one, or stop naming it.",
    );
    add(
        Weight::Improve,
        Table::Duplicates,
        stats.duplicate_bodies as usize,
        (
            "duplicate page",
            &format!(" in {}", counted(survey.duplicates.len(), "group")),
        ),
        "Link one URL of each group, and redirect the others to it or name it as their canonical.",
    );
    let learned = lists
        .not_fetched
        .iter()
        .filter(|(reason, _)| reason.is_learned());
    add(
        Weight::Note,
        Table::Patterns,
        learned.map(|(_, ids)| ids.len()).sum(),
        ("URL", " held, since their kinds brought nothing new"),
        "Spot checks found nothing in them. To fetch them all the same, resume with --learn=false.",
    );
    let saved = survey.suggestions.iter().map(|one| one.requests_saved);
    add(
        Weight::Improve,
        Table::Suggestions,
        survey.suggestions.len(),
        ("parameter", " that never changed a page"),
        &format!(
            "Take each out of the site's links, or ignore it in the next crawl and save {}.",
            counted(saved.sum::<u64>(), "request")
        ),
    );
    add(
        Weight::Improve,
        Table::Similar,
        survey.similar.len(),
        ("group", " of nearly equal pages"),
        "Merge them, tell them apart, or name one of each group as the canonical.",
    );
    let chains = survey.redirects.iter().filter(|one| one.hops.len() > 1);
    add(
        Weight::Improve,
        Table::Redirects,
        chains.count(),
        ("redirect chain", ""),
        "Link and redirect straight to the last URL.",
    );
    add(
        Weight::Improve,
        Table::Rules,
        lists.merged[Rule::Tracking].len() + lists.merged[Rule::SessionId].len(),
        ("URL", " repeating a page with tracking or a session id"),
        "Leave these parameters out of internal links: other crawlers and caches take each for a new page.",
    );
    add(
        Weight::Note,
        Table::SitemapOnly,
        lists.sitemap_only.len(),
        ("page", " that only a sitemap names"),
        "Link each from the site, or take it out of the sitemap.",
    );
    add(
        Weight::Note,
        Table::Changes,
        lists.changed.values().map(Vec::len).sum(),
        ("page", " new, changed or gone"),
        "Check that what is gone was meant to go.",
    );
    all
}
