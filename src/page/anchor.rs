//! What a link's own markup says of it.

use minicbor::{Decode, Encode};

use super::directives::lists_any;
use super::skim::inner_text;
use super::tag::StartTag;
use super::tokenizer::attributes;
use crate::action::{self, Action};

/// What a link's own markup says of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[rustfmt::skip]
pub struct Hints {
    /// What its attributes and its text say that it does.
    #[n(0)] pub action: Action,
    /// It has `rel=nofollow`.
    #[n(1)] pub is_nofollow: bool,
    /// It is the page in another format, such as a feed or JSON.
    #[n(2)] pub is_alternate: bool,
    /// It is a seed that was given without a scheme.
    #[cbor(default)] #[n(3)] pub lacks_scheme: bool,
    /// It leaves the scope, and is requested only to see that it works.
    #[cbor(default)] #[n(4)] pub is_outside: bool,
    /// It says nothing of whether its page has changed. It is not stored.
    #[cbor(skip)] pub is_volatile: bool,
}

/// The `href` of an `<a>` or an `<area>`, as it is written, and its hints.
pub(super) fn read<'a>(tag: &impl StartTag<'a>) -> Option<(&'a str, Hints)> {
    let (mut href, mut xlink, mut title, mut hints) = (None, None, None, Hints::default());
    let mut has_method = false;
    for (name, value) in attributes(tag.at_name()) {
        let is = |known: &str| name.eq_ignore_ascii_case(known);
        if is("href") {
            href = href.or(Some(value));
        } else if is("xlink:href") {
            xlink = xlink.or(Some(value));
        } else if is("rel") {
            hints.is_nofollow |= lists_any(value, &["nofollow"]);
        } else if is("title") || is("aria-label") {
            title = Some(value);
        } else {
            let action = action::of_attribute(name, value);
            has_method |= action == Action::OtherMethod;
            hints.action = hints.action.max(action);
        }
    }
    let href = href.or(xlink)?;
    if has_method {
        // Whatever else it says is about that method, and a GET of the same URL may be a page.
        hints.action = Action::OtherMethod;
    } else if action::takes_label(href) {
        let text = inner_text(tag.after(), b"a");
        let has_words = text.contains(char::is_alphanumeric);
        let label = htmlize::unescape(if has_words {
            &text
        } else {
            title.unwrap_or_default()
        });
        hints.action = hints.action.max(action::of_label(&label, href));
    }
    Some((href, hints))
}
