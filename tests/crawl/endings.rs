//! What a run says of itself is true, and it is of the crawl that the user meant.

use crate::common::*;
use crate::support::nginx::Nginx;
use crate::support::server::Response;

#[test]
fn seeds_of_another_site_never_join_the_default_directory() {
    let (a, b, dir) = (tree(30), tree(3), Dir::new());
    let crawl = |args: &[&str]| dir.run(&[&["crawl", "--rate", "0"], args].concat());
    expect(0, &crawl(&[&a.url("/0"), "--max-pages", "2"]));
    let (asked, settings) = (
        a.log().len(),
        std::fs::read(dir.file("settings.toml")).unwrap(),
    );
    let refusal = expect(
        2,
        &crawl(&[
            &b.url("/0").replace("//", "//ann:hunter2@"),
            "--max-pages",
            "none",
            "--skip",
            &dir.beside("skip.txt", a.url("/5")),
        ]),
    );
    for name in ["crawl-2", "crawl "] {
        assert!(
            refusal.contains(&format!("bloomcrawl crawl {} --dir {name}", b.url("/0"))),
            "{refusal}"
        );
    }
    assert_eq!((a.log().len(), b.log().len()), (asked, 0));
    assert_eq!(std::fs::read(dir.file("settings.toml")).unwrap(), settings);
    assert!(!dir.file("skip").exists());
    let messages = expect(0, &crawl(&[&a.url("/1")]));
    let first = messages.lines().next().unwrap();
    assert!(
        first.contains(&a.url("")) && first.ends_with("max-pages = 2, rate = 0.0"),
        "{first}"
    );
}

#[test]
fn a_list_of_seeds_that_was_read_in_part_is_asked_for_again() {
    use std::io::Write;
    let (server, dir) = (site(|_| None), Dir::new());
    let list: String = (0..20_000)
        .map(|n| server.url(&format!("/{n}\n")))
        .collect();
    let mut command = dir.program(&binary());
    command
        .args(["crawl", "--seeds", "-", "--max-pages", "0"])
        .stdin(std::process::Stdio::piped());
    let mut child = command.spawn().unwrap();
    // If the list seems to pause, the run reaches its limit and ends before it has read all.
    child
        .stdin
        .as_mut()
        .unwrap()
        .write_all(list.as_bytes())
        .ok();
    // A journal that has begun to grow may not have its first commit yet.
    wait_until(|| dir.file("summary.json").exists() && dir.stats()["queued"] != 0);
    kill(child);
    assert!(dir.crawl_to(1, &[]).contains("give the list again"));
    dir.crawl(&["--seeds", &dir.beside("list", list)]);
    assert!(dir.crawl(&[]).contains("20,000 URLs queued"));
}

/// Checks that the summary and the report both start with the cause.
#[track_caller]
fn assert_diagnosis(dir: &Dir, status: i32, args: &[&str], cause: &str, remedy: &str) {
    let messages = dir.crawl_to(status, args);
    let first = messages
        .lines()
        .find(|line| !line.contains("above its folder"))
        .unwrap();
    assert!(
        first.contains("next to nothing") && first.contains(cause) && first.contains(remedy),
        "{messages}"
    );
    assert!(!messages.contains("Finished"), "{messages}");
    expect(0, &dir.run(&["report", "-o", "crawl/report.html"]));
    let report = std::fs::read_to_string(dir.file("report.html")).unwrap();
    let finding = report.split("<li>").nth(1).unwrap();
    assert!(
        finding.contains("Next to nothing") && finding.contains(cause),
        "{finding}"
    );
}

#[test]
fn robots_txt_and_nofollow_are_named_and_a_flag_lifts_them_on_the_seeds_hosts_only() {
    for (status, cause) in [(1, "robots.txt"), (0, "nofollow")] {
        let other = site(|target| {
            (target == "/robots.txt").then(|| Response::text("User-agent: *\nDisallow: /"))
        });
        let away = other.url("/page");
        let server = site(move |target| match target {
            "/robots.txt" if status == 1 => Some(Response::text("User-agent: *\nDisallow: /")),
            "/" => Some(links(["/a", "/b", &away]).header("X-Robots-Tag", "nofollow")),
            _ => None,
        });
        let dir = Dir::new();
        assert_diagnosis(
            &dir,
            status,
            &[&server.url("/"), "--scope", "any", "--allow-private"],
            cause,
            "--ignore-robots",
        );
        assert!(dir.crawl(&["--ignore-robots"]).contains("Finished"));
        assert_eq!(
            (dir.paths(), requested(&other).len()),
            (["/", "/a", "/b"].map(String::from).into(), 0)
        );
    }
}

