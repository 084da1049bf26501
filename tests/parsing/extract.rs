//! The user's selectors.

use bloomcrawl::page::{self, Document, Extractor, ExtractorError, Limit, Wants};

use crate::support::{HTML, PAGE_URL, paths};

fn extract(html: &str, extractors: &[&str]) -> Document {
    let wants = Wants {
        extractors: extractors.iter().map(|one| one.parse().unwrap()).collect(),
        ..Wants::default()
    };
    page::read(html.as_bytes(), PAGE_URL, HTML, &wants)
}

#[test]
fn selectors_give_text_or_an_attribute() {
    let page = extract(
        "<ul><li>Fish &amp;\n <b>chips</b><script>x()</script><li>Tea<br>hot</ul>
        <a rel=author href=/me>Me</a><a href='mailto:a@h'>Mail</a>",
        &[
            "dish=ul > li",
            "by = a[rel=author]@HREF",
            "mail=[href$='@h']",
            "code=script",
            "no=h1",
        ],
    );
    assert_eq!(page.fields["dish"], ["Fish & chips", "Tea hot"]);
    assert_eq!(page.fields["by"], ["/me"]);
    assert_eq!(page.fields["mail"], ["Mail"]);
    assert_eq!(page.fields["code"], ["x()"]);
    assert!(page.fields["no"].is_empty());
    assert_eq!(page.limit, None);
}

#[test]
fn a_bad_extractor_is_told_from_a_nameless_one() {
    let error = |text: &str| text.parse::<Extractor>().unwrap_err();
    for text in ["h1", "=h1", "a[rel=author]"] {
        assert_eq!(error(text), ExtractorError::NoName(text.into()));
    }
    assert_eq!(error("x=//h1"), ExtractorError::BadSelector("//h1".into()));
}

#[test]
fn a_page_past_a_limit_keeps_its_links_and_its_first_fields() {
    let attributes: String = (0..2000).map(|n| format!(" a{n}")).collect();
    for (trouble, limit) in [
        ("<div>".repeat(100_000), Limit::TooDeep),
        (format!("<p{attributes}>"), Limit::TooLarge),
        (
            format!("{}{}", "<h1><q>".repeat(100), "x".repeat(100_000)),
            Limit::TooLarge,
        ),
    ] {
        let page = extract(
            &format!("<h1>First</h1>{trouble}<a href=/1><h1>Last"),
            &["h=h1"],
        );
        assert_eq!(page.limit, Some(limit));
        assert_eq!(page.fields["h"][0], "First");
        assert_eq!(paths(&page.links), ["/1"]);
    }
}

#[test]
fn a_tree_that_ends_early_gives_the_fields_of_the_whole() {
    #[rustfmt::skip]
    let pieces = [
        "<h1>", "</h1>", "<div>", "</div>", "<DIV class='a x'>", "<span id=y>", "</span>", "<a href=/ class=x>", "</a>", "<p>", "</p>", "<li>",
        "<table>", "<td>", "</table>", "<noscript>", "</noscript>", "<svg>", "<title>", "</title>", "</svg>", "<script>'<!--'</script>", "one ", "two ",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let part =
            |_| random.choice(pieces).unwrap().to_owned() + &"<br>".repeat(random.usize(..8));
        let html = String::from_iter((0..30).map(part));
        for field in [
            "f=H1",
            "f=.x",
            "f=span#y, li + li",
            "f=a@href",
            "f=tr",
            "f=title",
            "f=li:last-child",
        ] {
            // `:empty` needs the whole page.
            let (early, whole) = (
                extract(&html, &[field]),
                extract(&html, &[field, "all=:empty"]),
            );
            assert_eq!(early.fields["f"], whole.fields["f"], "{field} in {html}");
        }
    }
}
