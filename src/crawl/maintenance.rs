//! Changes to a crawl's directory that make no request.

use std::path::Path;

use super::CrawlError;
use super::config::Config;
use crate::canon::page_url;
use crate::crawldb::{Compaction, CrawlDb, Progress, UrlState};
use crate::settings::Layers;
use crate::store::{Directory, Kind, Moment};

/// Rewrites a directory without the history that later records have replaced. Readers see the old or the new.
pub fn compact(directory: &Path) -> Result<Compaction, CrawlError> {
    let (db, config) = open_alone(directory, "compact")?;
    Ok(crate::crawldb::compact(db, &config.state())?)
}

/// Opens a directory for a `command` other than a crawl.
fn open_alone(directory: &Path, command: &'static str) -> Result<(CrawlDb, Config), CrawlError> {
    let existing = Directory::read(directory)?;
    if Progress::read(&existing)?.totals.worker.is_some() {
        return Err(CrawlError::NotForWorkers(command));
    }
    let config = Config::new(Layers::default().stored(&existing)?.resolve()?)?;
    let directory = Directory::write(directory, Kind::Crawl, &config.settings.key_rules())?;
    Ok((CrawlDb::open(directory, &config.state(), None)?, config))
}

/// Queues fetched URLs again, for the crawl's next run. Returns how many there were.
pub fn forget(directory: &Path, urls: impl Iterator<Item = String>) -> Result<u64, CrawlError> {
    let (mut db, config) = open_alone(directory, "forget")?;
    let (keeps_routes, mut forgotten) = (config.settings.keeps_routes(), 0);
    for url in urls {
        if let Ok((key, _)) = page_url(&url, keeps_routes).and_then(|url| db.keys().of(&url))
            && let Some(known) = db.state_of(key)?.filter(|known| known.state().is_fetched())
        {
            if forgotten == 0 {
                db.start_pass(false);
            }
            db.requeue(db.task(known.offset())?, UrlState::Forgotten)?;
            db.flush(Moment::now())?;
            forgotten += 1;
        }
    }
    Ok(db.close().map(|()| forgotten)?)
}
