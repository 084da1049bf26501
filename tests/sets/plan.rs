//! `plan`, against the textbook and against a real set.

use bloomcrawl::dedup::SetStats;
use bloomcrawl::store::Directory;
use serde_json::Value;

use crate::run::{Scratch, urls};

fn plan(args: &str) -> Value {
    serde_json::from_str(&Scratch::new().ok(&format!("plan --json {args}"), "")).unwrap()
}

#[test]
fn a_million_urls_at_one_percent_need_the_textbook_size() {
    let plan = plan("--urls 1e6 --fp-rate 0.01");
    assert_eq!(
        (&plan["classic"]["bits"], &plan["classic"]["hashes"]),
        (&9_585_058.into(), &7.into())
    );
    assert!(
        Scratch::new()
            .ok("plan --urls 1000000", "")
            .contains("9,585,058 bits")
    );
}

#[test]
fn a_set_grows_as_planned() {
    let (scratch, plan) = (Scratch::new(), plan("--urls 20000 --filter-capacity 1000"));
    scratch.ok("dedup --dir seen --filter-capacity 1000", urls(0..20_000));
    let layers = SetStats::read(&Directory::read(&scratch.path("seen")).unwrap())
        .unwrap()
        .filter
        .layers;
    let number = |value: &Value| value.as_u64().unwrap();
    let planned = plan["layers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|layer| (number(&layer["count"]), number(&layer["bits"])));
    assert!(planned.eq(layers.iter().map(|layer| (layer.count, layer.bits))));
    let runs = std::fs::read_dir(scratch.path("seen/seen")).unwrap();
    let bytes: u64 = runs.map(|run| run.unwrap().metadata().unwrap().len()).sum();
    assert!(bytes.abs_diff(number(&plan["exact_set_bytes"])) < bytes / 50);
}

#[test]
fn numbers_out_of_range_are_usage_errors() {
    for args in [
        "--urls 0",
        "--urls 1.5",
        "--urls 1e30",
        "--urls 5 --fp-rate 1",
        "--urls 5 --fp-rate NaN",
    ] {
        assert_eq!(
            Scratch::new().run(&format!("plan {args}"), "").code,
            Some(2),
            "{args}"
        );
    }
}
