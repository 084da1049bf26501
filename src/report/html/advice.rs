//! What was found and what to do about it, the most pressing first.

use crate::numbers::counted;
use crate::report::findings::{TOPICS, Weight};
use crate::report::{Survey, Table};

pub struct Advice {
    pub weight: Weight,
    pub finding: String,
    pub action: String,
    /// The section that has the details.
    pub table: Table,
}

pub fn of(survey: &Survey) -> Vec<Advice> {
    let diagnosis = survey.diagnosis.iter().map(|diagnosis| Advice {
        weight: Weight::Fix,
        finding: format!("Next to nothing was crawled: {}", diagnosis.cause),
        action: format!("{}.", diagnosis.remedy),
        table: Table::Pages,
    });
    let caveats = [
        (
            Table::Hosts,
            survey.stats.queued as usize,
            (
                Weight::Note,
                "URL",
                " still to fetch",
                "The crawl is not finished, so this report covers only part of the site.",
            ),
        ),
        (
            Table::Pages,
            survey.stats.refresh_errors as usize,
            (
                Weight::Note,
                "page",
                " that could not be fetched again",
                "The report shows the last good version. To try again, crawl with --retry-failed.",
            ),
        ),
    ];
    let topics = TOPICS
        .iter()
        .filter_map(|topic| Some((topic.table, survey.findings(topic.table), topic.advice?)));
    let spellings = (
        Weight::Note,
        "URL",
        " repeating a page with tracking or a session id",
        "Leave these parameters out of internal links: other crawlers and caches take each for a new page.",
    );
    let all = caveats.into_iter().chain(topics).chain([(
        Table::Rules,
        survey.findings(Table::Rules),
        spellings,
    )]);
    let advice = all.filter(|&(_, count, _)| count > 0).map(
        |(table, count, (weight, noun, rest, action))| Advice {
            weight,
            finding: format!("{}{rest}", counted(count, noun)),
            action: action.into(),
            table,
        },
    );
    diagnosis.chain(advice).collect()
}
