//! Several directories as one. Each has its own hash seed.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use serde_json::json;

use crate::run::{Site, not_found, page, texts};
use crate::support::server::Response;

#[test]
fn a_page_counts_once_by_its_highest_pass_and_then_its_time() {
    let visits = AtomicU32::new(0);
    let site = Site::new(move |target| match target {
        "/a" => page("A", &["/shared", "/p?utm_source=a", "/basket"]),
        "/b" => page("B", &["/shared", "/p", "/basket"]),
        "/shared" => page(&format!("Visit {}", visits.fetch_add(1, SeqCst) + 1), &[]),
        "/p" | "/p?utm_source=a" => page("P", &[]),
        _ => not_found(),
    });
    let title = |dirs| site.records(dirs)["~/shared"]["title"].clone();
    site.crawl("~/a --dir a --exclude basket");
    site.crawl("~/b --dir b --exclude basket");
    assert_eq!(
        [title("--dir a b"), title("--dir b --dir a")],
        ["Visit 2"; 2]
    );
    assert_eq!(
        site.csv("--format csv --dir a b ./a", "url"),
        ["~/a", "~/b", "~/p", "~/shared"]
    );

    let stats = site.json("stats --dir a b");
    assert_eq!([&stats["pages"], &stats["statuses"]["200"]], [4, 4]);
    assert_eq!(stats["duplicate_bodies"], 0);
    assert_eq!(stats["links"]["found"], 8);
    assert_eq!(stats["skips"], json!({"excluded": 2}));
    assert_eq!(texts(&site.report("--dir a b"), ".figures b")[0], "4");

    site.crawl("--dir a --refresh");
    site.crawl("~/shared --dir c");
    assert_eq!(title("--dir a b c"), "Visit 3");
}

#[test]
fn a_target_may_be_recorded_in_another_directory() {
    let site = Site::new(|target| match target {
        "/a" => page("A", &["/old"]),
        "/b" => page("B", &["/gone"]),
        "/c" => page("C", &["/gone"]),
        "/old" => Response::redirect(301, "/gone"),
        _ => not_found(),
    });
    site.crawl("~/a ~/c --dir one --links --exclude gone");
    site.crawl("~/b --dir two --links");
    assert_eq!(
        site.table("broken --dir one two", "url linked_from through"),
        ["~/gone|~/a|~/old", "~/gone|~/b|", "~/gone|~/c|"]
    );
    assert_eq!(
        site.table("redirects --dir one two", "url ends_with"),
        ["~/old|404"]
    );
    let answer = site.json("explain ~/gone --dir one --dir two");
    assert_eq!(answer["fate"], "fetched");
    assert_eq!(answer["linked_from"].as_array().unwrap().len(), 3);
}
