//! Scope and limits, and what raising them releases.

use std::time::Duration;

use crate::common::*;
use crate::support::server::Response;

#[test]
fn the_depth_limit_counts_the_shortest_path_however_slow() {
    let server = site(|target| match target {
        "/" => Some(links(["/fast1", "/slow"])),
        "/fast1" => Some(links(["/fast2"])),
        "/fast2" => Some(links(["/x"])),
        "/slow" => {
            std::thread::sleep(Duration::from_millis(400));
            Some(links(["/x"]))
        }
        "/x" => Some(links(["/y"])),
        "/y" => Some(links(["/too-deep"])),
        _ => None,
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--max-depth", "3"]);
    assert_eq!(dir.record("/y")["depth"], 3);
    assert_eq!(
        (server.hits("/too-deep"), &dir.stats()["skips"]["max-depth"]),
        (0, &1.into())
    );
}

#[test]
fn a_redirect_brings_a_held_page_within_the_depth_limit() {
    let server = site(|target| match target {
        "/" => Some(links(["/a", "/r"])),
        "/a" => Some(links(["/x"])),
        "/r" => Some(Response::redirect(302, "/x")),
        _ => None,
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--max-depth", "1", "--per-host", "1"]);
    assert_eq!(dir.record("/x")["depth"], 1);
    dir.assert_whole(4);
}

#[test]
fn each_limit_is_met_exactly_and_raising_it_releases_the_rest() {
    for (flag, first, pages) in [
        ("--max-depth", "1", 11),
        ("--max-pages", "37", 37),
        ("--max-pages-per-host", "42", 42),
    ] {
        let (server, dir) = (tree(300), Dir::new());
        dir.crawl(&[&server.url("/0"), "--per-host", "16", flag, first]);
        dir.crawl(&[]);
        assert_eq!(
            (dir.records().len(), page_hits(&server).len()),
            (pages, pages),
            "{flag}"
        );
        dir.crawl(&[flag, "none"]);
        dir.assert_whole(300);
        assert_eq!(page_hits(&server).len(), 300);
    }
}

#[test]
fn the_page_limit_counts_redirect_hops() {
    let server = site(|target| match target {
        "/" => Some(links((0..10).map(|n| format!("/r/{n}")))),
        _ => Some(Response::redirect(
            301,
            format!("/page/{}", target.strip_prefix("/r/")?),
        )),
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--per-host", "8", "--max-pages", "6"]);
    assert_eq!((dir.paths().len(), dir.paths()), (6, requested(&server)));
    dir.crawl(&["--max-pages", "100"]);
    dir.assert_whole(21);
    assert_eq!(requested(&server), dir.paths());
}

#[test]
fn the_time_limit_is_for_one_run() {
    let (server, dir) = (tree(50), Dir::new());
    assert!(
        dir.crawl(&[&server.url("/0"), "--rate", "5", "--max-time", "1s"])
            .contains("--max-time")
    );
    assert!(dir.records().len() < 10);
    dir.crawl(&[]);
    dir.assert_whole(50);
}

#[test]
fn a_wider_scope_releases_what_was_skipped() {
    let server = site(|target| {
        target
            .starts_with("/docs/index")
            .then(|| links(["a", "b.pdf", "/docs-old/c", "/blog"]))
    });
    let dir = Dir::new();
    dir.crawl(&[
        &server.url("/docs/index.html"),
        "--scope",
        "prefix",
        "--exclude",
        r"\.pdf$",
    ]);
    assert_eq!(dir.paths(), ["/docs/a", "/docs/index.html"]);
    dir.crawl(&["--scope", "host", "--include", "docs"]);
    assert_eq!(dir.paths(), ["/docs-old/c", "/docs/a", "/docs/index.html"]);
    dir.crawl(&[
        "--config",
        &dir.beside("open.toml", "include = []\nexclude = []"),
    ]);
    dir.assert_whole(5);
    assert_eq!(requested(&server), dir.paths());
}

#[test]
fn a_new_seed_joins_and_brings_earlier_links_into_scope() {
    let second = site(|_| None);
    let linked = second.url("/linked");
    let first = site(move |target| (target == "/").then(|| links([&linked])));
    let dir = Dir::new();
    dir.crawl(&[&first.url("/")]);
    dir.crawl(&[&second.url("/seed")]);
    assert_eq!(requested(&second), ["/linked", "/seed"]);
    dir.assert_whole(3);
}

#[test]
fn a_spelling_that_stays_refused_does_not_keep_another_out_of_a_wider_scope() {
    let server = site(|target| (target == "/docs/").then(|| links(["/p?utm_source=x", "/p"])));
    let dir = Dir::new();
    dir.crawl(&[
        &server.url("/docs/"),
        "--scope",
        "prefix",
        "--exclude",
        "utm_",
    ]);
    dir.crawl(&["--scope", "host"]);
    assert_eq!(requested(&server), ["/docs/", "/p"]);
}

#[test]
fn a_crawl_with_no_page_at_all_fails() {
    let server = site(|target| match target {
        "/robots.txt" => Some(Response::text("User-agent: bloomcrawl\nDisallow: /closed")),
        _ => Some(Response::status(404)),
    });
    assert!(
        Dir::new()
            .crawl_to(1, &[&server.url("/closed")])
            .contains("robots")
    );
    Dir::new().crawl_to(1, &[&server.url("/gone")]);
}

#[test]
fn a_shorter_path_that_comes_late_lowers_depths_without_a_new_request() {
    let long = site(|target| match target {
        "/3" => Some(Response::redirect(301, "/3b")),
        "/3b" => Some(links(["/4"])),
        _ => Some(links([format!(
            "/{}",
            target[1..].parse::<u32>().ok()? + 1
        )])),
    });
    let (shortcut, is_up) = (
        long.url("/2"),
        std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false)),
    );
    let (dir, serves) = (Dir::new(), is_up.clone());
    let short = site(
        move |target| match serves.load(std::sync::atomic::Ordering::SeqCst) {
            true => (target == "/").then(|| links([&shortcut])),
            false => Some(Response::status(500)),
        },
    );
    dir.crawl_to(
        3,
        &[
            &long.url("/0"),
            &short.url("/"),
            "--max-depth",
            "4",
            "--retries",
            "0",
        ],
    );
    assert_eq!(requested(&long), ["/0", "/1", "/2", "/3", "/3b", "/4"]);
    is_up.store(true, std::sync::atomic::Ordering::SeqCst);
    dir.crawl(&[]);
    assert_eq!(
        requested(&long),
        ["/0", "/1", "/2", "/3", "/3b", "/4", "/5"]
    );
    let exported = String::from_utf8(dir.run(&["export"]).stdout).unwrap();
    let depth_of = |line| {
        let record: serde_json::Value = serde_json::from_str(line).unwrap();
        format!("{} {}", path_of(&record), record["depth"])
    };
    let depths = std::collections::BTreeSet::from_iter(exported.lines().map(depth_of));
    assert_eq!(
        Vec::from_iter(depths),
        [
            "/ 0", "/0 0", "/1 1", "/2 1", "/3 2", "/3b 2", "/4 3", "/5 4"
        ]
    );
    assert_eq!(
        (&dir.stats()["pages"], &dir.stats()["skips"]["max-depth"]),
        (&8.into(), &1.into())
    );
}

#[test]
fn under_a_depth_limit_a_slow_host_holds_up_no_other() {
    let slow = site(|target| match target {
        "/robots.txt" => Some(Response::text("User-agent: *\nCrawl-delay: 300")),
        _ => None,
    });
    let (quick, dir) = (tree(200), Dir::new());
    let crawl = dir.spawn(&[&slow.url("/"), &quick.url("/0"), "--max-depth", "3"]);
    wait_until(|| page_hits(&quick).len() == 200);
    kill(crawl);
    assert!(page_hits(&slow).is_empty());
}

#[test]
fn what_a_list_holds_or_a_directory_has_fetched_is_skipped_in_later_runs_too() {
    let server = site(|target| match target {
        "/" => Some(links(["/a", "/b", "/c", "/moved", "/down", "/d"])),
        "/old" => Some(links(["/a", "/down"])),
        "/moved" => Some(Response::redirect(301, "/b")),
        "/down" => Some(Response::status(500)),
        "/a" | "/b" | "/c" | "/d" => Some(plain(target)),
        _ => None,
    });
    let (old, dir) = (Dir::new(), Dir::new());
    old.crawl(&[&server.url("/old"), "--retries", "0"]);
    let list = dir.beside(
        "have.csv",
        format!("n,url\n1,{}\n", server.url("/b?utm_source=x")),
    );
    let old_path = old.file("").display().to_string();
    dir.crawl(&[
        &server.url("/"),
        "--skip",
        &list,
        "--skip",
        &old_path,
        "--max-pages",
        "1",
        "--retries",
        "0",
    ]);

    let lookup = |flags: &[&str]| {
        let urls = ["/", "/c", "/a"].map(|path| server.url(path));
        let mut command = std::process::Command::new(binary());
        let output = command
            .arg("lookup")
            .args(urls)
            .args(flags)
            .arg("--dir")
            .arg(dir.file(""))
            .output()
            .unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        text.replace(&server.url(""), "")
            .replace(dir.file("").to_str().unwrap(), "DIR")
    };
    assert_eq!(lookup(&["--state"]), "/\tDIR\tfetched\n/c\tDIR\tqueued\n");
    assert_eq!(
        (lookup(&["--unseen"]), lookup(&["--unseen", "--fetched"])),
        ("/a\n".into(), "/c\n/a\n".into())
    );

    // This one is queued already.
    dir.crawl(&[
        "--skip",
        &dir.beside("more.txt", server.url("/d")),
        "--max-pages",
        "100",
    ]);
    dir.crawl(&["--refresh"]);
    assert_eq!(["/a", "/b", "/d"].map(|path| server.hits(path)), [1, 0, 0]);
    assert!(server.hits("/c") > 0 && dir.paths().contains(&"/down".into()));
    assert_eq!(dir.stats()["skips"]["skip-list"], 3);
    std::fs::remove_dir_all(dir.file("skip")).unwrap();
    dir.crawl(&[]);
    assert_eq!(["/a", "/d"].map(|path| server.hits(path)), [2, 1]);
    assert!(
        Dir::new()
            .crawl(&[&server.url("/old"), "--skip", &old_path, "--no-sitemaps"])
            .contains("--skip leaves out 1 URL")
    );
}
