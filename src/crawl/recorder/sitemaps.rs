//! Sitemaps: finding them, and what they list. They get no record.

use super::{Found, note_dates};
use crate::canon::{Parts, Resolver};
use crate::crawl::job::{Answer, Attempt, Content};
use crate::crawldb::{CrawlDb, Index, Task, UrlState};
use crate::page::sitemap::{Sitemap, SitemapProblem};
use crate::scope::{Policy, Role};
use crate::store::StoreError;

/// Past this, a robots.txt's `Sitemap` lines are ignored.
const MOST_NAMED: usize = 10_000;
/// The protocol's limit. A sitemap's URL is journaled with each URL that it lists.
const LONGEST_URL: usize = 2048;

/// The sitemaps that an origin's robots.txt names, or else the usual one.
pub(super) fn of_origin(
    db: &CrawlDb,
    policy: &Policy,
    origin: &str,
    named: &[String],
) -> Vec<Task> {
    let robots_url = format!("{origin}/robots.txt");
    // A host that only serves assets or a sitemap is no site of this crawl.
    let is_wanted = policy.reads_sitemaps
        && db
            .roots()
            .cover(Parts::of(&robots_url), policy.host_scope());
    let Some(base) = Resolver::new(&robots_url, encoding_rs::UTF_8)
        .ok()
        .filter(|_| is_wanted)
    else {
        return Vec::new();
    };
    let usual = named.is_empty().then_some("/sitemap.xml");
    let resolve = |href| {
        let mut url = String::new();
        base.resolve(href, &mut url).ok()?;
        task_for(db, &url, usual.is_none().then_some(&robots_url), 0)
    };
    named
        .iter()
        .take(MOST_NAMED)
        .map(String::as_str)
        .chain(usual)
        .filter_map(resolve)
        .collect()
}

pub(super) fn conclude(
    db: &mut CrawlDb,
    Attempt {
        task, mut answer, ..
    }: Attempt,
    state: UrlState,
) -> Result<Found, StoreError> {
    if let Some(capture) = answer
        .as_mut()
        .ok()
        .and_then(|answer| answer.capture.take())
    {
        db.archive(capture)?;
    }
    let (mut sitemap, mut moved_to) = (Sitemap::default(), None);
    let mut problem = match answer {
        Ok(Answer {
            content: Content::Sitemap(read),
            cut,
            ..
        }) => {
            sitemap = read;
            cut.map(|cut| cut.to_string())
                .or(sitemap.problem.as_ref().map(SitemapProblem::to_string))
        }
        Ok(Answer {
            redirect: Some(redirect),
            ..
        }) => {
            moved_to = redirect.target;
            None
        }
        Ok(answer) => Some(format!("status {}", answer.status)),
        Err(error) => Some(error.message),
    };
    let listed = (sitemap.pages.len() + sitemap.sitemaps.len()) as u64;
    // Nobody named it: it was only worth a try.
    problem.take_if(|_| listed == 0 && !task.is_page() && task.referrer.is_none());
    if let Some(problem) = &problem {
        tracing::warn!("sitemap {}: {problem}", task.url);
    }
    let (url, depth) = (task.url.clone(), task.depth + 1);
    let moved = moved_to.and_then(|target| task_for(db, &target, task.referrer.as_deref(), depth));
    let inner = sitemap
        .sitemaps
        .iter()
        .filter_map(|inner| task_for(db, inner.url, Some(&url), depth));
    let sitemaps = moved.into_iter().chain(inner).collect();
    note_dates(db, Index::SitemapDate, &sitemap.pages, &sitemap.dates)?;
    db.record_sitemap(task, state, listed, problem)?;
    Ok(Found::Sitemaps {
        sitemaps,
        listed: Some((url, sitemap.pages)),
    })
}

fn task_for(db: &CrawlDb, url: &str, referrer: Option<&str>, depth: u32) -> Option<Task> {
    (url.len() <= LONGEST_URL).then(|| Task {
        url: url.into(),
        key: db.keys().sitemap(url, db.totals().refreshes),
        role: Role::Sitemap,
        depth,
        referrer: referrer.map(Into::into),
        ..Task::default()
    })
}
