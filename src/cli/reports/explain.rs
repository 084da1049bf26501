//! `bloomcrawl explain`

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::ensure;
use bloomcrawl::dedup::Shard;
use bloomcrawl::input::seed_url;
use bloomcrawl::report::{Explanation, Trace, write_json_line};
use bloomcrawl::store::{Directory, Kind};
use serde::Serialize;

use crate::cli::exit::{Exit, UsageError};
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
    let url = whole_url(&args.url).map_err(UsageError::of)?;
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
        rows.extend(self.trace.iter().flat_map(|trace| trace.rows(url)));
        rows
    }
}
