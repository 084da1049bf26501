//! Pages that need a browser.

use std::net::UdpSocket;
use std::process::Command;

use serde_json::Value;

use crate::common::*;
use crate::support::server::{Response, Server};

const SHELL: &str =
    "<!doctype html><title>App</title><div id=app></div><script src=/app.js></script>";

/// Its data comes two seconds late, and then takes a while.
const APP: &str = "setTimeout(async () => {
    const route = location.hash.slice(2) || location.pathname.slice(1) || '0';
    const page = await (await fetch('/data/' + route, { headers: { 'X-Api-Key': 'k' } })).json();
    document.title = 'Page ' + route;
    app.innerHTML = page.links.map((link) => `<a href='${PREFIX}${link}'>more</a>`).join('') + `<p>${page.text}</p><img src=/photo.png>`;
}, 2000)";

fn script(code: impl Into<Vec<u8>>) -> Response {
    Response::bytes("text/javascript", code)
}

/// 21 pages, whose links start with `prefix`.
fn app(prefix: &'static str) -> Server {
    Server::start(move |request| match request.target.strip_prefix("/data/") {
        Some(number) if request.header("x-api-key") == Some("k") => {
            std::thread::sleep(std::time::Duration::from_millis(100));
            let links = Vec::from_iter((1..=20).filter(|_| number == "0"));
            Response::text(
                serde_json::json!({ "links": links, "text": prose(number.parse().unwrap()) })
                    .to_string(),
            )
        }
        _ if request.target == "/app.js" => script(format!("const PREFIX = '{prefix}'; {APP}")),
        _ if is_page(&request.target) => Response::html(SHELL),
        _ => Response::status(404),
    })
}

#[track_caller]
fn assert_whole_app(dir: &Dir) {
    let records = dir.export(&["--content=text", "--unique"]);
    for record in &records {
        let number = record["title"].as_str().unwrap()[5..].parse().unwrap();
        assert!(
            record["content"]
                .as_str()
                .unwrap()
                .contains(prose(number).trim())
                && record["rendered"] == true,
            "{record}"
        );
    }
    assert_eq!((records.len(), dir.records().len()), (21, 21));
}

/// The processes whose command lines name this crawl's browser profile.
fn browsers(dir: &Dir) -> Vec<String> {
    let found = Command::new("pgrep")
        .args([
            "-f",
            &format!("user-data-dir={}", dir.file("browser").display()),
        ])
        .output()
        .unwrap();
    String::from_utf8(found.stdout)
        .unwrap()
        .lines()
        .map(Into::into)
        .collect()
}

#[test]
fn without_a_browser_the_error_says_how_to_get_one() {
    let dir = Dir::new();
    let output = dir
        .program(&binary())
        .args(["crawl", "http://127.0.0.1:1/", "--render"])
        .env("PATH", "")
        .output()
        .unwrap();
    assert!(cfg!(target_os = "macos") || expect(1, &output).contains("apt install chromium"));
    assert!(
        dir.crawl_to(
            1,
            &["http://127.0.0.1:1/", "--render", "--browser", "/no/such"]
        )
        .contains("/no/such")
    );
}

#[test]
#[ignore = "needs chromium"]
fn each_route_is_a_page_and_what_they_share_is_fetched_once() {
    for prefix in ["/", "#/", "#!"] {
        let (server, dir) = (app(prefix), Dir::new());
        dir.crawl(&[&server.url("/"), "--render", "--content"]);
        assert_whole_app(&dir);
        assert_eq!(
            (
                server.hits("/app.js"),
                server.hits("/photo.png"),
                server.hits("/data/7")
            ),
            (1, 0, 1)
        );
        assert!(browsers(&dir).is_empty() && !dir.file("browser").exists());
        let explained = dir.run(&[
            "explain",
            "--dir=crawl",
            &server.url(&format!("/{}7", prefix.trim_start_matches('/'))),
            "--json",
        ]);
        assert!(
            String::from_utf8(explained.stdout)
                .unwrap()
                .contains("Page 7")
        );
    }
}

#[test]
#[ignore = "needs chromium"]
fn kills_of_the_crawl_or_of_its_browser_lose_no_page_and_leave_no_browser() {
    let (server, dir) = (app("/"), Dir::new());
    let served = || {
        server
            .log()
            .iter()
            .filter(|hit| hit.target.starts_with("/data/"))
            .count()
    };
    for kill_at in [1, 6] {
        let crawl = dir.spawn(&[&server.url("/"), "--render", "--content"]);
        wait_until(|| served() >= kill_at);
        kill(crawl);
        wait_until(|| browsers(&dir).is_empty());
    }
    let crawl = dir.spawn(&[]);
    wait_until(|| served() >= 12);
    Command::new("kill")
        .arg("-9")
        .args(browsers(&dir))
        .output()
        .unwrap();
    assert!(expect(0, &finish(crawl)).contains("started again"));
    assert_whole_app(&dir);
}

