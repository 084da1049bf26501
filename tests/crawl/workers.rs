//! Several workers sharing one crawl through Redis.

use std::collections::BTreeSet;
use std::process::Child;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::Value;

use crate::common::*;
use crate::politeness::assert_paced;
use crate::support::port::free_address;
use crate::support::redis::Redis;
use crate::support::server::{Response, Server};

const HOSTS: usize = 12;

/// Trees on several hosts. Each page's children are on the next host, so every link crosses over.
pub struct Web {
    pub servers: Vec<Server>,
    pub pages: usize,
    served: Arc<AtomicUsize>,
}

impl Web {
    pub fn new(pages_a_host: usize) -> Self {
        let (origins, served) = (
            Arc::new(OnceLock::<Vec<String>>::new()),
            Arc::new(AtomicUsize::new(0)),
        );
        let start = |host: usize| {
            let (origins, served) = (origins.clone(), served.clone());
            site(move |target| {
                let number: usize = target[1..].parse().ok()?;
                served.fetch_add(1, Ordering::Relaxed);
                let next = &origins.get()?[(host + 1) % HOSTS];
                let children =
                    (number * 10 + 1..=number * 10 + 10).filter(|&child| child < pages_a_host);
                Some(links(
                    children
                        .map(|child| format!("{next}/{child}"))
                        .chain([format!("/{}", number / 10), "/0?gclid=1".into()]),
                ))
            })
        };
        let servers: Vec<_> = (0..HOSTS).map(start).collect();
        origins.get_or_init(|| servers.iter().map(|server| server.url("")).collect());
        Self {
            servers,
            pages: pages_a_host * HOSTS,
            served,
        }
    }

    pub fn served(&self) -> usize {
        self.served.load(Ordering::Relaxed)
    }

    pub fn worker(&self, redis: &Redis, dir: &Dir, args: &[&str]) -> Child {
        let seeds = dir.beside(
            "seeds.txt",
            self.servers
                .iter()
                .map(|server| server.url("/0\n"))
                .collect::<String>(),
        );
        dir.spawn(&[&["--seeds", &seeds, "--redis", &redis.url()], args].concat())
    }
}

