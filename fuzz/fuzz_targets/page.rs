//! Any bytes can be read as a page, a sitemap, a header or a robots.txt, and never give a panic.
#![no_main]

use bloomcrawl::fetch::Robots;
use bloomcrawl::page::{self, Content, Wants, sitemap};

const URL: &str = "http://a.test/d/p?q=1";
const TYPES: [Option<&str>; 7] = [
    Some("text/xml"),
    Some("text/html"),
    Some("application/xhtml+xml"),
    Some("text/css"),
    Some("application/json"),
    Some("text/csv"),
    None,
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, body)) = bytes.split_last() else {
        return;
    };
    let content_type = TYPES[usize::from(choice) % TYPES.len()];
    let fields = ["a=h1, .x", "b=a@href"].map(|field| field.parse().unwrap());
    let everything = Wants {
        assets: true,
        citations: true,
        routes: true,
        signature: true,
        fingerprint: true,
        is_alternate: true,
        extractors: fields.into(),
        ..Wants::default()
    };
    let [mut plain, full] =
        [Wants::default(), everything].map(|wants| page::read(body, URL, content_type, &wants));
    assert_eq!(plain.title, full.title);
    page::readable_text(body, content_type);
    // It is slow, and it catches the extractor's own panics, which here end the process.
    if choice < 32 {
        Content::of(body, URL, content_type);
    }
    sitemap::read(body, URL);
    let text = String::from_utf8_lossy(body);
    page::read_headers(&[&text], Some(&text), URL, &mut plain);
    Robots::parse(body, "bloomcrawl").allows("/d/p?q=1");
});
