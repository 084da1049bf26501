//! What became of a URL, in words.

use super::{Fate, Spelling, Trace};
use crate::learn::Evidence;
use crate::output::Page;
use crate::scope::Reason;

impl Trace {
    /// Labels with their lines, for the trace of `url`. A label may have none.
    pub fn rows(&self, url: &str) -> [(&'static str, Vec<String>); 5] {
        let mut sources = self.linked_from.clone();
        if !self.all_links && !sources.is_empty() {
            sources.push("(perhaps more; a crawl with --links keeps them all)".into());
        }
        if self.seed {
            sources.insert(0, "the seeds".into());
        }
        let refused = (self.refused.iter()).map(|one| format!("{} ({})", one.url, why(one.reason)));
        let others = self.spellings.iter().filter(|other| other.url != url);
        [
            ("Fate", fate(url, self)),
            ("Reply", self.page.iter().flat_map(reply).collect()),
            ("Skipped", refused.collect()),
            ("Linked from", sources),
            ("Spellings", others.map(with_rule).collect()),
        ]
    }
}

fn fate(url: &str, trace: &Trace) -> Vec<String> {
    let reason = trace.reason.map_or_default(why);
    let other = trace.merged_into.as_ref().map(with_rule);
    let mut lines = vec![match trace.fate {
        Fate::NeverSeen => "never seen: no seed, link, redirect or sitemap led to it".into(),
        Fate::Skipped => format!("skipped, {reason}"),
        Fate::Held => format!("held, {reason}"),
        Fate::Queued => "queued: the next run fetches it".into(),
        Fate::Merged => format!("merged into {}", other.as_deref().unwrap_or_default()),
        Fate::Sitemap => "read as a sitemap".into(),
        Fate::Fetched if trace.queued => "fetched, and queued to be fetched again".into(),
        Fate::Fetched => "fetched".into(),
    }];
    lines.extend(trace.evidence.iter().map(
        |Evidence {
             kind,
             fetched,
             misses,
         }| {
            format!("{kind}: {fetched} were fetched, and the last {misses} brought nothing new")
        },
    ));
    lines.extend(trace.problem.clone());
    lines.extend(
        trace
            .lookalikes
            .iter()
            .map(|other| format!("but the crawl did meet {other}")),
    );
    match (trace.fate, other) {
        (Fate::Skipped, Some(other)) => lines.push(format!("its page goes by {other}")),
        (Fate::Merged, _) => {
            if trace.reason.is_some() {
                lines.push(format!("which is held, {reason}"));
            } else if trace.queued {
                lines.push("which is queued".into());
            }
            if trace.spellings.iter().all(|met| met.url != url) {
                lines.push("(by the rules; no link used just this spelling)".into());
            }
        }
        _ => {}
    }
    lines
}

fn reply(page: &Page) -> Vec<String> {
    let status = (page.status).map_or("no reply".into(), |status| format!("status {status}"));
    let (bytes, at, depth, pass) = (page.bytes, page.fetched_at, page.depth, page.pass);
    let details = [
        ("error", &page.error),
        ("the last refresh failed", &page.refresh_error),
        ("redirects to", &page.location),
        ("title", &page.title),
        ("description", &page.description),
        ("canonical", &page.canonical),
        ("type", &page.content_type),
    ];
    let known = (details.into_iter())
        .filter_map(|(label, value)| Some(format!("{label}: {}", value.as_ref()?)));
    let summary = format!("{status}, {bytes} bytes, at {at}, depth {depth}, pass {pass}");
    [summary].into_iter().chain(known).collect()
}

fn why(reason: Reason) -> String {
    format!("{reason}: {}", reason.describe())
}

fn with_rule(Spelling { url, rule }: &Spelling) -> String {
    rule.map_or(url.clone(), |rule| format!("{url} by the rule {rule}"))
}
