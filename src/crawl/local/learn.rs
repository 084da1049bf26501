//! Gathering samples of what parameters do, always; and with `--learn`, acting on them.

use super::Local;
use crate::canon::Parts;
use crate::ledger::{Fact, Marking, Task, Visit};
use crate::scope::{Reason, Role, Sample, Subject, lessons};
use crate::store::StoreError;

/// One in this many of the URLs that a lesson would hold is fetched, to check the lesson.
const SPOT_CHECK: u128 = 10;

impl Local {
    /// Compares a page with the first one that differed from it in just one parameter.
    pub(super) fn compare_with_siblings(
        &mut self,
        visit: &Visit,
        marks: &mut Vec<Marking>,
    ) -> Result<(), StoreError> {
        // A failure says nothing of the page, and a later pass would compare across time.
        if visit.previous.is_some()
            || visit.page.error.is_some()
            || visit
                .standing
                .is_none_or(|status| status >= 500 || status == 429)
        {
            return Ok(());
        }
        for (index, (subject, bare)) in self.subjects(&visit.page.url).into_iter().enumerate() {
            let (note, bare) = (
                self.ledger.keys.sibling(&bare, &subject.param),
                self.ledger.keys.spelling(&bare),
            );
            let (other, same, different) = match self.ledger.visit_of(note)? {
                Some((_, sibling)) => (sibling, Sample::Same, Sample::Different),
                None => {
                    marks.push(Marking::note(note));
                    let Some((_, bare)) = self.ledger.visit_of(bare)? else {
                        continue;
                    };
                    (bare, Sample::SameAsBare, Sample::DifferentFromBare)
                }
            };
            if !visit.has_content() && !other.has_content() {
                continue;
            }
            let other_index = self
                .subjects(&other.page.url)
                .iter()
                .position(|(other, _)| other.param == subject.param);
            let essence = other_index.and_then(|index| other.essences.get(index));
            let is_same = visit.standing == other.standing
                && (visit.page.digest == other.page.digest
                    || essence.is_some() && essence == visit.essences.get(index));
            self.take_sample(
                subject,
                if is_same { same } else { different },
                [other.page.url, visit.page.url.clone()],
            )?;
        }
        Ok(())
    }

    /// Whether a lesson says that this URL gives a page that has been fetched.
    pub(super) fn is_learned_duplicate(&mut self, task: &Task) -> Result<bool, StoreError> {
        if !self.plan.settings.learn
            || matches!(task.role, Role::Seed | Role::Sitemap)
            || task.key.0.is_multiple_of(SPOT_CHECK)
        {
            return Ok(false);
        }
        for (subject, bare) in self.subjects(&task.url) {
            let tally = self.ledger.lessons.tally(&subject);
            let sibling = tally
                .value_is_junk()
                .then(|| self.ledger.keys.sibling(&bare, &subject.param));
            for twin in sibling
                .into_iter()
                .chain(tally.is_junk().then(|| self.ledger.keys.spelling(&bare)))
            {
                if self
                    .ledger
                    .visit_of(twin)?
                    .is_some_and(|(_, twin)| twin.has_content())
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn take_sample(
        &mut self,
        subject: Subject,
        sample: Sample,
        urls: [String; 2],
    ) -> Result<(), StoreError> {
        let before = self.ledger.lessons.tally(&subject);
        // One miss settles it for good, so more samples would only fill the journal.
        if before.different > 0 {
            return Ok(());
        }
        let is_withdrawn = match sample {
            Sample::Different => before.value_is_junk(),
            Sample::DifferentFromBare => before.is_junk(),
            Sample::Same | Sample::SameAsBare => false,
        };
        if is_withdrawn && self.ledger.totals.counts.stopped[Reason::LearnedParam] > 0 {
            let Subject { host, path, param } = &subject;
            tracing::info!(
                "{param} does matter on {host}{path}; the URLs that were held for it will be fetched"
            );
            self.ledger.totals_mut().must_reconsider = true;
        }
        self.ledger.write(
            Fact::Compared {
                subject,
                sample,
                urls,
            },
            Vec::new(),
        )
    }

    fn subjects(&self, url: &str) -> Vec<(Subject, String)> {
        let key = url
            .contains('?')
            .then(|| self.ledger.keys.normalizer.key(url).ok())
            .flatten();
        key.map(|key| lessons::subjects(Parts::of(&key.text)).collect())
            .unwrap_or_default()
    }
}
