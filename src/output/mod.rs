//! A page's record, and the files that hold records and content.

mod appended;
mod content;
mod page;

pub(crate) use appended::Appended;
pub(crate) use content::{KeptContent, Layout, PackedContent};
pub use page::{Change, Digest, Page, Timestamp};
