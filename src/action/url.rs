//! What a URL's own spelling says that it does.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use super::Action;
use super::words::{Phrase, Word};
use crate::canon::Parts;

/// What lies anywhere below these is about something.
#[rustfmt::skip]
const MANUALS: &[&str] = &["doc", "docs", "documentation", "manual", "man", "help", "reference", "guide", "guides", "tutorial", "tutorials", "faq", "kb", "glossary", "dictionary"];
/// What lies right below these is about something.
#[rustfmt::skip]
const TOPICS: &[&str] = &["wiki", "tag", "tags", "tagged", "topic", "topics", "category", "categories", "search", "define", "word"];
/// What lies right below these may be a post, or one of the application's own actions.
#[rustfmt::skip]
const BLOGS: &[&str] = &["blog", "blogs", "post", "posts", "article", "articles", "news", "entry", "entries"];
/// Opening their pages makes drafts and takes locks.
#[rustfmt::skip]
const EDITORS: &[&str] = &["wp-admin"];
/// Parameters whose value says what to do.
#[rustfmt::skip]
const COMMANDS: &[&str] = &["a", "act", "action", "cmd", "command", "controller", "do", "doaction", "event", "func", "function", "method", "mode", "module", "op", "operation", "r", "route", "step", "task", "todo", "veaction"];
/// Parameters whose value is what somebody looks for, or where to go next.
#[rustfmt::skip]
const SUBJECTS: &[&str] = &["q", "s", "query", "search", "term", "keyword", "keywords", "tag", "title", "id", "name", "topic", "word", "highlight", "next", "return", "returnto", "redirect", "redirectto", "from", "ref"];
#[rustfmt::skip]
const TOKENS: &[&str] = &["authenticitytoken", "formkey", "formtoken", "mypostkey", "requestverificationtoken", "sectok", "sesskey", "logouthash", "securitytoken"];
#[rustfmt::skip]
const SCRIPTS: &[&str] = &["php", "asp", "aspx", "ashx", "jsp", "do", "action", "cgi", "pl", "py", "cfm"];
#[rustfmt::skip]
const LOGINS: &[&str] = &["login", "signin", "logon", "userlogin", "wplogin", "sso", "oauth", "oauth2", "authorize", "auth", "anmelden", "connexion", "inloggen"];
#[rustfmt::skip]
const CHALLENGES: &[&str] = &["captcha", "recaptcha", "sgcaptcha", "showcaptcha", "challenge", "blocked", "banned", "sorry", "denied", "accessdenied"];

