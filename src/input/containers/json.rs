//! A JSON array, or objects that span lines, as one row for each element.
//!
//! It only finds where an element ends, so memory follows the largest element and not the document.

use std::io::{self, BufRead};

use serde_json::Value;

use super::{invalid, write_csv_row};
use crate::input::MAX_ROW_BYTES;

/// Whether a text is such a document. `None` if its start is too short to tell.
pub(super) fn is_document(start: &[u8]) -> Option<bool> {
    let (first, rest) = start.trim_ascii_start().split_first()?;
    match first {
        b'[' => Some(b"{[]\"".contains(rest.trim_ascii_start().first()?)),
        b'{' => Some(b"\r\n".contains(rest.iter().find(|&&byte| byte != b' ')?)),
        _ => Some(false),
    }
}

#[derive(Default)]
pub(super) struct Elements {
    is_in_array: bool,
    element: Vec<u8>,
}

impl Elements {
    /// An object becomes a line of JSON, a string its text, and an array a row of CSV.
    pub fn next_row(&mut self, input: &mut impl BufRead, rows: &mut Vec<u8>) -> io::Result<bool> {
        if !self.read_element(input)? {
            return Ok(false);
        }
        match self.element[0] {
            b'"' => {
                let text: String = serde_json::from_slice(&self.element)?;
                // A browser drops line breaks from a URL too.
                rows.extend(text.bytes().filter(|byte| !b"\r\n".contains(byte)));
            }
            b'[' => {
                let cells: Vec<Value> = serde_json::from_slice(&self.element)?;
                let text = |cell| match cell {
                    Value::String(text) => text,
                    other => other.to_string(),
                };
                return write_csv_row(cells.into_iter().map(text), rows).map(|()| true);
            }
            _ if self.element == b"null" => {}
            _ => rows.extend(&self.element),
        }
        rows.push(b'\n');
        Ok(true)
    }

    /// Reads the next element, without the white space around its parts. `false` at the end.
    fn read_element(&mut self, input: &mut impl BufRead) -> io::Result<bool> {
        self.element.clear();
        let (mut depth, mut in_string, mut is_escaped) = (0_usize, false, false);
        loop {
            let chunk = input.fill_buf()?;
            if chunk.is_empty() {
                return match self.is_in_array || !self.element.is_empty() {
                    true => Err(invalid(
                        "the JSON ends too early; the file may be cut short",
                    )),
                    false => Ok(false),
                };
            }
            let end = chunk.iter().position(|&byte| {
                if in_string {
                    self.element.push(byte);
                    in_string = is_escaped || byte != b'"';
                    is_escaped = !is_escaped && byte == b'\\';
                    return !in_string && depth == 0;
                }
                match byte {
                    b' ' | b'\t' | b'\r' | b'\n' => return false,
                    // The byte-order mark of a file that was joined on.
                    0xef | 0xbb | 0xbf => return false,
                    b'[' if depth == 0 && !self.is_in_array => {
                        self.is_in_array = true;
                        return false;
                    }
                    b',' | b']' if depth == 0 => {
                        self.is_in_array &= byte == b',';
                        return !self.element.is_empty();
                    }
                    b'"' => in_string = true,
                    b'[' | b'{' => depth += 1,
                    b']' | b'}' => depth = depth.saturating_sub(1),
                    _ => {}
                }
                self.element.push(byte);
                depth == 0 && matches!(byte, b']' | b'}')
            });
            let used = end.map_or(chunk.len(), |end| end + 1);
            input.consume(used);
            if self.element.len() > MAX_ROW_BYTES {
                let limit = MAX_ROW_BYTES >> 20;
                return Err(invalid(format!(
                    "a JSON value has more than {limit} MiB; pick out the array of URLs with jq"
                )));
            }
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}
