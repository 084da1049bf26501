//! Where each trap starts, and what it cost before the crawl stopped following it.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::crawldb::Task;
use crate::report::Crawls;
use crate::report::crawls::EventId;
use crate::scope::{Reason, TrapState};
use crate::store::StoreError;

pub struct Trap {
    pub reason: Reason,
    /// The last ordinary page on the way into it.
    pub start: String,
    /// The pages between that and the held URLs.
    pub requests: u64,
    pub held: Vec<EventId>,
}

/// The costliest first.
pub(super) fn of<'a>(
    crawls: &mut Crawls,
    held: impl Iterator<Item = (Reason, &'a Vec<EventId>)>,
) -> Result<Vec<Trap>, StoreError> {
    let (mut traps, mut by_start, mut passed) = (
        Vec::<Trap>::new(),
        HashMap::default(),
        HashMap::<EventId, usize>::default(),
    );
    for (reason, id) in held.flat_map(|(reason, ids)| ids.iter().map(move |&id| (reason, id))) {
        let mut step = crawls.event(id)?.into_task().unwrap_or_default();
        let (mut way, mut known) = (Vec::new(), None);
        while let Some((id, visit)) = step
            .referrer
            .as_deref()
            .map(|url| crawls.record(url))
            .transpose()?
            .flatten()
        {
            known = passed.get(&id).copied();
            let page = Task {
                url: visit.page.url,
                referrer: visit.page.referrer,
                trap_state: visit.trap_state,
                ..Task::default()
            };
            let is_inside = page.trap_state != TrapState::default()
                && page.referrer.is_some()
                && !way.contains(&id);
            step = page;
            if known.is_some() || !is_inside {
                break;
            }
            way.push(id);
        }
        let index = known.unwrap_or_else(|| {
            *by_start
                .entry((reason, step.url.clone()))
                .or_insert_with(|| {
                    traps.push(Trap {
                        reason,
                        start: step.url,
                        requests: 0,
                        held: Vec::new(),
                    });
                    traps.len() - 1
                })
        });
        traps[index].requests += way.len() as u64;
        traps[index].held.push(id);
        passed.extend(way.into_iter().map(|id| (id, index)));
    }
    traps.sort_by_key(|trap| Reverse(trap.requests));
    Ok(traps)
}
