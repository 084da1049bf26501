//! What a page needs in order to be shown.

use bloomcrawl::page::{self, LinkKind, Wants};

use proptest::prelude::*;

use crate::support::{HTML, PAGE_URL, joined, manual_pages, paths, read, read_as, seeded};

fn assets(body: &str, content_type: &str) -> String {
    let wants = Wants {
        assets: true,
        ..Wants::default()
    };
    let page = page::read(body.as_bytes(), PAGE_URL, Some(content_type), &wants);
    assert!(page.links.iter().all(|link| link.kind == LinkKind::Asset));
    assert_eq!(page.invalid_links, 0);
    paths(&page.links).join(" ")
}

#[test]
fn a_pages_assets_are_found_only_when_wanted() {
    let html = r##"<link rel=stylesheet href=/1><link rel="shortcut icon" href=/2>
        <link rel=preload imagesrcset="/3 2x"><script src=/4></script>
        <img src=/5 srcset="/6,a 1x,/7, /8 640w"><video src=/9 poster=/10><source src=/11></video>
        <object data=/12></object><embed src=/13><p style="background: url(&quot;/14&quot;)">
        <style>p { background: url(/15) }</style><noscript><img src=/16></noscript>
        <svg><use href="/17#i"/><use href="#i"/></svg><img src=""><img src="data:,x">"##;
    let expected = "/1 /2 /3 /4 /5 /6,a /7 /8 /9 /10 /11 /12 /13 /14 /15 /16 /17";
    assert_eq!(assets(html, "text/html"), expected);
    assert!(read(html).links.is_empty());
}

#[test]
fn a_style_sheet_names_its_assets() {
    let css = r#"@import "1.css"; @IMPORT url(/2) print; @namespace svg url(http://h.test/no);
        /* url(/no) */ a::after { content: "url(/no)"; fill: url(#part) }
        @media (min-width: 1px) { @font-face { src: URL( '/3' ) format("woff"), url(/\34) } }
        b { background: image-set("/5" 1x, "/6" type("image/avif")), url(data:,x) }"#;
    assert_eq!(assets(css, "text/css"), "/d/1.css /2 /3 /4 /5 /6");
    assert!(read_as(css, Some("text/css")).links.is_empty());
}

#[test]
fn deep_nesting_in_a_style_sheet_is_passed_over() {
    let css = format!(
        "{}{} a {{ b: url(/1) }}",
        "{".repeat(50_000),
        "}".repeat(50_000)
    );
    assert_eq!(assets(&css, "text/css"), "/1");
}

/// The links and assets that skimming finds, and those of the full parser, to which MathML hands over.
fn by_both_parsers(html: &str) -> [page::Links; 2] {
    let wants = Wants {
        assets: true,
        ..Wants::default()
    };
    ["", "<math></math>"]
        .map(|start| page::read(format!("{start}{html}").as_bytes(), PAGE_URL, HTML, &wants).links)
}

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "<img src=1>", "<IMG SRCSET='2 1x, 3 2x'", "<span", " style=", "\"b:url(4)\"", "'b:url(&quot;5&quot;)'",
    "<td background=6>", "<style>", "@import '7';", "</style>", "<script src=8>", "</script>", "<svg>",
    "<use href=9>", "</svg>", "<noscript>", "</noscript>", "<textarea>", "<a href=10", "<!--", "-->",
    "</", ">", "/", "\"", " ",
];

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn skimming_finds_the_assets_that_the_full_parser_finds(html in joined(FRAGMENTS, 14)) {
        let [skimmed, parsed] = by_both_parsers(&html);
        prop_assert_eq!(skimmed, parsed);
    }
}

#[test]
#[ignore = "needs Debian's postgresql-doc-15 and python3-doc"]
fn real_manuals_give_the_same_assets_to_both_parsers() {
    for (name, body) in manual_pages() {
        let [skimmed, parsed] = by_both_parsers(&String::from_utf8(body).unwrap());
        assert_eq!(skimmed, parsed, "{name}");
    }
}
