//! Fetching and archiving, through real sockets and real files.

#[path = "../support/mod.rs"]
mod support;

mod access;
mod bad_servers;
mod common;
mod cookies;
mod exchange;
mod proxies;
mod robots;
mod tls;
mod warc;