/// Runs a command over all the workers' directories.
fn over(dirs: &[Dir], command: &[&str]) -> String {
    let output = dirs[0]
        .program(&binary())
        .args(command)
        .arg("--dir")
        .args(dirs.iter().map(|dir| dir.file("")))
        .output()
        .unwrap();
    expect(0, &output);
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub fn assert_each_page_once(dirs: &[Dir], pages: usize) {
    let urls = over(dirs, &["export", "--format", "urls"]);
    assert_eq!(
        (
            urls.lines().collect::<BTreeSet<_>>().len(),
            urls.lines().count()
        ),
        (pages, pages)
    );
    assert_eq!(
        serde_json::from_str::<Value>(&over(dirs, &["stats", "--json"])).unwrap()["pages"],
        pages
    );
}

#[test]
#[ignore = "needs redis-server"]
fn workers_that_join_and_leave_repeat_nothing() {
    let (web, redis, dirs) = (
        Web::new(150),
        Redis::start(&[]),
        [(); 2].map(|()| Dir::new()),
    );
    let first = web.worker(&redis, &dirs[0], &["--rate", "30"]);
    wait_until(|| web.served() > 100);
    let seedless = dirs[1].spawn(&["--redis", &redis.url(), "--rate", "30"]);
    wait_until(|| {
        dirs[1]
            .file("pages.jsonl")
            .metadata()
            .is_ok_and(|file| file.len() > 0)
    });
    signal(&first, "TERM");
    expect(143, &finish(first));
    assert!(dirs[0].crawl_to(1, &[]).contains("--redis"));
    dirs[0].crawl(&["--redis", &redis.url(), "--rate", "30"]);
    expect(0, &finish(seedless));
    assert_each_page_once(&dirs, web.pages);
    assert_eq!(web.served(), web.pages);
    web.servers
        .iter()
        .for_each(|server| assert_paced(&server.log(), Duration::from_millis(33)));
}

#[test]
#[ignore = "needs redis-server"]
fn redirects_refused_spellings_sitemaps_and_depth_work_as_they_do_alone() {
    let server =
        Server::start(
            |request| match (request.target.as_str(), request.header("cookie")) {
                ("/robots.txt", _) => Response::text("User-agent: *\nDisallow: /*utm_"),
                ("/sitemap.xml", _) => {
                    Response::text(format!("http://{}/listed", request.header("host").unwrap()))
                }
                ("/", _) => links(["/fast1", "/slow", "/a", "/old", "/new"]),
                ("/a", None) => Response::redirect(302, "/a").header("set-cookie", "seen=1"),
                ("/old", _) => Response::redirect(301, "/new"),
                ("/fast1", _) => links(["/fast2"]),
                ("/slow" | "/fast2", _) => {
                    std::thread::sleep(Duration::from_millis(if request.target == "/slow" {
                        400
                    } else {
                        0
                    }));
                    links(["/x"])
                }
                ("/x", _) => links(["/y"]),
                ("/y", _) => links(["/deep"]),
                (other, _) => plain(other),
            },
        );
    let (redis, dirs) = (Redis::start(&[]), [Dir::new()]);
    dirs[0].crawl(&[
        &server.url("/p?utm_source=x"),
        &server.url("/p"),
        &server.url("/"),
        "--redis",
        &redis.url(),
        "--max-depth",
        "3",
    ]);
    assert_eq!(
        requested(&server),
        [
            "/", "/a", "/a", "/fast1", "/fast2", "/listed", "/new", "/old", "/p", "/slow", "/x",
            "/y"
        ]
    );
    assert_eq!(
        dirs[0].stats()["statuses"],
        serde_json::json!({"200": 10, "301": 1})
    );
    dirs[0].crawl(&["--redis", &redis.url(), "--max-depth", "4"]);
    assert_each_page_once(&dirs, 12);
}

#[test]
#[ignore = "needs redis-server"]
fn a_redirect_loop_is_an_error_for_a_worker_too() {
    let server = site(|target| is_page(target).then(|| Response::redirect(302, "/loop")));
    let (redis, dir) = (Redis::start(&[]), Dir::new());
    dir.crawl(&[&server.url("/"), "--redis", &redis.url()]);
    let stats = dir.stats();
    assert_eq!((&stats["pages"], &stats["errors"]), (&2.into(), &1.into()));
}

#[test]
#[ignore = "needs redis-server"]
fn a_host_that_never_answered_is_recorded_and_one_that_did_is_kept_for_the_next_run() {
    let (redis, dir, healthy) = (Redis::start(&[]), Dir::new(), tree(50));
    let (down, dead) = (
        Server::start_on(free_address(), |_| Response::status(500)),
        format!("http://{}/dead", free_address()),
    );
    dir.crawl_to(
        3,
        &[
            &dead,
            &down.url("/"),
            &healthy.url("/0"),
            "--redis",
            &redis.url(),
            "--retries",
            "1",
        ],
    );
    assert!(dir.record("/dead")["error"].is_string());
    let address = down.addr();
    drop(down);
    let revived = Server::start_on(address, |request| plain(&request.target));
    dir.crawl(&["--redis", &redis.url()]);
    assert_eq!((requested(&revived).len(), dir.records().len()), (1, 52));
}

#[test]
#[ignore = "needs redis-server"]
fn crawls_are_kept_apart_by_name_and_unfit_workers_and_servers_are_refused() {
    let (redis, server) = (Redis::start(&["--requirepass", "hunter2"]), tree(20));
    let (seed, url) = (server.url("/0"), redis.url().replace("//", "//:hunter2@"));
    let [first, second] = [Dir::new(), Dir::new()];
    first.crawl(&[&seed, "--redis", &url, "--name", "first"]);
    second.crawl(&[&seed, "--redis", &url, "--name", "second"]);
    assert_eq!(page_hits(&server).len(), 40);
    assert!(
        !std::fs::read_to_string(first.file("settings.toml"))
            .unwrap()
            .contains("hunter2")
    );
    assert!(
        first
            .crawl_to(1, &["--redis", &url, "--name", "second"])
            .contains("another crawl")
    );
    assert!(
        Dir::new()
            .crawl_to(1, &["--redis", &url, "--name", "first", "--rules", "safe"])
            .contains("--rules standard")
    );
    assert!(
        !Dir::new()
            .crawl_to(1, &[&seed, "--redis", &url.replace("hunter2", "wrong7")])
            .contains("wrong7")
    );

    let evicting = Redis::start(&["--maxmemory-policy", "allkeys-lru"]);
    assert!(
        Dir::new()
            .crawl_to(1, &[&seed, "--redis", &evicting.url()])
            .contains("maxmemory-policy noeviction")
    );
}

#[test]
#[ignore = "needs redis-server"]
fn a_workers_header_goes_only_to_the_origins_that_it_named() {
    let (redis, theirs, ours) = (Redis::start(&[]), tree(40), tree(5));
    let (url, first, second) = (redis.url(), Dir::new(), Dir::new());
    first.crawl(&[&theirs.url("/0"), "--redis", &url, "--max-pages", "3"]);
    assert!(
        Dir::new()
            .crawl_to(2, &["--redis", &url, "-H", "X-Key: k"])
            .contains("name them")
    );
    second.crawl(&[&ours.url("/0"), "--redis", &url, "-H", "X-Key: k"]);
    assert_eq!(requests(&theirs).len(), 40);
    assert!(theirs.log().iter().all(|hit| hit.header("x-key").is_none()));
    assert!(
        ours.log()
            .iter()
            .all(|hit| hit.header("x-key") == Some("k"))
    );
}

#[test]
#[ignore = "needs redis-server"]
fn workers_refresh_and_retry_each_page_once_whoever_fetched_it() {
    let (redis, dirs, version) = (
        Redis::start(&[]),
        [(); 2].map(|()| Dir::new()),
        Arc::new(AtomicUsize::new(0)),
    );
    let start = |version: Arc<AtomicUsize>| {
        site(
            move |target| match (target, version.load(Ordering::Relaxed)) {
                ("/5", 0) => Some(Response::status(500)),
                ("/7", version) => Some(Response::html(format!("<p>Version {version}"))),
                _ => tree_page(target, 20),
            },
        )
    };
    let servers = [(); 6].map(|()| start(version.clone()));
    let seeds = servers.each_ref().map(|server| server.url("/0"));
    let run = |flags: &[&str]| {
        let before: usize = servers.iter().map(|server| page_hits(server).len()).sum();
        let workers = dirs.each_ref().map(|dir| {
            dir.spawn(
                &[
                    &["--redis", &redis.url(), "--rate", "40", "--retries", "0"],
                    flags,
                ]
                .concat(),
            )
        });
        workers
            .into_iter()
            .for_each(|worker| _ = expect(0, &finish(worker)));
        servers
            .iter()
            .map(|server| page_hits(server).len())
            .sum::<usize>()
            - before
    };
    assert_eq!(run(&seeds.each_ref().map(String::as_str)), 120);
    version.store(1, Ordering::Relaxed);
    assert_eq!(
        [
            run(&["--retry-failed"]),
            run(&["--refresh"]),
            run(&["--refresh"])
        ],
        [6, 120, 120]
    );
    assert_each_page_once(&dirs, 120);
    let feed = over(&dirs, &["export", "--since", "1", "--format", "urls"]);
    assert!(
        feed.lines().count() == 12 && feed.lines().all(|url| url.ends_with(['5', '7'])),
        "{feed}"
    );
}
