//! Links as a browser finds them.

use bloomcrawl::page::{Limit, header_says_nofollow};
use encoding_rs::{SHIFT_JIS, WINDOWS_1251};
use proptest::prelude::*;
use scraper::{Html, Selector};
use url::Url;

use crate::support::{PAGE_URL, joined, manual_pages, paths, read, read_as, seeded};

#[track_caller]
fn assert_links(html: &str, expected: &[&str]) {
    assert_eq!(paths(&read(html).links), expected);
}

#[test]
fn every_kind_of_link_is_found_in_order() {
    let page = read(
        r#"<link rel="Canonical" href=/1><link rel="prev next" href=/2><link rel=alternate href=/3>
        <link rel="alternate stylesheet" href=/no><link rel=preconnect href=/no><img src=/no>
        <META HTTP-EQUIV=Refresh CONTENT="0; URL='/4'"><A HREF = ' /5 ' href=/no><area href=/6>
        <iframe src=/7></iframe><frame src=/8><noscript><a href=/9></noscript><a name=x>
        <svg><a xlink:href=/10 /></svg><a href=/5#again><a href><iframe src=""></iframe>
        <a href="mailto:a@h"><a href="http://a b/">"#,
    );
    let expected = "/1 /2 /3 /4 /5 /6 /7 /8 /9 /10 /5 /d/p.html";
    assert_eq!(paths(&page.links).join(" "), expected);
    assert_eq!(page.canonical.as_deref(), Some("http://h.test/1"));
    assert_eq!(page.invalid_links, 2);
}

#[test]
fn comments_scripts_and_textareas_hold_no_links() {
    assert_links(
        "<!-- <a href=/no> --><script>'<a href=/no>'</script><textarea><a href=/no></textarea>
        <style><a href=/no></style><p title='<a href=/no>'><title><a href=/no></title><a href=/1>",
        &["/1"],
    );
}

#[test]
fn the_first_base_applies_to_every_link() {
    let html = "<a href=1><base target=x><base href=../b/><base href=/no/><a href=2><a href=#x>";
    assert_links(html, &["/b/1", "/b/2", "/b/"]);
    assert_links("<base href='http://a b/'><a href=1>", &["/d/1"]);
}

#[test]
fn entities_follow_the_rules_for_attributes() {
    assert_links(
        "<a href='&#47;p?a&amp;b&copy=2&lt;'>",
        &["/p?a&b&copy=2%3C"],
    );
}

#[test]
fn a_refresh_is_read_in_its_many_spellings() {
    for content in ["0;url=/1", "1.5 , Url = '/1' x", "0; /1", "0;url='/1"] {
        assert_links(
            &format!("<meta http-equiv=refresh content=\"{content}\">"),
            &["/1"],
        );
    }
    for content in ["30", "5; ", "url=/1"] {
        assert_links(
            &format!("<meta http-equiv=refresh content='{content}'>"),
            &[],
        );
    }
}

#[test]
fn the_charset_applies_to_queries_and_never_to_paths() {
    let link = "<a href='/я?я=&#233;'>";
    let expected = ["/%D1%8F?%FF=%26%23233%3B"];
    let late = format!(
        "<!-- <meta charset=koi8-r> {} --><meta charset=cp1251>",
        "x".repeat(3000)
    );
    for (head, content_type) in [
        (
            "<meta charset=utf-8>",
            "text/html; Charset=\"windows-1251\"",
        ),
        (
            "<META CHARSET='windows-1251'>",
            "text/html; charset=nonsense",
        ),
        (
            "<meta content='text/html; charset=cp1251' http-equiv=Content-Type>",
            "text/html",
        ),
        (&late, "text/html"),
        (
            "<?xml version='1.0' encoding='windows-1251'?>",
            "application/xhtml+xml",
        ),
    ] {
        let body = WINDOWS_1251.encode(&format!("{head}{link}")).0.into_owned();
        assert_eq!(
            paths(&read_as(body, Some(content_type)).links),
            expected,
            "{head}"
        );
    }
    let page = read(
        SHIFT_JIS
            .encode("<meta charset=sjis><title>表</title><a href=?表>")
            .0,
    );
    assert_eq!(page.title.as_deref(), Some("表"));
    assert_eq!(paths(&page.links), ["/d/p.html?%95\\"]);
    assert_eq!(paths(&read(b"<a href=/\xe9?\xe9>").links), ["/%C3%A9?%E9"]);
}

