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
    let written = String::from_utf8_lossy(&all_bytes(&dir.file(""))).into_owned() + &messages;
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

#[test]
fn a_header_for_one_site_never_reaches_the_earlier_seeds_of_its_directory() {
    let old = site(|target| (target == "/").then(|| links(["/queued".to_owned()])));
    let (new, dir) = (site(|_| None), Dir::new());
    dir.crawl(&[&old.url("/"), "--max-pages", "1"]);
    let (old_seed, new_seed) = (old.url("/"), new.url("/"));
    let with_key = ["--header", "X-Key: swordfish", "--max-pages", "none"];

    let refusal = dir.crawl_to(1, &[&[new_seed.as_str()][..], &with_key].concat());
    assert!(refusal.contains(&old.addr().to_string()), "{refusal}");
    // The refused run left neither its seed, its limit nor the need for its header.
    dir.crawl(&[]);
    assert_eq!(
        (requested(&old), new.connections_accepted()),
        (vec!["/".to_owned()], 0)
    );

    dir.crawl(&[&[new_seed.as_str(), &old_seed][..], &with_key].concat());
    assert_eq!(page_hits(&new)[0].header("x-key"), Some("swordfish"));
    assert_eq!(page_hits(&old)[1].header("x-key"), Some("swordfish"));
    // Now another value under the same name could spread.
    dir.crawl_to(1, &[&new_seed, "--header", "X-Key: other"]);
    assert!(dir.crawl_to(1, &[]).contains("--header x-key"));
}

#[test]
fn a_header_reaches_neither_an_excluded_seed_nor_the_plain_twin_of_a_new_one() {
    let (old, new, dir) = (site(|_| None), site(|_| None), Dir::new());
    dir.crawl_to(1, &[&old.url("/private"), "--exclude", "private"]);
    for seed in [new.url("/"), old.url("/").replace("http:", "https:")] {
        let refusal = dir.crawl_to(1, &[&seed, "--header", "X-Key: swordfish"]);
        assert!(
            refusal.contains(&format!("also crawls {},", old.url(""))),
            "{refusal}"
        );
    }
    assert_eq!(old.connections_accepted() + new.connections_accepted(), 0);
}
