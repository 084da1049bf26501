//! The small languages inside headers and attributes: robots directives, refresh, srcset.

use crate::canon::strip_prefix_any_case;

/// Whether a list, separated by commas or spaces, has any of `words` in any letter case.
pub(super) fn lists_any(list: &str, words: &[&str]) -> bool {
    list.split(|c: char| c.is_ascii_whitespace() || matches!(c, ',' | ';'))
        .any(|item| words.iter().any(|word| item.eq_ignore_ascii_case(word)))
}

/// Whether one `X-Robots-Tag` header tells the crawler called `agent` not to follow the page's links.
///
/// Directives after another crawler's name, as in `otherbot: nofollow`, are not for us. The content
/// of `<meta name=robots>` is read in the same way.
pub fn header_says_nofollow(x_robots_tag: &str, agent: &str) -> bool {
    header_says("nofollow", x_robots_tag, agent)
}

/// The same for `noindex`.
pub fn header_says_noindex(x_robots_tag: &str, agent: &str) -> bool {
    header_says("noindex", x_robots_tag, agent)
}

fn header_says(word: &str, x_robots_tag: &str, agent: &str) -> bool {
    const WITH_VALUE: [&str; 4] = [
        "max-snippet",
        "max-image-preview",
        "max-video-preview",
        "unavailable_after",
    ];
    let mut is_for_us = true;
    x_robots_tag.split([',', ';']).any(|mut directive| {
        while let Some((before, after)) = directive.split_once(':') {
            if is_for_us && lists_any(before, &[word, "none"]) {
                return true;
            }
            // The `none` of `max-image-preview: none` is a value, and a time has colons too.
            if lists_any(before, &WITH_VALUE) || before.ends_with(|c: char| c.is_ascii_digit()) {
                return is_for_us && lists_any(after, &[word]);
            }
            is_for_us = lists_any(before, &[agent, "*"]);
            directive = after;
        }
        is_for_us && lists_any(directive, &[word, "none"])
    })
}

/// The URL in the content of `<meta http-equiv=refresh>`, such as `5; url='/next'`.
pub(super) fn refresh_target(content: &str) -> Option<&str> {
    let content = content.trim_ascii();
    let after_delay = content.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_separator = |c: char| c.is_ascii_whitespace() || matches!(c, ';' | ',');
    if after_delay.len() == content.len() || !after_delay.starts_with(is_separator) {
        return None;
    }
    let rest = after_delay.trim_start_matches(is_separator);
    let target = strip_prefix_any_case(rest, "url")
        .and_then(|after| after.trim_ascii_start().strip_prefix('='))
        .map_or(rest, str::trim_ascii_start);
    let unquoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| target.strip_prefix(quote)?.split(quote).next());
    Some(unquoted.unwrap_or(target)).filter(|target| !target.is_empty())
}

/// Whether a refresh has no delay.
pub(super) fn is_instant(content: &str) -> bool {
    !content
        .trim_ascii()
        .trim_start_matches('0')
        .starts_with(|c: char| c.is_ascii_digit())
}

/// Each URL of a `Link` header, with its `rel`.
pub(super) fn header_links(value: &str) -> impl Iterator<Item = (&str, &str)> {
    value.split('<').skip(1).filter_map(|link| {
        let (href, parameters) = link.split_once('>')?;
        let relations = parameters.split(';').find_map(|pair| {
            strip_prefix_any_case(pair.trim(), "rel")?
                .trim_start()
                .strip_prefix('=')
        })?;
        Some((href, relations.trim_matches([' ', '"', '\'', ','])))
    })
}

/// The URLs of a `srcset`. A URL may hold commas; only a space ends it.
pub(super) fn srcset_urls(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| c.is_ascii_whitespace() || c == ',');
        let url = rest.split_ascii_whitespace().next()?;
        rest = &rest[url.len()..];
        if !url.ends_with(',') {
            rest = rest.split_once(',').map_or_default(|(_size, more)| more);
        }
        Some(url.trim_end_matches(','))
    })
}
