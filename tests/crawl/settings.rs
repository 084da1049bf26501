//! Seed lists, config files, stored settings, and directories that must be left alone.

use std::fs;

use bloomcrawl::settings::{Layers, Settings};

use crate::common::*;

const CONFIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/config.toml");

#[test]
fn the_sample_config_shows_every_key_with_its_default() {
    assert!(
        Layers::default()
            .file(CONFIG.as_ref())
            .unwrap()
            .resolve()
            .unwrap()
            == Settings {
                user_agent: Settings::default().user_agent,
                ..Settings::default()
            }
    );
    let text = fs::read_to_string(CONFIG).unwrap();
    // The message for an unknown key lists the known ones.
    let message = toml::from_str::<Settings>("unknown = 1")
        .err()
        .unwrap()
        .to_string();
    let keys: Vec<_> = message
        .split("expected one of")
        .nth(1)
        .unwrap()
        .split('`')
        .skip(1)
        .step_by(2)
        .collect();
    assert!(keys.len() > 30);
    for key in keys {
        assert!(
            [
                format!("\n{key} = "),
                format!("\n# {key} = "),
                format!("\n# [{key}.")
            ]
            .iter()
            .any(|shown| text.contains(shown)),
            "{key}"
        );
    }
}

#[test]
fn the_sample_seed_list_has_only_good_lines() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/seeds/sample.txt");
    let seeds: Vec<_> = bloomcrawl::input::seeds(path.as_ref())
        .unwrap()
        .map(Result::unwrap)
        .collect();
    assert!(!seeds.is_empty() && seeds.iter().all(|seed| seed.url.is_ok()));
}

#[test]
fn flags_win_over_the_config_which_wins_over_what_is_stored() {
    let (server, dir) = (tree(50), Dir::new());
    dir.crawl(&[
        &server.url("/0"),
        "--max-pages",
        "3",
        "--user-agent",
        "auditor/1",
    ]);
    let config = dir.beside("config.toml", "\u{feff}max-pages = 5\r\nscope = 'Host'\r\n");
    dir.crawl(&["--config", &config]);
    assert_eq!(dir.records().len(), 5);
    dir.crawl(&["--config", &config, "--max-pages", "8"]);
    assert_eq!(dir.records().len(), 8);
    assert!(
        server
            .log()
            .iter()
            .all(|hit| hit.header("user-agent") == Some("auditor/1"))
    );
}

#[test]
fn a_bad_setting_is_named_and_makes_no_directory() {
    let dir = Dir::new();
    let config = dir.beside("config.toml", "rate = 1\n\nmax-dept = 3\n");
    let seed = "http://127.0.0.1:1/";
    assert!(
        dir.crawl_to(1, &[seed, "--config", &config])
            .contains("line 3: unknown field `max-dept`")
    );
    for (flag, value) in [
        ("--exclude", "("),
        ("--fp-rate", "2"),
        ("--extract", "a=<"),
        ("--header", "nonsense"),
        ("--rate", "NaN"),
        ("--memory", "128"),
    ] {
        assert!(
            dir.crawl_to(2, &[seed, flag, value]).contains(flag),
            "{flag}"
        );
    }
    dir.crawl_to(2, &[]);
    assert!(!dir.file("").exists());
}

#[test]
fn other_key_rules_are_refused_and_another_filter_is_rebuilt() {
    let (server, dir) = (tree(300), Dir::new());
    dir.crawl(&[
        &server.url("/0"),
        "--ignore-param",
        "from",
        "--max-pages",
        "20",
    ]);
    assert!(
        dir.crawl_to(1, &["--rules", "safe"])
            .contains("would change its keys")
    );
    dir.crawl(&["--filter-capacity", "50", "--max-pages", "none"]);
    dir.assert_whole(300);
    assert_eq!(dir.stats()["filter"]["layers"][0]["capacity"], 50);
}

#[test]
fn a_folder_with_other_files_and_a_newer_format_are_refused() {
    let (server, dir) = (tree(1), Dir::new());
    fs::create_dir(dir.file("")).unwrap();
    fs::write(dir.file("pages.jsonl"), "mine").unwrap();
    assert!(
        dir.crawl_to(1, &[&server.url("/0")])
            .contains("other files")
    );
    assert_eq!(fs::read_dir(dir.file("")).unwrap().count(), 1);

    fs::write(
        dir.file("bloomcrawl.json"),
        r#"{"format": 99, "written_by": "9.0.0"}"#,
    )
    .unwrap();
    assert!(
        dir.crawl_to(1, &[&server.url("/0")])
            .contains("format version 99, written by bloomcrawl 9.0.0")
    );
    assert_eq!(fs::read_to_string(dir.file("pages.jsonl")).unwrap(), "mine");
}

#[test]
fn a_bad_line_is_reported_and_the_rest_are_crawled() {
    let (server, dir) = (site(|_| None), Dir::new());
    let list = format!(
        "Our pages;\r\n\r\nName;Address\r\nA;{}\r\nB;not a url\r\nC;{}\r\n",
        server.url("/a"),
        server.url("/c")
    );
    assert!(
        dir.crawl(&["--seeds", &dir.beside("seeds.csv", list)])
            .contains("line 5")
    );
    assert_eq!(requested(&server), ["/a", "/c"]);
}
