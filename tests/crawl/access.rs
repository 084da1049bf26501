//! The address guard, and where secrets go.

use crate::common::*;
use crate::support::server::{Response, Server};

fn all_bytes(folder: &std::path::Path) -> Vec<u8> {
    let entries = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                all_bytes(&path)
            } else {
                std::fs::read(path).unwrap()
            }
        })
        .collect()
}

#[test]
fn no_link_leads_to_a_private_address_that_no_seed_named() {
    let inner = site(|_| None);
    let port = inner.addr().port();
    let server = site(move |target| match target {
        "/" => Some(links(
            ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"]
                .map(|host| format!("http://{host}:{port}/link"))
                .into_iter()
                .chain(["/go".into()]),
        )),
        "/go" => Some(Response::redirect(
            301,
            format!("http://127.0.0.1:{port}/redirect"),
        )),
        _ => None,
    });
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), &server.url("/go"), "--scope", "any"]);
    assert_eq!(
        (
            inner.connections_accepted(),
            &dir.stats()["skips"]["private-address"]
        ),
        (0, &4.into())
    );
    dir.crawl(&["--allow-private", "--exclude", r"\[|localhost"]);
    assert_eq!(requested(&inner), ["/link", "/redirect"]);
}

#[test]
fn secrets_go_only_to_named_hosts_and_into_no_file() {
    let other = site(|_| None);
    let away = other.url("/away");
    let server = site(move |target| (target == "/").then(|| Response::redirect(301, &away)));
    let (dir, seed) = (Dir::new(), server.url("/").replace("//", "//user:hunter2@"));
    let cookies = dir.beside(
        "cookies.txt",
        "127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\tchocolate\n",
    );
    let messages = dir.crawl(&[
        &seed,
        "--header",
        "X-Key: swordfish",
        "--cookies",
        &cookies,
        "--allow-private",
    ]);

    let sent = |server: &Server| {
        ["x-key", "authorization", "cookie"]
            .map(|name| page_hits(server)[0].header(name).map(String::from))
    };
    assert_eq!(
        sent(&server),
        ["swordfish", "Basic dXNlcjpodW50ZXIy", "session=chocolate"]
            .map(|value| Some(value.into()))
    );
    assert_eq!(sent(&other), [None, None, None]);
    std::fs::remove_file(dir.file("cookies.json")).unwrap();
    let written = String::from_utf8_lossy_owned(all_bytes(&dir.file(""))) + &messages;
    assert!(
        !["hunter2", "swordfish", "chocolate", "dXNlcjpodW50ZXIy"]
            .iter()
            .any(|secret| written.contains(secret))
    );

    assert!(dir.crawl_to(1, &[&seed]).contains("--header x-key"));
    assert!(
        dir.crawl_to(1, &["--header", "X-Key: swordfish"])
            .contains("a login")
    );
    dir.crawl(&[&seed, "--header", "X-Key: swordfish"]);
}

#[test]
fn cookies_survive_a_resume_in_a_private_file() {
    let server =
        site(|target| (target == "/").then(|| links(["/later"]).header("set-cookie", "visit=1")));
    let dir = Dir::new();
    dir.crawl(&[&server.url("/"), "--max-pages", "1"]);
    dir.crawl(&["--max-pages", "2"]);
    assert_eq!(page_hits(&server)[1].header("cookie"), Some("visit=1"));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&dir.file("cookies.json").metadata().unwrap()) & 0o777,
        0o600
    );
}

fn sent(server: &Server, header: &str) -> Vec<(String, Option<String>)> {
    let hits = page_hits(server).into_iter();
    hits.map(|hit| (hit.target.clone(), hit.header(header).map(String::from)))
        .collect()
}

fn with_queued_page() -> Server {
    site(|target| (target == "/").then(|| links(["/queued"])))
}

#[test]
fn a_secret_for_one_site_never_reaches_the_earlier_seeds_of_its_directory() {
    let (old, new, dir) = (with_queued_page(), with_queued_page(), Dir::new());
    let jar = dir.beside("cookies.txt", "127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\t1\n");
    dir.crawl(&[&old.url("/"), "--max-pages", "1"]);
    dir.crawl(&[
        &new.url("/"),
        "-H",
        "X-Key: k",
        "--cookies",
        &jar,
        "--max-pages",
        "2",
    ]);
    dir.crawl(&["-H", "X-Key: k", "--max-pages", "none"]);
    assert_eq!(dir.records().len(), 4);
    for (header, value) in [("x-key", "k"), ("cookie", "session=1")] {
        assert!(sent(&old, header).iter().all(|(_, sent)| sent.is_none()));
        assert!(
            sent(&new, header)
                .iter()
                .all(|(_, sent)| sent.as_deref() == Some(value))
        );
    }
}

#[test]
fn two_sites_with_their_own_headers_each_wait_for_theirs() {
    let (a, b, dir) = (with_queued_page(), with_queued_page(), Dir::new());
    dir.crawl(&[&a.url("/"), "-H", "X-Key: a", "--max-pages", "1"]);
    let messages = dir.crawl_to(3, &[&b.url("/"), "-H", "X-Key: b", "--max-pages", "none"]);
    assert!(messages.contains("name it again"), "{messages}");
    assert!(dir.crawl_to(2, &["-H", "X-Key: a"]).contains("name them"));
    dir.crawl(&[&a.url("/"), "-H", "X-Key: a"]);
    for (server, key) in [(a, "a"), (b, "b")] {
        let both = ["/", "/queued"].map(|path| (path.to_owned(), Some(key.to_owned())));
        assert_eq!(sent(&server, "x-key"), both);
    }
}

#[test]
fn a_secret_that_was_named_for_https_never_goes_over_http() {
    let (server, dir) = (with_queued_page(), Dir::new());
    let jar = dir.beside("cookies.txt", "127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\t1\n");
    dir.crawl(&[&server.url("/"), "--max-pages", "1"]);
    let safe = server.url("/").replace("http://", "https://user:pw@");
    let secrets = [&safe, "-H", "X-Key: k", "--cookies", &jar];
    // The port speaks no TLS, so the https seed is given up.
    dir.crawl(
        &[
            &secrets[..],
            &["--max-pages", "none", "--retries", "0", "--timeout", "3"],
        ]
        .concat(),
    );
    assert_eq!(server.hits("/queued"), 1);
    for header in ["authorization", "x-key", "cookie"] {
        assert!(server.log().iter().all(|hit| hit.header(header).is_none()));
    }
}
