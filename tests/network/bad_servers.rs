//! A bad server costs one page, and the failure says whether to try again.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::Duration;

use bloomcrawl::fetch::{Cut, Failure, FetchError, Fetcher, Reply};

use crate::common::*;
use crate::support::server::{Response, Server, gzip};

async fn answer_with(wire: impl Into<Vec<u8>>) -> Result<Reply, FetchError> {
    let wire = wire.into();
    let server = Server::start(move |_| {
        let wire = wire.clone();
        Response::raw(move |stream| stream.write_all(&wire))
    });
    fetcher().get(request(&server.url("/?secret"))).await
}

fn endless(piece: &'static [u8], pause: Duration) -> Server {
    Server::start(move |_| {
        Response::raw(move |stream| -> io::Result<()> {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            loop {
                stream.write_all(piece)?;
                sleep(pause);
            }
        })
    })
}

fn impatient() -> Fetcher {
    fetcher_with(|settings| settings.timeout = Duration::from_millis(1500))
}

#[tokio::test]
async fn an_endless_body_and_a_bomb_stop_at_the_limit() {
    let bomb = Server::start(|_| Response::html(vec![0; 16 << 20]).gzipped());
    let fetcher = fetcher_with(|settings| settings.max_body = 1 << 20);
    for server in [bomb, endless(&[b'x'; 65536], Duration::ZERO)] {
        let reply = get(&fetcher, &server.url("/")).await;
        assert_eq!(
            (reply.body.len(), reply.cut),
            (1 << 20, Some(Cut::TooLarge))
        );
    }
}

#[tokio::test]
async fn a_drip_stops_at_the_timeout_and_keeps_what_came() {
    let server = endless(b"x", Duration::from_millis(20));
    let reply = get(&impatient(), &server.url("/")).await;
    assert_eq!(reply.cut, Some(Cut::TimedOut));
    assert!(text(&reply).starts_with("xx"));
}

#[tokio::test]
async fn silence_and_hanging_up_are_no_reply() {
    let silent = Server::start(|_| Response::raw(|stream: &mut TcpStream| stream.read(&mut [0])));
    let error = impatient().get(request(&silent.url("/"))).await;
    assert_eq!(error.unwrap_err().kind, Failure::NoReply);
    for wire in ["", "HTTP/1.1 200 OK\r\nContent-"] {
        let error = answer_with(wire).await.unwrap_err();
        assert_eq!(error.kind, Failure::NoReply);
        assert!(!error.message.contains("secret"), "{error}");
    }
}

#[tokio::test]
async fn other_protocols_and_endless_heads_are_not_http() {
    for wire in [
        "SSH-2.0-server\r\n".to_owned(),
        "HTTP/1.1 abc\r\n\r\n".to_owned(),
        "HTTP/1.1 200 OK\r\nContent-Length: many\r\n\r\n".to_owned(),
        format!("HTTP/1.1 200 OK\r\n{}", "A: b\r\n".repeat(1000)),
        format!("HTTP/1.1 200 OK\r\nA: {}", "b".repeat(2 << 20)),
    ] {
        let error = answer_with(wire).await.unwrap_err();
        assert_eq!(error.kind, Failure::NotHttp, "{error}");
    }
}

#[tokio::test]
async fn sloppy_heads_that_browsers_accept_are_accepted() {
    let many = "Link: </a>\r\n".repeat(150);
    let wire = format!("HTTP/1.0 200 OK\nA : 1\nno colon\nB: 1\n 2\n{many}\nbody");
    assert_eq!(text(&answer_with(wire).await.unwrap()), "body");
}

#[tokio::test]
async fn a_broken_connection_is_told_from_broken_compression() {
    let packed = gzip(&noise(5000));
    let gzip = "Content-Encoding: gzip\r\n";
    for (coding, promised, body, cut) in [
        ("", 100, &b"half"[..], Cut::Broken),
        (gzip, packed.len(), &packed[..2000], Cut::Broken),
        (gzip, 2000, &packed[..2000], Cut::Undecodable),
        (gzip, 12, &b"not gzip, no"[..], Cut::Undecodable),
    ] {
        let head = format!("HTTP/1.1 200 OK\r\n{coding}Content-Length: {promised}\r\n\r\n");
        let reply = answer_with([head.as_bytes(), body].concat()).await.unwrap();
        assert_eq!(reply.cut, Some(cut), "{head}");
    }
}

#[tokio::test]
async fn a_closed_port_is_unreachable() {
    // Bound but not listening, so that nothing else can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/", socket.local_addr().unwrap());
    let error = fetcher().get(request(&url)).await.unwrap_err();
    assert_eq!(error.kind, Failure::Unreachable);
    assert!(error.message.contains("refused"), "{error}");
}

#[tokio::test]
async fn a_url_that_cannot_be_sent_is_a_bad_request() {
    let server = Server::start(|_| Response::status(200));
    let long = server.url(&"/long".repeat(20_000));
    for url in ["no scheme", "data:text/plain,x", &long] {
        let error = fetcher().get(request(url)).await.unwrap_err();
        assert_eq!(error.kind, Failure::BadRequest);
    }
}
