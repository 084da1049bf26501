//! What a page needs in order to be shown.

use bloomcrawl::page::{self, LinkKind, Wants};

use crate::support::{PAGE_URL, paths, read, read_as};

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
