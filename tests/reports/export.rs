use std::io::Read;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::run::{Site, not_found, page, texts};
use crate::support::server::Response;

#[test]
fn after_a_refresh_everything_shows_the_latest_state() {
    let is_later = Arc::new(AtomicBool::new(false));
    let switch = Arc::clone(&is_later);
    let site = Site::of_requests(
        move |request| match (&*request.target, is_later.load(SeqCst)) {
            ("/", _) if request.header("if-none-match").is_some() => Response::status(304),
            ("/", _) => page("Home", &["/edited", "/removed", "/gone"]).header("ETag", "\"1\""),
            ("/edited", false) => page("Old", &["/gone"]),
            ("/edited", true) => page("New", &["/added"]),
            ("/removed", false) => page("Removed", &["/gone"]),
            ("/added", _) => page("Added", &[]),
            _ => not_found(),
        },
    );
    site.crawl("~/ --links --warc");
    switch.store(true, SeqCst);
    site.crawl("--refresh");

    assert_eq!(
        site.csv("--format csv", "url status title pass change"),
        [
            "~/added|200|Added|2|new",
            "~/edited|200|New|2|changed",
            "~/gone|404||2|unchanged",
            "~/removed|404||2|gone",
            "~/|200|Home|2|unchanged",
        ]
    );
    let home = &site.records("--bodies")["~/"];
    assert!(home["body"].as_str().unwrap().starts_with("<title>Home"));
    assert_eq!(
        site.table("changes", "change url"),
        ["changed|~/edited", "gone|~/removed", "new|~/added"]
    );
    // The 304 keeps its links; the other two pages have dropped theirs.
    assert_eq!(
        site.table("broken", "url linked_from"),
        ["~/gone|~/", "~/removed|~/"]
    );
    assert_eq!(
        site.json("explain ~/gone --dir crawl")["linked_from"],
        json!(["~/"])
    );
    assert_eq!(
        texts(&site.report(""), "#changes > p"),
        ["Pages in the last refresh: 1 new, 1 changed, 2 unchanged, 1 gone."]
    );
}

#[test]
fn page_text_is_no_formula_and_no_terminal_code() {
    let site = Site::new(|target| match target {
        "/" => Response::html(
            "<title>=1+1</title><h1>@SUM(A1)</h1><b>-4.5</b><i>-2+3</i><p>a, \"b\"</p><p>c\u{9b}\u{202e}</p>",
        ),
        _ => not_found(),
    });
    site.crawl("~/ --extract title=h1 --extract price=b --extract sum=i --extract lines=p");
    assert_eq!(
        site.csv("--format csv", "title fields.title price sum lines"),
        ["'=1+1|'@SUM(A1)|-4.5|'-2+3|a, \"b\"\nc\u{fffd}\u{fffd}"]
    );
    assert!(site.ok("export").is_ascii());
    assert_eq!(
        site.records("")["~/"]["fields"]["lines"][1],
        "c\u{9b}\u{202e}"
    );
}

#[test]
fn bodies_are_text_or_base64() {
    let site = Site::new(|target| match target {
        "/" => page("Home", &["/latin", "/image", "/data", "/copy"]),
        "/latin" | "/copy" => Response::bytes(
            "text/html; charset=iso-8859-1",
            *b"<script>hidden</script><p>caf\xe9</p>",
        ),
        "/image" => Response::bytes("image/png", [0x89, 0, 0xff]),
        "/data" => Response::bytes("application/ld+json", "{}"),
        _ => not_found(),
    });
    site.crawl("~/ --warc");
    let records = site.records("--bodies --text");
    for url in ["~/latin", "~/copy"] {
        assert_eq!(records[url]["body"], "<script>hidden</script><p>café</p>");
        assert_eq!(records[url]["text"].as_str().unwrap().trim(), "café");
    }
    assert_eq!(records["~/data"]["body"], "{}");
    assert_eq!(records["~/image"]["body"], Value::Null);
    assert_eq!(records["~/image"]["body_base64"], "iQD/");
    assert!(site.records("--text")["~/"].get("body").is_none());
    assert!(
        site.csv("--format csv --bodies", "url body_base64")
            .contains(&"~/image|iQD/".into())
    );
}

#[test]
fn what_was_not_kept_is_an_error_that_names_the_flag() {
    let site = Site::new(|_| page("Home", &[]));
    assert!(site.fails("export", 1).contains("--dir"));
    site.crawl("~/");
    assert_eq!(site.ok("export --format urls"), "~/\n");
    assert!(site.fails("export --text", 1).contains("--warc"));
    assert!(site.fails("export --table links", 1).contains("--links"));
    assert!(
        site.fails("export --table similar", 1)
            .contains("--similar")
    );
    assert!(
        site.fails("export --format urls --bodies", 2)
            .contains("jsonl")
    );
    assert!(
        site.fails("report -o no/folder.html", 1)
            .contains("no/folder.html")
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let site = Site::new(|_| Response::html("word ".repeat(200_000)));
    site.crawl("~/ --warc");
    for format in ["jsonl", "csv"] {
        let mut command = site.command(&format!("export --bodies --format {format}"));
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        assert!(child.wait().unwrap().success());
    }
}
