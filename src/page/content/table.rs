//! A table as a grid of cells, which is all that Markdown can express of one.

use std::ops::Range;

use scraper::node::Element;

use super::outline::{Item, Outline};

const MOST_COLUMNS: usize = 256;
/// Markdown writes out every empty cell, so a grid may have only so many for each real one.
const MOST_SPARSE: usize = 32;

#[derive(Default)]
pub(super) struct Grid {
    pub caption: Option<Range<usize>>,
    pub rows: Vec<Row>,
}

pub(super) struct Row {
    pub items: Range<usize>,
    /// Each cell's column and descendants. A cell that spans others stands in the first of them.
    pub cells: Vec<(usize, Range<usize>)>,
    pub is_header: bool,
}

impl Grid {
    /// `None` for a table that only lays out a page. A cell of Markdown has one line, so it cannot
    /// hold code, a heading or another table.
    pub fn of(outline: &Outline, inside: Range<usize>) -> Option<Self> {
        // For each column, the first row that no cell from above reaches into.
        let (mut grid, mut free_from) = (Self::default(), Vec::<usize>::new());
        let (mut column, mut head_end, mut cells) = (0, 0, 0);
        for start in inside {
            let (element, end) = match outline.items[start] {
                Item::Code(..) => return None,
                Item::Text(_) | Item::Formula(_) => continue,
                Item::Element { element, end } => (element, end),
            };
            let (number, descendants) = (grid.rows.len(), start + 1..end);
            match element.name() {
                "table" | "h1" | "h2" | "h3" => return None,
                "caption" => grid.caption = Some(descendants),
                "thead" => head_end = end,
                "tr" => {
                    column = 0;
                    grid.rows.push(Row {
                        items: descendants,
                        cells: Vec::new(),
                        is_header: true,
                    })
                }
                name @ ("td" | "th") => {
                    while free_from.get(column).is_some_and(|&row| row > number) {
                        column += 1;
                    }
                    if column >= MOST_COLUMNS {
                        return None;
                    }
                    let row = grid.rows.last_mut()?;
                    // The corner above the rows' own headers is often an empty `<td>`.
                    row.is_header &= name == "th"
                        || start < head_end
                        || column == 0 && !outline.has_text(descendants.clone());
                    row.cells.push((column, descendants));
                    let spanned = column..column + span(element, "colspan");
                    free_from.resize(free_from.len().max(spanned.end), 0);
                    (column, cells) = (spanned.end, cells + 1);
                    free_from[spanned].fill(number + span(element, "rowspan"));
                }
                _ => {}
            }
        }
        let last_cells = grid.rows.iter().filter_map(|row| row.cells.last());
        let columns = last_cells.map(|(column, _)| column + 1).max()?;
        (cells > 1 && columns * grid.rows.len() <= cells * MOST_SPARSE).then_some(grid)
    }
}

fn span(cell: &Element, name: &str) -> usize {
    let count = cell.attr(name).and_then(|count| count.trim().parse().ok());
    count.unwrap_or(1).clamp(1, 1000)
}
