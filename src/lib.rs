//! A web crawler and URL deduplicator.
#![allow(dead_code, unused_imports)]

pub mod bloom;
pub mod canon;
pub mod dedup;
pub mod fetch;
pub mod input;
pub mod metrics;
pub mod page;
mod seen;
pub mod service;
pub mod settings;
pub mod store;
