//! The wording of JSON and XML. HTML inside them, as in a feed or an embed, counts as a page does, so
//! a token in one of its attributes is no change.

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::format::Syntax;
use super::tokenizer::Tokenizer;
use super::{Wants, read};

/// `None` for other types, and for JSON that does not parse.
pub(super) fn wording(text: &str, url: &str, syntax: Syntax) -> Option<u64> {
    match syntax {
        Syntax::Json => Some(of_json(0, &serde_json::from_str(text).ok()?, url)),
        Syntax::Xml => Some(of_xml(text, url)),
        Syntax::Plain | Syntax::Markdown | Syntax::Table { .. } => None,
    }
}

/// serde_json limits the depth.
fn of_json(hash: u64, value: &Value, url: &str) -> u64 {
    match value {
        Value::String(text) => add_text(hash, text, url),
        Value::Array(items) => add(
            items
                .iter()
                .fold(add(hash, "["), |hash, item| of_json(hash, item, url)),
            "]",
        ),
        Value::Object(fields) => add(
            fields.iter().fold(add(hash, "{"), |hash, (name, field)| {
                of_json(add(hash, name), field, url)
            }),
            "}",
        ),
        other => add(!hash, &other.to_string()),
    }
}

fn of_xml(xml: &str, url: &str) -> u64 {
    let (mut tokens, mut hash, mut is_in_item) = (Tokenizer::of(xml), 0, false);
    tokens.is_in_foreign = true;
    let root = Tokenizer::of(xml).next();
    let is_feed = root.is_some_and(|root| matches!(root.written_name(), "rss" | "feed"));
    for tag in &mut tokens {
        match tag.written_name() {
            "item" | "entry" => is_in_item = !tag.is_end,
            // A feed's own date is often that of the request. Its items show what has changed.
            "pubDate" | "lastBuildDate" | "updated" if tag.is_end && is_feed && !is_in_item => {
                continue;
            }
            _ => {}
        }
        hash = add(
            add_text(hash, htmlize::unescape(tag.text()).trim_ascii(), url),
            tag.written_tag(),
        );
    }
    add(hash, tokens.last_text().trim_ascii())
}

fn add_text(hash: u64, text: &str, url: &str) -> u64 {
    let is_html = text.starts_with('<') && text.contains("</");
    let page = is_html.then(|| {
        read(
            text.as_bytes(),
            url,
            Some("text/html; charset=utf-8"),
            &Wants::default(),
        )
    });
    match page.and_then(|page| page.wording) {
        Some(wording) => xxh3_64_with_seed(&wording.to_le_bytes(), hash),
        None => add(hash, text),
    }
}

fn add(hash: u64, text: &str) -> u64 {
    xxh3_64_with_seed(text.as_bytes(), hash)
}
