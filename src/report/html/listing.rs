//! A table as the page shows it: with its cells made readable.

use std::io;

use bytesize::ByteSize;

use crate::numbers::{percent, thousands as count};
use crate::report::Table;
use crate::report::table::{Columns, Kind, Sink};
use crate::report::writers::is_active;

/// As many rows as are in the page at a time.
pub const PAGE_ROWS: usize = 50;
/// What a file holds of one table. A browser handles that much well.
pub const MOST_ROWS: usize = 50_000;
const MOST_MEMBERS: usize = 250_000;
/// The members that show before the list is opened.
const FIRST_MEMBERS: usize = 3;
const LONGEST_TEXT: usize = 300;
const LONGEST_LINK: usize = 2000;

pub struct Listing {
    pub table: Table,
    pub rows: Vec<Row>,
    pub total: usize,
    origin: String,
    /// How many more rows and members it takes.
    room: (usize, usize),
}

pub struct Row {
    pub cells: Vec<Cell>,
    members: Vec<Vec<Cell>>,
    total_members: usize,
    /// For a page, what `explain` says of it.
    pub details: Vec<(&'static str, Vec<String>)>,
}

pub struct Cell {
    pub label: String,
    pub kind: Kind,
    pub text: String,
    pub link: Option<String>,
    /// What it is sorted by, if it is a number that is written in another form.
    pub value: Option<String>,
    /// It names a page that has the link.
    pub is_source: bool,
}

impl Listing {
    /// URLs that start with `origin` are shown without it.
    pub fn new(table: Table, origin: &str, most_rows: usize) -> Self {
        Self {
            table,
            rows: Vec::new(),
            total: 0,
            origin: origin.into(),
            room: (most_rows, (most_rows * 50).min(MOST_MEMBERS)),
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

    /// The rows that show at first, and the others.
    pub fn split(&self) -> (&[Row], &[Row]) {
        self.rows.split_at(self.rows.len().min(PAGE_ROWS))
    }

    /// Whether it is long enough for a search and pages to be of use.
    pub fn is_long(&self) -> bool {
        self.total > 5 || self.rows.iter().any(|row| row.total_members > PAGE_ROWS)
    }

    pub fn has_sources(&self) -> bool {
        let (own, members) = self.table.columns();
        own.iter()
            .chain(members)
            .any(|(name, _)| *name == "linked_from")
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
                value: matches!(kind, Kind::Size | Kind::Rate).then(|| text.clone()),
                is_source: name == "linked_from",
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
        shown(text)
    }
}

/// Text of a page as it can be shown: short, and with nothing that reorders what is around it.
pub fn shown(text: &str) -> String {
    let mut chars = (text.chars()).map(|c| if is_active(c) { '\u{fffd}' } else { c });
    let mut short: String = chars.by_ref().take(LONGEST_TEXT).collect();
    short.extend(chars.next().map(|_| '…'));
    short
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
        &all[..all.len().min(self.room.0)]
    }

    fn group<'a, T>(&mut self, cells: Vec<String>, members: &'a [T]) -> io::Result<&'a [T]> {
        self.rows.push(Row {
            cells: self.cells(self.table.columns().0, cells),
            members: Vec::new(),
            total_members: members.len(),
            details: Vec::new(),
        });
        let taken = members.len().min(self.room.1.max(FIRST_MEMBERS));
        self.room.1 = self.room.1.saturating_sub(taken);
        Ok(&members[..taken])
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
