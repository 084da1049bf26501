use std::fs;

use crate::run::{Site, not_found, page, texts};

/// `from` is junk on a numbered item, and picks the page on `/item/all`.
fn catalogue() -> Site {
    let mut links = vec!["/item/all?from=a".to_owned(), "/item/all?from=b".into()];
    for item in 0..4 {
        let queries = ["", "?from=nav", "?from=foot", "?from=foot&mine=1"];
        links.extend(queries.map(|query| format!("/item/{item}{query}")));
    }
    links.extend(["/item/9?from=nav".into(), "/item/9?from=foot".into()]);
    Site::new(move |target| match target.split('?').next() {
        Some("/") => page("Home", &Vec::from_iter(links.iter().map(String::as_str))),
        Some("/item/all") => page(target, &[]),
        Some(path) if path.starts_with("/item/") => page(path, &[]),
        _ => not_found(),
    })
}

#[test]
fn the_suggested_lines_save_what_they_promise_and_lose_nothing() {
    let site = catalogue();
    let own = format!("[hosts.'{}']\nignore-params = ['mine']", site.server.addr());
    fs::write(site.path("own.toml"), own).unwrap();
    site.crawl("~/ --config own.toml");
    assert_eq!(
        site.table("suggestions", "ignore pairs_compared requests_saved"),
        ["/item/*?from|9|9"]
    );

    let lines = texts(&site.report(""), "#config").concat();
    fs::write(site.path("config.toml"), format!("rate = 0\n{lines}")).unwrap();
    site.crawl("~/ --config config.toml --dir again");
    let mut before = site.csv("--format csv", "digest");
    let after = site.csv("--format csv --dir again", "digest");
    assert_eq!(before.len() - after.len(), 9);
    before.dedup();
    assert_eq!(before, after);
    assert_eq!(texts(&site.report("--dir again"), "#config"), [""; 0]);
}
