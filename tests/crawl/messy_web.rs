//! Hosts that are dead, and replies that only a browser used to read.

use std::io::Write;

use flate2::Compression;
use flate2::write::DeflateEncoder;

use crate::common::*;
use crate::support::port::{free_address, free_port};
use crate::support::server::{Response, Server, brotli, gzip};

#[test]
fn a_host_that_never_answered_gets_records_and_comes_back_with_retry_failed() {
    let (healthy, address, dir) = (tree(5), free_address(), Dir::new());
    let seeds = ["/a", "/b"].map(|path| format!("http://{address}{path}"));
    let messages = dir.crawl(&[&healthy.url("/0"), &seeds[0], &seeds[1], "--retries", "1"]);
    assert!(
        messages.contains("never answered") && messages.contains("--retry-failed"),
        "{messages}"
    );
    assert!(
        dir.record("/b")["error"]
            .as_str()
            .unwrap()
            .contains("refused")
    );
    let broken = String::from_utf8(dir.run(&["export", "--table", "broken"]).stdout).unwrap();
    assert!(seeds.iter().all(|seed| broken.contains(seed)), "{broken}");

    let revived = Server::start_on(address, |request| plain(&request.target));
    dir.crawl(&[]);
    assert!(revived.log().is_empty());
    dir.crawl(&["--retry-failed"]);
    assert_eq!(requested(&revived), ["/a", "/b"]);
}

#[test]
fn a_crawl_that_no_host_has_answered_asks_again_by_itself() {
    let (address, dir) = (free_address(), Dir::new());
    let seed = format!("http://{address}/");
    dir.crawl_to(1, &[&seed, "--retries", "0"]);
    let revived = Server::start_on(address, |request| plain(&request.target));
    dir.crawl(&[&seed]);
    assert_eq!(requested(&revived), ["/"]);
}

#[test]
fn nothing_is_given_up_while_our_own_proxy_is_down() {
    let dir = Dir::new();
    dir.crawl_to(
        3,
        &[
            "http://a.test/",
            "--retries",
            "1",
            "--proxy",
            &format!("http://127.0.0.1:{}", free_port()),
        ],
    );
    assert_eq!(
        (dir.records().len(), &dir.stats()["queued"]),
        (0, &1.into())
    );
}

#[test]
fn a_bare_seed_without_https_is_crawled_over_http_and_without_secrets() {
    let (server, dir) = (tree(5), Dir::new());
    dir.crawl(&[
        &format!("{}/0", server.addr()),
        "-H",
        "X-Key: secret",
        "--timeout",
        "3",
    ]);
    assert_eq!(
        requests(&server)
            .keys()
            .filter(|path| path.len() == 2)
            .count(),
        5
    );
    assert!(server.log().iter().all(|hit| hit.header("x-key").is_none()));
}

#[test]
fn a_seed_that_refreshes_at_once_has_moved_and_a_link_has_not() {
    let (new, other, dir) = (tree(5), tree(5), Dir::new());
    let refresh =
        |url: String| format!("<meta http-equiv=refresh content='0; url={url}'><a href=/page>");
    let (to_new, to_other) = (refresh(new.url("/0")), refresh(other.url("/0")));
    let old = site(move |target| {
        is_page(target).then(|| {
            Response::html(if target == "/" {
                to_new.clone()
            } else {
                to_other.clone()
            })
        })
    });
    dir.crawl(&[&old.url("/"), "--allow-private"]);
    assert_eq!(
        (requests(&new).len(), old.hits("/page"), other.log().len()),
        (5, 1, 0)
    );
}

#[test]
fn a_crawl_delay_of_a_day_keeps_no_run_alive() {
    let slow = site(|target| match target {
        "/robots.txt" => Some(Response::text("User-agent: *\nCrawl-delay: 86400")),
        _ => tree_page(target, 5),
    });
    let messages = Dir::new().crawl_to(3, &[&slow.url("/0")]);
    assert!(messages.contains("asked for a pause"), "{messages}");
    assert_eq!(requested(&slow), ["/0"]);
}

