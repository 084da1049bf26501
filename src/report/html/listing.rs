//! A table as the page shows it: capped, and with its cells made readable.

use std::io;

use bytesize::ByteSize;

use super::words::{count, percent};
use crate::report::Table;
use crate::report::table::{Columns, Kind, Sink};
use crate::report::writers::is_active;

const MOST_ROWS: usize = 50;
/// The members that show before the list is opened.
const FIRST_MEMBERS: usize = 3;
const LONGEST_TEXT: usize = 200;
const LONGEST_LINK: usize = 2000;

pub struct Listing {
    pub table: Table,
    pub rows: Vec<Row>,
    pub total: usize,
    origin: String,
}

pub struct Row {
    pub cells: Vec<Cell>,
    members: Vec<Vec<Cell>>,
    total_members: usize,
}

pub struct Cell {
    pub label: String,
    pub kind: Kind,
    pub text: String,
    pub link: Option<String>,
}

impl Listing {
    /// URLs that start with `origin` are shown without it.
    pub fn new(table: Table, origin: &str) -> Self {
        Self {
            table,
            rows: Vec::new(),
            total: 0,
            origin: origin.into(),
        }
    }

    pub fn headings(&self) -> Vec<(String, Kind)> {
        let columns = self.table.columns().0.iter();
        let mut headings = Vec::from_iter(columns.map(|&(name, kind)| (label(name), kind)));
        headings.extend(self.members_heading().map(|name| (name, Kind::Text)));
        headings
    }

    pub fn members_heading(&self) -> Option<String> {
        let (first, _) = self.table.columns().1.first()?;
        Some(label(match self.table {
            Table::Redirects => "chain",
            _ => first,
        }))
    }

    /// Whether a row or a member is left out.
    pub fn is_capped(&self) -> bool {
        self.total > self.rows.len() || self.rows.iter().any(|row| row.left_out() > 0)
    }

    fn cells(&self, columns: Columns, texts: Vec<String>) -> Vec<Cell> {
        let cell = |(&(name, kind), text): (_, String)| {
            let is_link = kind == Kind::Url
                && text.len() <= LONGEST_LINK
                && (text.starts_with("http://") || text.starts_with("https://"));
            Cell {
                label: label(name),
                kind,
                text: self.readable(kind, &text),
                link: is_link.then_some(text),
            }
        };
        columns.iter().zip(texts).map(cell).collect()
    }

    fn readable(&self, kind: Kind, text: &str) -> String {
        let path = text.strip_prefix(&self.origin);
        let text = match (kind, text.parse(), text.parse()) {
            (Kind::Count, Ok(number), _) => return count(number),
            (Kind::Size, Ok(bytes), _) => return ByteSize(bytes).to_string(),
            (Kind::Rate, _, Ok(share)) => return percent(share),
            (Kind::Url, ..) => path.filter(|path| path.starts_with('/')).unwrap_or(text),
            _ => text,
        };
        let mut chars = (text.chars()).map(|c| if is_active(c) { '\u{fffd}' } else { c });
        let mut shown: String = chars.by_ref().take(LONGEST_TEXT).collect();
        shown.extend(chars.next().map(|_| '…'));
        shown
    }
}

impl Row {
    pub fn first_members(&self) -> &[Vec<Cell>] {
        self.split().0
    }

    pub fn more_members(&self) -> &[Vec<Cell>] {
        self.split().1
    }

    /// The members after the first ones, whether or not the page has room for them.
    pub fn more(&self) -> usize {
        self.total_members - self.first_members().len()
    }

    pub fn left_out(&self) -> usize {
        self.total_members - self.members.len()
    }

    /// Folding one line away would save nothing.
    fn split(&self) -> (&[Vec<Cell>], &[Vec<Cell>]) {
        match self.members.len() > FIRST_MEMBERS + 1 {
            true => self.members.split_at(FIRST_MEMBERS),
            false => (&self.members, &[]),
        }
    }
}

impl Sink for Listing {
    fn rows<'a, T>(&mut self, all: &'a [T]) -> &'a [T] {
        self.total = all.len();
        &all[..all.len().min(MOST_ROWS)]
    }

    fn group<'a, T>(&mut self, cells: Vec<String>, members: &'a [T]) -> io::Result<&'a [T]> {
        self.rows.push(Row {
            cells: self.cells(self.table.columns().0, cells),
            members: Vec::new(),
            total_members: members.len(),
        });
        let most = match self.table {
            Table::Merged => 2,
            Table::Broken => 200,
            _ => 25,
        };
        Ok(&members[..members.len().min(most)])
    }

    fn member(&mut self, cells: Vec<String>) -> io::Result<()> {
        let cells = self.cells(self.table.columns().1, cells);
        if let Some(row) = self.rows.last_mut() {
            row.members.push(cells);
        }
        Ok(())
    }
}

fn label(column: &str) -> String {
    match column {
        "bytes" => "size".into(),
        other => other.replace('_', " ").replace("url", "URL"),
    }
}
