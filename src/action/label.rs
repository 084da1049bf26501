//! What a link's attributes and text say that it does.

use super::Action;
use super::url::{is_script, split_extension};
use super::words::{Phrase, Word};

/// What one attribute of a link says, whatever the link's URL.
pub(crate) fn of_attribute(name: &str, value: &str) -> Action {
    let is = |names: &[&str]| names.iter().any(|known| name.eq_ignore_ascii_case(known));
    let has = |text: &str, word: &str| text.to_ascii_lowercase().contains(word);
    if name.len() < "hx-put".len() {
        Action::None
    } else if is(&[
        "data-method",
        "data-turbo-method",
        "data-ajax-method",
        "data-http-method",
        "up-method",
        "ic-verb",
    ]) {
        if value.eq_ignore_ascii_case("get") {
            Action::None
        } else {
            Action::OtherMethod
        }
    } else if is(&["hx-post", "hx-put", "hx-patch", "hx-delete", "data-post"]) {
        Action::OtherMethod
    } else if has(name, "confirm")
        || is(&["onclick", "@click", "x-on:click"]) && has(value, "confirm")
    {
        Action::Always
    } else {
        Action::None
    }
}

/// Whether a link's text could say more than its `href` does. A file, or a part of a page, never acts.
pub(crate) fn takes_label(href: &str) -> bool {
    let file = || href.rsplit(['/']).next().unwrap_or_default();
    match memchr::memchr2(b'?', b'#', href.as_bytes()) {
        Some(at) => href.as_bytes()[at] == b'?',
        None if href.ends_with(".html") => false,
        None => split_extension(file()).1.is_none_or(is_script),
    }
}

/// What a link's text, or its title if it has none, says.
pub(crate) fn of_label(label: &str, href: &str) -> Action {
    let phrase = Phrase::of(label);
    // Where the URL has the same words they may be a page's name, and the URL decides.
    let is_name = || {
        let url = percent_encoding::percent_decode_str(href)
            .decode_utf8_lossy()
            .to_lowercase();
        url.replace(|c: char| !c.is_alphanumeric(), "")
            .contains(&phrase.joined)
    };
    match phrase.exact {
        Word::Other | Word::Object => Action::None,
        _ if is_name() => Action::None,
        Word::Always => Action::Always,
        Word::Verb => Action::WhenSignedIn,
        Word::WeakVerb if href.contains(|c: char| c == '?' || c.is_ascii_digit()) => {
            Action::WhenSignedIn
        }
        Word::WeakVerb => Action::None,
    }
}
