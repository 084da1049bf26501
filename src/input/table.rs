//! CSV and its kin: which separator, which row is the header, and which column holds the URLs.
//!
//! Commas and semicolons are legal in URLs, so a general sniffer takes many plain lists for tables.
//! Here a separator counts only if it leaves a column of URLs and something shows that it was meant.

use std::cmp::Reverse;
use std::io::Read;
use std::ops::Range;

use csv::{ByteRecord, ReaderBuilder};

use super::seed::url_weight;
use super::text::{content_lines, ended_lines, is_comment};
use super::{Flaw, Problem, shown};

/// Of two that fit equally, the earlier is the less likely to be part of a URL.
const SEPARATORS: [u8; 4] = *b"\t|;,";
/// What people call a column of URLs, the surest first. A `*` stands for any start, as in `target_url`.
const URL_NAMES: [&str; 13] = [
    "url", "urls", "uri", "address", "link", "links", "loc", "website", "site", "seed", "seeds",
    "*url", "domain",
];

#[derive(Clone, Debug)]
pub(super) struct Table {
    pub separator: u8,
    column: usize,
    /// The header's place in the text, and its number of cells. What is above it is a title.
    pub header: Option<(Range<usize>, usize)>,
}

/// Calls `each` with every whole record of `text` and its place there, without line breaks around
/// it. Returns where the unfinished record, if any, starts.
pub(super) fn split(
    text: &[u8],
    separator: u8,
    mut each: impl FnMut(Range<usize>, &ByteRecord),
) -> usize {
    // The reader takes the end of its input for the end of a record. With one byte more, the
    // record that reaches the end is always the unfinished one.
    let mut reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.chain(&b"."[..]));
    let is_break = |byte: &&u8| matches!(byte, b'\r' | b'\n');
    let mut cells = ByteRecord::new();
    let mut start = 0;
    loop {
        start += text[start..].iter().take_while(is_break).count();
        let read = reader.read_byte_record(&mut cells);
        let next = reader.position().byte() as usize;
        if !matches!(read, Ok(true)) || next > text.len() {
            return start;
        }
        let end = next - text[start..next].iter().rev().take_while(is_break).count();
        if filled_cells(&cells) > 0 {
            each(start..end, &cells);
        }
        start = next;
    }
}

/// The number of cells, less the empty ones at the end.
fn filled_cells(cells: &ByteRecord) -> usize {
    cells.len()
        - cells
            .iter()
            .rev()
            .take_while(|cell| cell.trim_ascii().is_empty())
            .count()
}

/// A cell without its padding. Quotes that follow a space are left in place by the CSV reader.
pub(super) fn bare(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'"', inner @ .., b'"'] => inner,
        cell => cell,
    }
}

fn records(sample: &[u8], separator: u8) -> Vec<(Range<usize>, ByteRecord)> {
    let mut all = Vec::new();
    split(sample, separator, |place, cells| {
        all.push((place, cells.clone()))
    });
    all
}

