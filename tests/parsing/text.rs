//! Readable text.

use bloomcrawl::page::{decode, readable_text};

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
