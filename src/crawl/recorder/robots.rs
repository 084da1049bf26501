//! What the request for an origin's robots.txt has brought: rules, a pace and sitemaps, or a failure.

use std::time::Duration;

use super::outside::{blame, is_only_checked};
use super::{Found, keep_asked_backoff, sitemaps};
use crate::crawldb::CrawlDb;
use crate::fetch::{Failure, FetchError, Robots};
use crate::frontier::{OriginId, RetryableError, RobotsReply};
use crate::scope::Policy;
use crate::store::{Moment, StoreError};

/// A `Crawl-delay` longer than this makes a crawl look stuck, so it is mentioned.
const NOTABLE_DELAY: Duration = Duration::from_secs(30);

pub(super) fn conclude(
    policy: &Policy,
    db: &mut CrawlDb,
    origin: OriginId,
    reply: Result<RobotsReply, FetchError>,
    now: Moment,
) -> Result<Found, StoreError> {
    if reply.is_ok() {
        db.frontier_mut().heard_from(origin, now);
    }
    let reply = reply.unwrap_or_else(|error| match error.kind {
        // It redirects to where no request may go, so its rules may exist and are not known.
        Failure::PrivateAddress => {
            RobotsReply::Failed(RetryableError::Broken, format!("it redirects, and {error}"))
        }
        Failure::BadRequest => RobotsReply::Rules(Robots::allow_all()),
        _ => RobotsReply::Unreachable(blame(policy, db, origin, error)),
    });
    let reply = match reply {
        // A link check must not wait for somebody else's site.
        RobotsReply::Failed(..) if is_only_checked(policy, db, origin) => RobotsReply::TurnedAway,
        RobotsReply::Failed(RetryableError::Broken | RetryableError::Busy(None), _)
            if !policy.obeys_robots(db.frontier().name(origin), db.roots()) =>
        {
            RobotsReply::Rules(Robots::allow_all())
        }
        reply => reply,
    };
    let (mut sitemaps, mut failure) = (Vec::new(), None);
    match &reply {
        RobotsReply::Rules(robots) => {
            let (name, delay) = (
                db.frontier().name(origin),
                robots.crawl_delay().unwrap_or_default(),
            );
            sitemaps = sitemaps::of_origin(db, policy, name, robots.sitemaps());
            if delay.as_millis() != db.frontier().crawl_delay(origin).as_millis() {
                if delay > NOTABLE_DELAY {
                    tracing::info!(
                        "{name} asks for {} between requests",
                        humantime::format_duration(delay)
                    );
                }
                db.set_crawl_delay(origin, delay)?;
            }
        }
        RobotsReply::Failed(error, _) => failure = Some(*error),
        RobotsReply::Moved(_) | RobotsReply::TurnedAway | RobotsReply::Unreachable(_) => {}
    }
    db.frontier_mut().robots_replied(origin, reply, now);
    keep_asked_backoff(db, origin, failure)?;
    Ok(Found::Sitemaps {
        sitemaps,
        listed: None,
    })
}