impl Table {
    pub fn value<'a>(&self, cells: &'a ByteRecord) -> Result<&'a [u8], Flaw> {
        match &self.header {
            Some((_, width)) if filled_cells(cells) > *width => Err(Flaw::ExtraCells),
            _ => Ok(cells.get(self.column).map_or(&[], bare)),
        }
    }

    /// The table whose header has a cell of this name, in any letter case.
    pub fn with_column(sample: &[u8], name: &str) -> Result<Option<Self>, Problem> {
        let lower = name.to_lowercase();
        let is_named = |cell: &[u8]| String::from_utf8_lossy(bare(cell)).to_lowercase() == lower;
        let headers = SEPARATORS.into_iter().flat_map(|separator| {
            let rows = records(sample, separator).into_iter();
            rows.filter(|(_, cells)| cells.iter().any(is_named))
                .map(move |row| (separator, row))
        });
        // A title may consist of the same word, so a row of several cells comes first.
        let best = headers.min_by_key(|(_, (place, cells))| {
            (filled_cells(cells) < 2, place.start, Reverse(cells.len()))
        });
        let Some((separator, (place, cells))) = best else {
            return Ok(None);
        };
        let mut columns: Vec<usize> = (0..cells.len())
            .filter(|&at| is_named(&cells[at]))
            .collect();
        if columns
            .iter()
            .any(|&at| bare(&cells[at]) == name.as_bytes())
        {
            columns.retain(|&at| bare(&cells[at]) == name.as_bytes());
        }
        match columns[..] {
            [column] => Ok(Some(Self {
                separator,
                column,
                header: Some((place, cells.len())),
            })),
            _ => Err(Problem::SeveralColumns(
                columns
                    .iter()
                    .map(|at| format!("column {}", at + 1))
                    .collect(),
            )),
        }
    }

    /// The table that the sample begins, or `None` for a plain list. `expected` says that the
    /// file is named as a table.
    pub fn detect(sample: &[u8], expected: bool) -> Result<Option<Self>, Problem> {
        let guesses = SEPARATORS
            .into_iter()
            .filter(|separator| sample.contains(separator))
            .filter_map(|separator| Guess::new(sample, separator, expected));
        match guesses.min_by_key(|guess| Reverse(guess.merit)) {
            Some(guess) => guess.table.map(Some),
            None => Ok(Self::single_column(sample)),
        }
    }

    /// A list under a header such as "URL". Its commas belong to the URLs.
    fn single_column(sample: &[u8]) -> Option<Self> {
        if url_weight(content_lines(sample).next()?) > 0 {
            return None;
        }
        let rows = records(sample, b'\t');
        let mut above = rows
            .into_iter()
            .take_while(|(_, cells)| url_weight(&cells[0]) == 0);
        let (place, _) = above.find(|(_, cells)| name_rank(bare(&cells[0])) < URL_NAMES.len())?;
        Some(Self {
            separator: b'\t',
            column: 0,
            header: Some((place, 1)),
        })
    }
}

/// The reading of a sample under one separator.
struct Guess {
    table: Result<Table, Problem>,
    /// Whether it has a header, then the rows that have a URL and the usual width.
    merit: (bool, usize),
}

impl Guess {
    fn new(sample: &[u8], separator: u8, expected: bool) -> Option<Self> {
        let rows = records(sample, separator);
        let has_url = |cells: &ByteRecord| cells.iter().any(|cell| url_weight(cell) > 0);
        let is_data = |(place, cells): &&(Range<usize>, ByteRecord)| {
            has_url(cells) && !sample[place.clone()].starts_with(b"# ")
        };
        let data: Vec<_> = rows.iter().filter(is_data).collect();
        let mut widths: Vec<usize> = data.iter().map(|(_, cells)| cells.len()).collect();
        widths.sort_unstable();
        let width = *widths.get(widths.len().checked_sub(1)? / 2)?;

        // A title may mention a URL, but it does not fill a row as the data does.
        let fullest = data
            .iter()
            .map(|(_, cells)| filled_cells(cells).min(width))
            .max()?;
        // Nor is it data if an empty row and then the first header follow it.
        let is_header = |cells: &ByteRecord| {
            !has_url(cells)
                && cells
                    .iter()
                    .any(|cell| name_rank(bare(cell)) < URL_NAMES.len())
        };
        let title_end = rows
            .iter()
            .take(10)
            .position(|(_, cells)| is_header(cells))
            .and_then(|at| {
                let gap = rows[at.checked_sub(1)?].0.end..rows[at].0.start;
                (ended_lines(&sample[gap.clone()]).count() > 1).then_some(gap.end)
            });
        let first = data
            .iter()
            .find(|(place, cells)| {
                Some(place.start) > title_end && filled_cells(cells) * 2 > fullest
            })?
            .0
            .start;
        let above = rows.iter().take_while(|(place, _)| place.start < first);
        let lone_name = above
            .clone()
            .any(|(_, cells)| cells.len() == 1 && name_rank(bare(&cells[0])) < URL_NAMES.len());
        let header = above
            .filter(|(place, cells)| {
                cells.len() >= width.max(2)
                    && (!is_comment(&sample[place.clone()]) || bare(&cells[0]) == b"#")
            })
            .filter(|(_, cells)| {
                width > 1
                    || cells
                        .iter()
                        .any(|cell| name_rank(bare(cell)) < URL_NAMES.len())
            })
            .min_by_key(|(place, cells)| {
                (
                    cells.iter().map(|cell| name_rank(bare(cell))).min(),
                    Reverse(filled_cells(cells)),
                    place.start,
                )
            });

        let meant = header.is_some()
            || width > 1
                && (expected && !lone_name
                    || separator == b'\t'
                    || !mostly_whole_urls(sample, separator));
        if !meant {
            return None;
        }
        let body_start = header.map_or(0, |(place, _)| place.end);
        let body = || {
            data.iter()
                .filter(|(place, _)| place.start >= body_start)
                .map(|(_, cells)| cells)
        };
        let mut columns: Vec<Candidate> = Vec::new();
        for (at, cell) in body().flat_map(|cells| cells.iter().enumerate()) {
            if at == columns.len() {
                let name = header
                    .and_then(|(_, cells)| cells.get(at))
                    .map_or(&[][..], bare);
                columns.push(Candidate {
                    name: name.to_vec(),
                    weight: 0,
                });
            }
            columns[at].weight += url_weight(cell);
        }
        let table = choose(&columns).map(|column| Table {
            separator,
            column,
            header: header.map(|(place, cells)| (place.clone(), cells.len())),
        });
        Some(Self {
            table,
            merit: (
                header.is_some(),
                body().filter(|cells| cells.len() == width).count(),
            ),
        })
    }
}

