//! Crawls through the real binary, against servers on loopback.

#[path = "../support/mod.rs"]
mod support;

mod access;
mod actions;
mod archive;
mod bad_servers;
mod changes;
mod common;
mod compaction;
mod cookies;
mod corpus;
mod crashes;
mod endings;
mod formats;
mod learning;
mod library;
mod limits;
mod manuals;
mod messy_web;
mod politeness;
mod redirects;
mod redis_faults;
mod refresh;
mod refusals;
mod rendering;
mod roles;
mod settings;
mod sitemaps;
mod traps;
mod urls;
mod wasteful;
mod workers;
