//! The report in headless Chromium, which is `chromium` on PATH or the program in `$CHROMIUM`.

use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use crate::run::{Site, not_found, page, texts};
use crate::support::nginx::{Nginx, UNLINKED_HOST};
use crate::support::server::{Response, Server};

/// Opens the report at a phone's width and at a desktop's, with every list unfolded.
const PROBE: &str = r#"<!doctype html><link rel=icon href="data:,">
<iframe src="/report" width=390></iframe><iframe src="/report" width=1280></iframe><pre></pre>
<script>
onload = () => document.querySelector("pre").textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({ contentDocument: report }) => {
    report.querySelectorAll("details").forEach(list => list.open = true);
    const root = report.documentElement;
    return {
      overflow: root.scrollWidth - root.clientWidth,
      injected: report.querySelectorAll("script:not([nonce]), img, [onerror], [onclick]").length,
      deadLinks: [...report.querySelectorAll("a[href^='#']")]
        .filter(link => !report.getElementById(link.hash.slice(1))).length,
      text: report.body.innerText,
    };
  }));
</script>"#;

/// Checks the report of the site's crawl, and gives its visible text at each width.
fn open_report(site: &Site) -> Vec<String> {
    site.report("");
    let report = fs::read(site.path("report.html")).unwrap();
    let server = Server::start(move |request| match &*request.target {
        "/" => Response::html(PROBE),
        _ => Response::html(report.clone()),
    });
    let user = Command::new("id").arg("-u").output();
    let is_root = user.is_ok_and(|user| user.stdout == b"0\n");
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
        --disable-background-networking --disable-component-update --timeout=60000 --dump-dom";
    let output = Command::new(env::var_os("CHROMIUM").unwrap_or("chromium".into()))
        .args(flags.split_whitespace())
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!(
            "--user-data-dir={}",
            site.path("profile").display()
        ))
        .arg(server.url("/"))
        .output()
        .expect("chromium must be on PATH");
    let dom = scraper::Html::parse_document(&String::from_utf8_lossy(&output.stdout));
    let views: Vec<Value> = serde_json::from_str(&texts(&dom, "pre").concat())
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    assert_eq!(views.len(), 2);
    assert!(
        server
            .log()
            .iter()
            .all(|hit| ["/", "/report"].contains(&&*hit.target))
    );
    let check = |view: &Value| {
        let faults = json!([view["overflow"], view["injected"], view["deadLinks"]]);
        assert_eq!(faults, json!([0, 0, 0]));
        view["text"].as_str().unwrap().to_owned()
    };
    views.iter().map(check).collect()
}

#[test]
#[ignore = "needs Chromium"]
fn markup_shows_as_text_and_long_text_stays_in_the_window() {
    const TITLE: &str = "<img src=/x onerror=alert(1)><script>alert(2)</script>";
    let long = format!("/{}", "w".repeat(1500));
    let site = Site::new(move |target| match target {
        "/" => page(
            "Home",
            &[
                "/a",
                "/b",
                &long,
                "/c&amp;lt;b&amp;gt;&#39;onclick=1",
                "/old",
            ],
        ),
        "/a" | "/b" => page(
            &format!("{TITLE}{}", "W".repeat(300)),
            &[&format!("{long}?gclid=1")],
        ),
        "/old" => Response::redirect(301, &long),
        _ => not_found(),
    });
    site.crawl("~/ --links");
    for text in open_report(&site) {
        assert!(
            text.contains(TITLE) && text.contains("/c&lt;b&gt;'onclick=1"),
            "{text}"
        );
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_report_of_the_demo_fits() {
    let site = Site::new(|_| not_found());
    site.ok("demo --dir crawl");
    assert!(
        open_report(&site)
            .iter()
            .all(|text| text.contains("/catalogue-2019.pdf"))
    );
}

#[test]
#[ignore = "needs Chromium, nginx and python3-doc"]
fn the_report_of_a_manual_fits() {
    let nginx = Nginx::start(&format!(
        "server {{ listen 127.0.0.1:PORT; listen {UNLINKED_HOST}:PORT; root /usr/share/doc/python3/html; }}"
    ));
    let site = Site::new(|_| not_found());
    site.crawl(&format!(
        "http://{UNLINKED_HOST}:{}/ --links --similar",
        nginx.port
    ));
    assert!(site.json("stats")["pages"].as_u64() > Some(400));
    assert!(
        open_report(&site)
            .iter()
            .all(|text| text.contains("/index.html"))
    );
}
