//! Readable text.

use bloomcrawl::page::{Wants, decode, read, readable_text};

use crate::support::{HTML, read_as};

#[test]
fn blocks_are_lines_and_what_is_not_shown_is_left_out() {
    let html = "<head><title>No</title><style>no{}</style><h1>Fish &amp;\n ch<b>ips</b></h1>
        <script>no()</script><p>One<br>two<p>Three<div hidden>No<p>no</div><svg><style>no</style></svg>
        <table><tr><td>a<td>b<tr><td>c</table><pre>\n  if x:\n    y\n</pre><!-- no -->End";
    let expected = "Fish & chips\nOne\ntwo\nThree\na\tb\nc\n  if x:\n    y\nEnd";
    assert_eq!(readable_text(html.as_bytes(), HTML), expected);
}

#[test]
fn plain_text_is_decoded_and_other_types_have_no_text() {
    let latin1 = Some("text/plain; charset=iso-8859-1");
    assert_eq!(readable_text(b"caf\xe9 <b>\n", latin1), "café <b>\n");
    assert_eq!(readable_text(b"GIF89a", Some("image/gif")), "");
    assert_eq!(decode(b"caf\xc3\xa9 \xc3", HTML), "café \u{fffd}");
}

#[test]
fn text_goes_on_after_endless_nesting() {
    let html = format!("One{}Two", "<div>".repeat(200_000));
    assert_eq!(readable_text(html.as_bytes(), HTML), "One\nTwo");
}

#[test]
fn superscripts_cells_and_drawings_keep_their_meaning() {
    let html = "<p>2<sup>31</sup>, the 1<sup>st</sup> H<sub>2</sub>O, 101<sub>2</sub><table><tr><td>1<td><td>2 3</table>
        <svg><title>No</title><text>SELECT</text><text>FROM</text></svg>";
    assert_eq!(
        readable_text(html.as_bytes(), HTML),
        "2^31, the 1st H2O, 101_2\n1\t\t2 3\nSELECT\nFROM"
    );
}

#[test]
fn pages_that_differ_only_in_their_diagrams_are_not_near() {
    let signature = |seed: u64| {
        let mut random = fastrand::Rng::with_seed(seed);
        let labels =
            String::from_iter((0..30).map(|_| format!("<text>rule{}</text>", random.u16(..))));
        let html = format!(
            "<p>{}<svg>{labels}</svg>",
            "Used by these statements, and see also the rest of the grammar. ".repeat(3)
        );
        let wants = Wants {
            signature: true,
            ..Wants::default()
        };
        read(html.as_bytes(), "http://a.test/", HTML, &wants)
            .signature
            .unwrap()
    };
    assert!(signature(1).is_near(signature(1)) && !signature(1).is_near(signature(2)));
}

#[test]
fn countless_empty_titles_in_a_drawing_hide_no_later_text() {
    let wants = Wants {
        fingerprint: true,
        ..Wants::default()
    };
    let wording = |end: &str| {
        let html = format!("<svg>{}</svg>{end}", "<title/>".repeat(50_000));
        read(html.as_bytes(), "http://a.test/", HTML, &wants).wording
    };
    assert_ne!(wording("One"), wording("Two"));
}

#[test]
fn a_trail_or_a_footer_with_a_timer_is_no_change_but_any_other_footer_is() {
    let differs = |template: &str| {
        let wording = |n| read_as(template.replace('#', n), HTML).wording;
        wording("1") != wording("2")
    };
    for volatile in [
        "<div class='top breadcrumbs'><div>Trace:</div><a href=/#>Page #</a></div><p>Text",
        "<p>Text<footer class=ft>Queries took #.02ms</footer>",
        "<p>Text<div id=page-footer><p>Made in <b>0.0#</b> seconds<p># users are online</div>",
        "<p>Text<div class='footer'>generated at 2027-01-0# 17:59:0#</div>",
    ] {
        assert!(!differs(volatile), "{volatile}");
    }
    for real in [
        "<div class=breadcrumbs><div>Home</div></div><p>Text #",
        "<div class=breadcrumbs>Never closed <p>Text #",
        "<div class=has-breadcrumbs><p>Text #</div>",
        "<div class=breadcrumbs><h1>Oak</h1><p>Text #</div>",
        "<body class=fixed-footer><p>Price #<p>Opens at 09:00:00</body>",
        "<div class=page-breadcrumbs><h2>Oak</h2><p>Price #</div>",
        "<div class=card-footer>Winner: #, in 2:01:11</div><p>The next race",
        "<article><footer>Posted at 10:00:00, with # corrections</footer></article>",
        "<p>The breadcrumbs take # seconds</p>",
        "<footer>Made in 5 ms</footer><p>The lap took #.5 s",
        "<div class=not-footer><p>The lap took #.5 s</div><footer>Made in 5 ms</footer>",
        "<footer>Open from #:30, since the 1990s<script>wait('5 ms')</script></footer>",
    ] {
        assert!(differs(real), "{real}");
    }
}

#[test]
fn an_article_with_the_title_of_an_error_is_no_soft_404() {
    let says_so = |words| {
        let text = "word ".repeat(words);
        let html = format!(
            "<title>404 Not Found</title><nav>{}</nav><p>{text}",
            "menu ".repeat(500)
        );
        read_as(&html, HTML).says_not_found
    };
    assert!(says_so(40) && !says_so(400));
}

#[test]
fn the_date_of_a_feed_is_no_change_but_that_of_an_item_is() {
    let wants = Wants {
        fingerprint: true,
        is_alternate: true,
        ..Wants::default()
    };
    let differs = |template: &str| {
        let wording = |n| {
            let xml = format!("<?xml version='1.0'?>{}", template.replace('#', n));
            read(xml.as_bytes(), "http://a.test/", Some("text/xml"), &wants).wording
        };
        wording("1") != wording("2")
    };
    assert!(!differs("<rss><item>Oak</item><pubDate>#</pubDate></rss>"));
    assert!(!differs(
        "<feed><updated>#</updated><entry>Oak</entry></feed>"
    ));
    assert!(differs("<feed><entry><updated>#</updated></entry></feed>"));
    assert!(differs("<order><updated>#</updated></order>"));
}

#[test]
fn every_age_is_the_same_age() {
    let wording = |text: &str| read_as(format!("<p>{text}</p>"), HTML).wording;
    for before in ["", "Updated ", "This issue was last updated "] {
        let of = |age| wording(&format!("{before}{age}"));
        for age in ["just now", "yesterday", "2 days ago"] {
            assert_eq!(of(age), of("1 minute ago"), "{before}{age}");
        }
        for other in ["right now", "Saturday", "long ago"] {
            assert_ne!(of(other), of("1 minute ago"), "{before}{other}");
        }
    }
}
