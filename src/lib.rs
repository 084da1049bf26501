//! A web crawler and URL deduplicator that loses no page and fetches none twice.
//!
//! | to | use |
//! |---|---|
//! | crawl, and get the pages as a stream | [`crawl::Crawl`] |
//! | tell which URLs of a list are new, in one run or across many | [`dedup`] |
//! | turn a URL into its key | [`canon::Normalizer`] |
//! | have a Bloom filter that grows, for any bytes | [`bloom::ScalableBloom`] |
//! | read what a crawl did | [`report`], or [`ledger::History`] for the raw entries |
//!
//! The other public modules are the stages that these are made of.

pub mod bloom;
pub mod canon;
pub mod crawl;
pub mod dedup;
pub mod fetch;
mod fleet;
mod frontier;
pub mod input;
pub mod ledger;
mod listen;
pub mod metrics;
pub mod output;
pub mod page;
pub mod report;
pub mod scope;
mod seen;
pub mod service;
pub mod settings;
pub mod store;
pub mod warc;