/// Whether the lines are URLs as they stand, with no sign that the separator ends them.
fn mostly_whole_urls(sample: &[u8], separator: u8) -> bool {
    let is_whole = |line: &&[u8]| {
        let cut = line.ends_with(&[separator])
            || line
                .windows(2)
                .any(|pair| pair == [separator, b' '] || pair == [separator, b'"']);
        !cut && url_weight(line) > 0
    };
    let split_lines = || content_lines(sample).filter(|line| line.contains(&separator));
    split_lines().filter(is_whole).count() * 2 >= split_lines().count()
}

/// A column or a field that may hold the URLs.
pub(super) struct Candidate {
    pub name: Vec<u8>,
    /// The sum of [`url_weight`] over the sample.
    pub weight: usize,
}

impl Candidate {
    pub fn has_known_name(&self) -> bool {
        name_rank(&self.name) < URL_NAMES.len()
    }
}

fn name_rank(name: &[u8]) -> usize {
    let name = name.to_ascii_lowercase();
    let known = URL_NAMES
        .iter()
        .position(|known| match known.strip_prefix('*') {
            Some(end) => {
                name.ends_with(end.as_bytes()) && !name.contains(&b'/') && !name.starts_with(b"#")
            }
            None => name == known.as_bytes(),
        });
    known.unwrap_or(URL_NAMES.len())
}

/// The candidate with clearly the most URLs or, among those that come close, the surest name.
pub(super) fn choose(candidates: &[Candidate]) -> Result<usize, Problem> {
    let most = candidates
        .iter()
        .map(|candidate| candidate.weight)
        .max()
        .unwrap_or(0);
    let rank = |at: &usize| name_rank(&candidates[*at].name);
    let contends = |at: &usize| {
        let weight = candidates[*at].weight;
        weight * 2 > most || weight > 0 && rank(at) == 0
    };
    let mut best: Vec<usize> = (0..candidates.len()).filter(contends).collect();
    let surest = best.iter().map(rank).min();
    best.retain(|at| Some(rank(at)) == surest);
    let describe = |&at: &usize| match &candidates[at].name[..] {
        [] => format!("column {}", at + 1),
        name => format!("\"{}\"", shown(name)),
    };
    match best[..] {
        [] => Err(Problem::NoUrlField),
        [only] => Ok(only),
        _ => Err(Problem::SeveralColumns(
            best.iter().take(8).map(describe).collect(),
        )),
    }
}
