//! Lists in the formats that people have, from files and from pipes.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use flate2::{Compression, write::GzEncoder};

use crate::run::Scratch;

const URLS: [&str; 3] = [
    "https://a.org/x,1",
    "https://b.org/",
    "https://A.org/x,1?utm_source=m",
];
const KEYS: &str = "https://a.org/x,1\nhttps://b.org/\n";

fn each(row: impl Fn(usize, &str) -> String) -> Vec<String> {
    URLS.iter()
        .enumerate()
        .map(|(number, url)| row(number, url))
        .collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

fn warc() -> String {
    let record = |kind: &str, url: &str| {
        let block = "HTTP/1.1 200 OK\r\n\r\nWARC/1.0\r\nWARC-Target-URI: https://inner.org/\r\n";
        format!(
            "WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: <{url}>\r\ncontent-length: {}\r\n\r\n{block}\r\n\r\n",
            block.len()
        )
    };
    record("response", "dns:a.org")
        + &each(|_, url| record("request", "https://asked.org/") + &record("response", url))
            .concat()
}

fn texts() -> Vec<String> {
    let cdx =
        each(|n, url| format!("org,a)/{n} 20240101000000 {url} text/html 200 X {n}")).join("\n");
    let objects = each(|n, url| format!(r#"{{"text": "a \"{n}\" ]}},\\", "url": "{url}"}}"#));
    vec![
        format!(
            "Export\n\nn,Page URL\n{}",
            each(|n, url| format!("{n},\"{url}\"")).join("\n")
        ),
        format!(
            "base_domain;target_url\n{}",
            each(|n, url| format!("https://{n}.org;{url}")).join("\n")
        ),
        objects.join("\n\u{feff}"),
        each(|_, url| format!("\"{url}\"")).join("\n\u{feff}"),
        format!(
            "Report for,https://title.org/\n\nn,URL\n{}",
            each(|n, url| format!("{n},\"{url}\"")).join("\n")
        ),
        format!("[{}]", objects.join(",")),
        format!(
            "[\n  {}\n]\n",
            objects.join(",\n  ").replace(", ", ",\n    ")
        ),
        objects.join("\n").replace("{\"", "{\n  \""),
        format!(
            "[{}, null]",
            each(|_, url| format!("\"{}\"", url.replace('/', "\\/"))).join(", ")
        ),
        format!(
            "[[\"timestamp\",\"original\"],\n{}]",
            each(|n, url| format!("[{n},\"{url}\"]")).join(",\n")
        ),
        format!(" CDX N b a m s k S\n{cdx}"),
        format!(
            " CDX a b\n{}",
            each(|n, url| format!("{url} 2024010100000{n}")).join("\n")
        ),
        cdx,
        format!(
            "!meta 0 {{}}\n{}",
            each(|n, _| format!("org,a)/ 20240101000000 {}", objects[n])).join("\n")
        ),
    ]
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!(
        "{}/tests/fixtures/lists/{name}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

#[test]
fn every_format_gives_the_same_urls_from_a_file_and_from_a_pipe() {
    let saved = texts()
        .into_iter()
        .flat_map(|text| [format!("\u{feff}{}", text.replace('\n', "\r\n")), text]);
    let workbooks = [
        "titled.xlsx",
        "bare.xlsx",
        "stray-cell.xlsx",
        "titled.xls",
        "titled.ods",
    ]
    .map(fixture);
    let scratch = Scratch::new();
    scratch.ok("dedup --dir seen", URLS[0]);
    for bytes in saved.chain([warc()]).map(Vec::from).chain(workbooks) {
        let shown = String::from_utf8_lossy(&bytes);
        scratch.write("part-0.gz", gzip(&bytes));
        assert_eq!(scratch.ok("dedup --keys part-0.gz", ""), KEYS, "{shown}");
        assert_eq!(
            scratch.ok("dedup --keys", zstd::encode_all(&bytes[..], 1).unwrap()),
            KEYS,
            "{shown}"
        );
        assert_eq!(
            scratch.ok("lookup - --unseen --dir seen", &bytes),
            "https://b.org/\n",
            "{shown}"
        );
    }
}

#[test]
fn an_index_keeps_its_legend_and_a_sheet_comes_out_as_csv() {
    let scratch = Scratch::new();
    let index = " CDX a b\nhttps://a.org/ 20240101000000\n";
    assert_eq!(
        scratch.ok("dedup", format!("{index}https://a.org/#x 20250101000000\n")),
        index
    );
    assert_eq!(
        scratch.ok("dedup", fixture("titled.xlsx")),
        "Visits,Address,Seen\n1,\"https://a.org/x,1\",2024-05-06\n2,https://b.org/,2024-05-06\n"
    );
}

#[test]
fn what_cannot_be_read_is_an_error_that_names_the_cause() {
    let (scratch, warc) = (Scratch::new(), warc());
    for (bytes, cause) in [
        (
            &b"PAR1\x15\0\x15\0\0\0"[..],
            "Parquet; pipe its column in, as with: duckdb",
        ),
        (
            b"pear\napple\n",
            "no URL was found; to compare its lines as text, give --lines",
        ),
        (
            b"source_url,target_url\nhttps://a.org/,https://b.org/\n",
            "--column",
        ),
        (b"{\n \"urls\": [\"https://a.org/\"]\n}", "inner array"),
        (
            br#"{"next": "https://a.org/2", "results": ["https://b.org/"]}"#,
            "inner array",
        ),
        (b"[\"https://a.org/\", \"https://b", "cut short"),
        (&warc.as_bytes()[..warc.len() - 20], "cut short"),
        (&fixture("two-sheets.xlsx"), "sheets \"Pages\" and \"More\""),
        (&fixture("titled.xlsx")[..2000], "damaged"),
    ] {
        let ended = scratch.run("dedup", bytes);
        assert!(
            ended.code == Some(1) && ended.err.contains(cause),
            "{cause}: {}",
            ended.err
        );
    }
    assert_eq!(scratch.ok("dedup --lines", "pear\npear\n"), "pear\n");
}

#[test]
fn a_live_pipe_gets_each_answer_before_its_next_row() {
    let scratch = Scratch::new();
    for (opening, rows) in [
        ("n,url\n", each(|n, url| format!("{n},\"{url}\"\n"))),
        ("", each(|_, url| format!("{{\"url\": \"{url}\"}}\n"))),
        ("[\n", each(|_, url| format!("\"{url}\",\n"))),
    ] {
        let mut child = scratch
            .command("dedup --keys -q")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let mut answers = BufReader::new(output).lines();
        input.write_all(opening.as_bytes()).unwrap();
        for (row, key) in rows.iter().zip(KEYS.lines()) {
            input.write_all(row.as_bytes()).unwrap();
            assert_eq!(answers.next().unwrap().unwrap(), key);
        }
        drop(input);
        child.wait().unwrap();
    }
}

#[test]
fn a_damaged_list_is_read_or_refused_without_a_panic() {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(1));
    let workbooks = ["titled.xlsx", "titled.xls", "titled.ods"].map(fixture);
    for whole in texts()
        .into_iter()
        .chain([warc()])
        .map(Vec::from)
        .chain(workbooks)
    {
        for _ in 0..12 {
            let mut bytes = whole.clone();
            for _ in 0..3 {
                bytes[random.usize(..whole.len())] = whole[random.usize(..whole.len())];
            }
            let ended = scratch.run("dedup", &bytes);
            assert!(matches!(ended.code, Some(0 | 1)), "{}", ended.err);
        }
    }
}
