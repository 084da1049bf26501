//! The tables and the controls, in a browser and on the wire.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use crate::run::{Site, not_found, page};
use crate::support::server::{Response, Server};

/// A command that serves a view, until this is dropped.
struct Serving {
    process: Child,
    link: String,
}

impl Serving {
    fn start(site: &Site, args: &str) -> Self {
        let mut process = site.command(args).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stderr.take().unwrap())
            .lines()
            .map(Result::unwrap);
        let link = lines
            .find_map(|line| Some(line.split_once("view is at ")?.1.into()))
            .unwrap();
        std::thread::spawn(|| lines.count());
        Self { process, link }
    }

    /// `TOKEN` and `HOST` stand for the view's own.
    fn status_of(&self, head: &str) -> String {
        let (address, token) = self.link["http://".len()..].split_once("/?token=").unwrap();
        let (mut stream, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
        write!(
            stream,
            "{}\r\nConnection: close\r\n\r\n",
            head.replace("TOKEN", token)
                .replace("HOST", address)
                .replace('\n', "\r\n")
        )
        .unwrap();
        stream.read_to_string(&mut reply).unwrap();
        reply[9..12].into()
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

#[track_caller]
fn browse(what: &str, url: &str, other_site: &str) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reports/browse.py");
    let output = Command::new("python3")
        .args([script, what, url])
        .env("OTHER_SITE", other_site)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

fn linking(title: &str, links: impl Iterator<Item = String>) -> Response {
    page(
        title,
        &Vec::from_iter(Vec::from_iter(links).iter().map(String::as_str)),
    )
}

#[test]
#[ignore = "needs Chromium, and Python with playwright"]
fn every_row_can_be_reached_in_the_file_and_in_the_served_view() {
    let gone = |number: usize| format!("/gone/{}/{number}", number % 10);
    let site = Site::new(move |target| match target {
        "/" => linking("Home", (0..2000).map(gone).chain(["/more".into()])),
        "/more" => linking("<img src=/x onerror=alert(1)>", (2000..2500).map(gone)),
        _ => not_found(),
    });
    site.crawl("~/ --links --learn=false");
    site.report("");
    browse(
        "tables",
        &format!("file://{}", site.path("report.html").display()),
        "",
    );
    browse("tables", &Serving::start(&site, "ui").link, "");
}

#[test]
#[ignore = "needs Chromium, and Python with playwright"]
fn every_control_steers_a_running_crawl_and_holds_for_its_resume() {
    let other = Server::start(|_| page("Other", &[]));
    let trap = |side| format!("/trap/{side}/a/a/a/a/a/a/a");
    let site = Site::new(move |target| match target {
        "/" => linking(
            "Home",
            ["/gone".into(), trap("desktop"), trap("phone")]
                .into_iter()
                .chain((0..600).map(|page| format!("/{page}")))
                .chain(["desktop", "phone"].map(|side| format!("/unwanted/{side}"))),
        ),
        "/gone" | "/robots.txt" | "/sitemap.xml" => not_found(),
        _ => page(target, &[]),
    });
    let crawl = Serving::start(&site, "crawl ~/ --ui --rate 5 -H X-Key:secret");
    browse("controls", &crawl.link, &other.url(""));
    drop(crawl);
    assert!(
        std::fs::read_to_string(site.path("crawl/settings.toml"))
            .unwrap()
            .contains("rate = 3.0")
    );
    site.crawl("--dir crawl -H X-Key:secret");
    for side in ["desktop", "phone"] {
        assert_eq!(
            (
                site.server.hits(&trap(side)),
                site.server.hits(&format!("/unwanted/{side}"))
            ),
            (1, 0)
        );
        assert!(other.hits(&format!("/{side}")) > 0);
    }
    assert!(other.log().iter().all(|hit| hit.header("x-key").is_none()));
}

#[test]
fn the_view_needs_its_token_and_loopback() {
    let site = Site::new(|_| page("Home", &[]));
    site.crawl("~/");
    assert!(site.fails("ui --listen 0.0.0.0:0", 1).contains("loopback"));
    let ui = Serving::start(&site, "ui");
    for (head, status) in [
        ("GET /?token=TOKEN HTTP/1.1\nHost: HOST", "200"),
        (
            "GET /table/pages?search=home HTTP/1.1\nHost: HOST\nAuthorization: Bearer TOKEN",
            "200",
        ),
        ("GET / HTTP/1.1\nHost: HOST", "401"),
        (
            "GET /?token=0123456789abcdef0123 HTTP/1.1\nHost: HOST",
            "401",
        ),
        ("POST /steer/pause?token=TOKEN HTTP/1.1\nHost: HOST", "401"),
        ("GET /?token=TOKEN HTTP/1.1\nHost: rebound.test", "403"),
    ] {
        assert_eq!(ui.status_of(head), status, "{head}");
    }
}
