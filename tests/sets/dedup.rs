//! One run of `dedup`.

use std::collections::HashSet;
use std::io::{Read, Write};

use flate2::{Compression, write::GzEncoder};

use crate::run::{Scratch, url, urls};

const MESSY: &str = "\
HTTPS://Example.org/a?z=1&b=2#top
https://example.org/a?b=2&z=1
not a url
https://example.org/b?utm_source=x
https://example.org/b?utm_source=x
https://example.org/b
https://example.org/B
not a url
";

#[test]
fn the_first_spelling_comes_out_with_a_summary_by_rule() {
    let ended = Scratch::new().run("dedup", MESSY);
    assert_eq!(
        ended.out,
        "HTTPS://Example.org/a?z=1&b=2#top\nnot a url\nhttps://example.org/b?utm_source=x\nhttps://example.org/B\n"
    );
    let summary = ended.err.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in [
        "8 read: 4 new, 4 duplicate",
        "identical 2",
        "param-order 1",
        "tracking 1",
        "2 held no http(s) URL",
    ] {
        assert!(summary.contains(part), "{summary}");
    }
}

#[test]
fn keys_and_reasons_are_printed_on_request() {
    let scratch = Scratch::new();
    assert_eq!(
        scratch.ok("dedup --keys", MESSY),
        "https://example.org/a?b=2&z=1\nnot a url\nhttps://example.org/b\nhttps://example.org/B\n"
    );
    assert_eq!(
        scratch.ok("dedup --duplicates", MESSY),
        "param-order\thttps://example.org/a?b=2&z=1\nidentical\thttps://example.org/b?utm_source=x\ntracking\thttps://example.org/b\nidentical\tnot a url\n"
    );
}

#[test]
fn files_gzip_and_standard_input_are_one_list_and_bytes_are_kept() {
    let scratch = Scratch::new();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(urls(1..3).as_bytes()).unwrap();
    scratch.write("b.gz", gzip.finish().unwrap());
    scratch.write(
        "a",
        b" https://example.org/page/1 \r\n\r\ncaf\xe9\r\ncaf\xe8",
    );
    let expected = [
        &b" https://example.org/page/1 \ncaf\xe9\ncaf\xe8\n"[..],
        urls(2..4).as_bytes(),
    ]
    .concat();
    assert_eq!(scratch.run("dedup a b.gz -", urls(2..4)).bytes, expected);

    let ended = scratch.run("dedup a missing", "");
    assert!(ended.code == Some(1) && ended.out.is_empty() && ended.err.contains("missing"));
}

#[test]
fn tables_and_json_lines_keep_whole_rows() {
    let scratch = Scratch::new();
    let table = "Export\nnote;URL\n\"a\nb\";https://a.org/\nc;https://A.org\nd;\ne;\n";
    let unique = "note;URL\n\"a\nb\";https://a.org/\nd;\ne;\n";
    scratch.write("t.csv", table);
    assert_eq!(scratch.ok("dedup --column url", table), unique);
    assert_eq!(scratch.ok("dedup t.csv t.csv", ""), unique);
    assert_eq!(
        scratch.ok("dedup - t.csv", "https://a.org/\n"),
        "https://a.org/\nd;\ne;\n"
    );
    scratch.write("other.csv", "URL;note\nhttps://b.org/;x\n");
    assert!(
        scratch
            .run("dedup t.csv other.csv", "")
            .err
            .contains("header differs")
    );

    let objects = "{\"n\": 1, \"to\": \"https://a.org/\"}\n{\"to\":\"https:\\/\\/a.org\"}\n{\"to\": \"https://b\n";
    let ended = scratch.run("dedup --field to", objects);
    assert_eq!(
        (ended.code, ended.out.as_str()),
        (Some(1), "{\"n\": 1, \"to\": \"https://a.org/\"}\n")
    );
    assert!(
        ended.err.contains("line 3 is not a JSON object"),
        "{}",
        ended.err
    );
}

#[test]
fn it_is_exact_past_its_memory_and_past_a_filter_made_for_100() {
    let mut random = fastrand::Rng::with_seed(1);
    let pages: Vec<u32> = (0..100_000)
        .chain((0..50_000).map(|_| random.u32(..120_000)))
        .collect();
    let mut seen = HashSet::new();
    let expected: String = pages
        .iter()
        .filter(|&&page| seen.insert(page))
        .copied()
        .map(url)
        .collect();
    let input: String = pages.into_iter().map(url).collect();
    assert!(
        Scratch::new().ok(
            "dedup --memory 1MiB --filter-capacity 100 --fp-rate 0.1",
            input
        ) == expected
    );
}

#[test]
fn approximate_says_so_and_loses_no_more_than_its_rate_after_thousandfold_growth() {
    let ended = Scratch::new().run(
        "dedup --approximate --filter-capacity 100 --fp-rate 0.02",
        urls(0..100_000),
    );
    let lost = 100_000 - ended.out.lines().count();
    assert!((1..=2_000).contains(&lost), "{lost}");
    assert!(ended.err.contains("may drop"));
    assert!(
        Scratch::new()
            .run("dedup --approximate", "")
            .err
            .contains("1e-6")
    );
}

#[test]
fn a_slow_pipe_gets_each_line_at_once() {
    for (args, header) in [("dedup", ""), ("dedup --column url", "url,note\n")] {
        let scratch = Scratch::new();
        let mut dedup = scratch.start(args);
        dedup.send(header);
        assert!(header.is_empty() || dedup.read_line() == header);
        for page in 0..3 {
            dedup.send(&urls(0..page + 1));
            assert_eq!(dedup.read_line(), url(page));
        }
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly_and_what_was_not_written_stays_new() {
    let scratch = Scratch::new();
    let mut dedup = scratch.start("dedup --dir seen");
    dedup.send(&url(0));
    assert_eq!(dedup.read_line(), url(0));
    dedup.out = None;
    // Another test's child may hold the pipe for an instant, between its fork and its exec.
    std::thread::sleep(std::time::Duration::from_millis(200));
    dedup.send(&urls(1..5));
    assert!(dedup.child.wait().unwrap().success());
    let mut messages = String::new();
    dedup
        .child
        .stderr
        .take()
        .unwrap()
        .read_to_string(&mut messages)
        .unwrap();
    assert_eq!(messages, "");
    assert_eq!(scratch.ok("dedup --dir seen", urls(0..5)), urls(1..5));
}

#[cfg(unix)]
#[test]
fn a_signal_ends_it_with_its_status_and_its_memory_kept() {
    let scratch = Scratch::new();
    let mut dedup = scratch.start("dedup --dir seen");
    dedup.send(&url(0));
    dedup.read_line();
    assert_eq!(dedup.terminate(), Some(143));
    assert_eq!(scratch.ok("dedup --dir seen", urls(0..2)), url(1));
}
