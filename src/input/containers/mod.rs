//! From a file's bytes to rows of text. Its first bytes say what kind of file it is.

mod json;
mod warc;
#[cfg(feature = "workbooks")]
mod workbook;

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::Problem;

pub(super) type Source = Box<dyn Read + Send>;

/// What may be left over after a row, such as a comma and an indent.
const FEW_BYTES: usize = 16;
const BUFFER_BYTES: usize = 64 << 10;
/// A file may be packed again on its way, but a file that unpacks to itself must not go on for ever.
const MOST_LAYERS: usize = 4;
/// As far as the first element of a JSON document is looked for.
const LONGEST_OPENING: usize = 1024;

#[derive(Clone, Copy)]
enum Kind {
    Gzip,
    Zstd,
    Warc,
    Workbook,
    /// What it is, and what to do.
    Refused(&'static str),
}

const PACKED: Kind =
    Kind::Refused("compressed, and not with gzip or zstd; unpack it first, or through a pipe");

#[rustfmt::skip]
const SIGNATURES: &[(&[u8], Kind)] = &[
    (b"\x1f\x8b", Kind::Gzip),
    (b"\x28\xb5\x2f\xfd", Kind::Zstd),
    // A skippable frame, with which pzstd begins.
    (b"\x50\x2a\x4d\x18", Kind::Zstd),
    (b"WARC/1.", Kind::Warc),
    (b"WARC/0.", Kind::Warc),
    (b"PK\x03\x04", Kind::Workbook),
    (b"\xd0\xcf\x11\xe0", Kind::Workbook),
    (b"PAR1", Kind::Refused("Parquet; pipe its column in, as with: duckdb -csv -c \"select url from 'list.parquet'\" | bloomcrawl dedup")),
    (b"%PDF-", Kind::Refused("a PDF; save its URLs as plain text, one a line")),
    (b"{\\rtf", Kind::Refused("rich text (RTF); save it as plain text")),
    (b"SQLite format 3", Kind::Refused("an SQLite database; pipe its column in with sqlite3")),
    (b"\xfd7zXZ", PACKED),
    (b"7z\xbc\xaf", PACKED),
    (b"BZh", PACKED),
    (b"\x04\x22\x4d\x18", PACKED),
];

/// Unpacks a list, and turns a document that has no lines into lines. `is_table` is set if the text is
/// known to have columns.
#[cfg_attr(not(feature = "workbooks"), expect(unused_variables))]
pub(super) fn open(mut source: Source, is_table: &mut bool) -> Result<Source, Problem> {
    for _ in 0..MOST_LAYERS {
        let may_go_on = |start: &[u8]| {
            let is_begun =
                |signature: &[u8]| signature.len() > start.len() && signature.starts_with(start);
            SIGNATURES.iter().any(|(signature, _)| is_begun(signature))
        };
        let start = peek(&mut source, may_go_on)?;
        let known = SIGNATURES
            .iter()
            .find(|(signature, _)| start.starts_with(signature));
        source = match known.map(|&(_, kind)| kind) {
            None => return text(source),
            Some(Kind::Gzip) => Box::new(MultiGzDecoder::new(source)),
            Some(Kind::Zstd) => {
                let mut decoder = zstd::Decoder::new(source)?;
                decoder.window_log_max(if usize::BITS == 64 { 31 } else { 30 })?;
                Box::new(decoder)
            }
            Some(Kind::Warc) => return Ok(rows(source, warc::next_url)),
            #[cfg(feature = "workbooks")]
            Some(Kind::Workbook) => {
                let (csv, has_columns) = workbook::to_csv(source)?;
                *is_table = has_columns;
                return Ok(Box::new(Cursor::new(csv)));
            }
            #[cfg(not(feature = "workbooks"))]
            Some(Kind::Workbook) => {
                return Err(Problem::NotAList(
                    "a workbook or a zip archive, and this build lacks the feature `workbooks`",
                ));
            }
            Some(Kind::Refused(what)) => return Err(Problem::NotAList(what)),
        };
    }
    Err(Problem::NotAList(
        "compressed many times over; unpack it first",
    ))
}

/// Follows a byte-order mark. All other bytes pass as they are.
fn text(source: Source) -> Result<Source, Problem> {
    let mut text: Source = Box::new(
        DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(source),
    );
    let start = peek(&mut text, |start| {
        start.len() < LONGEST_OPENING && json::is_document(start).is_none()
    })?;
    Ok(match json::is_document(&start) {
        Some(true) => {
            let mut elements = json::Elements::default();
            rows(text, move |input, row| elements.next_row(input, row))
        }
        _ => text,
    })
}

/// The first bytes, which stay in the source. No more are waited for than `needs_more` asks, as a pipe may be slow.
fn peek(source: &mut Source, needs_more: impl Fn(&[u8]) -> bool) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    while needs_more(&start) && source.by_ref().take(1).read_to_end(&mut start)? > 0 {}
    let rest = std::mem::replace(source, Box::new(io::empty()));
    *source = Box::new(Cursor::new(start.clone()).chain(rest));
    Ok(start)
}

/// The rows that `next_row` makes of a source. It appends a row or nothing, and says whether there may be more.
fn rows(
    source: Source,
    next_row: impl FnMut(&mut BufReader<Source>, &mut Vec<u8>) -> io::Result<bool> + Send + 'static,
) -> Source {
    Box::new(Rows {
        input: BufReader::with_capacity(BUFFER_BYTES, source),
        next_row,
        ready: Cursor::default(),
        fault: None,
    })
}

struct Rows<F> {
    input: BufReader<Source>,
    next_row: F,
    ready: Cursor<Vec<u8>>,
    /// It is held back until the rows before it have been read.
    fault: Option<io::Error>,
}

impl<F: FnMut(&mut BufReader<Source>, &mut Vec<u8>) -> io::Result<bool>> Read for Rows<F> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.ready.fill_buf()?.is_empty() {
            let mut rows = Vec::new();
            // Rows are gathered only while that needs no wait for more input.
            while self.fault.is_none()
                && (rows.is_empty()
                    || rows.len() < BUFFER_BYTES && self.input.buffer().len() > FEW_BYTES)
            {
                match (self.next_row)(&mut self.input, &mut rows) {
                    Ok(true) => {}
                    Ok(false) => break,
                    Err(fault) => self.fault = Some(fault),
                }
            }
            if let Some(fault) = self.fault.take_if(|_| rows.is_empty()) {
                return Err(fault);
            }
            self.ready = Cursor::new(rows);
        }
        self.ready.read(into)
    }
}

fn invalid(why: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why.into())
}

fn write_csv_row(cells: impl IntoIterator<Item: AsRef<[u8]>>, out: &mut Vec<u8>) -> io::Result<()> {
    let mut writer = csv::WriterBuilder::new()
        .buffer_capacity(256)
        .from_writer(out);
    writer.write_record(cells)?;
    writer.flush()
}
