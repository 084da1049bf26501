//! robots.txt by RFC 9309, with `Crawl-delay` and `Sitemap`.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use encoding_rs::Encoding;
use memchr::memmem;
use serde::{Deserialize, Serialize};

/// How much of a robots.txt is read. RFC 9309 asks for at least this.
pub const ROBOTS_MAX_BYTES: u64 = 512_000;

const MAX_CRAWL_DELAY: Duration = Duration::from_secs(24 * 60 * 60);

/// What one robots.txt says to one crawler.
///
/// ```
/// use bloomcrawl::fetch::Robots;
///
/// let robots = Robots::parse(b"User-agent: *\nDisallow: /*.pdf$", "bloomcrawl/1.0");
/// assert!(robots.allows("/a.html") && !robots.allows("/a.pdf"));
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Robots {
    /// Longest first, and `Allow` first among equals, so that the first match decides.
    rules: Vec<Rule>,
    crawl_delay: Option<Duration>,
    sitemaps: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Rule {
    /// In the spelling of [`respell`], but for the wildcards and a final `$`.
    pattern: Box<[u8]>,
    allows: bool,
}

/// The merged groups that name one agent.
#[derive(Default)]
struct Groups {
    any_found: bool,
    /// The group being read is one of them.
    is_current: bool,
    rules: Vec<Rule>,
    crawl_delay: Option<Duration>,
}

impl Robots {
    /// The rules of a site that has no robots.txt.
    pub fn allow_all() -> Self {
        Self::default()
    }

    /// Reads the groups for `user_agent`'s product token, or else those for `*`. Bad lines are
    /// passed over. A body of [`ROBOTS_MAX_BYTES`] or more is cut at its last whole line.
    pub fn parse(body: &[u8], user_agent: &str) -> Self {
        let our_token = product_token(user_agent).as_bytes();
        let (mut ours, mut anyone) = (Groups::default(), Groups::default());
        let mut sitemaps = Vec::new();
        let mut group_has_rules = false;
        let text = without_bom(whole_lines(body));
        for (key, value) in text.split(is_line_end).filter_map(record) {
            match &key[..] {
                b"useragent" => {
                    if std::mem::take(&mut group_has_rules) {
                        (ours.is_current, anyone.is_current) = (false, false);
                    }
                    let token = value.split(|&b| !is_token_byte(b)).next().unwrap_or(&[]);
                    if !token.is_empty() && token.eq_ignore_ascii_case(our_token) {
                        (ours.any_found, ours.is_current) = (true, true);
                    } else if value.split(u8::is_ascii_whitespace).next() == Some(b"*") {
                        anyone.is_current = true;
                    }
                }
                // The misspellings are common, and their intent is plain.
                b"allow" | b"disallow" | b"disalow" | b"dissallow" | b"dissalow" => {
                    group_has_rules = true;
                    for groups in [&mut ours, &mut anyone] {
                        if groups.is_current {
                            groups.rules.extend(Rule::new(value, key == b"allow"));
                        }
                    }
                }
                b"crawldelay" => {
                    for groups in [&mut ours, &mut anyone] {
                        if groups.is_current {
                            groups.crawl_delay = groups.crawl_delay.max(parse_delay(value));
                        }
                    }
                }
                b"sitemap" if !value.is_empty() => sitemaps.push(value),
                _ => {}
            }
        }

        let chosen = if ours.any_found { ours } else { anyone };
        let mut rules = chosen.rules;
        rules.sort_by_key(|rule| Reverse((rule.pattern.len(), rule.allows)));
        rules.dedup();
        rules.shrink_to_fit();
        let mut seen = HashSet::new();
        let sitemaps = sitemaps.into_iter().filter(|&url| seen.insert(url));
        Self {
            rules,
            crawl_delay: chosen.crawl_delay,
            sitemaps: (sitemaps.map(|url| String::from_utf8_lossy(url).into())).collect(),
        }
    }

    /// Whether a URL may be fetched, given its path and query.
    pub fn allows(&self, path_and_query: &str) -> bool {
        if self.rules.is_empty() || path_and_query == "/robots.txt" {
            return true;
        }
        let path = respell(path_and_query.as_bytes());
        let decisive = self.rules.iter().find(|rule| rule.matches(&path));
        decisive.is_none_or(|rule| rule.allows)
    }

    /// The pause that the site asks for between requests, capped at a day.
    pub fn crawl_delay(&self) -> Option<Duration> {
        self.crawl_delay
    }

    /// The sitemaps' URLs as written, each once. They may be relative.
    pub fn sitemaps(&self) -> &[String] {
        &self.sitemaps
    }

    /// The memory that this value holds, for a cache to count.
    pub fn memory_bytes(&self) -> usize {
        let patterns = self.rules.iter().map(|rule| rule.pattern.len());
        let urls = self.sitemaps.iter().map(String::len);
        size_of::<Self>()
            + size_of_val(&self.rules[..])
            + size_of_val(&self.sitemaps[..])
            + patterns.chain(urls).sum::<usize>()
    }
}

impl Rule {
    /// `None` for a value that no path can match, such as an empty one.
    fn new(value: &[u8], allows: bool) -> Option<Self> {
        if !matches!(value.first(), Some(b'/' | b'*')) {
            return None;
        }
        let (value, end) = value.split_at(value.len() - usize::from(value.ends_with(b"$")));
        let pieces: Vec<_> = value.split(|&b| b == b'*').map(respell).collect();
        let pattern = [&pieces.join(&b'*'), end].concat().into();
        Some(Self { pattern, allows })
    }

    /// Each piece between wildcards takes its earliest place, which leaves the most room for the
    /// rest. So nothing is tried twice.
    fn matches(&self, path: &[u8]) -> bool {
        let anchored = self.pattern.strip_suffix(b"$");
        let mut pieces = anchored.unwrap_or(&self.pattern).split(|&b| b == b'*');
        let Some(mut rest) = pieces.next().and_then(|first| path.strip_prefix(first)) else {
            return false;
        };
        if anchored.is_some() {
            let Some(last) = pieces.next_back() else {
                return rest.is_empty();
            };
            let Some(before_last) = rest.strip_suffix(last) else {
                return false;
            };
            rest = before_last;
        }
        pieces.all(|piece| {
            let found = memmem::find(rest, piece);
            found.map(|at| rest = &rest[at + piece.len()..]).is_some()
        })
    }
}

/// One spelling for rules and paths: what a path may hold is bare, `/` and `?` are as they were written,
/// and all else is an upper-case escape. That includes `*` and `$`, which rules give a meaning.
fn respell(text: &[u8]) -> Cow<'_, [u8]> {
    let is_unreserved = |b: u8| b.is_ascii_alphanumeric() || b"-._~".contains(&b);
    let may_be_bare = |b: u8| is_unreserved(b) || b"/?:@!&()+,;=[]".contains(&b);
    if text.iter().all(|&b| may_be_bare(b)) {
        return Cow::Borrowed(text);
    }
    let digit = |b: &u8| char::from(*b).to_digit(16);
    let mut spelled = Vec::with_capacity(text.len());
    let mut rest = text;
    while let [first, after_first @ ..] = rest {
        let (byte, is_bare);
        if let [b'%', high, low, after_escape @ ..] = rest
            && let (Some(high), Some(low)) = (digit(high), digit(low))
        {
            byte = (high * 16 + low) as u8;
            (is_bare, rest) = (may_be_bare(byte) && !b"/?".contains(&byte), after_escape);
        } else {
            (byte, is_bare, rest) = (*first, may_be_bare(*first), after_first);
        }
        if is_bare {
            spelled.push(byte);
        } else {
            spelled.extend(percent_encoding::percent_encode_byte(byte).as_bytes());
        }
    }
    Cow::Owned(spelled)
}

