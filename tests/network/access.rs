//! Secrets go only where a seed names, and the guard keeps found URLs out of private addresses.

use bloomcrawl::fetch::{Failure, Header, Trust};

use crate::common::*;
use crate::support::server::{Response, Server};

#[tokio::test]
async fn headers_and_logins_go_only_to_named_origins() {
    let [server, other] = [(); 2].map(|()| Server::start(|_| Response::status(200)));
    let fetcher = fetcher_with(|settings| settings.headers = vec!["X-Key: k1".parse().unwrap()]);
    fetcher.add_login(&format!("http://ann:p%40ss@{}/", server.addr()));
    let reply = get(&fetcher, &server.url("/")).await;
    let address_only = get_as(&fetcher, &server.url("/"), Trust::Address).await;
    address_only.unwrap();
    get(&fetcher, &other.url("/")).await;

    let log = [server.log(), other.log()].concat();
    let sent: Vec<_> = (log.iter())
        .map(|hit| (hit.header("x-key"), hit.header("authorization")))
        .collect();
    let (key, login) = (Some("k1"), Some("Basic YW5uOnBAc3M="));
    assert_eq!(sent, [(key, login), (None, None), (key, None)]);
    let recorded = reply.head.request_headers();
    assert!(!recorded.contains_key("x-key") && !recorded.contains_key("authorization"));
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
        let fetched = get_as(&fetcher, &url, Trust::Found).await.unwrap_err();
        let located = fetcher.locate(&url, Trust::Found).await.unwrap_err();
        assert_eq!([fetched.kind, located.kind], [Failure::PrivateAddress; 2]);
    }
    assert_eq!(server.hits("/found"), 0);

    let open = fetcher_with(|settings| settings.allow_private = true);
    let reply = get_as(&open, &server.url("/found"), Trust::Found).await;
    assert_eq!(reply.unwrap().head.status, 200);
}
