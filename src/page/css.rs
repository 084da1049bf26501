//! The assets that a style sheet names.

use std::borrow::Cow;

use cssparser::{ParseError, Parser, Token};

use super::directives::lists_any;
use super::links::Hrefs;

/// Adds each `url()`, `@import` and `image-set()` choice of a sheet or a `style` attribute.
pub(super) fn find_assets(css: &str, hrefs: &mut Hrefs<'_>) {
    read_block(&mut Parser::new(css), false, hrefs);
}

/// The parser refuses to nest deeper than 75 blocks, which bounds this recursion.
fn read_block(parser: &mut Parser<'_>, strings_are_urls: bool, hrefs: &mut Hrefs<'_>) {
    let mut follows_import = false;
    while let Ok(token) = parser.next().cloned() {
        let is_import = std::mem::take(&mut follows_import);
        let mut enter = |strings_are_urls| {
            let read = parser.parse_nested_block(|inner| {
                read_block(inner, strings_are_urls, hrefs);
                Ok::<(), ParseError<()>>(())
            });
            read.ok();
        };
        match token {
            Token::Function(name) => {
                enter(lists_any(&name, &["url", "image-set", "-webkit-image-set"]));
            }
            Token::CurlyBracketBlock | Token::ParenthesisBlock => enter(false),
            Token::UnquotedUrl(url) => hrefs.push_asset(Cow::Owned(url.to_string())),
            Token::QuotedString(url) if strings_are_urls || is_import => {
                hrefs.push_asset(Cow::Owned(url.to_string()));
            }
            // A namespace is written as a URL but names nothing to fetch.
            Token::AtKeyword(name) if name.eq_ignore_ascii_case("namespace") => {
                while parser.next().is_ok_and(|token| *token != Token::Semicolon) {}
            }
            Token::AtKeyword(name) => follows_import = name.eq_ignore_ascii_case("import"),
            _ => {}
        }
    }
}
