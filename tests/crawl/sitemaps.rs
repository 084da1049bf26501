//! Sitemaps bring in pages, and have no record themselves.

use crate::common::*;
use crate::support::server::{Response, Server, gzip};

fn listing(host: &str, tag: &str, paths: &[&str]) -> String {
    let root = if tag == "url" {
        "urlset"
    } else {
        "sitemapindex"
    };
    let entries: String = paths
        .iter()
        .map(|path| format!("<{tag}><loc>http://{host}{path}</loc></{tag}>"))
        .collect();
    format!("<{root}>{entries}</{root}>")
}

fn mapped_site(robots: &'static str) -> Server {
    Server::start(move |request| {
        let host = request.header("host").unwrap();
        let xml = |text: String| Response::bytes("application/xml", text);
        match request.target.as_str() {
            "/robots.txt" => Response::text(robots),
            "/" => links(["/linked"]),
            "/sitemap.xml" => xml(listing(host, "url", &["/usual", "/linked"])),
            "/maps/moved" => Response::redirect(301, "/maps/index.xml"),
            "/maps/index.xml" => xml(listing(
                host,
                "sitemap",
                &["/maps/index.xml", "/maps/a.xml.gz", "/maps/b.txt"],
            )),
            "/maps/a.xml.gz" => Response::bytes(
                "application/gzip",
                gzip(listing(host, "url", &["/a", "/closed"]).as_bytes()),
            ),
            "/maps/b.txt" => {
                Response::text(format!("http://{host}/b\nhttp://127.0.0.1:1/elsewhere\n"))
            }
            other => plain(other),
        }
    })
}

#[test]
fn the_usual_sitemap_is_read_after_the_links_unless_that_is_turned_off() {
    let (server, dir) = (mapped_site(""), Dir::new());
    dir.crawl(&[&server.url("/"), "--no-sitemaps"]);
    assert_eq!(server.hits("/sitemap.xml"), 0);
    let dir = Dir::new();
    dir.crawl(&[&server.url("/")]);
    assert_eq!(dir.paths(), ["/", "/linked", "/usual"]);
    assert_eq!(dir.record("/linked")["referrer"], server.url("/"));
    assert_eq!(dir.record("/usual")["referrer"], server.url("/sitemap.xml"));
}

#[test]
fn named_sitemaps_are_followed_through_indexes_and_cycles_within_scope() {
    let (server, dir) = (
        mapped_site("Sitemap: /maps/moved\nUser-agent: *\nDisallow: /closed"),
        Dir::new(),
    );
    dir.crawl(&[&server.url("/")]);
    assert_eq!(dir.paths(), ["/", "/a", "/b", "/linked"]);
    assert_eq!(
        (server.hits("/sitemap.xml"), server.hits("/maps/index.xml")),
        (0, 1)
    );
    assert_eq!(
        dir.stats()["skips"],
        serde_json::json!({"robots": 1, "out-of-scope": 1})
    );
}

#[test]
fn a_seed_may_be_a_sitemap() {
    let (server, dir) = (mapped_site(""), Dir::new());
    dir.crawl(&[&server.url("/sitemap.xml")]);
    assert_eq!(
        (dir.paths(), server.hits("/sitemap.xml")),
        (vec!["/linked".into(), "/usual".into()], 1)
    );
    dir.crawl(&["--refresh", "--no-sitemaps"]);
    assert_eq!(server.hits("/sitemap.xml"), 2);
}