#[test]
fn links_are_found_wherever_a_browser_finds_them() {
    let server = Server::start(|request| {
        let (target, host) = (&request.target[..], request.header("host").unwrap());
        let body = anchors([format!("/found{target}")]);
        let encoded =
            |name: &str, bytes: Vec<u8>| Response::html(bytes).header("Content-Encoding", name);
        match target {
            "/robots.txt" => Response::text(gzip(b"User-agent: *\nDisallow: /wiki/Special:"))
                .header("Content-Encoding", "x-gzip"),
            "/sitemap.xml" => Response::text(format!(
                "<br/><b>Warning</b><urlset><url><loc>http://{host}/sitemap-2.xml</loc></url></urlset>"
            )),
            "/sitemap-2.xml" => Response::text(format!(
                "<urlset><url><loc>http://{host}/found/listed</loc></url></urlset>"
            )),
            "/" => links(
                CASES
                    .iter()
                    .map(|case| format!("/{case}"))
                    .chain(["/wiki/Special%3ASearch".into(), "/lzw".into()]),
            ),
            "/x-gzip" | "/GZIP" => encoded(&target[1..], gzip(body.as_bytes())),
            "/twice" => encoded("gzip, gzip", gzip(&gzip(body.as_bytes()))),
            "/gzip-br" => encoded("gzip, br", brotli(&gzip(body.as_bytes()))),
            "/raw-deflate" => {
                let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
                encoder.write_all(body.as_bytes()).unwrap();
                encoded("deflate", encoder.finish().unwrap())
            }
            "/mistaken" => encoded("UTF-8", body.into()),
            "/lzw" => encoded("compress", vec![0x1f, 0x9d, 1]),
            "/no-semicolon" => Response::bytes("text/html charset=utf-8", body),
            "/unknown" => Response::bytes("application/unknown", body),
            "/two-types" => Response::bytes("text/plain, text/html", body),
            "/refresh" => Response::text("").header("Refresh", "5; url=/found/refresh"),
            "/header" => Response::bytes("application/pdf", "")
                .header("Link", r#"</found/header>; rel="next", </>; rel=canonical"#),
            "/svg" => Response::html(format!("<svg/><script>'<!--'</script>{body}")),
            "/template" => {
                Response::html("<template><base href=/wrong/></template><a href=found/template>")
            }
            "/feed" => Response::html("<link rel=alternate type=application/rss+xml href=/rss>"),
            "/rss" => Response::bytes(
                "application/rss+xml",
                format!(
                    "<rss><channel><item><link>http://{host}/found/feed</link></item></channel></rss>"
                ),
            ),
            _ => plain(target),
        }
    });
    const CASES: [&str; 14] = [
        "gzip-br",
        "x-gzip",
        "GZIP",
        "twice",
        "raw-deflate",
        "mistaken",
        "no-semicolon",
        "unknown",
        "two-types",
        "refresh",
        "header",
        "svg",
        "template",
        "feed",
    ];
    let dir = Dir::new();
    dir.crawl(&[&server.url("/")]);
    for case in CASES.iter().chain(&["listed"]) {
        assert_eq!(server.hits(&format!("/found/{case}")), 1, "{case}");
    }
    assert_eq!(server.hits("/wiki/Special%3ASearch"), 0);
    assert!(
        dir.record("/lzw")["error"]
            .as_str()
            .unwrap()
            .contains("compression")
    );
    assert_eq!(dir.record("/header")["canonical"], server.url("/"));
}

#[test]
fn a_robots_txt_behind_the_guard_is_no_permission() {
    let private = site(|_| None);
    let moved = private.url("/robots.txt").replace("127.0.0.1", "localhost");
    let server =
        site(move |target| (target == "/robots.txt").then(|| Response::redirect(302, &moved)));
    let messages = Dir::new().crawl_to(3, &[&server.url("/"), "--retries", "0"]);
    assert!(messages.contains("it redirects"), "{messages}");
    assert!(page_hits(&server).is_empty() && private.log().is_empty());
}

#[test]
fn lazy_images_are_assets_and_get_their_sites_origin_as_referer() {
    let server = site(|target| {
        (target == "/page?secret")
            .then(|| Response::html("<img data-src=/a.png data-srcset='/b.png 2x'>"))
    });
    Dir::new().crawl(&[&server.url("/page?secret"), "--assets"]);
    let referers = Vec::from_iter(
        page_hits(&server)
            .iter()
            .map(|hit| hit.header("referer").map(String::from)),
    );
    assert_eq!(
        referers,
        [None, Some(server.url("/")), Some(server.url("/"))]
    );
}

#[test]
fn a_cookie_expires_in_any_zone() {
    let server = site(|target| match target {
        "/" => Some(
            links(["/next"])
                .header("Set-Cookie", "a=1; Expires=Thu, 01 Jan 2015 00:00:00 UTC")
                .header("Set-Cookie", "b=1; expires=Thu, 01 Jan 2015 00:00:00 +0000")
                .header(
                    "Set-Cookie",
                    "c=1; Expires=Fri, 01 Jan 2100 00:00:00 UTC; Path=/",
                ),
        ),
        _ => None,
    });
    let dir = Dir::new();
    dir.crawl(&[
        &server.url("/"),
        "--cookies",
        &dir.beside("jar.txt", "::1\tFALSE\t/\tFALSE\t0\tother\t1\n"),
    ]);
    assert_eq!(page_hits(&server)[1].header("cookie"), Some("c=1"));
}

#[test]
fn a_kept_connection_that_closes_as_it_is_reused_costs_no_attempt() {
    let has_closed = std::sync::atomic::AtomicBool::new(false);
    let server = site(move |target| {
        (target == "/" && !has_closed.swap(true, std::sync::atomic::Ordering::SeqCst))
            .then(|| Response::raw(|_| ()))
    });
    let dir = Dir::new();
    // The pause lets the connection of robots.txt come back to the pool.
    dir.crawl(&[&server.url("/"), "--retries", "0", "--rate", "5"]);
    assert_eq!(
        (&dir.record("/")["status"], server.hits("/")),
        (&200.into(), 2)
    );
}

#[test]
fn a_file_that_is_still_flowing_at_the_timeout_is_requested_once() {
    let server = site(|target| {
        (target == "/").then(|| Response::raw(|stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Type: application/pdf\r\nContent-Length: 9999\r\n\r\n")?;
        (0..500).try_for_each(|_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            stream.write_all(b".")
        })
    }))
    });
    let dir = Dir::new();
    finish(dir.spawn(&[&server.url("/"), "--timeout", "6"]));
    assert!(
        dir.record("/")["error"]
            .as_str()
            .unwrap()
            .contains("timed out")
    );
    assert_eq!(server.hits("/"), 1);
}

