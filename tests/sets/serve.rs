//! `serve`, over real sockets.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use bloomcrawl::service::{MAX_BODY_BYTES, MAX_LINES};
use flate2::{Compression, write::GzEncoder};

use crate::run::{Running, Scratch, url, urls};

const SERVE: &str = "serve --dir seen --listen 0 --filter-capacity 100";

struct Server {
    process: Running,
    address: String,
    metrics: Option<String>,
}

impl Server {
    fn start(command: &mut Command) -> Self {
        let mut process = Running::start(command);
        let mut metrics = None;
        for line in BufReader::new(process.child.stderr.take().unwrap()).lines() {
            match line.unwrap().split_once(" http://") {
                Some(("metrics at", url)) => {
                    metrics = url.strip_suffix("/metrics").map(String::from)
                }
                Some((_, address)) => {
                    return Self {
                        process,
                        address: address.into(),
                        metrics,
                    };
                }
                None => {}
            }
        }
        panic!("the service did not start");
    }

    fn ask(&self, request: &str, headers: &[&str], body: impl AsRef<[u8]>) -> (u16, String) {
        exchange(&self.address, request, headers, body.as_ref()).unwrap()
    }

    fn post(&self, path: &str, body: impl AsRef<[u8]>) -> String {
        let (status, answer) = self.ask(&format!("POST {path}"), &[], body);
        assert_eq!(status, 200, "{answer}");
        answer
    }
}

/// One request, with a `Host` and a `Content-Length` unless `headers` has them. `None` if no whole
/// answer came.
fn exchange(address: &str, request: &str, headers: &[&str], body: &[u8]) -> Option<(u16, String)> {
    let usual = [
        format!("Host: {address}"),
        format!("Content-Length: {}", body.len()),
        "Connection: close".into(),
    ];
    let is_replaced = |usual: &&str| {
        headers
            .iter()
            .any(|given| given.split(':').next() == usual.split(':').next())
    };
    let head: Vec<&str> = usual
        .iter()
        .map(String::as_str)
        .filter(|usual| !is_replaced(usual))
        .chain(headers.iter().copied())
        .collect();
    let mut socket = TcpStream::connect(address).ok()?;
    socket
        .set_read_timeout(Some(Duration::from_secs(30)))
        .unwrap();
    socket
        .write_all(
            &[
                format!("{request} HTTP/1.1\r\n{}\r\n\r\n", head.join("\r\n")).as_bytes(),
                body,
            ]
            .concat(),
        )
        .ok()?;
    let mut reply = String::new();
    socket.read_to_string(&mut reply).ok()?;
    let (head, answer) = reply.split_once("\r\n\r\n")?;
    let is_whole = head
        .lines()
        .any(|line| line == format!("content-length: {}", answer.len()));
    is_whole.then(|| (head[9..12].parse().unwrap(), answer.into()))
}

#[test]
fn it_answers_new_seen_and_forgotten_lines_and_counts_them() {
    let scratch = Scratch::new();
    let server = Server::start(&mut scratch.command(&format!("{SERVE} --metrics 0")));
    assert_eq!(
        server.post("/dedup", urls(0..3) + "https://example.org/page/1#top\r\n"),
        urls(0..3)
    );
    assert_eq!(server.post("/lookup", urls(2..5)), url(2));
    assert_eq!(server.post("/forget", urls(2..5)), url(2));
    assert_eq!(server.post("/dedup", urls(0..4)), urls(2..4));
    assert_eq!(server.post("/dedup", ""), "");
    assert_eq!(server.ask("GET /health", &[], ""), (200, "ok\n".into()));
    assert_eq!(
        (
            server.ask("GET /dedup", &[], "").0,
            server.ask("GET /", &[], "").0
        ),
        (405, 404)
    );

    let stats: serde_json::Value =
        serde_json::from_str(&server.ask("GET /stats", &[], "").1).unwrap();
    assert_eq!(
        (&stats["remembered"], &stats["duplicates"]["fragment"]),
        (&4.into(), &1.into())
    );
    let scrape = || {
        exchange(server.metrics.as_ref().unwrap(), "GET /metrics", &[], b"")
            .unwrap()
            .1
    };
    assert!(
        scrape()
            .contains("bloomcrawl_service_requests_total{endpoint=\"/dedup\",status=\"200\"} 3")
    );
    assert!((0..200).any(|_| {
        thread::sleep(Duration::from_millis(50));
        scrape().contains("bloomcrawl_links_total{outcome=\"new\"} 5")
    }));
}

