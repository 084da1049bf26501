//! A key's other spellings: why each was merged, and letting one stand in when the first is refused.

use super::Local;
use crate::canon::{Fired, Rule};
use crate::ledger::{Fact, Mark, Marking, Note, State, Task};
use crate::store::StoreError;

/// How many of a key's other spellings are tried when the first is refused.
const MOST_STAND_INS: usize = 10_000;

impl Local {
    /// Takes a key from a spelling that turned out to be refused, and gives it to another that was
    /// merged into it meanwhile.
    pub(super) fn vacate(&mut self, refused: &Task) -> Result<(), StoreError> {
        let marking = self.set_state(refused, State::Vacant)?;
        self.ledger.write(Fact::Marks, vec![marking])?;
        self.find_stand_in(refused)
    }

    /// Gives a free key to the newest of its other spellings that is not refused.
    pub(super) fn find_stand_in(&mut self, refused: &Task) -> Result<(), StoreError> {
        let mut next = self
            .ledger
            .mark(Note::Merged.on(refused.key))?
            .map(Mark::place);
        for _ in 0..MOST_STAND_INS {
            let Some(Fact::Merged { task, earlier, .. }) =
                next.map(|place| self.ledger.fact(place)).transpose()?
            else {
                break;
            };
            // Each spelling stands in once, or two refused ones could take turns for ever.
            let spelling = Note::Spelling.on(self.ledger.keys.spelling(&task.url));
            let is_unused = self
                .ledger
                .mark(spelling)?
                .is_some_and(|mark| mark.state() == State::Noted);
            if is_unused && task.url != refused.url && self.refusal(&task.url, task.role).is_none()
            {
                self.ledger
                    .write(Fact::Marks, vec![Marking::set(spelling, State::Done)])?;
                let (fired, mark) = (self.fired(&task.url), self.ledger.mark(task.key)?);
                return self.place(task, fired, mark).map(drop);
            }
            next = earlier;
        }
        Ok(())
    }

    /// The rule that merges a spelling into the one that has its key. Notes each such spelling once.
    pub(super) fn merge(
        &mut self,
        task: impl Fn() -> Task,
        fired: Fired,
        known: Mark,
    ) -> Result<Option<Rule>, StoreError> {
        if fired.is_empty() && !known.status().respelled {
            return Ok(None);
        }
        let task = task();
        let first = self.ledger.task(known.place())?.url;
        if first == task.url {
            return Ok(None);
        }
        let rule = fired.merging(self.fired(&first));
        rule.map_or(Ok(()), |rule| self.note_merged(task, rule))
            .map(|()| rule)
    }

    pub(super) fn note_merged(&mut self, mut task: Task, rule: Rule) -> Result<(), StoreError> {
        let spelling = Note::Spelling.on(self.ledger.keys.spelling(&task.url));
        if self.ledger.mark(spelling)?.is_none() {
            let newest = Note::Merged.on(task.key);
            let earlier = self.ledger.mark(newest)?.map(Mark::place);
            task.chain = None;
            self.ledger.write(
                Fact::Merged {
                    task,
                    rule,
                    earlier,
                },
                vec![Marking::note(spelling), Marking::note(newest)],
            )?;
        }
        Ok(())
    }
}
