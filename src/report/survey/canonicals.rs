//! Pages whose `rel=canonical` names a URL that cannot be the canonical one.

use super::is_broken;
use crate::crawldb::Visit;
use crate::report::Crawls;
use crate::report::crawls::EventId;
use crate::scope::Reason;
use crate::store::StoreError;

pub struct Conflict {
    pub page: EventId,
    /// What is wrong with the URL that it names.
    pub problem: Problem,
}

#[derive(Clone, Copy, strum::Display)]
pub enum Problem {
    #[strum(to_string = "is broken")]
    Broken,
    #[strum(to_string = "redirects")]
    Redirects,
    #[strum(to_string = "names this page in turn")]
    Loop,
    #[strum(to_string = "names yet another canonical")]
    Chain,
    #[strum(to_string = "is disallowed by robots.txt")]
    Disallowed,
}

impl Conflict {
    pub(super) fn of(
        crawls: &mut Crawls,
        page: EventId,
        visit: &Visit,
    ) -> Result<Option<Self>, StoreError> {
        let Some(canonical) = other_canonical(visit) else {
            return Ok(None);
        };
        let problem = match crawls.outcome(canonical)? {
            None => (crawls.skip_reason(canonical)? == Some(Reason::Robots))
                .then_some(Problem::Disallowed),
            Some((id, _)) if id == page => None,
            Some((_, target)) if is_broken(&target) => Some(Problem::Broken),
            Some((_, target)) if target.page.location.is_some() => Some(Problem::Redirects),
            Some((id, target)) => match other_canonical(&target) {
                None => None,
                Some(next) => match crawls.outcome(next)?.map(|(next, _)| next) {
                    Some(next) if next == id => None,
                    Some(next) if next == page => Some(Problem::Loop),
                    _ => Some(Problem::Chain),
                },
            },
        };
        Ok(problem.map(|problem| Self { page, problem }))
    }
}

fn other_canonical(visit: &Visit) -> Option<&str> {
    let canonical = visit.page.canonical.as_deref();
    canonical.filter(|&url| visit.is_success() && url != visit.page.url)
}
