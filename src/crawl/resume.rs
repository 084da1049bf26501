//! Making sure that a user knows which crawl goes on.

use super::CrawlError;
use crate::canon::{Parts, request_url};
use crate::crawldb::CrawlDb;
use crate::numbers::counted;
use crate::scope::domain;
use crate::settings::Settings;

/// Refuses seeds of which none is on a domain that the directory crawls.
pub(super) fn require_related(
    db: &CrawlDb,
    seeds: &[(String, crate::page::Hints)],
) -> Result<(), CrawlError> {
    let urls: Vec<_> = seeds
        .iter()
        .filter_map(|(seed, _)| request_url(seed).ok())
        .collect();
    let domains: foldhash::HashSet<_> = urls.iter().map(|url| domain(Parts::of(url))).collect();
    let is_related = seed_origins(db).any(|origin| domains.contains(domain(Parts::of(origin))))
        || urls.iter().any(|url| {
            db.roots()
                .cover(Parts::of(url), crate::settings::ScopeKind::Host)
        });
    match seed_origins(db).next() {
        Some(origin) if !is_related && !urls.is_empty() => {
            Err(CrawlError::OtherSite(origin.into()))
        }
        _ => Ok(()),
    }
}

pub(super) fn announce(db: &CrawlDb, settings: &Settings) {
    let (mut origins, counts) = (seed_origins(db), &db.totals().counts);
    let sites = match (origins.next(), origins.count()) {
        (None, _) => String::new(),
        (Some(first), 0) => format!(" of {first}"),
        (Some(first), more) => format!(" of {first} and {}", counted(more, "more site")),
    };
    let differences = Some(settings.differences().join(", ")).filter(|text| !text.is_empty());
    tracing::info!(
        "Resuming the crawl{sites} in {}, with {} done and {} queued. Settings: {}",
        db.directory().path().display(),
        counted(counts.pages, "page"),
        counted(counts.queued, "URL"),
        differences.as_deref().unwrap_or("the defaults")
    );
}

fn seed_origins(db: &CrawlDb) -> impl Iterator<Item = &str> {
    db.frontier()
        .names()
        .filter(|origin| db.roots().is_seed_origin(origin))
}