#[test]
fn rules_that_wait_on_disk_are_still_obeyed_and_fetched_once() {
    let rules: String = (0..9000)
        .map(|rule| format!("Disallow: /private/{rule:030}\n"))
        .collect();
    let start = |rules: String| {
        site(move |target| match target {
            "/robots.txt" => Some(Response::text(format!(
                "User-agent: *\nDisallow: /no\n{rules}"
            ))),
            "/" => Some(links(["/no", "/a"])),
            "/a" => Some(links(["/no2", "/b"])),
            _ => None,
        })
    };
    let servers = [(); 6].map(|()| start(rules.clone()));
    let seeds = servers.each_ref().map(|server| server.url("/"));
    let seeds = seeds.each_ref().map(String::as_str);
    Dir::new().crawl(&[&seeds[..], &["--memory", "16MiB", "--rate", "10"]].concat());
    for server in servers {
        assert_eq!(
            (requested(&server), server.hits("/robots.txt")),
            (["/", "/a", "/b"].map(String::from).into(), 1)
        );
    }
}

#[test]
fn a_sitemap_past_the_protocols_limit_loses_no_page() {
    let server = Server::start(|request| match &request.target[..] {
        "/sitemap.xml" => {
            let entry = |page| {
                format!(
                    "<url><loc>http://{}/{page}</loc></url>",
                    request.header("host").unwrap()
                )
            };
            Response::text(format!(
                "<urlset>{}</urlset>",
                String::from_iter((0..50_010).map(entry))
            ))
        }
        other => plain(other),
    });
    Dir::new().crawl(&[&server.url("/"), "--include", "/50009$"]);
    assert_eq!(requested(&server), ["/", "/50009"]);
}

