//! A table of any size in a temporary file, to be searched, sorted, grouped and paged in little memory.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, SeekFrom, Write};

use foldhash::HashMap;
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::listing::{Listing, PAGE_ROWS};
use crate::report::Table;
use crate::report::table::{Kind, Sink};

/// A row is a line of cells, and each of its members follows it on that line.
const CELL: u8 = 0x1f;
const MEMBER: u8 = 0x1e;
/// A row with more members is continued in another, so that a page of rows stays small.
const MEMBERS_A_ROW: usize = 50;
const MOST_GROUPS: usize = 200_000;

/// Which rows of a table are wanted.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Query {
    search: String,
    sort: Option<usize>,
    descending: bool,
    group: Option<Grouping>,
    /// One of the groups. Without it, they are listed.
    within: Option<String>,
    page: usize,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Grouping {
    Folder,
    Source,
}

pub(super) enum Selection {
    Rows(Listing),
    /// A page of the groups with their sizes, and how many there are.
    Groups(Vec<(String, usize)>, usize),
}

pub(super) struct Spool {
    table: Table,
    file: BufWriter<File>,
    /// The last row's own cells, and how many members it has been given.
    row: (Vec<String>, usize),
}

/// What a row is sorted by.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum SortKey {
    Ascending(Vec<u8>),
    Descending(Reverse<Vec<u8>>),
}

impl Spool {
    pub fn new(table: Table) -> io::Result<Self> {
        Ok(Self {
            table,
            file: BufWriter::with_capacity(1 << 16, tempfile::tempfile()?),
            row: Default::default(),
        })
    }

    pub fn select(&mut self, query: &Query, origin: &str) -> io::Result<Selection> {
        let search = RegexBuilder::new(&regex::escape(query.search.trim()))
            .case_insensitive(true)
            .build()
            .map_err(io::Error::other)?;
        let first = query.page.saturating_mul(PAGE_ROWS);
        if let (Some(grouping), None) = (query.group, &query.within) {
            let mut sizes = HashMap::<Vec<u8>, usize>::default();
            self.each_match(&search, |table, _, row| {
                for name in grouping.names(table, row) {
                    let has_room = sizes.len() < MOST_GROUPS;
                    match sizes.get_mut(name) {
                        Some(size) => *size += 1,
                        None => sizes.extend(has_room.then(|| (name.into(), 1))),
                    }
                }
            })?;
            let mut groups =
                Vec::from_iter(sizes.into_iter().map(|(name, size)| (Reverse(size), name)));
            groups.sort_unstable();
            let page = groups
                .iter()
                .skip(first)
                .take(PAGE_ROWS)
                .map(|(Reverse(size), name)| (String::from_utf8_lossy(name).into(), *size));
            return Ok(Selection::Groups(page.collect(), groups.len()));
        }
        let (mut least, mut total) = (BinaryHeap::new(), 0);
        self.each_match(&search, |table, start, row| {
            let is_within = |(grouping, name): (Grouping, &String)| {
                grouping.names(table, row).contains(&name.as_bytes())
            };
            if query.group.zip(query.within.as_ref()).is_none_or(is_within) {
                total += 1;
                let ranked = (
                    query
                        .sort
                        .map(|column| sort_key(table, row, column, query.descending)),
                    start,
                );
                if least.len() < first.saturating_add(PAGE_ROWS) {
                    least.push(ranked);
                } else if let Some(mut last) = least
                    .peek_mut()
                    .filter(|last| ranked.cmp(last) == Ordering::Less)
                {
                    *last = ranked;
                }
            }
        })?;
        let mut listing = Listing::new(self.table, origin, PAGE_ROWS);
        for (_, start) in least.into_sorted_vec().into_iter().skip(first) {
            let mut row = Vec::new();
            self.reader(start)?.read_until(b'\n', &mut row)?;
            let texts = |cells: &[u8]| {
                Vec::from_iter(
                    cells
                        .split(|&byte| byte == CELL)
                        .map(|cell| String::from_utf8_lossy(cell).into()),
                )
            };
            let parts = Vec::from_iter(row.trim_suffix(b"\n").split(|&byte| byte == MEMBER));
            listing
                .group(texts(parts[0]), &parts[1..])?
                .iter()
                .try_for_each(|member| listing.member(texts(member)))?;
        }
        listing.total = total;
        Ok(Selection::Rows(listing))
    }

