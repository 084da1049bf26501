//! Rows that share one buffer, so that reading a list allocates nothing for each row.

use std::ops::Range;

use super::Flaw;

/// One row: a line, or in a table a record of one or more lines. Blank rows are left out.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// The line that it starts on, counting from 1.
    pub line: u64,
    /// Its bytes, without the line ending.
    pub text: &'a [u8],
    /// What stands in the URL's place, trimmed. It is empty if the row has no such cell or field.
    pub value: Result<&'a [u8], Flaw>,
}

/// The rows that one read completed.
#[derive(Debug, Default)]
pub struct Batch {
    pub(super) text: Vec<u8>,
    /// Values that had to be unquoted, and so are no part of `text`.
    decoded: Vec<u8>,
    rows: Vec<Span>,
}

#[derive(Debug)]
struct Span {
    line: u64,
    text: Range<usize>,
    /// `None` where the whole row is the value.
    decoded: Option<Result<Range<usize>, Flaw>>,
}

impl Batch {
    /// The rows, in order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        self.rows.iter().map(|span| {
            let text = &self.text[span.text.clone()];
            let value = match &span.decoded {
                None => Ok(text),
                Some(decoded) => decoded.clone().map(|place| &self.decoded[place]),
            };
            Row {
                line: span.line,
                text,
                value: value.map(<[u8]>::trim_ascii),
            }
        })
    }

    pub(super) fn push_whole(&mut self, line: u64, text: Range<usize>) {
        self.rows.push(Span {
            line,
            text,
            decoded: None,
        });
    }

    pub(super) fn push_decoded(
        &mut self,
        line: u64,
        text: Range<usize>,
        value: Result<&[u8], Flaw>,
    ) {
        let start = self.decoded.len();
        self.decoded.extend_from_slice(value.unwrap_or_default());
        self.rows.push(Span {
            line,
            text,
            decoded: Some(value.map(|_| start..self.decoded.len())),
        });
    }
}
