//! The rules that merge what a site may tell apart.

use std::borrow::Cow;

use super::escapes::escape_at;
use super::{AppliedRules, Parts, Rule};

/// The `scheme` and `www` rules. `None` if neither fires.
pub(super) fn origin(origin: &str, fired: &mut AppliedRules) -> Option<String> {
    let parts = Parts::of(origin);
    let authority = parts.authority();
    let bare = without_www(authority);
    // Plain http on port 443 has no https twin.
    let upgrade = !parts.is_https() && parts.port() != 443;
    if bare.len() < authority.len() {
        fired.insert(Rule::Www);
    } else if !upgrade {
        return None;
    }
    let start = &origin[..origin.len() - authority.len()];
    Some(match start.strip_prefix("http").filter(|_| upgrade) {
        Some(after_scheme) => {
            fired.insert(Rule::Scheme);
            ["https", after_scheme, bare].concat()
        }
        None => [start, bare].concat(),
    })
}

/// `www.com` is a name in its own right, so two labels have to remain.
pub(crate) fn without_www(mut host: &str) -> &str {
    while let Some(rest) = host.strip_prefix("www.")
        && rest.trim_matches('.').contains('.')
    {
        host = rest;
    }
    host
}

/// The `trailing-slash`, `index-file` and `path-case` rules.
pub(super) fn path(path: &mut Cow<'_, str>, fired: &mut AppliedRules) {
    let mut rest = &**path;
    while let Some((folder, last)) = rest.rsplit_once('/') {
        if is_index_file(last) {
            fired.insert(Rule::IndexFile);
        } else if last.is_empty() && !folder.is_empty() {
            fired.insert(Rule::TrailingSlash);
        } else {
            break;
        }
        rest = if folder.is_empty() { "/" } else { folder };
    }
    let lowered = lower_case(rest);
    if lowered.is_some() {
        fired.insert(Rule::PathCase);
    }
    if lowered.is_some() || rest.len() < path.len() {
        *path = Cow::Owned(lowered.unwrap_or_else(|| rest.to_owned()));
    }
}

fn is_index_file(name: &str) -> bool {
    const STEMS: [&str; 2] = ["index", "default"];
    const EXTENSIONS: [&str; 9] = [
        "html", "htm", "shtml", "xhtml", "php", "asp", "aspx", "jsp", "cfm",
    ];
    let among = |text: &str, all: &[&str]| all.iter().any(|one| one.eq_ignore_ascii_case(text));
    name.split_once('.')
        .is_some_and(|(stem, extension)| among(stem, &STEMS) && among(extension, &EXTENSIONS))
}

/// Lower-cases all but the digits of escapes. `None` if nothing changes.
fn lower_case(path: &str) -> Option<String> {
    let in_escape = |at: usize| (at.saturating_sub(2)..at).any(|i| escape_at(path, i).is_some());
    let changes = |&(at, c): &(usize, char)| c.is_ascii_uppercase() && !in_escape(at);
    path.char_indices().find(changes)?;
    let lowered = path.char_indices().map(|pair| match changes(&pair) {
        true => pair.1.to_ascii_lowercase(),
        false => pair.1,
    });
    Some(lowered.collect())
}