#[test]
fn a_bom_wins_and_utf16_queries_are_utf8() {
    let html = "\u{feff}<a href=/?é>";
    let little: Vec<_> = html.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<_> = html.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for body in [&little, &big, html.as_bytes()] {
        for content_type in [Some("text/html; charset=latin1"), None] {
            assert_eq!(paths(&read_as(body, content_type).links), ["/?%C3%A9"]);
        }
    }
    assert_links("<meta charset=utf-16><a href=/1>", &["/1"]);
}

#[test]
fn only_a_body_without_a_type_is_sniffed() {
    let html = "\n<!DOCTYPE HTML><a href=/1>";
    assert_eq!(read_as(html, None).links.len(), 1);
    assert_eq!(read_as(html, Some("")).links.len(), 1);
    assert!(read_as(html, Some("text/plain")).links.is_empty());
    assert!(read_as("Write <a href=/1>", None).links.is_empty());
}

#[test]
fn empty_xhtml_elements_do_not_swallow_the_page() {
    let xhtml = "<title/><script src='/s.js' /><a href='/1'/><![CDATA[ > <a href='/no'> ]]>
        <textarea/><iframe src='/2'/><a href='/3'/>";
    let page = read_as(xhtml, Some("application/xhtml+xml"));
    assert_eq!(paths(&page.links), ["/1", "/2", "/3"]);
    assert_eq!(page.title, None);
}

#[test]
fn the_title_is_the_first_outside_svg_on_one_line_and_cut() {
    let html =
        "<svg><title>Icon</title></svg><svg/><TITLE>\n A &amp;\n<b> </Title ><title>2</title>";
    assert_eq!(read(html).title.as_deref(), Some("A & <b>"));
    let endless = read(format!("<title>{}", "é".repeat(100_000)));
    assert_eq!(endless.title.unwrap(), "é".repeat(512));
}

#[test]
fn nofollow_counts_only_when_meant_for_us() {
    for (directives, expected) in [
        ("noindex, NoFollow", true),
        ("none", true),
        ("bloomcrawl: noindex, nofollow", true),
        ("otherbot: noindex, bloomcrawl: none", true),
        (
            "unavailable_after: Fri, 25 Jun 2027 15:00:00 GMT, nofollow",
            true,
        ),
        ("max-snippet:-1, nofollow", true),
        ("noindex", false),
        ("otherbot: noindex, nofollow", false),
        ("max-image-preview: none", false),
    ] {
        assert_eq!(
            header_says_nofollow(directives, "bloomcrawl"),
            expected,
            "{directives}"
        );
    }
    assert!(read("<meta name=ROBOTS content='noindex nofollow'>").nofollow);
    assert!(read("<meta name=bloomcrawl content=none><meta name=robots content=all>").nofollow);
    assert!(!read("<meta name=otherbot content=nofollow><a rel=nofollow href=/>").nofollow);
}

#[test]
fn no_markup_hides_the_links_after_it() {
    for trouble in [
        "<select><xmp></xmp></select>".to_owned(),
        "<b>".repeat(400_000),
        format!("<a {}>", "x ".repeat(400_000)),
        format!("<a title='{}'>", "x".repeat(17 << 20)),
    ] {
        // MathML takes the page to the full parser.
        for start in ["", "<math></math>"] {
            assert_links(
                &format!("{start}<a href=/1>{trouble}<a href=/2>"),
                &["/1", "/2"],
            );
        }
    }
}

