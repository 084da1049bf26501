//! Times each command and each costly option, on a small input and a large one.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::measure::{measure, median};
use crate::nginx::{Nginx, UNLINKED_HOST};
use crate::{Options, scale, sites, work_dir};

/// The links that leave the manuals would only wait for a network that is not there.
const CRAWL: &str = "crawl --rate 0 --per-host 32 --exclude ^https?://[^1]";

/// What has to be done first and off the clock, and then what is timed. Each row starts with an empty folder.
type Row = (&'static str, &'static str);

#[rustfmt::skip]
const CRAWLS: &[Row] = &[
    ("", "CRAWL SEED"),
    ("", "CRAWL SEED --links"),
    ("", "CRAWL SEED --max-depth 50"),
    ("", "CRAWL SEED --stdout"),
    ("", "CRAWL SEED --assets"),
    ("", "CRAWL SEED --check-links"),
    ("", "CRAWL SEED --similar"),
    ("", "CRAWL SEED --warc"),
    ("", "CRAWL SEED --extract heading=h1 --extract about=meta[name=description]@content"),
    ("", "CRAWL SEED --extract links=a@href"),
    ("", "CRAWL SEED --content"),
    ("CRAWL SEED", "CRAWL --refresh"),
    ("CRAWL SEED", "CRAWL --refresh --due"),
    ("CRAWL SEED --warc", "export --bodies"),
    ("CRAWL SEED --warc", "export --text"),
    ("CRAWL SEED --similar", "export --unique"),
];

/// These share one crawl's directory, and only the last changes it.
#[rustfmt::skip]
const DIRECTORIES: &[Row] = &[
    ("", "stats --dir DIR"),
    ("", "explain SEED --dir DIR"),
    ("", "lookup SEED --dir DIR"),
    ("", "crawl --dir DIR"),
    ("", "export --dir DIR"),
    ("", "export --format csv --dir DIR"),
    ("", "export --unique --dir DIR"),
    ("", "export --table broken --dir DIR"),
    ("", "report -o report.html --dir DIR"),
    ("", "compact --dir DIR"),
];

#[rustfmt::skip]
const LISTS: &[Row] = &[
    ("", "dedup LIST.txt"),
    ("", "dedup LIST.txt --approximate"),
    ("", "dedup LIST.txt --dir seen"),
    ("", "dedup LIST.csv"),
    ("", "dedup LIST.jsonl"),
    ("", "dedup LIST.json"),
    ("dedup LIST.txt --dir seen", "lookup --from LIST.txt --dir seen"),
    ("dedup LIST.txt --dir seen", "forget --from LIST.txt --dir seen"),
];

/// Words in a row, each with what it stands for.
type Input = Vec<(&'static str, String)>;

pub fn run(options: &Options) -> Result<()> {
    let site = sites::held_out()?;
    let nginx = Nginx::start(&format!(
        "sendfile on; keepalive_requests 1000000; log_not_found off; access_log off;
         server {{ listen 127.0.0.1:PORT; listen {UNLINKED_HOST}:PORT; root \"{}\"; }}",
        site.root.display()
    ));
    let seed = |path| {
        vec![(
            "SEED",
            format!("http://{UNLINKED_HOST}:{}/{path}", nginx.port),
        )]
    };
    let seeds = [
        seed("debian-reference-en/index.en.html"),
        seed("index.html"),
    ];
    table(
        "one manual | four manuals",
        CRAWLS,
        &seeds,
        options.rounds,
        options,
    )?;

    let folder = tempfile::tempdir_in(work_dir()?)?;
    let crawled = |pages: usize| -> Result<Input> {
        let dir = folder.path().join(pages.to_string());
        fs::create_dir(&dir)?;
        let (seed, _) = scale::crawl_into(&dir, pages, options)?;
        Ok(vec![
            ("SEED", seed),
            ("DIR", dir.join("crawl").display().to_string()),
        ])
    };
    let pages = options.scale_pages * 10 + 1;
    table(
        &format!("100 pages | {pages} pages"),
        DIRECTORIES,
        &[crawled(100)?, crawled(pages)?],
        1,
        options,
    )?;

    let lists = [
        write_lists(folder.path(), 1000)?,
        write_lists(folder.path(), 5_000_000)?,
    ];
    table("1,000 rows | 5 million rows", LISTS, &lists, 1, options)
}

fn table(
    title: &str,
    rows: &[Row],
    inputs: &[Input; 2],
    rounds: u16,
    options: &Options,
) -> Result<()> {
    println!("seconds and peak MB: {title}");
    for (first, timed) in rows
        .iter()
        .filter(|(_, timed)| options.row.as_ref().is_none_or(|row| timed.contains(row)))
    {
        for input in inputs {
            let once = |_| {
                let scratch = tempfile::tempdir_in(work_dir()?)?;
                let run = |line: &str| {
                    let words = line.replace("CRAWL", CRAWL);
                    let fill_in = |word: &str| {
                        input.iter().fold(word.to_owned(), |word, (name, value)| {
                            word.replace(name, value)
                        })
                    };
                    measure(
                        Command::new(&options.bloomcrawl).args(words.split(' ').map(fill_in)),
                        scratch.path(),
                        &[0],
                    )
                };
                (!first.is_empty()).then(|| run(first)).transpose()?;
                run(timed)
            };
            let costs: Vec<_> = (0..rounds).map(once).collect::<Result<_>>()?;
            print!(
                "{:9.3}{:6.0}",
                median(costs.iter().map(|cost| cost.seconds)),
                median(costs.iter().map(|cost| cost.peak_mb))
            );
        }
        println!("   {timed}");
    }
    Ok(())
}

/// The same URLs in four layouts. About a third are repeats.
fn write_lists(folder: &Path, rows: usize) -> Result<Input> {
    let stem = folder.join(format!("list-{rows}"));
    for (extension, [start, before, after, between, end]) in [
        ("txt", ["", "", "", "\n", "\n"]),
        ("csv", ["id,url\n", "7,", "", "\n", "\n"]),
        ("jsonl", ["", "{\"id\":7,\"url\":\"", "\"}", "\n", "\n"]),
        ("json", ["[", "{\"id\":7,\"url\":\"", "\"}", ",", "]"]),
    ] {
        let mut out = BufWriter::new(File::create(stem.with_extension(extension))?);
        let mut random = fastrand::Rng::with_seed(1);
        for row in 0..rows {
            let (page, lead) = (random.usize(..rows), if row == 0 { start } else { between });
            write!(
                out,
                "{lead}{before}https://host{}.example.org/articles/{page}.html{after}",
                page % 997
            )?;
        }
        write!(out, "{end}")?;
        out.flush()?;
    }
    Ok(vec![("LIST", stem.display().to_string())])
}
