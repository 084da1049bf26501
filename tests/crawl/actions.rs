//! A crawl changes nothing on a site.

use crate::common::*;
use crate::support::server::{Response, Server};

fn application() -> Server {
    site(|target| {
        match target {
        "/" => Some(Response::html(
            anchors(["/wp-login.php?action=logout&_wpnonce=1f", "/note/3/delete/", "/doku.php?id=a&do=edit", "/?add-to-cart=7"])
                + &anchors(["/docs/sql-delete.html", "/wiki/Logout_procedure", "/away", "/list"])
                + "<a href=/x9><img src=i.png></a> <a href=/x9>Sign out</a>
                   <a href=/note/4 data-method=delete>x</a> <a href=/note/5 data-method=delete>x</a>",
        )),
        "/list" => Some(links(["/note/4", "/x9"])),
        "/away" => Some(Response::redirect(302, "/logout")),
        _ => None,
    }
    })
}

const PAGES: [&str; 6] = [
    "/",
    "/away",
    "/docs/sql-delete.html",
    "/list",
    "/note/4",
    "/wiki/Logout_procedure",
];

#[test]
fn a_signed_in_crawl_follows_no_action_and_every_page_about_one() {
    for login in [&["-H", "Cookie: s=1"][..], &[]] {
        let (server, dir) = (application(), Dir::new());
        let seed = server
            .url("/")
            .replace("//", if login.is_empty() { "//ann:pw@" } else { "//" });
        dir.crawl(&[&[seed.as_str()], login].concat());
        assert_eq!(requested(&server), PAGES);
        assert_eq!(dir.stats()["skips"]["action"], 7);
        dir.assert_whole(PAGES.len());
    }
}

#[test]
fn a_visitor_follows_verbs_and_a_setting_releases_any_action() {
    let (server, dir) = (application(), Dir::new());
    let others = || {
        Vec::from_iter(
            requested(&server)
                .into_iter()
                .filter(|path| !PAGES.contains(&&**path)),
        )
    };
    dir.crawl(&[&server.url("/")]);
    assert_eq!(others(), ["/doku.php?id=a&do=edit", "/note/3/delete/"]);
    dir.crawl(&["--allow-action", "cart|x9"]);
    assert_eq!(
        others(),
        [
            "/?add-to-cart=7",
            "/doku.php?id=a&do=edit",
            "/note/3/delete/",
            "/x9"
        ]
    );
}

#[test]
fn verbs_that_a_visitor_queued_are_not_followed_once_the_crawl_is_signed_in() {
    let (server, dir) = (application(), Dir::new());
    dir.crawl(&[&server.url("/"), "--max-pages", "1"]);
    dir.crawl(&["-H", "Cookie: s=1", "--max-pages", "none"]);
    assert_eq!(requested(&server), PAGES);
}
