//! The report as a server shows it: the first rows of each table, and any others on request.

use std::collections::hash_map::Entry;
use std::path::PathBuf;

use askama::Template;
use foldhash::HashMap;
use serde_json::{Value, json};

use super::listing::{Listing, shown};
use super::spool::{Query, Selection, Spool};
use super::{Delivery, filters};
use crate::report::{Crawls, ReportError, Survey, Table};

/// Some directories as they stood when it was made.
pub(crate) struct View {
    crawls: Crawls,
    survey: Survey,
    origin: String,
    spools: HashMap<Table, Spool>,
}

#[derive(Template)]
#[template(
    source = r#"{% import "parts.html" as parts %}{% for row in listing.rows %}{{ parts::row(listing, row, true) }}{% endfor %}"#,
    ext = "html"
)]
struct Rows {
    listing: Listing,
}

#[derive(Template)]
#[template(
    source = r#"{% import "parts.html" as parts %}{{ parts::details(details) }}"#,
    ext = "html"
)]
struct Details {
    details: Vec<(&'static str, Vec<String>)>,
}

impl View {
    pub fn of(dirs: &[PathBuf]) -> Result<Self, ReportError> {
        let mut crawls = Crawls::open(dirs)?;
        let survey = Survey::of(&mut crawls)?;
        Ok(Self {
            origin: survey.only_origin(&crawls)?,
            crawls,
            survey,
            spools: HashMap::default(),
        })
    }

    pub fn page(&mut self, is_live: bool) -> Result<Vec<u8>, ReportError> {
        let mut html = Vec::new();
        self.survey
            .write_page(&mut self.crawls, Delivery::Served { is_live }, &mut html)
            .map(|()| html)
    }

    /// Lists a table once, so that each query only reads a file.
    pub fn spool(&mut self, table: Table) -> Result<(), ReportError> {
        if let Entry::Vacant(entry) = self.spools.entry(table) {
            let mut spool = Spool::new(table)?;
            self.survey.list(table, &mut self.crawls, &mut spool)?;
            entry.insert(spool);
        }
        Ok(())
    }

    pub fn select(&mut self, table: Table, query: &Query) -> Result<Value, ReportError> {
        self.spool(table)?;
        Ok(
            match self
                .spools
                .get_mut(&table)
                .map(|spool| spool.select(query, &self.origin))
                .transpose()?
            {
                Some(Selection::Rows(listing)) => {
                    json!({ "total": listing.total, "html": Rows { listing }.to_string() })
                }
                Some(Selection::Groups(groups, total)) => {
                    json!({ "total": total, "groups": groups })
                }
                None => Value::Null,
            },
        )
    }

    /// What `explain` says of a URL, as HTML.
    pub fn details(&mut self, url: &str) -> Result<String, ReportError> {
        const MOST_LINES: usize = 1000;
        let short = |(label, lines): (_, Vec<String>)| {
            (
                label,
                lines
                    .iter()
                    .take(MOST_LINES)
                    .map(|line| shown(line))
                    .collect(),
            )
        };
        Ok(Details {
            details: self.crawls.trace(url)?.rows(url).map(short).into(),
        }
        .to_string())
    }
}