#[test]
fn each_url_is_new_to_exactly_one_client_through_a_kill() {
    let scratch = Scratch::new();
    let batch = |number: u32| urls(number * 50..number * 50 + 100);
    // A client goes on from its last answer, so it retries the request that the kill cut off.
    let client =
        |address: &str, client: usize, answers: &mut Vec<String>, answered: mpsc::Sender<()>| {
            for number in answers.len() as u32..60 {
                let name = format!("Idempotency-Key: {client}-{number}");
                let Some((200, answer)) =
                    exchange(address, "POST /dedup", &[&name], batch(number).as_bytes())
                else {
                    return;
                };
                answers.push(answer);
                answered.send(()).ok();
            }
        };
    let mut answers = vec![Vec::new(); 4];
    for kill_after in [50, 50, usize::MAX] {
        let Server {
            process, address, ..
        } = Server::start(&mut scratch.command(SERVE));
        thread::scope(|scope| {
            let (answered, progress) = mpsc::channel();
            for (number, answers) in answers.iter_mut().enumerate() {
                let (address, answered) = (&address, answered.clone());
                scope.spawn(move || client(address, number, answers, answered));
            }
            drop(answered);
            progress.iter().take(kill_after).for_each(drop);
            drop(process);
        });
    }
    let all = urls(0..3_050);
    let mut expected: Vec<_> = all.lines().collect();
    let mut told: Vec<_> = answers
        .iter()
        .flatten()
        .flat_map(|answer| answer.lines())
        .collect();
    expected.sort_unstable();
    told.sort_unstable();
    assert!(told == expected);
}

#[cfg(unix)]
#[test]
fn a_retry_gets_the_same_answer_after_a_kill_and_after_a_clean_stop() {
    let scratch = Scratch::new();
    let named =
        |server: &Server, body| server.ask("POST /dedup", &["Idempotency-Key: first"], body);
    let mut server = Server::start(&mut scratch.command(SERVE));
    server.post("/dedup", url(3));
    let answer = (200, urls(0..3) + &urls(4..11));
    assert_eq!(named(&server, urls(0..11)), answer);
    assert_eq!(named(&server, urls(0..11)), answer);
    drop(server);
    for _ in 0..2 {
        server = Server::start(&mut scratch.command(SERVE));
        assert_eq!(named(&server, urls(0..11)), answer);
        assert_eq!(named(&server, urls(20..22)).0, 422);
        assert_eq!(server.process.terminate(), Some(143));
    }
    assert_eq!(
        scratch.ok("dedup --dir seen", urls(10..12) + &url(20)),
        url(11) + &url(20)
    );
}

#[test]
fn web_pages_and_clients_without_the_token_are_refused() {
    let scratch = Scratch::new();
    let server = Server::start(&mut scratch.command(SERVE));
    for header in [
        "Origin: https://example.org",
        "Origin: null",
        "Host: example.org",
        "Host: localhost.example.org",
        "Sec-Fetch-Site: cross-site",
    ] {
        assert_eq!(
            server.ask("POST /dedup", &[header], url(0)).0,
            403,
            "{header}"
        );
    }
    assert_eq!(
        server.ask("POST /dedup", &["Host: localhost:1"], url(0)),
        (200, url(0))
    );
    drop(server);

    let server = Server::start(
        scratch
            .command(SERVE)
            .env("BLOOMCRAWL_TOKEN", "0123456789abcdef"),
    );
    let status = |request, headers: &[&str]| server.ask(request, headers, "").0;
    assert_eq!(
        (status("GET /stats", &[]), status("GET /health", &[])),
        (401, 200)
    );
    assert_eq!(
        status("POST /dedup", &["Authorization: Bearer 0123456789abcdeF"]),
        401
    );
    assert_eq!(
        status(
            "POST /dedup",
            &[
                "Authorization: Bearer 0123456789abcdef",
                "Host: seen.example.org"
            ]
        ),
        200
    );

    scratch.write("token", "short\n");
    let ended = scratch.run(&format!("{SERVE} --token-file token"), "");
    assert!(
        ended.code == Some(1) && ended.err.contains("at least 16") && !ended.err.contains("short")
    );
}

#[test]
fn a_request_past_a_limit_changes_nothing() {
    let scratch = Scratch::new();
    let server = Server::start(&mut scratch.command(SERVE));
    let mut inflating = GzEncoder::new(Vec::new(), Compression::fast());
    inflating
        .write_all(("x".repeat(1 << 20) + "\n").repeat(17).as_bytes())
        .unwrap();
    let too_long = format!("Content-Length: {}", MAX_BODY_BYTES + 1);
    assert_eq!(server.ask("POST /dedup", &[&too_long], "").0, 413);
    assert_eq!(
        server
            .ask("POST /dedup", &[], "x\n".repeat(MAX_LINES + 1))
            .0,
        413
    );
    assert_eq!(
        server
            .ask("POST /dedup", &[], inflating.finish().unwrap())
            .0,
        413
    );
    assert_eq!(
        server
            .ask(
                "POST /dedup",
                &["Content-Type: application/json"],
                "[\"x\"]"
            )
            .0,
        415
    );
    assert_eq!(server.post("/dedup", "x\n".repeat(MAX_LINES)), "x\n");
}

#[test]
#[ignore = "waits 30 s for the timeout"]
fn a_client_that_never_ends_its_headers_is_dropped() {
    let scratch = Scratch::new();
    let server = Server::start(&mut scratch.command(SERVE));
    let mut silent = TcpStream::connect(&server.address).unwrap();
    silent
        .set_read_timeout(Some(Duration::from_secs(120)))
        .unwrap();
    silent.write_all(b"POST /dedup HTTP/1.1\r\n").unwrap();
    silent.read_to_end(&mut Vec::new()).unwrap();
    assert_eq!(server.post("/dedup", url(1)), url(1));
}