fn lists(list: &[&str], word: &str) -> bool {
    list.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// What requesting a URL may do, going by its path and query.
///
/// ```
/// use bloomcrawl::action::{Action, of_url};
///
/// assert_eq!(of_url("https://a.example/note/3/delete/"), Action::WhenSignedIn);
/// assert_eq!(of_url("https://a.example/docs/sql-delete.html"), Action::None);
/// ```
pub fn of_url(url: &str) -> Action {
    let parts = Parts::of(url);
    if parts.query().is_none() {
        return of_path(parts.path(), false);
    }
    // OpenID Connect's nonce belongs to a login.
    let is_login = || parts.params().any(|(name, _)| name == "client_id");
    let of_query = params(parts).map(|(name, value)| match &*name {
        "nonce" if is_login() => Action::None,
        _ => of_param(&name, &value),
    });
    of_query.fold(of_path(parts.path(), parts.query().is_some()), Action::max)
}

pub(crate) fn is_login_url(url: &str) -> bool {
    names_any(url, LOGINS)
        || Parts::of(url)
            .host()
            .split('.')
            .next()
            .is_some_and(|label| lists(LOGINS, label))
}

pub(crate) fn is_challenge_url(url: &str) -> bool {
    names_any(url, CHALLENGES)
}

fn names_any(url: &str, list: &[&str]) -> bool {
    let pieces = Parts::of(url)
        .path_and_query()
        .split(['/', '?', '&', '=', ':', '.']);
    { pieces }.any(|piece| lists(list, &piece.replace(['-', '_'], "")))
}

fn decoded(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8_lossy()
}

fn params(url: Parts<'_>) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
    let pairs = url.query().unwrap_or_default().split(['&', ';']);
    let split = pairs
        .filter(|pair| !pair.is_empty())
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    split.map(|(name, value)| (decoded(name), decoded(value)))
}

/// A segment less its extension, and the extension.
pub(super) fn split_extension(segment: &str) -> (&str, Option<&str>) {
    // Segments are short, so a plain loop beats setting up a search.
    let dot = segment.bytes().rposition(|byte| byte == b'.');
    match dot.map(|dot| (&segment[..dot], &segment[dot + 1..])) {
        Some((stem, end)) if end.starts_with(|c: char| c.is_ascii_alphabetic()) => {
            (stem, Some(end))
        }
        _ => (segment, None),
    }
}

pub(super) fn is_script(extension: &str) -> bool {
    lists(SCRIPTS, extension)
}

/// A number, a hash or a UUID.
fn is_id(segment: &str) -> bool {
    segment.bytes().any(|byte| byte.is_ascii_digit())
        && segment
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// Whether a path is that of a post, as `/en/blog/oak` and `/2024/05/oak.html` are. Any other folder might name a person.
fn may_name_post(path: &str) -> bool {
    let is_number = |folder: &str, len| folder.len() == len && folder.parse::<u16>().is_ok();
    let is_language = |folder: &&str| folder.len() == 2 && folder.chars().all(char::is_alphabetic);
    let (folders, _) = path.trim_matches('/').rsplit_once('/').unwrap_or_default();
    let mut folders = folders.split('/').peekable();
    folders.next_if(is_language);
    let is_in_blog = folders.next_if(|folder| lists(BLOGS, folder)).is_some();
    let is_dated = folders
        .next_if(|year| is_number(year, 4) && ("1990".."2100").contains(year))
        .is_some()
        && folders.next_if(|month| is_number(month, 2)).is_some();
    let is_all = match is_dated {
        true => folders.all(|day| is_number(day, 2)),
        false => {
            is_in_blog && !path.contains(|c: char| c.is_ascii_digit()) && folders.next().is_none()
        }
    };
    is_all && !path.contains(';')
}

fn of_path(path: &str, has_query: bool) -> Action {
    let mut segments = path
        .split(['/'])
        .filter(|segment| !segment.is_empty())
        .peekable();
    let (mut worst, mut before, mut in_manual) = (Action::None, "", false);
    while let Some(segment) = segments.next() {
        let (text, after) = (
            decoded(segment.split([';']).next().unwrap_or_default()),
            segments.peek(),
        );
        let (stem, extension) = split_extension(&text);
        let is_script = extension.is_some_and(is_script);
        let is_page = extension.is_some_and(|end| lists(&["html", "htm"], end));
        // A wiki's own pages have a namespace, in the wiki's language.
        let (stem, is_special) = stem
            .split_once([':'])
            .map_or((stem, false), |(space, name)| (name, is_special(space)));
        let phrase = Phrase::of(if extension.is_none() || is_script || is_page {
            stem
        } else {
            ""
        });
        let names_one = is_id(before) || after.is_some_and(|after| is_id(after));
        let is_about = !is_special
            && !names_one
            && !is_script
            && (in_manual
                || lists(TOPICS, before)
                || stem.len() < text.len() && extension.is_none());
        let is_applied = !is_page && (names_one || is_script) || has_query && is_script;
        let is_last = after.is_none_or(|after| is_id(after));
        worst = worst.max(
            match (
                phrase.exact,
                phrase.loose.max(if is_script {
                    phrase.glued()
                } else {
                    Word::Other
                }),
            ) {
                // An application may live in such a folder, and a session is worth more than one page.
                (Word::Always, _) if is_about && is_last && !is_page && phrase.joined == text => {
                    Action::WhenSignedIn
                }
                _ if is_about => Action::None,
                // Nothing in such a URL says whom or what to act on, so only a session could.
                (Word::Always, _)
                    if after.is_none() && !has_query && !is_script && may_name_post(path) =>
                {
                    Action::WhenSignedIn
                }
                (Word::Always, _) => Action::Always,
                (_, Word::Always) if is_script => Action::Always,
                _ if lists(&["cart", "basket", "bag"], before)
                    && lists(&["add", "remove", "update", "change", "clear"], stem) =>
                {
                    Action::Always
                }
                _ if after.is_some() && lists(TOKENS, &phrase.joined) => Action::Always,
                (Word::Verb, _) if !is_page || has_query => Action::WhenSignedIn,
                (Word::WeakVerb, _)
                    if is_special
                        || is_applied
                            && is_last
                            && (is_id(before) || is_script || !before.is_empty()) =>
                {
                    Action::WhenSignedIn
                }
                (_, Word::Verb | Word::Always)
                    if is_script || after.is_some_and(|after| is_id(after)) =>
                {
                    Action::WhenSignedIn
                }
                _ if lists(EDITORS, segment) && !path.contains(".css") && !path.contains(".js") => {
                    Action::WhenSignedIn
                }
                _ => Action::None,
            },
        );
        in_manual |= lists(MANUALS, segment);
        before = segment;
    }
    worst
}

fn is_special(namespace: &str) -> bool {
    lists(
        &[
            "special",
            "spezial",
            "spécial",
            "especial",
            "speciale",
            "speciaal",
            "specjalna",
            "Служебная",
            "特別",
            "特殊",
            "특수",
        ],
        namespace,
    )
}

fn of_param(name: &str, value: &str) -> Action {
    let of_name = Phrase::of(name);
    let joined = &*of_name.joined;
    // Joomla's token is a name, and MediaWiki's has a known end.
    let is_token = lists(TOKENS, joined)
        || ["csrf", "xsrf", "wpnonce"]
            .iter()
            .any(|mark| joined.contains(mark))
        || matches!(name, "_token" | "nonce")
        || name.ends_with("_nonce")
        || name.ends_with("-nonce")
        || name.len() == 32 && is_id(name) && value == "1"
        || joined.ends_with("token") && value.ends_with("+\\");
    if is_token
        || of_name.exact == Word::Always
        || name == "_method" && !value.eq_ignore_ascii_case("get")
    {
        return Action::Always;
    }
    let pieces = || value.split(['/', '.', ':']).map(Phrase::of);
    let word = if lists(COMMANDS, joined) || joined.ends_with("action") {
        let whole = Phrase::of(value);
        pieces()
            .map(|piece| piece.loose.max(piece.glued()))
            .fold(whole.loose, Word::max)
    } else if let Some((_, name)) = value
        .split_once(':')
        .filter(|(space, _)| is_special(space) && joined == "title")
    {
        Phrase::of(name.split('/').next().unwrap_or_default()).exact
    } else if !lists(SUBJECTS, joined) && !value.starts_with(['/', 'h']) {
        // Any other value may be a product or a topic.
        Some(Phrase::of(value).exact)
            .filter(|&word| word >= Word::Verb)
            .unwrap_or_default()
    } else {
        Word::Other
    };
    // `?new=1` and `?star=5` are filters.
    let acts_by_name = of_name.exact == Word::Verb
        || lists(
            &[
                "watch",
                "follow",
                "vote",
                "like",
                "approve",
                "subscribe",
                "markasspam",
            ],
            joined,
        );
    match word {
        Word::Always => Action::Always,
        Word::Verb | Word::WeakVerb => Action::WhenSignedIn,
        _ if acts_by_name => Action::WhenSignedIn,
        _ => Action::None,
    }
}
