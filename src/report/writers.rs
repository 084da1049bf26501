//! JSON and CSV in which a page's text stays text, in a terminal and in a spreadsheet.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

/// Writes one line of JSON, with an escape for each character that a terminal would act on.
pub fn write_json_line(mut out: impl Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(&mut out, Escaping))?;
    out.write_all(b"\n")
}

/// Whether a character controls a terminal, or reorders the text around it.
pub fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

struct Escaping;

impl Formatter for Escaping {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        let mut written = 0;
        // JSON has escaped the ASCII ones already.
        if !text.is_ascii() {
            for (at, c) in text.char_indices().filter(|&(_, c)| is_active(c)) {
                write!(out, "{}\\u{:04x}", &text[written..at], c as u32)?;
                written = at + c.len_utf8();
            }
        }
        out.write_all(&text.as_bytes()[written..])
    }
}

/// Writes CSV in which no cell is a formula.
pub(super) struct Sheet<W: Write>(csv::Writer<W>);

impl<W: Write> Sheet<W> {
    pub fn new(out: W) -> Self {
        Self(csv::Writer::from_writer(out))
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        let written = (cells.into_iter())
            .try_for_each(|cell| self.0.write_field(inert(cell.as_ref()).as_bytes()))
            .and_then(|()| self.0.write_record(None::<&[u8]>));
        // A closed pipe has to stay recognisable.
        written.map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn inert(cell: &str) -> Cow<'_, str> {
    let is_unwanted = |c| is_active(c) && !matches!(c, '\t' | '\n' | '\r');
    let mut text = Cow::Borrowed(cell);
    if cell.contains(is_unwanted) {
        text = cell.replace(is_unwanted, "\u{fffd}").into();
    }
    let is_negative_number = cell.strip_prefix('-').is_some_and(|digits| {
        !digits.is_empty() && digits.chars().all(|c| c.is_ascii_digit() || c == '.')
    });
    let starts_formula = cell.starts_with(['\t', '\r'])
        || (cell.trim_start()).starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if starts_formula && !is_negative_number {
        text.to_mut().insert(0, '\'');
    }
    text
}

/// A cell for a value that may be missing.
pub(super) fn or_empty(value: Option<impl ToString>) -> String {
    value.map_or_default(|value| value.to_string())
}

/// Text as it can be pasted into a shell.
pub fn shell_word(text: &str) -> String {
    let is_plain =
        |c: char| c.is_alphanumeric() || "/._-:".contains(c) || c == std::path::MAIN_SEPARATOR;
    if text.chars().all(is_plain) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
