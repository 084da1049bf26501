//! Each of the report's tables, through `export --table`.

use crate::run::{Site, not_found, page, texts};
use crate::support::redis::Redis;
use crate::support::server::Response;

fn with_broken_links() -> Site {
    Site::new(|target| match target {
        "/" => page("Home", &["/a", "/b", "/c", "/loop"]),
        "/a" => page("A", &["/gone", "/gone#part"]),
        "/b" => page("B", &["/gone?utm_source=b"]),
        "/c" => page("C", &["/older"]),
        "/older" => Response::redirect(301, "/old"),
        "/old" => Response::redirect(302, "/gone"),
        "/loop" => Response::redirect(301, "/loop"),
        _ => page("Not found", &["#top"]).with_status(404),
    })
}

#[test]
fn with_links_a_broken_url_names_every_source_also_through_redirects() {
    let site = with_broken_links();
    site.crawl("~/ --links");
    assert_eq!(
        site.table("broken", "url status problem linked_from through"),
        [
            "~/gone|404|Not Found|~/a|",
            "~/gone|404|Not Found|~/b|",
            "~/gone|404|Not Found|~/c|~/older",
            "~/loop|301|redirect loop|~/|",
        ]
    );
    assert_eq!(
        texts(&site.report(""), "#broken li"),
        ["/a", "/b", "/c through /older", "/"]
    );
    assert_eq!(
        site.table("redirects", "url hops ends_with status to"),
        [
            "~/older|2|404|301|~/old",
            "~/older|2|404|302|~/gone",
            "~/old|1|404|302|~/gone"
        ]
    );
    let graph = site.table("links", "from to");
    assert_eq!(graph[..3], ["~/a|~/gone", "~/b|~/gone", "~/c|~/older"]);
    assert_eq!(site.table("hosts", "pages redirects broken"), ["8|2|2"]);
    assert_eq!(
        site.table("statuses", "status pages"),
        ["200|4", "301|2", "302|1", "404|1"]
    );
}

#[test]
fn without_links_it_names_the_first_source_of_each_way_there() {
    let site = with_broken_links();
    site.crawl("~/");
    assert_eq!(
        site.table("broken", "url linked_from through"),
        ["~/gone|~/a|", "~/gone|~/c|~/older", "~/loop|~/|"]
    );
    assert_eq!(
        site.table("merged", "rule url merged_into linked_from"),
        ["tracking|~/gone?utm_source=b|~/gone|~/b"]
    );
    assert_eq!(
        site.table("rules", "rule links").last().unwrap(),
        "tracking|1"
    );
}

#[test]
fn copies_and_near_copies_are_grouped_apart() {
    let essay = |title: &str, seed: usize| {
        let words = (0..200).map(|word| format!("w{} ", word * seed));
        Response::html(format!(
            "<title>{title}</title><p>{}{title}",
            String::from_iter(words)
        ))
    };
    let site = Site::new(move |target| match target {
        "/" => page("Home", &["/a", "/copy", "/print", "/other", "/x", "/y"]),
        "/a" | "/copy" => essay("Essay", 1),
        "/print" => essay("Print", 1),
        "/other" => essay("Other", 7),
        _ => page("Not found", &[]).with_status(404),
    });
    site.crawl("~/ --similar");
    assert_eq!(
        site.table("duplicates", "group url title"),
        ["1|~/a|Essay", "1|~/copy|Essay"]
    );
    assert_eq!(site.table("similar", "group url"), ["1|~/a", "1|~/print"]);
}

#[test]
fn only_a_canonical_that_cannot_be_right_conflicts() {
    let named = [
        ("/fine", "/fine?utm_source=x"),
        ("/copy", "/fine"),
        ("/to-broken", "/gone"),
        ("/to-redirect", "/old"),
        ("/to-copy", "/copy"),
        ("/to-private", "/private"),
        ("/ping", "/pong"),
        ("/pong", "/ping"),
    ];
    let site = Site::new(move |target| match target {
        "/robots.txt" => Response::text("User-agent: *\nDisallow: /private"),
        "/" => page("Home", &named.map(|(path, _)| path)),
        "/old" => Response::redirect(301, "/fine"),
        _ => match named.iter().find(|(path, _)| *path == target) {
            Some((_, href)) => Response::html(format!("<link rel=canonical href='{href}'>")),
            None => not_found(),
        },
    });
    site.crawl("~/");
    assert_eq!(
        site.table("canonicals", "url which"),
        [
            "~/ping|names this page in turn",
            "~/pong|names this page in turn",
            "~/to-broken|is broken",
            "~/to-copy|names yet another canonical",
            "~/to-private|is disallowed by robots.txt",
            "~/to-redirect|redirects",
        ]
    );
}

#[test]
fn skips_are_the_urls_that_are_stopped_now() {
    let site = Site::new(|target| match target {
        "/" => page("Home", &["/a", "/basket", "/x/x/x/x/x/x/x/x/x/x/x/x/"]),
        "/a" => page("A", &["/deep"]),
        _ => not_found(),
    });
    site.crawl("~/ --exclude basket --max-depth 1");
    assert_eq!(
        site.table("skips", "reason url linked_from"),
        ["excluded|~/basket|~/", "max-depth|~/deep|~/a"]
    );
    site.crawl("--max-depth 2");
    assert_eq!(site.table("skips", "url"), ["~/basket"]);
    assert_eq!(
        site.table("traps", "reason linked_from"),
        ["repeating-path|~/"]
    );
}

#[test]
fn a_page_is_sitemap_only_until_another_links_it() {
    check_sitemap_tables("");
}

#[test]
#[ignore = "needs Redis"]
fn so_it_is_in_a_shared_crawl() {
    let redis = Redis::start(&[]);
    check_sitemap_tables(&format!("--redis {}", redis.url()));
}

fn check_sitemap_tables(flags: &str) {
    let site = Site::of_requests(|request| {
        let host = request.header("host").unwrap();
        match &*request.target {
            "/robots.txt" => Response::text("Sitemap: /map.txt\nSitemap: /lost.xml"),
            "/map.txt" => Response::text(
                ["", "early", "late", "orphan"]
                    .map(|path| format!("http://{host}/{path}\n"))
                    .concat(),
            ),
            "/" => page("Home", &["/early"]),
            "/early" | "/late" => page("Linked", &[]),
            "/orphan" => page("Orphan", &["/late", "/orphan"]),
            _ => not_found(),
        }
    });
    site.crawl(&format!("~/ {flags}"));
    assert_eq!(
        site.table("sitemap-only", "url title sitemap"),
        ["~/orphan|Orphan|~/map.txt"]
    );
    assert_eq!(
        site.table("sitemap-problems", "sitemap problem"),
        ["~/lost.xml|status 404"]
    );
}
