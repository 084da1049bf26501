//! A page's record, and `pages.jsonl`.

mod lines;
mod page;

pub(crate) use lines::PageLines;
pub use page::{Change, Digest, Page, Timestamp};
