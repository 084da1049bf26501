//! The URLs that a WARC file has captured, one a line.

use std::io::{self, BufRead, Read};

use super::invalid;
use crate::canon::strip_prefix_any_case;

const LONGEST_HEADER: u64 = 1 << 20;
/// Requests and metadata repeat the URL of a capture. A WET file has conversions.
const CAPTURES: [&str; 4] = ["response", "revisit", "resource", "conversion"];

/// Reads one record, and appends its URL if it is a capture of a page. `false` at the end.
pub(super) fn next_url(input: &mut impl BufRead, rows: &mut Vec<u8>) -> io::Result<bool> {
    let cut_short = || invalid("a WARC record is damaged or cut short");
    let (mut header, mut line) = (input.by_ref().take(LONGEST_HEADER), Vec::new());
    while line.trim_ascii().is_empty() {
        if header.read_until(b'\n', &mut line)? == 0 {
            return Ok(false);
        }
    }
    if !line.trim_ascii().starts_with(b"WARC/") {
        return Err(cut_short());
    }
    let (mut is_capture, mut url, mut length) = (false, String::new(), None);
    while !line.trim_ascii().is_empty() {
        line.clear();
        header.read_until(b'\n', &mut line)?;
        let text = String::from_utf8_lossy(&line);
        let field = |name| strip_prefix_any_case(&text, name).map(str::trim);
        if let Some(kind) = field("WARC-Type:") {
            is_capture = CAPTURES.contains(&kind);
        } else if let Some(target) = field("WARC-Target-URI:") {
            // Wget puts it in angle brackets.
            url = target.trim_matches(['<', '>']).into();
        } else if let Some(number) = field("Content-Length:") {
            length = number.parse().ok();
        }
    }
    let length = length.ok_or_else(cut_short)?;
    if io::copy(&mut input.take(length), &mut io::sink())? < length {
        return Err(cut_short());
    }
    if is_capture && strip_prefix_any_case(&url, "http").is_some() {
        rows.extend([url.as_bytes(), b"\n"].concat());
    }
    Ok(true)
}