    fn reader(&mut self, start: u64) -> io::Result<BufReader<&File>> {
        self.file.seek(SeekFrom::Start(start))?;
        Ok(BufReader::with_capacity(1 << 16, self.file.get_ref()))
    }

    /// Each row starts with a line break, so the first line is none.
    fn each_match(
        &mut self,
        search: &Regex,
        mut take: impl FnMut(Table, u64, &[u8]),
    ) -> io::Result<()> {
        let (table, mut row, mut start) = (self.table, Vec::new(), 1);
        let mut reader = self.reader(start)?;
        while reader.read_until(b'\n', &mut row)? > 0 {
            if search.is_match(&row) {
                take(table, start, row.trim_suffix(b"\n"));
            }
            start += row.len() as u64;
            row.clear();
        }
        Ok(())
    }

    fn write(&mut self, lead: u8, cells: &[String]) -> io::Result<()> {
        for (index, cell) in cells.iter().enumerate() {
            self.file
                .write_all(&[if index == 0 { lead } else { CELL }])?;
            match cell.bytes().any(|byte| byte < b' ') {
                true => self
                    .file
                    .write_all(cell.replace(|letter| letter < ' ', " ").as_bytes()),
                false => self.file.write_all(cell.as_bytes()),
            }?;
        }
        Ok(())
    }
}

impl Sink for Spool {
    fn rows<'a, T>(&mut self, all: &'a [T]) -> &'a [T] {
        all
    }

    fn group<'a, T>(&mut self, cells: Vec<String>, members: &'a [T]) -> io::Result<&'a [T]> {
        self.write(b'\n', &cells)?;
        self.row = (cells, 0);
        Ok(members)
    }

    fn member(&mut self, cells: Vec<String>) -> io::Result<()> {
        if self.row.1 == MEMBERS_A_ROW {
            self.group::<()>(self.row.0.clone(), &[])?;
        }
        self.row.1 += 1;
        self.write(MEMBER, &cells)
    }
}

impl Grouping {
    /// The groups that a row is in: the folder of its first URL, or each page that it is linked from.
    fn names(self, table: Table, row: &[u8]) -> Vec<&[u8]> {
        let (own, members) = table.columns();
        let parts = row
            .split(|&byte| byte == MEMBER)
            .zip([own].into_iter().chain(std::iter::repeat(members)));
        let mut cells = parts
            .flat_map(|(cells, columns)| cells.split(|&byte| byte == CELL).zip(columns))
            .filter(|(cell, _)| !cell.is_empty());
        let mut names = match self {
            Self::Source => Vec::from_iter(
                cells
                    .filter(|(_, (name, _))| *name == "linked_from")
                    .map(|(cell, _)| cell),
            ),
            Self::Folder => Vec::from_iter(cells.find(|(_, (_, kind))| *kind == Kind::Url).map(
                |(url, _)| {
                    let path = url.split(|byte| b"?#".contains(byte)).next().unwrap_or(url);
                    &path[..memchr::memrchr(b'/', path).map_or(path.len(), |slash| slash + 1)]
                },
            )),
        };
        names.dedup();
        names
    }
}

/// A number that is not negative sorts by its bits. The column of members sorts by how many there are.
fn sort_key(table: Table, row: &[u8], column: usize, is_descending: bool) -> SortKey {
    let cell = row
        .split(|&byte| byte == CELL || byte == MEMBER)
        .nth(column)
        .unwrap_or_default();
    let number = |number: f64| number.to_be_bytes().to_vec();
    let key = match table.columns().0.get(column) {
        None => number(memchr::memchr_iter(MEMBER, row).count() as f64),
        Some((_, Kind::Url | Kind::Text | Kind::Code)) => {
            cell[..cell.len().min(128)].to_ascii_lowercase()
        }
        Some(_) => number(
            str::from_utf8(cell)
                .ok()
                .and_then(|text| text.parse().ok())
                .unwrap_or(0.0),
        ),
    };
    if is_descending {
        SortKey::Descending(Reverse(key))
    } else {
        SortKey::Ascending(key)
    }
}
