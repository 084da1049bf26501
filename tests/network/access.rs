//! Secrets go only where a seed names, and the guard keeps found URLs out of private addresses.

use bloomcrawl::fetch::{Failure, Header};

use crate::common::*;
use crate::support::server::{Response, Server};

#[tokio::test]
async fn a_request_carries_the_headers_that_it_is_given_and_records_none_of_them() {
    let (server, mut trust) = (Server::start(|_| Response::status(200)), NAMED.clone());
    trust.headers.insert("x-key", "k1".parse().unwrap());
    let reply = get_as(&fetcher(), &server.url("/"), &trust).await.unwrap();
    assert_eq!(server.log()[0].header("x-key"), Some("k1"));
    assert!(!reply.head.request_headers().contains_key("x-key"));
}

#[test]
fn a_header_never_shows_its_value() {
    let header: Header = "X-Key:  hunter2 ".parse().unwrap();
    assert_eq!(header.name(), "x-key");
    assert!(!format!("{header:?}").contains("hunter2"));
    for bad in [
        "hunter2",
        "Bearer hunter2:x",
        "X-Key: hunter2\r\nOther: 1",
        "Content-Length: hunter2",
    ] {
        let error = bad.parse::<Header>().unwrap_err();
        assert!(!format!("{error} {error:?}").contains("hunter2"));
    }
}

#[tokio::test]
async fn no_spelling_of_a_private_address_gets_past_the_guard() {
    let server = Server::start(|_| Response::status(200));
    let port = server.addr().port();
    let fetcher = fetcher();
    // Leaves a connection in the pool, which a found URL must not inherit.
    get(&fetcher, &format!("http://localhost:{port}/")).await;
    for host in [
        "127.0.0.1",
        "0x7f.1",
        "2130706433",
        "[::ffff:7f00:1]",
        "localhost",
    ] {
        let url = format!("http://{host}:{port}/found");
        let fetched = get_as(&fetcher, &url, &FOUND).await.unwrap_err();
        let located = fetcher.locate(&url, &FOUND).await.unwrap_err();
        assert_eq!([fetched.kind, located.kind], [Failure::PrivateAddress; 2]);
    }
    assert_eq!(server.hits("/found"), 0);

    let open = fetcher_with(|settings| settings.allow_private = true);
    let reply = get_as(&open, &server.url("/found"), &FOUND).await;
    assert_eq!(reply.unwrap().head.status, 200);
}
