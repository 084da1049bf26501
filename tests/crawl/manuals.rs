//! Real manuals behind nginx. What is reachable is worked out here from the files, with scraper.

use std::collections::BTreeSet;
use std::path::Path;

use scraper::{Html, Selector};
use url::Url;

use crate::common::*;
use crate::support::nginx::Nginx;

fn reachable(root: &Path, start: Url) -> BTreeSet<String> {
    let selector = Selector::parse("a[href], area[href], link[rel~=next], link[rel~=prev], link[rel~=canonical], link[rel~=alternate]").unwrap();
    let (mut seen, mut queue) = (BTreeSet::from([start.to_string()]), vec![start]);
    while let Some(page) = queue.pop() {
        let name = if page.path().ends_with('/') {
            format!("{}index.html", page.path())
        } else {
            page.path().into()
        };
        let Some(text) = name
            .ends_with(".html")
            .then(|| std::fs::read_to_string(root.join(&name[1..])).ok())
            .flatten()
        else {
            continue;
        };
        for mut link in Html::parse_document(&text)
            .select(&selector)
            .filter_map(|link| page.join(link.attr("href")?).ok())
        {
            link.set_fragment(None);
            if link.origin() == page.origin() && seen.insert(link.to_string()) {
                queue.push(link);
            }
        }
    }
    seen
}

#[test]
#[ignore = "needs nginx and Debian's postgresql-doc-15 and python3-doc"]
fn every_reachable_page_is_fetched_once_and_a_refresh_gets_only_304s() {
    for root in [
        "/usr/share/doc/postgresql-doc-15/html",
        "/usr/share/doc/python3/html",
    ] {
        let nginx = Nginx::start(&format!(
            "default_type application/octet-stream; log_format short '$status $request_uri';
             server {{ listen 127.0.0.1:PORT; root {root}; access_log short.log short; }}"
        ));
        let origin = format!("http://127.0.0.1:{}", nginx.port);
        let log = || {
            let text = std::fs::read_to_string(nginx.file("short.log")).unwrap();
            let hits = text
                .lines()
                .filter_map(|line| line.split_once(' '))
                .filter(|(_, target)| is_page(target));
            hits.map(|(status, target)| (format!("{origin}{target}"), status.parse().unwrap()))
                .collect::<Vec<(String, u64)>>()
        };
        let (dir, seed) = (Dir::new(), format!("{origin}/index.html"));
        dir.crawl(&[&seed, "--per-host", "8"]);

        let mut served = log();
        let mut recorded: Vec<_> = dir
            .records()
            .iter()
            .map(|record| {
                (
                    record["url"].as_str().unwrap().to_owned(),
                    record["status"].as_u64().unwrap(),
                )
            })
            .collect();
        served.sort();
        recorded.sort();
        assert_eq!(served, recorded);
        let expected = reachable(root.as_ref(), seed.parse().unwrap());
        assert!(expected.len() > 400 && served.iter().map(|(url, _)| url).eq(&expected));
        dir.assert_whole(expected.len());
        println!("{root}: {} pages", expected.len());

        dir.crawl(&["--refresh"]);
        let mut again = log().split_off(served.len());
        again.sort();
        served
            .iter_mut()
            .filter(|(_, status)| *status == 200)
            .for_each(|(_, status)| *status = 304);
        assert_eq!(again, served);
    }
}
