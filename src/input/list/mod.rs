//! A list as a stream of rows, in batches that keep the rows' bytes.

mod detect;

use std::fs::File;
use std::io::{self, Read};
use std::mem;
use std::path::Path;

use memchr::memchr2;

use super::ahead::Ahead;
use super::cdx::{self, Cdx};
use super::table::{self, Table};
use super::text::{self, MAX_ROW_BYTES, ended_lines};
use super::{Batch, InputError, Problem, containers, json, shown};

/// One read, and so about one batch. Small enough to stay in the processor's cache.
const READ_BYTES: usize = 64 << 10;

/// Where the URL is in each row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Format {
    /// Each line is one URL, whatever it holds.
    Lines,
    /// In the CSV column or JSON field of this name.
    Named(String),
    /// Wherever the first 64 KiB show it to be.
    Detect,
}

/// Whether a list's rows may arrive slowly. That holds for standard input, `-`, whatever is behind it.
pub fn is_pipe(path: &Path) -> bool {
    path == Path::new("-") || !path.is_file()
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let name = path.to_string_lossy().to_ascii_lowercase();
    name.trim_end_matches(".gz")
        .trim_end_matches(".zst")
        .rsplit_once('.')
        .is_some_and(|(_, last)| extensions.contains(&last))
}

enum Layout {
    /// Each line is taken as it is.
    Lines,
    /// A table of one column, without a header.
    Urls,
    Table(Table),
    Json {
        field: String,
    },
    Cdx(Cdx),
}

/// An open list. As an iterator it gives each batch as soon as a read completes a row, so a slow
/// pipe is never waited on for more. It ends after an error.
pub struct List {
    name: String,
    source: Ahead,
    layout: Layout,
    header: Option<Vec<u8>>,
    title_lines: usize,
    /// Text that is read but in no batch yet. It starts on line `line`.
    pending: Vec<u8>,
    line: u64,
    /// The last batch ended in CR, so an LF that comes next belongs to it.
    after_cr: bool,
    ended: bool,
    bytes_read: u64,
    most_bytes: u64,
    /// What ends the list after the batch that was just given.
    stop: Option<Problem>,
}

