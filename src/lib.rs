//! A web crawler and URL deduplicator.

pub mod bloom;
pub mod canon;
pub mod fetch;
pub mod input;
pub mod page;
