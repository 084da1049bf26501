//! Rows that share one buffer, so that reading a list allocates nothing for each row.

use std::ops::Range;

use super::Flaw;
use super::table::bare;
use super::text::without_bom;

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
    first_line: u64,
    /// A line may be in quotes, or start with the byte-order mark of a file that was joined on.
    unwraps: bool,
    text: Vec<u8>,
    rows: Vec<Span>,
    /// One for each row of a table or of JSON Lines, and none where rows are their own values.
    values: Vec<Result<Range<u32>, Flaw>>,
    /// The values, unquoted.
    decoded: Vec<u8>,
}

/// The limit on a row keeps a batch far below 4 GiB.
#[derive(Debug)]
struct Span {
    lines_before: u32,
    text: Range<u32>,
}

fn narrow(place: Range<usize>) -> Range<u32> {
    place.start as u32..place.end as u32
}

fn slice<'a>(bytes: &'a [u8], place: &Range<u32>) -> &'a [u8] {
    &bytes[place.start as usize..place.end as usize]
}

impl Batch {
    /// The rows, in order.
    #[inline]
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        self.rows.iter().enumerate().map(|(index, span)| {
            let text = slice(&self.text, &span.text);
            let value = match self.values.get(index) {
                None if self.unwraps && matches!(text, [b'"' | 0xef, ..]) => {
                    Ok(bare(without_bom(text)))
                }
                None => Ok(text),
                Some(value) => value.clone().map(|place| slice(&self.decoded, &place)),
            };
            Row {
                line: self.first_line + u64::from(span.lines_before),
                text,
                value: value.map(<[u8]>::trim_ascii),
            }
        })
    }

    /// The text of all rows, and where each lies in it.
    pub(crate) fn into_text(self) -> (Vec<u8>, Vec<Range<u32>>) {
        (
            self.text,
            self.rows.into_iter().map(|span| span.text).collect(),
        )
    }

    pub(super) fn starting_on(first_line: u64, unwraps: bool) -> Self {
        Self {
            first_line,
            unwraps,
            ..Self::default()
        }
    }

    pub(super) fn push_whole(&mut self, line: u64, text: Range<usize>) {
        self.rows.push(Span {
            lines_before: (line - self.first_line) as u32,
            text: narrow(text),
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
        self.values
            .push(value.map(|_| narrow(start..self.decoded.len())));
        self.push_whole(line, text);
    }

    /// Takes the text that the rows point into.
    pub(super) fn finish(mut self, text: Vec<u8>) -> Self {
        self.text = text;
        self.text.shrink_to_fit();
        self
    }

    /// Cuts the batch before its first flawed row, and returns that row's line and flaw.
    pub(super) fn cut_at_flaw(&mut self) -> Option<(u64, Flaw)> {
        let index = self.values.iter().position(Result::is_err)?;
        let row = self.rows().nth(index)?;
        let flawed = (row.line, row.value.err()?);
        self.rows.truncate(index);
        Some(flawed)
    }
}
