//! The sheet of a workbook that holds the URLs, as CSV.

use std::io::{Cursor, Read};

use calamine::{Data, Reader, SheetType, SheetVisible, Sheets};

use super::{Source, write_csv_row};
use crate::input::seed::url_weight;
use crate::input::{Problem, shown};

/// A sheet has at most a million rows. This is the limit for the file, and for a sheet as text.
const LARGEST: u64 = 512 << 20;

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

/// The text, and whether it has several columns.
pub(super) fn to_csv(source: Source) -> Result<(Vec<u8>, bool), Problem> {
    let mut bytes = Vec::new();
    if source.take(LARGEST + 1).read_to_end(&mut bytes)? as u64 > LARGEST {
        return Err(Problem::TooLarge(LARGEST));
    }
    // The library panics on some damaged files.
    std::panic::catch_unwind(|| choose_sheet(&bytes)).unwrap_or(Err(unreadable(())))
}

fn unreadable<E>(_: E) -> Problem {
    Problem::NotAList(
        "a zip archive, an Office document, or a workbook that is damaged or has a password; unpack it, or save the sheet as CSV",
    )
}

fn choose_sheet(bytes: &[u8]) -> Result<(Vec<u8>, bool), Problem> {
    let mut workbook =
        calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(unreadable)?;
    let mut with_urls = Vec::new();
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible {
            let mut csv = read_sheet(&mut workbook, &sheet.name, 0)?;
            // Rows of unequal width would not be taken for a table.
            if csv.has_url && csv.has_widened {
                csv = read_sheet(&mut workbook, &sheet.name, csv.width)?;
            }
            with_urls.extend(csv.has_url.then_some((sheet.name, csv)));
        }
    }
    if with_urls.len() > 1 {
        let names = with_urls
            .iter()
            .map(|(name, _)| format!("\"{}\"", shown(name.as_bytes())));
        return Err(Problem::SeveralSheets(names.collect()));
    }
    let none = Problem::NotAList("a workbook in which no cell shows a URL");
    with_urls
        .pop()
        .map(|(_, csv)| (csv.text, csv.width > 1))
        .ok_or(none)
}

fn read_sheet(workbook: &mut Workbook, name: &str, width: usize) -> Result<Csv, Problem> {
    let mut csv = Csv {
        width,
        ..Csv::default()
    };
    if let Sheets::Xlsx(workbook) = workbook {
        // As a range, one stray cell in the far corner would take gigabytes.
        let mut cells = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
        while let Some(cell) = cells.next_cell().map_err(unreadable)? {
            let (row, column) = cell.get_position();
            csv.push(
                row as usize,
                column as usize,
                &cell.get_value().clone().into(),
            )?;
        }
    } else {
        let range = workbook.worksheet_range(name).map_err(unreadable)?;
        range
            .used_cells()
            .try_for_each(|(row, column, value)| csv.push(row, column, value))?;
    }
    csv.finish()
}

/// A sheet on its way to text. Cells come in order of rows.
#[derive(Default)]
struct Csv {
    text: Vec<u8>,
    has_url: bool,
    row: usize,
    cells: Vec<String>,
    /// The width of the widest row so far, which later rows are filled up to.
    width: usize,
    has_widened: bool,
}

impl Csv {
    const MOST_COLUMNS: usize = 16_384;

    fn push(&mut self, row: usize, column: usize, value: &Data) -> Result<(), Problem> {
        if *value == Data::Empty || column >= Self::MOST_COLUMNS {
            return Ok(());
        }
        if row != self.row {
            self.end_row()?;
            self.row = row;
        }
        self.has_widened |= column >= self.width && !self.text.is_empty();
        self.width = self.width.max(column + 1);
        self.cells.resize(self.width, String::new());
        self.cells[column] = match value {
            Data::DateTime(time) if time.is_datetime() => {
                let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
                let date = format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}");
                date.trim_end_matches(" 00:00:00").into()
            }
            _ => value.to_string(),
        };
        self.has_url = self.has_url || url_weight(self.cells[column].as_bytes()) > 0;
        Ok(())
    }

    fn end_row(&mut self) -> Result<(), Problem> {
        match &self.cells[..] {
            [] => {}
            // In a list of one column, quotes would be taken for part of the URL.
            [only] => self
                .text
                .extend([only.replace(['\r', '\n'], " ").as_bytes(), b"\n"].concat()),
            cells => write_csv_row(cells, &mut self.text)?,
        }
        self.cells.clear();
        match self.text.len() as u64 > LARGEST {
            true => Err(Problem::TooLarge(LARGEST)),
            false => Ok(()),
        }
    }

    fn finish(mut self) -> Result<Self, Problem> {
        self.end_row().map(|()| self)
    }
}
