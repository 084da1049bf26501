//! How a running crawl stands, for somebody who watches it.

use crate::crawldb::{CrawlDb, Event, Progress};
pub use crate::frontier::HostStatus;
use crate::learn::Evidence;
use crate::output::Page;
use crate::settings::{Limit, Settings};
use crate::store::{Moment, StoreError};

const MOST_HOSTS: usize = 100;
const MOST_EVENTS: usize = 15;

/// A moment of a running crawl.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Live {
    pub progress: Progress,
    pub is_paused: bool,
    /// The pages and sitemaps that this run has asked for.
    pub requests: u64,
    /// How many hosts have work, and the first hundred of them, those in trouble first.
    pub hosts: (usize, Vec<HostStatus>),
    /// The latest records with an error or a status of 400 or more.
    pub errors: Vec<Page>,
    /// The kinds of URL that were held last, each with an example.
    pub learned: Vec<(Evidence, String)>,
    pub rate: f64,
    pub max_pages: Limit,
    pub max_pages_per_host: Limit,
    pub max_depth: Limit,
    pub exclude: Vec<String>,
    pub allow_traps: Vec<String>,
}

impl Live {
    pub(super) fn of(
        db: &CrawlDb,
        settings: &Settings,
        progress: Progress,
        requests: u64,
        is_paused: bool,
    ) -> Result<Self, StoreError> {
        let (mut errors, mut learned) = (Vec::new(), Vec::<(Evidence, String)>::new());
        for &offset in db
            .notable
            .errors
            .iter()
            .take(MOST_EVENTS)
            .chain(&db.notable.learned)
        {
            match db.event(offset)? {
                Event::Recorded(visit) => errors.push(visit.page),
                Event::NotFetched {
                    task,
                    evidence: Some(evidence),
                    ..
                } if learned.len() < MOST_EVENTS
                    && learned.iter().all(|(known, _)| known.kind != evidence.kind) =>
                {
                    learned.push((evidence, task.url));
                }
                _ => {}
            }
        }
        Ok(Self {
            progress,
            is_paused,
            requests,
            hosts: db.frontier().statuses(MOST_HOSTS, Moment::now()),
            errors,
            learned,
            rate: settings.rate,
            max_pages: settings.max_pages,
            max_pages_per_host: settings.max_pages_per_host,
            max_depth: settings.max_depth,
            exclude: settings.exclude.clone(),
            allow_traps: settings.allow_traps.clone(),
        })
    }
}
