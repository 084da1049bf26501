//! What counts as a change, the change feed, and `--due`.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::common::*;
use crate::refresh::editable;
use crate::support::server::{Response, Server};

pub fn feed(dir: &Dir, since: &str) -> Vec<String> {
    let mut feed = Vec::from_iter(
        dir.export(&["--since", since])
            .iter()
            .map(|record| format!("{} {}", path_of(record), record["change"].as_str().unwrap())),
    );
    feed.sort();
    feed
}

#[test]
fn only_text_and_links_count_and_other_files_go_by_their_bytes() {
    let requests = AtomicU64::new(0);
    let server = site(move |target| {
        let n = requests.fetch_add(1, SeqCst);
        match target {
            "/" => Some(Response::html(format!(
                "<!-- {n} --><script nonce={n}>var t = {n}</script><time>{n} days ago</time><p>It was last seen {n} minutes ago<p class=c{n}>Same <input type=hidden value={n}><a href='/text?PHPSESSID={n:032}'></a>{}<math><mi>x</mi></math><!-- {n} --><aside><a href=http://other.test/{n}>Comment {n}</a></aside>",
                anchors(["/link", "/file", "/late"])
            ))),
            "/link" => Some(links([format!("http://other.test/{n}")])),
            "/file" => Some(Response::bytes("application/pdf", n.to_string())),
            "/late" => Some(Response::html(format!("<math><mi>x</mi></math><p>{n}"))),
            _ => target.starts_with("/text").then(|| {
                Response::html(format!(
                    "<main><aside>It cost {n} a year ago</aside></main>"
                ))
            }),
        }
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/")]);
    let logs = dir.crawl(&["--refresh", "--json-logs"]);
    let counts = logs
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .find(|line| line["message"] == "counts")
        .unwrap();
    assert_eq!(
        json!([counts["pass"], counts["changed"], counts["unchanged"]]),
        json!([2, 4, 1])
    );
    assert!(!feed(&dir, "1").contains(&"/ changed".into()));
}

#[test]
fn the_feed_loses_nothing_for_a_reader_who_missed_passes() {
    let ((server, pages), dir) = (editable(10), Dir::new());
    let edit = |path: &str, more: &str| {
        pages
            .lock()
            .unwrap()
            .entry(path.into())
            .or_default()
            .push_str(more)
    };
    dir.crawl(&[&server.url("/0"), "--content"]);
    edit("/3", &anchors(["/added"]));
    edit("/added", "New words");
    pages.lock().unwrap().remove("/9");
    dir.crawl(&["--refresh"]);
    edit("/5", "More words");
    let watch = || dir.run(&["crawl", "--refresh", "--fail-on", "changes"]);
    expect(4, &watch());
    // A page that was gone already is no news.
    expect(0, &watch());
    assert_eq!(
        feed(&dir, "1"),
        ["/3 changed", "/5 changed", "/9 gone", "/added new"]
    );
    assert_eq!(
        (
            feed(&dir, "2"),
            feed(&dir, "3").len(),
            feed(&dir, "0").len()
        ),
        (vec!["/5 changed".into()], 0, 11)
    );
    let unique = dir.export(&["--since", "1", "--unique", "--content"]);
    assert!(
        unique
            .iter()
            .any(|record| path_of(record) == "/9" && record["change"] == "gone")
    );
    assert!(expect(1, &dir.run(&["export", "--since", "9"])).contains("at pass 4"));
    assert!(
        dir.export(&["--since", "2", "--content"])[0]["content"]
            .as_str()
            .unwrap()
            .contains("More words")
    );
    assert_eq!(
        json!([dir.stats()["refresh"]["gone"], dir.stats()["complete_pass"]]),
        json!([1, 4])
    );
    assert!(
        String::from_utf8(dir.run(&["export", "--table", "changes"]).stdout)
            .unwrap()
            .contains("/9")
    );
    edit("/later", "A seed that comes after the pass");
    dir.crawl(&[&server.url("/later")]);
    assert_eq!(feed(&dir, "4"), ["/later new"]);
}

#[test]
fn a_broken_link_that_was_removed_is_no_finding() {
    for flags in [&[][..], &["--links"]] {
        let ((server, pages), dir) = (editable(2), Dir::new());
        let set = |links: &[&str]| pages.lock().unwrap().insert("/1".into(), anchors(links));
        set(&["/removed", "/kept"]);
        dir.crawl(&[&[&server.url("/0")[..]], flags].concat());
        set(&["/kept"]);
        for _ in 0..2 {
            dir.crawl(&["--refresh"]);
            let broken =
                String::from_utf8(dir.run(&["export", "--table", "broken"]).stdout).unwrap();
            assert!(
                broken.contains("/kept") && !broken.contains("/removed"),
                "{broken}"
            );
        }
    }
}

/// Forty pages with their versions, and a sitemap whose dates `lastmod` makes from a version.
fn dated(lastmod: fn(u64) -> u64) -> (Server, Arc<Mutex<[u64; 40]>>) {
    let versions = Arc::new(Mutex::new([0; 40]));
    let served = versions.clone();
    let server = Server::start(move |request| {
        let versions = served.lock().unwrap();
        let entry = |(page, version): (usize, &u64)| {
            format!(
                "<url><loc>http://{}/{page}</loc><lastmod>{}</lastmod></url>",
                request.header("host").unwrap(),
                lastmod(*version)
            )
        };
        match request.target[1..].parse::<usize>() {
            Ok(page) => Response::html(format!("<p>Page {page} in version {}", versions[page])),
            _ if request.target == "/sitemap.xml" => Response::text(format!(
                "<urlset>{}</urlset>",
                String::from_iter(versions.iter().enumerate().map(entry))
            )),
            _ => Response::status(404),
        }
    });
    (server, versions)
}

fn run_due(server: &Server, dir: &Dir, flags: &[&str]) -> Vec<String> {
    let before = page_hits(server).len();
    dir.crawl(&[&["--refresh", "--due", "--per-host", "1"], flags].concat());
    page_hits(server)
        .split_off(before)
        .into_iter()
        .map(|hit| hit.target)
        .collect()
}

#[test]
fn dates_that_have_proved_true_decide_what_is_due() {
    let ((server, versions), dir) = (dated(|version| version), Dir::new());
    dir.crawl(&[&server.url("/0")]);
    versions.lock().unwrap()[30] = 1;
    assert_eq!(run_due(&server, &dir, &[])[0], "/30");
    versions.lock().unwrap()[7] = 1;
    assert_eq!(run_due(&server, &dir, &[]), ["/7"]);
    assert_eq!(run_due(&server, &dir, &[]), [""; 0]);
    assert_eq!(feed(&dir, "1"), ["/30 changed", "/7 changed"]);
    assert_eq!(
        run_due(&server, &dir, &["--max-age", "0", "--max-pages", "25"]).len(),
        25
    );
    assert_eq!(run_due(&server, &dir, &[]).len(), 40);
}

#[test]
fn dates_that_always_or_never_move_give_way_to_each_pages_history() {
    for lastmod in [(|_| fastrand::u64(..)) as fn(u64) -> u64, |_| 0] {
        let ((server, versions), dir) = (dated(lastmod), Dir::new());
        dir.crawl(&[&server.url("/0")]);
        let mut asked = Vec::new();
        for day in 1..=14 {
            versions.lock().unwrap()[30] = day;
            asked = run_due(&server, &dir, &[]);
        }
        assert!(asked[0] == "/30" && asked.len() < 25, "{asked:?}");
        assert_eq!(run_due(&server, &dir, &["--max-pages", "1"]), ["/30"]);
    }
}

#[test]
fn html_inside_another_format_of_a_page_counts_by_its_text_and_links() {
    let requests = AtomicU64::new(0);
    let targets = ["/json?same", "/xml?same", "/json?edited", "/xml?edited"];
    let server = site(move |target| {
        let n = requests.fetch_add(1, SeqCst);
        let words = if target.ends_with("same") { 0 } else { n };
        let html = format!(
            "<p data-secret=\"{n}\">{words}</p><iframe src=\"/embed#secret={n}\"></iframe>"
        );
        Some(match target.split_once('?') {
            Some(("/json", _)) => {
                Response::bytes("application/json", json!({"html": html}).to_string())
            }
            Some(_) => Response::bytes(
                "text/xml",
                format!("<embed><html>{}</html></embed>", html.replace('<', "&lt;")),
            ),
            None => Response::html(
                targets
                    .map(|target| format!("<link rel=alternate type=text/other href={target}>"))
                    .concat(),
            ),
        })
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--no-sitemaps"]);
    dir.crawl(&["--refresh"]);
    assert_eq!(
        feed(&dir, "1"),
        ["/json?edited changed", "/xml?edited changed"]
    );
}

#[test]
fn with_content_an_edit_that_keeps_the_words_is_a_change_and_a_token_is_none() {
    let edits = [
        (
            "/box",
            "<ul><li><input type=checkbox #>Ship it</ul>",
            ["", "checked"],
        ),
        (
            "/code",
            "<pre>if x:\n  <b>a()</b>\n#<b>b()</b></pre>",
            ["  ", ""],
        ),
        ("/age", "<p>It was written # ago", ["1 day", "2 weeks"]),
        (
            "/token",
            "<p>See <a href=http://other.test/?PHPSESSID=0123456789abcdef0123456789abcde#>this</a>",
            ["1", "2"],
        ),
    ];
    let pass = Arc::new(AtomicU64::new(0));
    let served = pass.clone();
    let server = site(move |target| {
        let (_, template, versions) = edits.iter().find(|(path, ..)| *path == target)?;
        let edited = template.replace('#', versions[served.load(SeqCst) as usize]);
        Some(Response::html(format!(
            "<article><p>{}</p>{edited}<p>{}</article>",
            prose(1),
            prose(2)
        )))
    });
    let (dir, seeds) = (Dir::new(), edits.map(|(path, ..)| server.url(path)));
    dir.crawl(&[&seeds.each_ref().map(String::as_str)[..], &["--content"]].concat());
    pass.store(1, SeqCst);
    dir.crawl(&["--refresh"]);
    assert_eq!(feed(&dir, "1"), ["/box changed", "/code changed"]);
    let corpus = json!(dir.export(&["--content"])).to_string();
    for latest in ["[x] Ship it", "2 weeks ago", "abcde2"] {
        assert!(corpus.contains(latest), "{latest}");
    }
}
