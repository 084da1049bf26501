//! Gathering samples of what parameters do.

use crate::bloom::Fingerprint;
use crate::crawldb::{CrawlDb, Visit};
use crate::scope::learned::subjects_of;
use crate::scope::{Reason, Sample, Subject};
use crate::store::StoreError;

/// Compares a page with the first one that differed from it in just one parameter. Returns the
/// index entries for which it is that first one.
pub(super) fn compare_with_siblings(
    db: &mut CrawlDb,
    visit: &Visit,
) -> Result<Vec<Fingerprint>, StoreError> {
    let mut indexes = Vec::new();
    // A later pass would compare across time.
    if visit.previous.is_some() || visit.page.error.is_some() || visit.is_inconclusive() {
        return Ok(indexes);
    }
    for (at, (subject, bare)) in subjects_of(&db.keys().normalizer, &visit.page.url)
        .into_iter()
        .enumerate()
    {
        let (index, bare) = (
            db.keys().sibling(&bare, &subject.param),
            db.keys().spelling(&bare),
        );
        let (other, same, different) = match db.visit_of(index)? {
            Some((_, sibling)) => (sibling, Sample::Same, Sample::Different),
            None => {
                indexes.push(index);
                let Some((_, bare)) = db.visit_of(bare)? else {
                    continue;
                };
                (bare, Sample::SameAsBare, Sample::DifferentFromBare)
            }
        };
        if !visit.has_content() && !other.has_content() {
            continue;
        }
        let others = subjects_of(&db.keys().normalizer, &other.page.url);
        let other_at = others
            .iter()
            .position(|(other, _)| other.param == subject.param);
        let masked = other_at.and_then(|at| other.masked_digests.get(at));
        let is_same = visit.effective_status == other.effective_status
            && (visit.page.digest == other.page.digest
                || masked.is_some() && masked == visit.masked_digests.get(at));
        take_sample(
            db,
            subject,
            if is_same { same } else { different },
            [other.page.url, visit.page.url.clone()],
        )?;
    }
    Ok(indexes)
}

fn take_sample(
    db: &mut CrawlDb,
    subject: Subject,
    sample: Sample,
    urls: [String; 2],
) -> Result<(), StoreError> {
    let before = db.learned().tally(&subject);
    // One miss decides it for good, so more samples would only fill the journal.
    if before.different > 0 {
        return Ok(());
    }
    let is_withdrawn = match sample {
        Sample::Different => before.value_is_junk(),
        Sample::DifferentFromBare => before.is_junk(),
        Sample::Same | Sample::SameAsBare => false,
    };
    if is_withdrawn && db.totals().counts.not_fetched[Reason::LearnedParam] > 0 {
        let Subject { host, path, param } = &subject;
        tracing::info!(
            "{param} does matter on {host}{path}; the URLs that were held for it will be fetched"
        );
        db.set_upkeep(|upkeep| upkeep.must_reconsider = true);
    }
    db.add_sample(subject, sample, urls)
}