/// The crawler's name in `MyBot/1.0`, or in `Mozilla/5.0 (compatible; MyBot/1.0)`.
pub fn product_token(user_agent: &str) -> &str {
    let product = user_agent.split_once("compatible;");
    let product = product.map_or(user_agent, |(_, rest)| rest).trim_start();
    let end = product.bytes().position(|b| !is_token_byte(b));
    &product[..end.unwrap_or(product.len())]
}

/// The RFC allows no digits, but real crawlers' names have them.
fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// A line cut short could forbid or allow far more than its author meant.
fn whole_lines(body: &[u8]) -> &[u8] {
    match body.get(..ROBOTS_MAX_BYTES as usize) {
        Some(cut) => &cut[..cut.iter().rposition(is_line_end).unwrap_or(0)],
        None => body,
    }
}

/// Without a BOM the bytes stay as they are: a rule in Latin-1 is meant for paths in Latin-1.
fn without_bom(body: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(body) {
        Some((encoding, _)) => Cow::Owned(encoding.decode(body).0.into_owned().into_bytes()),
        None => Cow::Borrowed(body),
    }
}

/// A line's key, in lower case and without spaces or hyphens, and its value.
fn record(line: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let line = line.split(|&b| b == b'#').next()?;
    let colon = memchr::memchr(b':', line)?;
    let mut key = line[..colon].to_ascii_lowercase();
    key.retain(|&b| b != b'-' && !b.is_ascii_whitespace());
    Some((key, line[colon + 1..].trim_ascii()))
}

fn parse_delay(value: &[u8]) -> Option<Duration> {
    let seconds: f64 = str::from_utf8(value).ok()?.parse().ok()?;
    (seconds > 0.0).then(|| Duration::from_secs_f64(seconds.min(MAX_CRAWL_DELAY.as_secs_f64())))
}
