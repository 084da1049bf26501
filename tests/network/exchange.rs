//! Exchanges with servers that behave.

use std::borrow::Cow;
use std::io::Read;
use std::time::{Duration, Instant, SystemTime};

use bloomcrawl::fetch::{Connection, Cut, Failure, IDLE_TIMEOUT, Reply};
use xxhash_rust::xxh3::xxh3_128;

use crate::common::*;
use crate::support::server::{Response, Server};

#[tokio::test]
async fn every_encoding_gives_the_same_body() {
    // One stored block each, by RFC 7932, RFC 8878 and RFC 1950.
    let coded = |coding, body: &[u8]| Response::text(body).header("Content-Encoding", coding);
    let server = Server::start(move |request| match request.target.as_str() {
        "/br" => coded("br", b"\x0b\x02\x80hello\x03"),
        "/zstd" => coded("zstd", b"\x28\xb5\x2f\xfd\x20\x05\x29\0\0hello"),
        "/deflate" => coded(
            "deflate",
            b"\x78\x01\x01\x05\0\xfa\xffhello\x06\x2c\x02\x15",
        ),
        "/gzip" => Response::text("hello").gzipped().chunked(),
        _ => Response::text("hello"),
    });
    for path in ["/plain", "/gzip", "/br", "/zstd", "/deflate"] {
        let reply = get(&fetcher(), &server.url(path)).await;
        assert_eq!(
            (text(&reply).as_str(), reply.cut),
            ("hello", None),
            "{path}"
        );
        assert_eq!(reply.body.digest(), xxh3_128(b"hello"));
        assert_eq!(reply.head.peer, Some(server.addr()));
    }
}

#[tokio::test]
async fn a_url_is_sent_as_written_less_userinfo_and_fragment() {
    let server = Server::start(|_| Response::status(204));
    let url = format!("http://u:p@{}/A%2fb|c?z=1&a=%E9`#top", server.addr());
    get(&fetcher(), &url).await;
    let hit = &server.log()[0];
    assert_eq!(hit.target, "/A%2fb|c?z=1&a=%E9`");
    assert_eq!(hit.header("user-agent"), Some("testbot/1.0"));
    assert_eq!(hit.header("authorization"), None);
}

#[tokio::test]
async fn a_redirect_is_reported_and_not_followed() {
    for (sent, read) in [
        ("/café", "/caf%C3%A9"),
        ("mailto:a@b.test", "mailto:a@b.test"),
        ("http://[bad", "http://[bad"),
        ("http://bad.test:99999/", "http://bad.test:99999/"),
    ] {
        let server = Server::start(move |_| Response::redirect(301, sent));
        let reply = get(&fetcher(), &server.url("/")).await;
        assert_eq!(reply.head.location().as_deref(), Some(read));
        assert_eq!((reply.head.status, server.log().len()), (301, 1));
    }
}

#[tokio::test]
async fn retry_after_is_read_as_seconds_or_a_date() {
    let now = SystemTime::UNIX_EPOCH + Duration::from_secs(60);
    for (value, date, seconds) in [
        ("7", "", Some(7)),
        ("Thu, 01 Jan 1970 00:01:30 GMT", "", Some(30)),
        ("Thu, 01 Jan 1970 00:00:30 GMT", "", Some(0)),
        (
            "Thu, 01 Jan 1970 00:00:30 GMT",
            "Thu, 01 Jan 1970 00:00:10 GMT",
            Some(20),
        ),
        ("-1", "", None),
        ("soon", "", None),
    ] {
        let server = Server::start(move |_| {
            let response = Response::status(429).header("Retry-After", value);
            response.header("Date", date)
        });
        let head = get(&fetcher(), &server.url("/")).await.head;
        assert_eq!(head.retry_after(now), seconds.map(Duration::from_secs));
    }
}

