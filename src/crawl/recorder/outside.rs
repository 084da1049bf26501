//! Origins outside the scope, whose links `--check-links` only checks. A crawl does not wait for them.

use crate::canon::Parts;
use crate::crawldb::CrawlDb;
use crate::fetch::{Cause, FetchError};
use crate::frontier::OriginId;
use crate::scope::Policy;

pub(super) fn is_only_checked(policy: &Policy, db: &CrawlDb, origin: OriginId) -> bool {
    let home = || format!("{}/", db.frontier().name(origin));
    policy.checks_links && !db.roots().cover(Parts::of(&home()), policy.host_scope())
}

/// Puts a missing route down to such an origin, so that it is given up. Its links then count as unchecked.
pub(super) fn blame(
    policy: &Policy,
    db: &CrawlDb,
    origin: OriginId,
    mut error: FetchError,
) -> FetchError {
    if error.lacks_route && is_only_checked(policy, db, origin) {
        error.cause = Cause::Silent;
    }
    error
}
