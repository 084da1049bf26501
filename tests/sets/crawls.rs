//! `lookup` and `forget` on a crawl's directory.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::response::Html;
use http::Uri;

use crate::run::Scratch;

#[test]
fn a_crawl_answers_lookups_and_fetches_a_forgotten_page_again() {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let log = requests.clone();
    let page = move |uri: Uri| {
        log.lock().unwrap().push(uri.path().to_owned());
        async { Html("<a href=/a>a</a><a href=/b>b</a>") }
    };
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime
        .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
        .unwrap();
    let site = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(axum::serve(listener, Router::new().fallback(page)).into_future());

    let scratch = Scratch::new();
    scratch.ok(&format!("crawl {site}/ --dir crawl --rate 0"), "");
    scratch.ok("dedup --dir set", format!("{site}/b"));
    let ended = scratch.run(
        &format!("lookup {site}/a#top {site}/b {site}/c nonsense --dir crawl set"),
        "",
    );
    assert_eq!(
        ended.out,
        format!("{site}/a#top\tcrawl\n{site}/b\tcrawl\n{site}/b\tset\n")
    );
    assert!(ended.err.contains("saved 4 of 7 reads"), "{}", ended.err);

    let ended = scratch.run(
        &format!("forget {site}/a?utm_source=x {site}/c --dir crawl"),
        "",
    );
    assert!(ended.err.contains("forgot 1 of 2"), "{}", ended.err);
    requests.lock().unwrap().clear();
    scratch.ok("crawl --dir crawl", "");
    let mut requests = requests.lock().unwrap();
    requests.retain(|path| path != "/robots.txt" && !path.contains("sitemap"));
    assert_eq!(*requests, ["/a"]);
}
