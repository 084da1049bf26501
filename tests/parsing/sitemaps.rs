//! Sitemaps and feeds.

use std::io::Write;

use bloomcrawl::page::sitemap::{self, MAX_BYTES, MAX_ENTRIES, Sitemap, SitemapProblem};
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::support::{HTML, paths};

const URL: &str = "http://h.test/sitemap.xml";

fn read(body: impl AsRef<[u8]>) -> Sitemap {
    sitemap::read(body.as_ref(), URL)
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_format_gives_its_pages_however_it_is_saved() {
    for text in [
        "\n<?xml version='1.0'?><s:urlset><s:url><i:image><i:loc>/no</i:loc></i:image>
            <s:loc> http://h.test/1?a&amp;b </s:loc></s:url><url><loc/></url>
            <url><loc>/<![CDATA[é]]></loc></url></s:urlset>",
        "<urlset><url><loc>/1?a&b</loc></url><url><loc>/&#233;</loc></url></urlset>",
        "<rss><channel><link>/no</link><item><guid>http://h.test/no</guid><link>/1?a&amp;b</link>
            </item><item><guid>http://h.test/é</guid></item><item><guid>7</guid></item></channel></rss>",
        "<feed><link rel='self' href='/no'/><entry><link rel='edit' href='/no'/>
            <link href='/1?a&amp;b'/></entry><entry><link rel='alternate' href='/é'/></entry></feed>",
        "Our pages\r\n\r\nhttp://h.test/1?a&b\r\n HTTP://h.test/é",
    ] {
        let with_bom = format!("\u{feff}{text}");
        let utf16 = with_bom.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for body in [text.into(), gzip(text), with_bom.into_bytes(), utf16] {
            let sitemap = read(body);
            assert_eq!(paths(&sitemap.pages), ["/1?a&b", "/%C3%A9"], "{text}");
            assert_eq!((sitemap.sitemaps.len(), sitemap.problem), (0, None), "{text}");
        }
    }
    let latin1 = b"<?xml version='1.0' encoding='ISO-8859-1'?><urlset><url><loc>/\xe9</loc></url>";
    assert_eq!(paths(&read(latin1).pages), ["/%C3%A9"]);
}

#[test]
fn an_index_gives_sitemaps() {
    let index = read("<sitemapindex><sitemap><loc>/a.xml.gz</loc></sitemap></sitemapindex>");
    assert_eq!(paths(&index.sitemaps), ["/a.xml.gz"]);
    assert!(index.pages.is_empty());
}

#[test]
fn entities_are_never_expanded() {
    let sitemap = read(
        "<!DOCTYPE urlset [<!ENTITY a 'aaaa'><!ENTITY b '&a;&a;'>]><urlset>
        <url><loc>/&b;</loc></url><url><loc>/1?a&b=2;c</loc></url></urlset>",
    );
    assert_eq!(paths(&sitemap.pages), ["/1?a&b=2;c"]);
}

#[test]
fn an_error_page_gives_nothing() {
    for body in [
        "<!doctype html><p>\nhttp://h.test/1\n<url><loc>/1</loc></url>",
        "Gone",
        "",
    ] {
        let sitemap = read(body);
        assert!(sitemap.pages.is_empty());
        assert_eq!(sitemap.problem, Some(SitemapProblem::NotASitemap));
    }
}

#[test]
fn urls_before_damage_or_a_limit_are_kept() {
    let (start, entry) = ("<urlset>", "<url><loc>/1</loc></url>");
    let megabyte = gzip(&" ".repeat(1 << 20));
    let inflating = [
        gzip(&format!("{start}{entry}")),
        megabyte.repeat((MAX_BYTES >> 20) + 1),
    ];
    let crowded = format!("{start}{}", entry.repeat(MAX_ENTRIES + 1));
    for (body, kept, problem) in [
        (
            format!("{start}{entry}<url><loc>/cu").into_bytes(),
            1,
            SitemapProblem::Damaged,
        ),
        (
            crowded.into_bytes(),
            MAX_ENTRIES,
            SitemapProblem::TooManyUrls,
        ),
        (inflating.concat(), 1, SitemapProblem::TooLarge),
    ] {
        let sitemap = read(body);
        assert_eq!(
            (sitemap.pages.len(), sitemap.problem),
            (kept, Some(problem))
        );
    }
}

#[test]
fn a_seed_is_recognised_by_its_start() {
    let sniff = |start: &[u8], path: &str, content_type| {
        sitemap::sniff(start, &format!("http://h.test{path}"), content_type)
    };
    let urls: String = (0..5000)
        .map(|n| format!("<url><loc>/{n}</loc></url>"))
        .collect();
    assert!(sniff(
        &gzip(&format!("<urlset>{urls}"))[..1024],
        "/a.gz",
        None
    ));
    assert!(sniff(
        b"<?xml version='1.0'?><!-- c --><rss><chan",
        "/feed",
        HTML
    ));
    assert!(sniff(
        b"http://h.test/1\nhttp://h.te",
        "/urls.txt",
        Some("text/plain")
    ));
    assert!(!sniff(b"<!doctype html><html>", "/sitemap.xml", HTML));
    assert!(!sniff(b"Read me first", "/readme.txt", Some("text/plain")));
}
