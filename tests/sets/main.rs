//! `dedup`, `lookup`, `forget`, `plan` and `serve`, through the real binary.

#[path = "../support/copy.rs"]
mod copy;
mod crawls;
mod dedup;
mod directories;
mod formats;
mod plan;
mod rounds;
mod run;
mod serve;
