//! The HTML file, as text.

use crate::run::{Site, not_found, page, texts};

#[test]
fn the_demo_has_something_in_every_section() {
    let site = Site::new(|_| not_found());
    site.ok("demo --dir crawl");
    let report = site.report("");
    assert_eq!(
        texts(&report, "h2"),
        [
            "What was found, and what to do",
            "Broken links",
            "Pages with broken links",
            "Canonical conflicts",
            "Traps",
            "Duplicate pages",
            "Suggested settings",
            "Near-duplicate pages",
            "Descriptions",
            "Redirects",
            "Only in a sitemap",
            "Pages",
            "Hosts",
            "Statuses",
            "URL patterns",
            "Skipped URLs",
            "The crawl over time",
            "Duplicate links by rule",
            "The Bloom filter",
        ]
    );
    assert_eq!(texts(&report, ".none"), [""; 0]);
    assert_eq!(texts(&report, "#progress polyline").len(), 2);
    let stats = site.json("stats");
    let figures = texts(&report, ".figures b");
    assert_eq!(figures[0], stats["pages"].to_string());
    assert_eq!(figures[2], stats["duplicate_bodies"].to_string());
}

#[test]
fn a_long_table_is_whole_without_a_script() {
    let links = Vec::from_iter((0..120).map(|number| format!("/gone/{number}")));
    let site = Site::new(move |target| match target {
        "/" => page("Home", &Vec::from_iter(links.iter().map(String::as_str))),
        _ => not_found(),
    });
    site.crawl("~/");
    let without_script =
        scraper::Html::parse_document(&site.ok("report -o -").replace("noscript>", "div>"));
    assert_eq!(texts(&without_script, "#broken tbody tr").len(), 120);
    assert_eq!(site.table("broken", "url").len(), 120);
}

#[test]
fn a_crawl_with_no_page_still_has_a_report() {
    let site = Site::new(|_| not_found());
    site.crawl("~/ --max-pages 0");
    let report = site.report("");
    assert_eq!(texts(&report, ".advice a"), ["1 URL still to fetch"]);
    assert!(!report.html().contains("NaN"));
}

#[test]
fn the_measured_error_of_a_growing_filter_is_near_the_predicted() {
    let site = Site::new(|target| match target[1..].parse::<u32>() {
        Ok(number) => {
            let skipped = (0..100).map(|link| format!("/skipped/{number}/{link}"));
            let links = Vec::from_iter(skipped.chain([format!("/{}", (number + 1) % 200)]));
            page("Page", &Vec::from_iter(links.iter().map(String::as_str)))
        }
        Err(_) => not_found(),
    });
    site.crawl("~/0 --exclude skipped --allow-trap . --filter-capacity 2000 --fp-rate 0.3");
    let report = site.report("");
    let rate = |text: &String| text.trim_end_matches('%').parse::<f64>().unwrap();
    let rates = Vec::from_iter(texts(&report, "#filter b").iter().map(rate));
    assert!((0.7..1.3).contains(&(rates[0] / rates[1])), "{rates:?}");
    assert_eq!(texts(&report, "#filter polyline").len(), 4);
    assert_eq!(site.table("filter", "layer"), ["1", "2", "3", "4"]);
}

#[test]
fn the_measured_error_is_true_where_one_page_links_all_the_others() {
    let links = Vec::from_iter((0..4000).map(|number| format!("/skipped/{number}")));
    let site = Site::new(move |_| page("Home", &Vec::from_iter(links.iter().map(String::as_str))));
    site.crawl("~/ --exclude skipped --filter-capacity 1000 --fp-rate 0.3");
    let rates = Vec::from_iter(
        texts(&site.report(""), "#filter b")
            .iter()
            .map(|text| text.trim_end_matches('%').parse::<f64>().unwrap()),
    );
    assert!(
        (0.6..1.4).contains(&(rates[0] / rates[1])) && rates[2] == 30.0,
        "{rates:?}"
    );
}
