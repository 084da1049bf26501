//! A web crawler and URL deduplicator that needs few requests and survives `kill -9`.
//!
//! | to | use | cargo feature |
//! |---|---|---|
//! | crawl, and get the pages as a stream | [`crawl::Crawl`] | `crawl` |
//! | tell which URLs of a list are new, in one run or across many | [`dedup`] | |
//! | turn a URL into its key | [`canon::Normalizer`] | |
//! | have a Bloom filter that grows, for any bytes | [`bloom::ScalableBloom`] | |
//! | read what a crawl did | [`report`], or [`crawldb::History`] for the raw entries | `crawl` |
//!
//! The other public modules are the stages that these are made of.
// The parts that a smaller build shares with a crawl have helpers that only the crawl uses.
#![cfg_attr(
    not(all(feature = "redis", feature = "service")),
    allow(dead_code, unused_imports)
)]

// The command uses the library as any other program would.
#[cfg(feature = "cli")]
extern crate self as bloomcrawl;

pub mod bloom;
#[cfg(feature = "render")]
mod browser;
pub mod canon;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod dedup;
mod format1;
pub mod input;
mod numbers;
mod seen;
pub mod settings;
pub mod store;

#[cfg(feature = "crawl")]
pub mod action;
#[cfg(feature = "crawl")]
pub mod crawl;
#[cfg(feature = "crawl")]
pub mod crawldb;
#[cfg(feature = "crawl")]
pub mod fetch;
#[cfg(feature = "crawl")]
mod frontier;
#[cfg(feature = "crawl")]
pub mod learn;
#[cfg(feature = "crawl")]
pub mod output;
#[cfg(feature = "crawl")]
pub mod page;
#[cfg(feature = "crawl")]
pub mod report;
#[cfg(feature = "crawl")]
pub mod scope;
#[cfg(feature = "crawl")]
pub mod warc;

#[cfg(feature = "redis")]
mod fleet;
#[cfg(feature = "service")]
mod listen;
#[cfg(feature = "service")]
pub mod metrics;
#[cfg(feature = "service")]
pub mod service;
#[cfg(all(feature = "crawl", feature = "service"))]
pub mod ui;