#[test]
fn empty_shells_are_named_and_are_no_duplicates() {
    let server = site(|target| {
        is_page(target).then(|| Response::html("<div id=app></div><script src=/app.js></script>"))
    });
    let dir = Dir::new();
    assert_diagnosis(
        &dir,
        0,
        &[&server.url("/"), &server.url("/a")],
        "JavaScript",
        "--render",
    );
    assert_eq!(dir.stats()["duplicate_bodies"], 0);
}

#[test]
fn a_seed_that_leads_out_of_scope_names_its_target() {
    let server = site(|target| match target {
        "/manual/" => Some(Response::redirect(301, "/")),
        "/moved" => Some(Response::redirect(302, "http://other.invalid/new")),
        "/" => Some(links(["/shop"])),
        _ => None,
    });
    let command = format!("bloomcrawl crawl {} ", server.url("/"));
    assert_diagnosis(
        &Dir::new(),
        1,
        &[&server.url("/manual/"), "--scope", "prefix"],
        "out of scope",
        &command,
    );
    assert_diagnosis(
        &Dir::new(),
        1,
        &[&server.url("/moved")],
        "other.invalid",
        "bloomcrawl crawl http://other.invalid/new",
    );
    assert_eq!(requested(&server), ["/manual/", "/moved"]);
}

#[test]
fn a_finished_crawl_that_is_run_again_says_so() {
    let (server, dir) = (tree(5), Dir::new());
    dir.crawl(&[&server.url("/0")]);
    let messages = dir.crawl(&[&server.url("/0")]);
    assert!(
        messages.contains("Nothing was fetched")
            && messages.contains("--refresh")
            && !messages.contains("Finished")
    );
}

#[test]
#[ignore = "needs nginx"]
fn a_staging_sites_certificate_is_explained_and_can_be_accepted() {
    use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, KeyPair};
    let dir = Dir::new();
    // As `openssl req -x509` makes them: an authority, with the host as its common name alone.
    let serve = |name: &str, host: &str, year| {
        let (mut own, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
        (own.is_ca, own.not_after) = (
            IsCa::Ca(BasicConstraints::Unconstrained),
            rcgen::date_time_ymd(year, 2, 3),
        );
        own.distinguished_name.push(DnType::CommonName, host);
        let pem = dir.beside(name, own.self_signed(&key).unwrap().pem());
        let key = dir.beside(&format!("{name}.key"), key.serialize_pem());
        let nginx = Nginx::start(&format!(
            "server {{ listen 127.0.0.1:PORT ssl; ssl_certificate {pem}; ssl_certificate_key {key}; return 200 ok; }}"
        ));
        (format!("https://127.0.0.1:{}/", nginx.port), pem, nginx)
    };
    let crawl =
        |status, args: &[&str]| Dir::new().crawl_to(status, &[args, &["--retries", "0"]].concat());
    let (good, old, other) = (
        serve("good", "127.0.0.1", 2999),
        serve("old", "127.0.0.1", 2001),
        serve("other", "a.test", 2999),
    );
    assert!(crawl(1, &[&good.0]).contains("is self-signed"));
    crawl(0, &[&good.0, "--ca-file", &good.1]);
    crawl(1, &[&good.0, "--ca-file", &other.1]);
    assert!(crawl(1, &[&other.0, "--ca-file", &other.1]).contains("is not for 127.0.0.1"));
    assert!(crawl(1, &[&old.0, "--ca-file", &old.1]).contains("expired on 2001-02-03"));
    crawl(0, &[&old.0, "--insecure"]);
    let linking = site(move |target| (target == "/").then(|| links([&good.0])));
    assert!(
        crawl(
            0,
            &[
                &linking.url("/"),
                "--insecure",
                "--scope",
                "any",
                "--allow-private"
            ]
        )
        .contains("is self-signed")
    );
}