#[test]
fn links_before_the_limit_are_kept() {
    let page = read("<a href=/1>".repeat(250_001));
    assert_eq!(
        (page.links.len(), page.limit),
        (250_000, Some(Limit::TooManyLinks))
    );
    let page = read(format!(
        "<base href=/{}>{}",
        "b".repeat(16_000),
        "<a href>".repeat(9000)
    ));
    assert_eq!(page.limit, Some(Limit::TooManyLinks));
    // Each link is 15,758 bytes past what counts as short.
    assert_eq!(page.links.len(), (512 << 10) / 15_758);
}

/// The links by another road: a whole tree, and `Url::join`.
fn links_of_tree(html: &str) -> Vec<String> {
    let tree = Html::parse_document(html);
    let first_base = tree.select(&Selector::parse("base[href]").unwrap()).next();
    let url = Url::parse(PAGE_URL).unwrap();
    let base = first_base.and_then(|base| url.join(base.attr("href")?).ok());
    let base = base.unwrap_or(url);
    let linking = "a, area, iframe, link:is([rel=next], [rel=prev], [rel=canonical])";
    tree.select(&Selector::parse(linking).unwrap())
        .filter_map(|element| match element.value().name() {
            "iframe" => element.attr("src"),
            _ => element.attr("href"),
        })
        .filter_map(|href| base.join(href).ok())
        .filter(|url| url.scheme().starts_with("http"))
        .map(|url| url[..url::Position::AfterQuery].to_owned())
        .collect()
}

fn streamed_links(html: &str) -> Vec<String> {
    let links = read(html).links;
    links.iter().map(|link| link.url.to_owned()).collect()
}

#[rustfmt::skip]
const MARKUP: &[&str] = &[
    "<a href=1>", "<A HREF='2?a&amp;b&copy=1'>", "<a x href=\"../é#f\" href=no/>", "<a href=", "</a>",
    "<area href=3>", "<iframe src=4>", "</iframe>", "<link rel=next href=5>", "<base href=/b/>",
    "<p>", "</p>", "<b>", "<div class='", "</div>", "<table>", "<td>", "</table>", "<!--", "-->",
    "<script>", "</script>", "<textarea>", "</textarea>", "<title>", "</title>", "<style>",
    "</style>", "<![CDATA[", "<?", "'", "\"", ">", "<", " ", "text",
];

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "<a href=1>", "<a href=2>", "<a", "<a ", "href", " href=", "=", " ", "\n", "/", ">", "'", "\"", "é",
    "<", "</", "<!", "-", "--", "!", "<!--", "<svg>", "</svg>", "<svg/>", "<path/>", "<g>", "<title>",
    "</title>", "<title/>", "<![CDATA[", "]]>", "<script>", "</script>", "<script ", "<noscript>",
    "</noscript>", "<xmp>", "<plaintext>", "<math>", "</math>", "<p>", "</p ",
];

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn skimming_finds_what_the_full_parser_finds(html in joined(FRAGMENTS, 14)) {
        // Skimming ends at MathML.
        let [skimmed, parsed] = ["", "<math></math>"].map(|start| read(format!("{start}{html}")));
        prop_assert_eq!(skimmed.links, parsed.links);
        // The full parser does not know the skimmed elements, whose end would close a drawing.
        if !(html.contains("<svg>") && html.contains("</p ")) {
            prop_assert_eq!(skimmed.title, parsed.title);
        }
    }

    #[test]
    fn streamed_links_equal_those_of_a_tree(html in joined(MARKUP, 16)) {
        // A tree repeats an unclosed link in each block, and moves some out of tables.
        let [streamed, of_tree] = [streamed_links(&html), links_of_tree(&html)]
            .map(std::collections::BTreeSet::from_iter);
        prop_assert_eq!(streamed, of_tree);
    }
}

#[test]
#[ignore = "needs Debian's postgresql-doc-15 and python3-doc"]
fn real_manuals_give_the_links_of_their_trees() {
    for (name, body) in manual_pages() {
        let html = String::from_utf8(body).unwrap();
        assert_eq!(streamed_links(&html), links_of_tree(&html), "{name}");
    }
}
