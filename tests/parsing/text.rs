//! Readable text, and the text_fingerprint by which traps are recognised.

use bloomcrawl::page::{decode, readable_text, text_fingerprint};

use crate::support::HTML;

#[test]
fn blocks_are_lines_and_what_is_not_shown_is_left_out() {
    let html = "<head><title>No</title><style>no{}</style><h1>Fish &amp;\n ch<b>ips</b></h1>
        <script>no()</script><p>One<br>two<p>Three<div hidden>No<p>no</div><svg><style>no</style></svg>
        <table><tr><td>a<td>b<tr><td>c</table><pre>\n  if x:\n    y\n</pre><!-- no -->End";
    let expected = "Fish & chips\nOne\ntwo\nThree\na b\nc\n  if x:\n    y\nEnd";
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
fn the_months_of_an_empty_calendar_share_an_outline() {
    let month = |title: &str, days: u32, note: &str| {
        let cells: String = (1..=days).map(|day| format!("<td>{day}")).collect();
        let html = format!("<h1>Events in {title}</h1><table>{cells}</table><p>{note}");
        text_fingerprint(html.as_bytes(), HTML)
    };
    let empty = month("February 2031, from Sat 1st", 28, "Nothing in W5");
    assert_eq!(
        empty,
        month("MÄRZ 1999, from Monday 2nd", 31, "Nothing in W10")
    );
    assert_ne!(
        empty,
        month("February 2031, from Sat 1st", 28, "Concert in W5")
    );
}
