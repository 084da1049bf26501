//! What one link chooses stays with that link, and what a site needs is sent back.

use std::io::Write;

use crate::common::*;
use crate::support::server::{Response, Server};

#[test]
fn a_language_link_does_not_change_later_pages() {
    let server = Server::start(|request| match request.target.as_str() {
        "/" => links(["/?lang=fi", "/lang/fi", "/dark", "/a"]).header("set-cookie", "lang=en"),
        "/?lang=fi" => links(["/b"]).header("set-cookie", "lang=fi"),
        "/lang/fi" => Response::redirect(302, "/c").header("set-cookie", "l=fi; Path=/"),
        "/dark" => links(["/d"]).header("set-cookie", "night=1"),
        target => plain(target),
    });
    Dir::new().crawl(&[&server.url("/"), "--per-host", "1"]);
    let hits = page_hits(&server);
    assert!(
        hits.len() == 8
            && hits[1..]
                .iter()
                .all(|hit| hit.header("cookie") == Some("lang=en")),
        "{hits:?}"
    );
}

#[test]
fn a_cookie_that_a_page_needs_is_kept_after_its_bounce() {
    let server =
        Server::start(
            |request| match (request.target.as_str(), request.header("cookie")) {
                ("/", _) => links(["/in/1", "/in/2", "/in/3"]),
                ("/gate", _) => Response::redirect(302, "/check").header("set-cookie", "ok=1"),
                ("/check", Some("ok=1")) => Response::redirect(302, "/in/1"),
                (target, None) if target.starts_with("/in/") => Response::redirect(302, "/gate"),
                (target, _) => plain(target),
            },
        );
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--per-host", "1"]);
    assert!((1..=3).all(|n| dir.record(&format!("/in/{n}"))["status"] == 200));
    assert_eq!(server.hits("/gate"), 1);
}

#[test]
fn bytes_outside_ascii_go_back_as_they_came() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let seed = format!("http://{}/", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let answer = |socket: std::io::Result<std::net::TcpStream>| {
            let (mut socket, mut request) = (socket.unwrap(), Vec::new());
            while !request.ends_with(b"\r\n\r\n") {
                request.push(0);
                std::io::Read::read_exact(
                    &mut socket,
                    request.last_mut().map(std::slice::from_mut).unwrap(),
                )
                .unwrap();
            }
            socket.write_all(b"HTTP/1.1 200 OK\r\nSet-Cookie: a=caf\xe9\r\nSet-Cookie: b=caf\xc3\xa9\r\nETag: \"\xe9\"\r\nConnection: close\r\n\r\n").unwrap();
            request
        };
        // robots.txt and the page, twice.
        listener.incoming().take(4).map(answer).last().unwrap()
    });
    let dir = Dir::new();
    dir.crawl(&[&seed, "--no-sitemaps", "-H", "X-Name: Zoë"]);
    dir.crawl(&["--refresh", "-H", "X-Name: Zoë"]);
    let request = server.join().unwrap();
    for sent in [
        &b"a=caf\xe9; b=caf\xc3\xa9"[..],
        b"If-None-Match: \"\xe9\"",
        "X-Name: Zoë".as_bytes(),
    ] {
        assert!(
            request.windows(sent.len()).any(|window| window == sent),
            "{}",
            request.escape_ascii()
        );
    }
}
