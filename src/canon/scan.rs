//! Recognises text that the WHATWG parser would leave as it is, at a tenth of the parser's cost.
//!
//! The check may refuse what is in form, which only costs time. It must never accept what is not.

use std::net::Ipv4Addr;

use super::split_before;

// The classes of a byte. `DOT` is the bit above `SLASH`, so that one shift finds "/.".
const SLASH: u8 = 1;
const DOT: u8 = 1 << 1;
const CHANGED_IN_PATH: u8 = 1 << 2;
const CHANGED_IN_QUERY: u8 = 1 << 3;
const PERCENT: u8 = 1 << 4;
const MAY_OPEN_SESSION: u8 = 1 << 5;
const PLAIN_IN_HOST: u8 = 1 << 6;
const ENDS_PATH: u8 = 1 << 7;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < classes.len() {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' => PLAIN_IN_HOST,
            b'.' => PLAIN_IN_HOST | DOT,
            b'/' => SLASH,
            b'?' | b'#' => ENDS_PATH,
            b'%' => PERCENT,
            b';' | b'(' => MAY_OPEN_SESSION,
            b'\\' | b'^' | b'`' | b'{' | b'}' => CHANGED_IN_PATH,
            b'\'' => CHANGED_IN_QUERY,
            ..=b' ' | b'"' | b'<' | b'>' | 0x7f.. => CHANGED_IN_PATH | CHANGED_IN_QUERY,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// What follows a URL's origin, in pieces that keep their `?` and `#`.
#[derive(Clone, Copy)]
pub(super) struct Tail<'a> {
    pub path: &'a str,
    pub query: &'a str,
    pub fragment: &'a str,
    path_classes: u8,
    query_classes: u8,
    has_slash_dot: bool,
}

impl<'a> Tail<'a> {
    #[inline]
    pub fn of(text: &'a str) -> Self {
        let skipped = ordinary_len(text.as_bytes());
        let (mut path_len, mut path_classes, mut neighbours) = (skipped, 0, 0);
        // A relative path may begin with a dot segment, as if after a slash.
        let mut previous = skipped
            .checked_sub(1)
            .map_or(SLASH, |last| class_of(text.as_bytes()[last]));
        for class in text.as_bytes()[skipped..]
            .iter()
            .map(|&byte| class_of(byte))
        {
            if class == ENDS_PATH {
                break;
            }
            path_classes |= class;
            neighbours |= (previous << 1) & class;
            previous = class;
            path_len += 1;
        }
        let (path, rest) = text.split_at(path_len);
        let (query, fragment) = match rest.starts_with('?') {
            true => split_before(rest, b'#'),
            false => ("", rest),
        };
        Self {
            path,
            query,
            fragment,
            path_classes,
            query_classes: query.bytes().fold(0, |all, byte| all | class_of(byte)),
            has_slash_dot: neighbours & DOT != 0,
        }
    }

    /// Whether the parser would leave the path and the query alone.
    #[inline]
    pub fn is_in_form(&self) -> bool {
        let may_have_dots = self.has_slash_dot || self.path_has_escapes();
        self.path_classes & CHANGED_IN_PATH == 0
            && self.query_classes & CHANGED_IN_QUERY == 0
            && !(may_have_dots
                && self
                    .path
                    .as_bytes()
                    .split(|&byte| byte == b'/')
                    .any(is_dot_segment))
    }

    pub fn path_has_escapes(&self) -> bool {
        self.path_classes & PERCENT != 0
    }

    pub fn query_has_escapes(&self) -> bool {
        self.query_classes & PERCENT != 0
    }

    pub fn path_may_have_session(&self) -> bool {
        self.path_classes & MAY_OPEN_SESSION != 0
    }
}

/// How much of the start is surely letters, digits and `-./_` with no dot after a slash. It goes
/// a block at a time without branches, which compiles to vector instructions.
#[inline]
fn ordinary_len(text: &[u8]) -> usize {
    const BLOCK: usize = 16;
    let is_ordinary = |start: usize| {
        let block = &text[start..=start + BLOCK];
        (0..BLOCK).fold(true, |all, at| {
            let (before, byte) = (block[at], block[at + 1]);
            let is_letter = (byte | 0x20).wrapping_sub(b'a') < 26;
            let is_digit_or_mark = (byte.wrapping_sub(b'-') <= b'9' - b'-') | (byte == b'_');
            all & (is_letter | is_digit_or_mark) & !((before == b'/') & (byte == b'.'))
        })
    };
    if text.len() <= BLOCK || text[0] != b'/' {
        return 0;
    }
    let mut len = 1;
    while len < text.len() {
        // The last block overlaps the one before it.
        let end = text.len().min(len + BLOCK);
        if !is_ordinary(end - BLOCK - 1) {
            break;
        }
        len = end;
    }
    len
}

fn class_of(byte: u8) -> u8 {
    CLASSES[usize::from(byte)]
}

#[inline]
pub(super) fn is_dot_segment(segment: &[u8]) -> bool {
    matches!(segment, [b'.' | b'%', ..])
        && [".", "..", "%2e", ".%2e", "%2e.", "%2e%2e"]
            .iter()
            .any(|dots| segment.eq_ignore_ascii_case(dots.as_bytes()))
}

/// The origin and the tail of an absolute http(s) URL, if all before its fragment is in form.
#[inline]
pub(super) fn in_form(url: &str) -> Option<(&str, Tail<'_>)> {
    let rest = match url.strip_prefix("https://") {
        Some(rest) => skip_authority(rest, "443"),
        None => skip_authority(url.strip_prefix("http://")?, "80"),
    }?;
    let tail = Tail::of(rest);
    tail.is_in_form()
        .then(|| (&url[..url.len() - rest.len()], tail))
}

/// What follows a host and port that are in form, from the slash on.
#[inline]
fn skip_authority<'a>(text: &'a str, default_port: &str) -> Option<&'a str> {
    let (mut host_len, mut last_label, mut recent) = (0, 0, 0_u32);
    for byte in text
        .bytes()
        .take_while(|&byte| class_of(byte) & PLAIN_IN_HOST != 0)
    {
        host_len += 1;
        last_label = std::hint::select_unpredictable(byte == b'.', host_len, last_label);
        recent = recent << 8 | u32::from(byte);
        // Punycode has to be validated.
        if recent == u32::from_be_bytes(*b"xn--") {
            return None;
        }
    }
    let (host, mut rest) = text.split_at(host_len);
    // A host that ends in a number is an address, which has many spellings.
    if host.as_bytes().get(last_label)?.is_ascii_digit() {
        host.parse::<Ipv4Addr>().ok()?;
    }
    if let Some(after_colon) = rest.strip_prefix(':') {
        let digits = after_colon.bytes().take_while(u8::is_ascii_digit).count();
        let (port, after_port) = after_colon.split_at(digits);
        if port.starts_with('0') || port == default_port || port.parse::<u16>().is_err() {
            return None;
        }
        rest = after_port;
    }
    rest.starts_with('/').then_some(rest)
}
