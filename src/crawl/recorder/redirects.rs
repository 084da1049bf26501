//! Redirects. Each hop is a task like any other, so it passes scope, robots.txt, the pace and the
//! seen-set. What sets it apart:
//!
//! - A chain may come back to a key that it has passed: after a cookie, or in the site's preferred
//!   spelling. So its hops get their records only when it ends.
//! - A temporary redirect decides nothing. Another chain may request that URL again.
//! - A URL that gave a page is never requested again.

use super::Found;
use super::draft::Draft;
use crate::bloom::Fingerprint;
use crate::canon::Parts;
use crate::crawldb::{Chain, CrawlDb, Hop, Task, UrlState};
use crate::page::Document;
use crate::scope::{Policy, Role, TrapState, domain, is_above};
use crate::settings::ScopeKind;
use crate::store::StoreError;

const MOST_HOPS: usize = 10;

pub(super) fn conclude(
    db: &mut CrawlDb,
    policy: &Policy,
    draft: Draft,
) -> Result<Found, StoreError> {
    let Draft {
        task,
        mut reply,
        redirect,
        ..
    } = draft;
    let (is_permanent, sets_cookie) = redirect.map_or((false, false), |redirect| {
        (redirect.is_permanent, redirect.sets_cookie)
    });
    let (record, previous) = (
        db.keys().record(&task.url),
        reply.previous.as_ref().map(|old| &old.page),
    );
    let is_recorded =
        previous.is_some_and(|old| old.location.is_some() && old.pass >= db.totals().pass());
    let is_pending = !is_recorded && db.pending(record).is_none();
    let mut chain = task.chain.clone().unwrap_or_default();
    chain.id = Fingerprint(fastrand::u128(..));
    chain.hops.push(Hop {
        key: task.key,
        record,
        is_pending,
    });
    chain.got_cookie |= sets_cookie;

    let target = target_of(
        db,
        reply.visit.page.location.as_deref(),
        &chain,
        is_permanent,
    );
    let lacks_error = chain.is_recorded_early && previous.is_some_and(|old| old.error.is_none());
    if let Err(why) = target
        && (!is_recorded || lacks_error)
    {
        reply.visit.page.error = Some(why.into());
        return db
            .record(&task, UrlState::Failed, reply)
            .map(|()| Found::Nothing);
    }
    let trap_state = task
        .trap_state
        .of_target(reply.visit.finding.is_some() && Parts::of(&task.url).query().is_some());
    let state = if is_permanent {
        UrlState::PermanentRedirect
    } else {
        UrlState::TemporaryRedirect
    };
    db.redirect(&task, state, reply, is_pending)?;
    let Ok(url) = target else {
        return db.end_chain(Some(chain)).map(|()| Found::Nothing);
    };
    let (from, to) = (Parts::of(&task.url), Parts::of(&url));
    let mut stays_a_seed = task.role == Role::Seed && (is_permanent || domain(from) == domain(to));
    if stays_a_seed && policy.scope == ScopeKind::Prefix && is_above(to, from) {
        tracing::warn!(
            "{} redirects to {url}, which is above its folder; --scope prefix stays out of that",
            task.url
        );
        stays_a_seed = false;
    }
    let role = if stays_a_seed {
        Role::Seed
    } else {
        task.role.rights().redirects_to
    };
    let task = Task {
        url,
        role,
        referrer: Some(task.url),
        chain: Some(chain),
        earlier: None,
        trap_state,
        ..task
    };
    Ok(Found::Hop { task, sets_cookie })
}

/// A seed that refreshes at once to another URL has moved there, as if it had redirected.
pub(in crate::crawl) fn moved_seed(
    task: &Task,
    document: &Document,
    policy: &Policy,
) -> Option<Task> {
    let (url, hops) = (document.moved_to.as_ref()?, task.trap_state.growth + 1);
    let leaves_prefix =
        policy.scope == ScopeKind::Prefix && is_above(Parts::of(url), Parts::of(&task.url));
    (task.role == Role::Seed
        && usize::from(hops) <= MOST_HOPS
        && !leaves_prefix
        && *url != task.url)
        .then(|| Task {
            url: url.clone(),
            role: Role::Seed,
            depth: task.depth,
            referrer: Some(task.url.clone()),
            trap_state: TrapState::with_growth(hops),
            ..Task::default()
        })
}

/// Where the chain goes next, or why it ends here.
fn target_of(
    db: &CrawlDb,
    location: Option<&str>,
    chain: &Chain,
    is_permanent: bool,
) -> Result<String, &'static str> {
    let target = location.ok_or("the redirect leads to no http(s) URL")?;
    let record = db.keys().record(target);
    let visits = chain.hops.iter().filter(|hop| hop.record == record).count();
    // Without a cookie, only a temporary redirect gives any hope of another answer.
    if !chain.got_cookie && visits > usize::from(!is_permanent) {
        return Err("redirect loop");
    }
    if chain.hops.len() > MOST_HOPS {
        Err("too many redirects")
    } else {
        Ok(target.into())
    }
}