impl List {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path, format: &Format) -> Result<Self, InputError> {
        if path == Path::new("-") {
            return Self::from_reader("standard input", io::stdin(), format);
        }
        let name = path.to_string_lossy();
        match File::open(path) {
            Ok(file) => Self::from_reader(&name, file, format),
            Err(error) => Err(InputError {
                list: shown(name.as_bytes()),
                problem: Problem::Read(error),
            }),
        }
    }

    /// Reads a list from anywhere. `name` appears in errors, and its extension is a hint.
    pub fn from_reader(
        name: &str,
        reader: impl Read + Send + 'static,
        format: &Format,
    ) -> Result<Self, InputError> {
        let mut is_table = has_extension(Path::new(name), &["csv", "tsv"]);
        let name = shown(name.as_bytes());
        let open = move |name: &String| {
            let mut list = Self {
                name: name.clone(),
                source: Ahead::new(containers::open(Box::new(reader), &mut is_table)?)?,
                layout: Layout::Lines,
                header: None,
                title_lines: 0,
                pending: Vec::new(),
                line: 1,
                after_cr: false,
                ended: false,
                stop: None,
                bytes_read: 0,
                most_bytes: u64::MAX,
            };
            let first_line = list.read_lines();
            text::refuse_binary(&list.pending).and(first_line)?;
            list.layout = match format {
                Format::Lines => Layout::Lines,
                Format::Named(column) => list.find_named(column)?,
                Format::Detect => list.detect(is_table)?,
            };
            list.take_header();
            Ok(list)
        };
        open(&name).map_err(|problem| InputError {
            list: name,
            problem,
        })
    }

    /// The file's name, or "standard input", safe to print.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A table's header row or an index's legend, without its line ending.
    pub fn header(&self) -> Option<&[u8]> {
        self.header.as_deref()
    }

    /// The number of lines with text above the header, which are in no batch.
    pub fn title_lines(&self) -> usize {
        self.title_lines
    }

    /// Ends the list with an error once it has given more than `bytes` of text.
    pub fn stop_after(&mut self, bytes: u64) {
        self.most_bytes = bytes;
    }

    /// Reads until one more line has ended. The end of the input ends a line too.
    fn read_lines(&mut self) -> Result<(), Problem> {
        let mut filled = self.pending.len();
        let outcome = loop {
            if filled > MAX_ROW_BYTES {
                break Err(Problem::RowTooLong(self.line));
            }
            // Buffers of one size are the ones that an allocator reuses best.
            self.pending
                .resize((filled + READ_BYTES / 2).max(READ_BYTES), 0);
            match self.source.read(&mut self.pending[filled..]) {
                Ok(0) => {
                    self.pending[filled] = b'\n';
                    filled += 1;
                    self.ended = true;
                    break Ok(());
                }
                Ok(count) => {
                    filled += count;
                    self.bytes_read += count as u64;
                    if self.bytes_read > self.most_bytes {
                        break Err(Problem::TooLarge(self.most_bytes));
                    }
                    if memchr2(b'\n', b'\r', &self.pending[filled - count..filled]).is_some() {
                        break Ok(());
                    }
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => break Err(Problem::Read(error)),
            }
        };
        self.pending.truncate(filled);
        outcome
    }

    fn take_header(&mut self) {
        if let Layout::Cdx(_) = self.layout {
            let first = ended_lines(&self.pending)
                .next()
                .map(|(line, _)| &self.pending[line]);
            self.header = first
                .filter(|line| cdx::is_legend(line.trim_ascii()))
                .map(Vec::from);
        }
        if let Layout::Table(Table {
            header: Some((place, _)),
            ..
        }) = &self.layout
        {
            let above = &self.pending[..place.start];
            self.title_lines = ended_lines(above)
                .filter(|(line, _)| above[line.clone()].iter().any(u8::is_ascii_alphanumeric))
                .count();
            self.header = Some(self.pending[place.clone()].to_vec());
            self.line += ended_lines(&self.pending[..place.end]).count() as u64;
            self.pending.drain(..place.end);
        }
    }

    /// Moves the whole rows of `pending` into a batch.
    fn split(&mut self) -> Batch {
        let mut text = mem::take(&mut self.pending);
        if !text.is_empty() && mem::take(&mut self.after_cr) && text[0] == b'\n' {
            text.remove(0);
        }
        let mut batch = Batch::starting_on(self.line, matches!(self.layout, Layout::Urls));
        let mut used = 0;
        if let Layout::Table(table) = &self.layout {
            let mut advance = |to: usize| {
                self.line += ended_lines(&text[mem::replace(&mut used, to)..to]).count() as u64;
                self.line
            };
            let unfinished = table::split(&text, table.separator, |place, cells| {
                batch.push_decoded(advance(place.start), place, table.value(cells));
            });
            advance(unfinished);
        } else {
            for (place, next) in ended_lines(&text) {
                let row = text::without_bom(&text[place.clone()]).trim_ascii();
                match &self.layout {
                    _ if row.is_empty() => {}
                    Layout::Json { .. } if text::is_comment(row) => {}
                    Layout::Json { field } => {
                        let value = json::value(row, field).map(Option::unwrap_or_default);
                        batch.push_decoded(
                            self.line,
                            place,
                            value.as_deref().map(str::as_bytes).map_err(|flaw| *flaw),
                        );
                    }
                    Layout::Cdx(_) if cdx::is_legend(row) || text::is_comment(row) => {}
                    Layout::Cdx(cdx) => batch.push_decoded(
                        self.line,
                        place,
                        cdx.value(row).as_deref().map_err(|flaw| *flaw),
                    ),
                    _ => batch.push_whole(self.line, place),
                }
                self.line += 1;
                used = next;
            }
        }
        if used > 0 {
            self.after_cr = used == text.len() && text.ends_with(b"\r");
        }
        self.pending = text[used..].to_vec();
        batch.finish(text)
    }

    /// Like `next`, for a reader that cannot pass over a row: the first flawed row ends the list
    /// with an error, after the rows before it.
    pub fn next_sound(&mut self) -> Option<Result<Batch, InputError>> {
        let mut batch = self.next()?;
        if let Ok(batch) = &mut batch {
            self.stop = batch
                .cut_at_flaw()
                .map(|(line, flaw)| Problem::BadRow { line, flaw });
        }
        Some(batch)
    }

    fn next_batch(&mut self) -> Result<Option<Batch>, Problem> {
        self.stop.take().map_or(Ok(()), Err)?;
        loop {
            let batch = self.split();
            if batch.rows().len() > 0 {
                return Ok(Some(batch));
            }
            match (self.ended, self.pending.is_empty()) {
                (true, true) => return Ok(None),
                (true, false) => return Err(Problem::UnclosedQuote(self.line)),
                (false, _) => self.read_lines()?,
            }
        }
    }
}

impl Iterator for List {
    type Item = Result<Batch, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.next_batch().map_err(|problem| {
            self.ended = true;
            self.pending.clear();
            InputError {
                list: self.name.clone(),
                problem,
            }
        });
        batch.transpose()
    }
}
