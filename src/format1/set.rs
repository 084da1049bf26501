//! The records of a set of seen URLs.

use serde::Deserialize;

use super::{Key, RULES, counts};
use crate::dedup::answers::Answer;
use crate::dedup::keys::Spelling;
use crate::dedup::{self, state};
use crate::store::Record;

#[derive(Deserialize)]
enum Event {
    Added(Vec<(Key, u16)>),
    Forgot(Vec<Key>),
    Answered {
        name: Key,
        request: Key,
        bits: Vec<u8>,
    },
}

impl Record for state::Event {
    fn from_format_1(payload: &[u8]) -> Option<Self> {
        Some(match postcard::from_bytes(payload).ok()? {
            Event::Added(keys) => Self::Added(
                keys.into_iter()
                    .map(|(key, spelling)| (key.into(), Spelling(spelling)))
                    .collect(),
            ),
            Event::Forgot(keys) => Self::Forgot(keys.into_iter().map(Into::into).collect()),
            Event::Answered {
                name,
                request,
                bits,
            } => Self::Answered(Answer {
                name: name.into(),
                request: request.into(),
                bits,
            }),
        })
    }
}

impl Record for dedup::Counts {
    fn from_format_1(payload: &[u8]) -> Option<Self> {
        let (new, identical, by_rule, new_text, identical_text, forgotten, false_positives) =
            postcard::from_bytes(payload).ok()?;
        Some(Self {
            new,
            identical,
            by_rule: counts(RULES, by_rule),
            new_text,
            identical_text,
            forgotten,
            false_positives,
        })
    }
}