#[tokio::test]
async fn validators_make_a_request_conditional() {
    let server = Server::start(|request| match request.header("if-none-match") {
        Some("\"v1\"") => Response::status(304).header("Content-Encoding", "gzip"),
        _ => Response::html("page").header("ETag", "\"v1\""),
    });
    let (fetcher, url) = (fetcher(), server.url("/"));
    let validators = get(&fetcher, &url).await.head.validators();
    let mut again = request(&url);
    again.validators = Some(&validators);
    let reply = fetcher.get(again).await.unwrap();
    assert_eq!((reply.head.status, reply.cut), (304, None));
}

#[tokio::test]
async fn bodies_share_one_budget_and_spill_to_disk() {
    let server = Server::start(|_| Response::text(noise(300_000)));
    let fetcher = fetcher_with(|settings| settings.body_memory = 400_000);
    let in_memory = |reply: &Reply| matches!(reply.body.bytes().unwrap(), Cow::Borrowed(_));
    let first = get(&fetcher, &server.url("/")).await;
    let second = get(&fetcher, &server.url("/")).await;
    assert!(in_memory(&first) && !in_memory(&second));
    for reply in [first, second] {
        let mut streamed = Vec::new();
        reply.body.reader().read_to_end(&mut streamed).unwrap();
        assert!(streamed == noise(300_000) && reply.body.bytes().unwrap() == streamed);
        assert_eq!(reply.body.digest(), xxh3_128(&streamed));
    }
    assert!(in_memory(&get(&fetcher, &server.url("/")).await));
}

#[tokio::test]
async fn only_a_kept_body_needs_the_spool() {
    let server = Server::start(|_| Response::text(noise(50_000)));
    let dir = tempfile::tempdir().unwrap();
    let fetcher = fetcher_with(|settings| {
        settings.body_memory = 0;
        settings.spool_dir = dir.path().join("missing");
    });
    let url = server.url("/");
    let mut request = request(&url);
    assert_eq!(fetcher.get(request).await.unwrap_err().kind, Failure::Local);
    request.keep = |_| false;
    let body = fetcher.get(request).await.unwrap().body;
    assert_eq!(body.digest(), xxh3_128(&noise(50_000)));
    assert_eq!((body.len(), body.is_kept()), (50_000, false));
}

#[tokio::test]
async fn a_body_of_exactly_the_limit_is_whole() {
    let server = Server::start(|_| Response::text("12345"));
    let url = server.url("/");
    for (limit, kept, cut) in [(5, "12345", None), (4, "1234", Some(Cut::TooLarge))] {
        let mut request = request(&url);
        request.max_body = Some(limit);
        let reply = fetcher().get(request).await.unwrap();
        assert_eq!((text(&reply).as_str(), reply.cut), (kept, cut));
    }
}

#[tokio::test]
async fn connections_are_reused_or_not_as_asked_and_none_stays_open() {
    let fetcher = fetcher();
    for (connection, expected) in [(Connection::Close, 3), (Connection::Keep, 1)] {
        let server = Server::start(|_| Response::text("hi"));
        let url = server.url("/");
        for _ in 0..3 {
            let mut request = request(&url);
            request.connection = connection;
            fetcher.get(request).await.unwrap();
            tokio::task::yield_now().await;
        }
        assert_eq!(server.connections_accepted(), expected);
        let deadline = Instant::now() + IDLE_TIMEOUT * 2;
        while server.connections_open() > 0 {
            assert!(Instant::now() < deadline, "a connection stays open");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

#[tokio::test]
async fn names_on_one_address_and_port_are_one_server() {
    let fetcher = fetcher();
    let id = async |url| fetcher.locate(url, &ADDRESS).await.unwrap();
    let server = id("http://127.0.0.1/").await;
    assert_eq!(id("https://localhost/").await, server);
    assert_eq!(id("http://[::ffff:127.0.0.1]:443/").await, server);
    assert_ne!(id("http://127.0.0.1:8080/").await, server);
    assert_ne!(id("http://127.0.0.2/").await, server);
}