#[test]
fn links_that_a_long_base_blows_up_are_an_error_and_cost_no_short_one() {
    let server = site(|target| {
        let many = anchors((0..5000).map(|link| link.to_string()));
        (target == "/").then(|| {
            Response::html(format!(
                "<base href=/{}/>{many}<a href=/last>",
                "b".repeat(4000)
            ))
        })
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--exclude", "bbb"]);
    assert_eq!(
        (&dir.record("/")["error"], server.hits("/last")),
        (&"too many links".into(), 1)
    );
}

#[test]
#[cfg(target_os = "linux")]
fn compressed_pages_that_arrive_in_halves_stay_within_memory() {
    let page = String::from_iter((0..3700).map(prose));
    let encoded = [
        ("gzip", gzip(page.as_bytes())),
        ("br", brotli(page.as_bytes())),
        ("zstd", zstd::encode_all(page.as_bytes(), 3).unwrap()),
    ];
    let server = site(move |target| match target[1..].parse::<usize>() {
        Err(_) => (target == "/").then(|| links((0..200).map(|page| format!("/{page}")))),
        Ok(number) => {
            let (name, body) = encoded[number % 3].clone();
            Some(Response::raw(move |stream| {
                write!(
                    stream,
                    "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nConnection: close\r\nContent-Encoding: {name}\r\n\r\n"
                )?;
                stream.write_all(&body[..body.len() / 2])?;
                std::thread::sleep(std::time::Duration::from_secs(2));
                stream.write_all(&body[body.len() / 2..])
            }))
        }
    });
    let dir = Dir::new();
    let mut crawl = dir.spawn(&[&server.url("/"), "--per-host", "200", "--memory", "64MiB"]);
    let (status, mut peak_kib) = (format!("/proc/{}/status", crawl.id()), 0);
    while crawl.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(&status).unwrap_or_default();
        let peak = status
            .split("VmHWM:")
            .nth(1)
            .and_then(|rest| rest.split_whitespace().next());
        peak_kib = peak.map_or(peak_kib, |peak| peak.parse().unwrap());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    assert!((1..(64 + 32) << 10).contains(&peak_kib), "{peak_kib} KiB");
    assert_eq!(dir.stats()["errors"], 0);
    dir.assert_whole(201);
}

#[test]
fn pages_that_always_give_503_cost_their_host_one_pause() {
    let server = site(|target| match target[1..].parse::<u32>() {
        Ok(20..40) => Some(Response::status(503)),
        _ => (target == "/").then(|| links((0..100).map(|page| format!("/{page}")))),
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--retries", "2"]);
    assert_eq!(
        dir.stats()["statuses"],
        serde_json::json!({"200": 81, "503": 20})
    );
    let hits = page_hits(&server);
    let is_broken =
        |hit: &&crate::support::server::Hit| matches!(hit.target[1..].parse(), Ok(20..40));
    // The good pages do not wait for the retries of the others.
    let before_last_good = hits
        .iter()
        .take_while(|hit| hit.target != "/99")
        .filter(is_broken);
    assert!(before_last_good.count() < 40);
}
