//! `bloomcrawl explain`

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::ensure;
use bloomcrawl::dedup::Shard;
use bloomcrawl::input::seed_url;
use bloomcrawl::learn::Evidence;
use bloomcrawl::output::Page;
use bloomcrawl::report::{Explanation, Fate, Spelling, Trace, write_json_line};
use bloomcrawl::scope::Reason;
use bloomcrawl::store::{Directory, Kind};
use serde::Serialize;

use crate::cli::Exit;
use crate::cli::flags::KeyFlags;
use crate::cli::messages::harmless;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomcrawl explain 'https://Example.org/p?b=2&utm_source=mail&a=1#top'
  bloomcrawl explain example.org/missing --dir crawl")]
pub struct Args {
    /// A URL; one without a scheme is read as a seed is
    url: String,
    /// Also say what became of it in this crawl or set. Repeat it for a shared crawl's workers
    #[arg(long = "dir", value_name = "DIR")]
    dirs: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    keys: KeyFlags,
}

#[derive(Serialize)]
struct Answer {
    #[serde(flatten)]
    explanation: Explanation,
    #[serde(flatten)]
    trace: Option<Trace>,
    /// Only for a set, which knows no more than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    seen: Option<bool>,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let url = match whole_url(&args.url) {
        Ok(url) => url,
        Err(why) => {
            tracing::error!("{why}");
            return Ok(Exit::Usage);
        }
    };
    let first = args.dirs.first().map(PathBuf::as_path);
    let directory = first.map(Directory::read).transpose()?;
    let rules = args.keys.layers(first)?.resolve()?.key_rules().tidied();
    let mut answer = Answer {
        explanation: Explanation::of(&url, &rules)?,
        trace: None,
        seen: None,
    };
    if let Some(directory) = directory {
        ensure!(
            rules == directory.identity.keys,
            "{} was made with other key rules; leave out either the rules or --dir",
            directory.path().display()
        );
        if directory.identity.kind == Kind::Set && args.dirs.len() == 1 {
            answer.seen = Shard::open(directory.path())?.has_seen(&[&url])?.pop();
        } else {
            answer.trace = Some(super::open(&args.dirs)?.trace(&url)?);
        }
    }

    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        write_json_line(&mut out, &answer)?;
    } else {
        for (label, lines) in answer.rows() {
            for (index, line) in lines.iter().enumerate() {
                let label = if index == 0 { label } else { "" };
                writeln!(out, "{label:<13}{}", harmless(line))?;
            }
        }
    }
    out.flush()?;
    Ok(Exit::Done)
}

/// A whole URL stays as it was typed, so that every rule that tidies it shows.
fn whole_url(text: &str) -> anyhow::Result<String> {
    let text = text.trim();
    if bloomcrawl::canon::request_url(text).is_ok() {
        return Ok(text.into());
    }
    Ok(seed_url(text)?)
}

type Row = (&'static str, Vec<String>);

impl Answer {
    fn rows(&self) -> Vec<Row> {
        let Explanation { url, key, rules } = &self.explanation;
        let mut applied: Vec<_> = (rules.iter())
            .map(|rule| format!("{rule}: {}", rule.describe()))
            .collect();
        if applied.is_empty() {
            applied.push("none applied".into());
        }
        let mut rows = vec![
            ("URL", vec![url.clone()]),
            ("Key", vec![key.clone()]),
            ("Rules", applied),
        ];
        let seen = |seen| if seen { "seen" } else { "not seen" };
        rows.extend(self.seen.map(|is| ("Fate", vec![seen(is).into()])));
        rows.extend(self.trace.iter().flat_map(|trace| trace_rows(url, trace)));
        rows
    }
}

fn trace_rows(url: &str, trace: &Trace) -> [Row; 5] {
    let mut sources = trace.linked_from.clone();
    if !trace.all_links && !sources.is_empty() {
        sources.push("(perhaps more; a crawl with --links keeps them all)".into());
    }
    if trace.seed {
        sources.insert(0, "the seeds".into());
    }
    let refused = (trace.refused.iter()).map(|one| format!("{} ({})", one.url, why(one.reason)));
    let others = trace.spellings.iter().filter(|other| other.url != url);
    [
        ("Fate", fate(url, trace)),
        ("Reply", trace.page.iter().flat_map(reply).collect()),
        ("Skipped", refused.collect()),
        ("Linked from", sources),
        ("Spellings", others.map(with_rule).collect()),
    ]
}

fn fate(url: &str, trace: &Trace) -> Vec<String> {
    let reason = trace.reason.map(why).unwrap_or_default();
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
        ("canonical", &page.canonical),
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
