//! The latest events that somebody who watches a crawl would want to see.

use std::collections::VecDeque;

use super::Event;
use crate::store::Offset;

const MOST: usize = 200;

/// Newest first.
#[derive(Default)]
pub(crate) struct Notable {
    pub errors: VecDeque<Offset>,
    /// The URLs that were held for what their kind had brought.
    pub learned: VecDeque<Offset>,
}

impl Notable {
    pub(super) fn note(&mut self, offset: Offset, event: &Event) {
        let list = match event {
            Event::Recorded(visit)
                if visit.page.error.is_some() || visit.page.status >= Some(400) =>
            {
                &mut self.errors
            }
            Event::NotFetched {
                evidence: Some(_), ..
            } => &mut self.learned,
            _ => return,
        };
        list.truncate(MOST - 1);
        list.push_front(offset);
    }
}