#[test]
#[ignore = "needs chromium"]
fn a_pages_requests_keep_the_pace_and_go_into_the_archive() {
    let (server, dir) = (app("#/"), Dir::new());
    dir.crawl(&[
        &server.url("/"),
        "--render",
        "--warc",
        "--assets",
        "--rate",
        "10",
    ]);
    crate::politeness::assert_paced(&server.log(), std::time::Duration::from_millis(100));
    let index = std::fs::read_to_string(dir.file("warc/index.cdxj")).unwrap();
    assert!(
        ["/app.js", "/data/20", "/photo.png"]
            .iter()
            .all(|path| index.contains(&server.url(path))),
        "{index}"
    );
    assert_eq!(server.hits("/app.js"), 1);
    let has_text = |record: &Value| {
        record["text"]
            .as_str()
            .is_some_and(|text| text.contains(prose(7).trim()))
    };
    assert!(dir.export(&["--text"]).iter().any(has_text));
}

#[test]
#[ignore = "needs chromium"]
fn a_script_has_no_way_out_and_changes_nothing() {
    let (other, udp, dir) = (
        site(|_| None),
        UdpSocket::bind("127.0.0.1:0").unwrap(),
        Dir::new(),
    );
    let (url, address, udp_address) = (other.url("/x"), other.addr(), udp.local_addr().unwrap());
    let file = dir.beside("local.js", "document.title = 'read a file'");
    let ways = [
        format!("fetch('{url}', {{ mode: 'no-cors' }})"),
        format!("navigator.sendBeacon('{url}')"),
        format!("new WebSocket('ws://{address}/')"),
        format!("new EventSource('{url}')"),
        format!("new WebTransport('https://{udp_address}/')"),
        format!("window.open('{url}')"),
        "new Worker('/worker.js')".into(),
        "new SharedWorker('/worker.js')".into(),
        "navigator.serviceWorker.register('/worker.js')".into(),
        format!(
            "const peer = new RTCPeerConnection({{ iceServers: [{{ urls: 'stun:{udp_address}' }}, {{ urls: 'turn:{address}?transport=tcp', username: 'a', credential: 'b' }}] }}); peer.createDataChannel('a'); peer.setLocalDescription()"
        ),
        "fetch('/hop')".into(),
        "fetch('/slow')".into(),
        "fetch('/post', { method: 'POST' })".into(),
        "fetch('/private/data')".into(),
        "fetch('/logout')".into(),
        "setTimeout(() => document.forms[0].submit(), 3000)".into(),
    ];
    let page = format!(
        "<title>Own</title><link rel=prefetch href={url}><link rel=preconnect href={url}><iframe src={url}></iframe><script src=file://{file}></script>
        <script type=speculationrules>{{\"prefetch\":[{{\"urls\":[\"{url}\"]}}]}}</script><form action=/submitted></form><p>{}{}",
        prose(1),
        String::from_iter(ways.map(|way| format!("<script>{way}</script>")))
    );
    let server = site(move |target| match target {
        "/robots.txt" => Some(Response::text("User-agent: *\nDisallow: /private")),
        "/" => Some(Response::html(page.clone())),
        "/hop" => Some(Response::redirect(302, &url)),
        "/worker.js" => Some(script(format!(
            "fetch('{url}'); new WebSocket('ws://{address}/')"
        ))),
        // Time for all the rest to try.
        "/slow" => Some(Response::text(""))
            .inspect(|_| std::thread::sleep(std::time::Duration::from_secs(2))),
        _ => None,
    });
    dir.crawl(&[&server.url("/"), "--render=always"]);
    udp.set_nonblocking(true).unwrap();
    assert!(other.connections_accepted() == 0 && udp.recv(&mut [0; 64]).is_err());
    let mut asked = requested(&server);
    asked.retain(|target| target != "/worker.js");
    assert_eq!(asked, ["/", "/hop", "/slow"]);
    assert_eq!(
        (&dir.record("/")["title"], &dir.record("/")["rendered"]),
        (&"Own".into(), &true.into())
    );
}

#[test]
#[ignore = "needs chromium"]
fn another_sites_page_cannot_use_the_users_header() {
    let api = site(|_| None);
    let page = format!(
        "<script>fetch('/own'); fetch('{}', {{ mode: 'no-cors' }})</script>",
        api.url("/theirs")
    );
    let server = site(move |target| (target == "/").then(|| Response::html(page.clone())));
    Dir::new().crawl(&[
        &server.url("/"),
        &api.url("/"),
        "--render",
        "-H",
        "X-Key: secret",
    ]);
    let has_key = |server: &Server, path| {
        server
            .log()
            .iter()
            .find(|hit| hit.target == path)
            .unwrap()
            .header("x-key")
            .is_some()
    };
    assert_eq!(
        (has_key(&server, "/own"), has_key(&api, "/theirs")),
        (true, false)
    );
}

#[test]
#[ignore = "needs chromium"]
fn a_bad_page_costs_only_itself() {
    const SCRIPTS: [(&str, &str); 8] = [
        ("/loop", "for (;;);"),
        (
            "/heap",
            "for (const all = [];;) all.push(new Array(1e6).fill(0.5))",
        ),
        (
            "/dialogs",
            "alert(1); confirm(2); prompt(3); onbeforeunload = () => 'stay'; show()",
        ),
        (
            "/polls",
            "setInterval(() => fetch('/tick?' + Math.random()), 500); show()",
        ),
        (
            "/ticks",
            "show(); setInterval(() => { app.title = Date.now() }, 1)",
        ),
        (
            "/shadow",
            "app.attachShadow({ mode: 'open' }).innerHTML = '<p>Shown by a script, in a shadow tree'",
        ),
        ("/moves", "location.replace('/target')"),
        ("/target", "show()"),
    ];
    let server = site(
        |target| match SCRIPTS.iter().find(|(path, _)| *path == target) {
            Some((_, code)) => Some(Response::html(format!(
                "<div id=app></div><script>const show = () => {{ app.textContent = 'Shown by a script' }}; {code}</script>"
            ))),
            None => (target == "/").then(|| links(SCRIPTS[..7].iter().map(|(path, _)| path))),
        },
    );
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--render", "--content", "--tabs", "2"]);
    for record in dir.export(&["--content"]) {
        match &path_of(&record)[..] {
            "/loop" | "/heap" => assert!(
                record["error"]
                    .as_str()
                    .unwrap()
                    .contains("could not be rendered"),
                "{record}"
            ),
            "/" | "/moves" => assert!(record["error"].is_null(), "{record}"),
            _ => assert!(
                record["content"].as_str().unwrap().starts_with("Shown")
                    && record["error"].is_null(),
                "{record}"
            ),
        }
    }
    assert_eq!(dir.records().len(), 9);
}

#[test]
#[ignore = "needs chromium"]
fn auto_renders_the_kind_that_gains_and_only_samples_the_other() {
    let server = site(|target| {
        let (folder, number) = target[1..].split_once('/').unwrap_or_default();
        let seed = number.parse().unwrap_or(0);
        let menu = "<script>document.write('<p>This site uses cookies, like any other')</script>";
        match folder {
            "blog" => Some(Response::html(format!("<p>{}{menu}", prose(seed)))),
            "shop" => Some(Response::html(format!(
                "<p>{}<div id=price></div>{menu}<script>price.textContent = '{}'</script>",
                prose(seed),
                prose(seed + 100)
            ))),
            _ => {
                (target == "/").then(|| {
                    links((0..60).map(|page| {
                        format!("/{}/{page}", if page % 6 == 0 { "shop" } else { "blog" })
                    }))
                })
            }
        }
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--render"]);
    let rendered = |folder| {
        dir.records()
            .iter()
            .filter(|record| path_of(record).starts_with(folder) && record["rendered"] == true)
            .count()
    };
    assert!(
        rendered("/shop") == 10 && rendered("/blog") <= 5,
        "{} {}",
        rendered("/shop"),
        rendered("/blog")
    );
}

#[test]
#[ignore = "needs chromium"]
fn a_page_whose_data_fails_or_is_disallowed_says_so() {
    let server = site(|target| match target {
        "/robots.txt" => Some(Response::text("User-agent: *\nDisallow: /data/a")),
        "/data/b" => Some(Response::status(500)),
        "/app.js" => Some(script(APP)),
        _ => is_page(target).then(|| Response::html(SHELL)),
    });
    let dir = Dir::new();
    finish(dir.spawn(&[
        &server.url("/a"),
        &server.url("/b"),
        "--render",
        "--retries",
        "1",
    ]));
    let error = |path| dir.record(path)["error"].to_string();
    assert!(
        error("/a").contains("robots.txt") && error("/b").contains("status 500"),
        "{} {}",
        error("/a"),
        error("/b")
    );
    assert_eq!(server.hits("/data/b"), 2);
}
