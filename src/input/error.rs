//! What can be wrong with a list, or with one of its rows.

use super::MAX_ROW_BYTES;

/// A list that cannot be read, or read any further.
#[derive(Debug, thiserror::Error)]
#[error("{list}: {problem}")]
pub struct InputError {
    /// The file's name, or "standard input".
    pub list: String,
    /// What is wrong with it.
    pub problem: Problem,
}

/// The cause of an [`InputError`]. Text from the list is safe to print.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// Opening, reading or unpacking failed.
    #[error("{0}")]
    Read(#[from] std::io::Error),
    /// The file is of another kind. The text names the kind and what to do.
    #[error("this is {0}")]
    NotAList(&'static str),
    /// The row that starts on this line does not end within [`MAX_ROW_BYTES`].
    #[error("line {0} starts a row of more than {limit} MiB; look for a missing line break or closing quote", limit = MAX_ROW_BYTES >> 20)]
    RowTooLong(u64),
    /// The list, unpacked, is past the limit of [`List::stop_after`](super::List::stop_after).
    #[error("it holds more than {0} bytes")]
    TooLarge(u64),
    /// The row that starts on this line has a quote that is never closed.
    #[error("line {0} opens a quote that is never closed")]
    UnclosedQuote(u64),
    /// The column or field asked for is not there.
    #[error("no column or field is named \"{name}\"; the list begins: {start}")]
    NoSuchColumn {
        /// The name asked for.
        name: String,
        /// The list's first line.
        start: String,
    },
    /// Several columns or fields could be the one.
    #[error("URLs could be in {}; choose one with --column, or give it alone the name \"url\"", .0.join(" or "))]
    SeveralColumns(Vec<String>),
    /// Several sheets of a workbook could be the one.
    #[error("URLs are on the sheets {}; hide the others, or save the right one as CSV", .0.join(" and "))]
    SeveralSheets(Vec<String>),
    /// Nothing in the list's first 64 KiB is a URL. The text is its first line.
    #[error("no URL was found; to compare its lines as text, give --lines. The list begins: {0}")]
    NoUrl(String),
    /// The objects of a JSON Lines file hold no URL at their top level.
    #[error(
        "no field of its first objects holds a URL; name a nested one as in --field page.url, or pick out an inner array with jq"
    )]
    NoUrlField,
    /// A row could not be read, and the reader could not go on without it.
    #[error("line {line} {flaw}")]
    BadRow {
        /// Where the row starts.
        line: u64,
        /// What is wrong with it.
        flaw: Flaw,
    },
}

/// Why a row's URL cannot be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    /// A separator in an unquoted cell has shifted the columns.
    #[error("has more cells than the header; put quotes around a cell that holds the separator")]
    ExtraCells,
    /// A line of a JSON Lines file is something else.
    #[error("is not a JSON object in UTF-8; JSON Lines has one whole object on each line")]
    NotJson,
}
