//! Why a crawl got next to nothing, and what helps.

use enum_map::EnumMap;

use super::{Crawls, ReportError, counted, shell_word};
use crate::crawldb::{Counts, Event};
use crate::page::{Barrier, Format};
use crate::scope::{Reason, Role};

/// With more pages than this besides its seeds, a crawl got something.
const MOST_FOUND_PAGES: u64 = 1;
/// With more successes than this, assets among them, the journal is not even read.
const MOST_SUCCESSES: u64 = 500;

/// Why a crawl got next to nothing.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    /// What stood in the way, as a clause.
    pub cause: String,
    /// What to do about it, as a sentence.
    pub remedy: String,
    /// The crawl got no page of the site at all.
    pub is_failure: bool,
}

/// What the seeds led to.
#[derive(Default)]
struct Evidence {
    seed_pages: u64,
    found_pages: u64,
    shells: u64,
    /// The browser has tried some of those.
    was_rendered: bool,
    /// The first seed that was turned away, and by what.
    barrier: Option<(String, Barrier)>,
    /// A seed, and the URL out of scope that it redirects to.
    moved: Option<(String, String)>,
    skips: EnumMap<Reason, u64>,
}

impl Diagnosis {
    /// Whether these counts leave room for one, so that [`Diagnosis::of`] is worth its reading.
    pub fn is_possible(counts: &Counts) -> bool {
        counts.queued == 0
            && (counts.successes() <= MOST_SUCCESSES || counts.shells * 2 > counts.successes())
    }

    /// `None` if the crawls got a fair part of something, or all of very little.
    pub fn of(crawls: &mut Crawls) -> Result<Option<Self>, ReportError> {
        let mut all = Evidence::default();
        for history in &crawls.histories {
            let counts = &history.progress.totals.counts;
            if !Self::is_possible(counts) {
                return Ok(None);
            }
            counts
                .not_fetched
                .into_iter()
                .for_each(|(reason, count)| all.skips[reason] += count);
        }
        let mut redirects = Vec::new();
        crawls.each_event::<ReportError>(|crawls, id, event| {
            let Event::Recorded(visit) = event else {
                return Ok(());
            };
            if !crawls.is_latest(id, &visit)? {
                return Ok(());
            }
            let is_page = visit.role.rights().is_document
                && Format::of(visit.page.content_type.as_deref()) != Format::Css;
            match visit.barrier {
                Some(Barrier::Shell) => {
                    all.shells += 1;
                    all.was_rendered |= visit.page.rendered || visit.page.error.is_some();
                }
                Some(barrier) if visit.page.depth == 0 && is_page => {
                    _ = all.barrier.get_or_insert((visit.page.url.clone(), barrier))
                }
                None if visit.is_success() && is_page && visit.page.depth == 0 => {
                    all.seed_pages += 1
                }
                None if visit.is_success() && is_page => all.found_pages += 1,
                _ => {}
            }
            redirects.extend(
                visit
                    .page
                    .location
                    .clone()
                    .filter(|_| visit.role == Role::Seed)
                    .map(|to| (visit.page.url.clone(), to)),
            );
            Ok(())
        })?;
        for (from, to) in redirects {
            if all.moved.is_none() && crawls.skip_reason(&to)? == Some(Reason::OutOfScope) {
                all.moved = Some((from, to));
            }
        }
        Ok(all.conclude())
    }
}

impl Evidence {
    fn conclude(self) -> Option<Diagnosis> {
        const OWN_SITE: &str = "If the site is yours, add --ignore-robots";
        let pages = self.seed_pages + self.found_pages;
        let skipped = |reason| counted(self.skips[reason], "URL");
        let hides_most = |reason| self.skips[reason] > self.found_pages && self.seed_pages <= 1;
        let (cause, remedy) = match (self.barrier, self.moved) {
            _ if self.shells > pages => (
                format!("{} had no content until JavaScript has run", counted(self.shells, "page")),
                match self.was_rendered {
                    true => "They stayed empty in the browser too. `export` has each page's error".into(),
                    false => "Run it again with --render --refresh, which needs Chromium or Chrome".into(),
                },
            ),
            // A login page has links of its own, to a few pages such as one for a lost password.
            (Some((url, Barrier::Login)), _) if self.seed_pages <= 1 && self.found_pages <= 5 => (
                format!("{url} asks for a login"),
                "Sign in, and run it again with --refresh and your --cookies or --header".into(),
            ),
            _ if self.found_pages > MOST_FOUND_PAGES => return None,
            (Some((url, barrier)), _) if self.seed_pages <= u64::from(barrier == Barrier::Challenge) => (
                format!("{url} turns the crawler away{}", if barrier == Barrier::Challenge { " with a challenge" } else { "" }),
                "Ask the site's owner for access, and run it again with --refresh and the --user-agent, --header or --cookies that you agree on".into(),
            ),
            (_, Some((from, to))) if pages == 0 => (
                format!("{from} redirects to {to}, which is out of scope"),
                format!("To crawl that: bloomcrawl crawl {} --dir NEW-DIR", shell_word(&to)),
            ),
            _ if hides_most(Reason::Robots) => (format!("robots.txt disallows {}", skipped(Reason::Robots)), OWN_SITE.into()),
            _ if hides_most(Reason::Nofollow) => (format!("nofollow keeps it from {}", skipped(Reason::Nofollow)), OWN_SITE.into()),
            _ if pages == 0 && self.skips[Reason::SkipList] > 0 => (
                format!("--skip leaves out {}", skipped(Reason::SkipList)),
                "A page that is skipped is not read for links. To find a site's new pages, --refresh its earlier crawl".into(),
            ),
            _ if hides_most(Reason::NotIncluded) => (
                format!("--include leaves out {}", skipped(Reason::NotIncluded)),
                "It must also match the pages that lead to those that you want".into(),
            ),
            _ => return None,
        };
        Some(Diagnosis {
            cause,
            remedy,
            is_failure: pages == 0 && self.shells == 0 && self.skips[Reason::SkipList] == 0,
        })
    }
}
