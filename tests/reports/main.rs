//! `export`, `explain`, `report` and `stats`, on crawls of small sites.

mod browser;
mod explain;
mod export;
mod findings;
mod link_checks;
mod page;
mod run;
mod several;
mod suggestions;
#[path = "../support/mod.rs"]
mod support;
mod ui;
