//! From text to lines, and from a user's text to a message.

use std::iter;
use std::ops::Range;

use memchr::memchr2;

use super::Problem;

/// The longest line of a list, or the longest row of a table.
pub const MAX_ROW_BYTES: usize = 8 << 20;

/// A stray NUL does turn up in text, but not several.
pub(super) fn refuse_binary(start: &[u8]) -> Result<(), Problem> {
    match start.iter().take(1024).filter(|&&byte| byte == 0).count() {
        0..=2 => Ok(()),
        _ if start.get(257..262) == Some(b"ustar") => {
            Err(Problem::NotAList("a tar archive; unpack it first"))
        }
        _ => Err(Problem::NotAList(
            "binary data, UTF-32, or UTF-16 without a byte-order mark; save the list as UTF-8",
        )),
    }
}

pub(super) fn without_bom(line: &[u8]) -> &[u8] {
    line.trim_prefix("\u{feff}".as_bytes())
}

/// Each line that has an ending (LF, CRLF or CR): its text, and where the next line starts.
pub(super) fn ended_lines(text: &[u8]) -> impl Iterator<Item = (Range<usize>, usize)> {
    let mut next = 0;
    iter::from_fn(move || {
        let start = next;
        let end = start + memchr2(b'\n', b'\r', &text[start..])?;
        next = end
            + if text[end..].starts_with(b"\r\n") {
                2
            } else {
                1
            };
        Some((start..end, next))
    })
}

/// The lines that are neither blank nor comments, trimmed.
pub(super) fn content_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    ended_lines(text)
        .map(|(line, _)| text[line].trim_ascii())
        .filter(|line| !line.is_empty() && !is_comment(line))
}

/// A line that starts with `#` or `// `, or the fence around a list pasted from Markdown.
pub(super) fn is_comment(line: &[u8]) -> bool {
    matches!(
        line.trim_ascii_start(),
        [b'#', ..] | [b'/', b'/', b' ', ..] | [b'`', b'`', b'`', ..]
    )
}

/// A user's text for a message: short, with no password and nothing that a terminal would obey.
///
/// ```
/// let shown = bloomcrawl::input::shown(b"ftp://ann:secret@host/\x1b[2J");
/// assert_eq!(shown, r"ftp://***@host/\u{1b}[2J");
/// ```
pub fn shown(text: &[u8]) -> String {
    const MAX_CHARS: usize = 120;
    let mut text = String::from_utf8_lossy(text).into_owned();
    // The text may be no URL at all, so hide all that could be a name and password.
    if let Some(at) = text.rfind('@') {
        let start = text[..at].find("://").map_or(0, |scheme| scheme + 3);
        if start > 0 || text[..at].contains(':') {
            text.replace_range(start..at, "***");
        }
    }
    let mut safe = String::new();
    for (count, letter) in text.chars().enumerate() {
        match letter {
            _ if count == MAX_CHARS => return safe + "…",
            '"' | '\'' | '\\' => safe.push(letter),
            _ => safe.extend(letter.escape_debug()),
        }
    }
    safe
}
