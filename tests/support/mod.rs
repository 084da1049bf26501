//! Helpers that several test binaries share. Each includes this file with `#[path]`.

// No one binary uses every helper.
#![allow(dead_code)]

pub mod copy;
pub mod namespace;
pub mod nginx;
pub mod port;
pub mod redis;
pub mod server;
