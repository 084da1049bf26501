//! Under `--max-depth`, hosts do not wait for each other, so a shorter path to a page may turn up late.
//! It lowers the depth of that page and of all that the page leads to, with no new request.

use std::collections::VecDeque;

use foldhash::HashSet;

use super::Decider;
use crate::bloom::Fingerprint;
use crate::crawldb::{Task, UrlState};
use crate::scope::Role;
use crate::store::StoreError;

/// A way to a key.
struct Path {
    key: Fingerprint,
    depth: u32,
    referrer: Option<String>,
}

impl Decider<'_> {
    /// Takes note that `link` leads to a key that is known.
    pub(super) fn lower_depth(&mut self, link: Task) -> Result<(), StoreError> {
        let Task {
            key,
            depth,
            referrer,
            role,
            ..
        } = link;
        // A sitemap's depth is not one of links, and an asset's is that of its page.
        if !matches!(role, Role::Seed | Role::Link) {
            return Ok(());
        }
        let (mut paths, mut passed) = (
            VecDeque::from([Path {
                key,
                depth,
                referrer,
            }]),
            HashSet::default(),
        );
        while let Some(path) = paths.pop_front() {
            if passed.insert(path.key) {
                self.take_path(path, &mut paths)?;
            }
        }
        Ok(())
    }

    /// `paths` stays in order of depth.
    fn take_path(&mut self, path: Path, paths: &mut VecDeque<Path>) -> Result<(), StoreError> {
        let Path {
            key,
            depth,
            referrer,
        } = path;
        let Some(known) = self.db.state_of(key)?.filter(|known| known.is_claimed()) else {
            return Ok(());
        };
        let event = self.db.event(known.offset())?;
        let location = event.visit().and_then(|visit| visit.page.location.clone());
        let Some(task) = event
            .into_task()
            .filter(|task| task.depth > depth && !task.role.rights().is_embedded)
        else {
            return Ok(());
        };
        if !known.state().is_fetched() {
            // A forgotten page is fetched again as it was.
            if known.state() != UrlState::Forgotten {
                let applied = self.db.keys().applied(&task.url);
                self.queue_or_hold(
                    Task {
                        depth,
                        referrer,
                        ..task
                    },
                    applied,
                    Some(known),
                )?;
            }
            return Ok(());
        }
        let record = self.db.visit_of(self.db.keys().record(&task.url))?;
        if let Some((offset, visit)) = record.filter(|(_, visit)| visit.page.depth > depth) {
            self.db.amend(offset, visit, |page| {
                (page.depth, page.referrer) = (depth, referrer)
            })?;
        }
        let onward = |key, depth| Path {
            key,
            depth,
            referrer: Some(task.url.clone()),
        };
        if let Some((target, _)) = location.and_then(|url| self.db.keys().of(&url).ok()) {
            paths.push_front(onward(target, depth));
        }
        paths.extend(
            self.db
                .links_of(&task.url)?
                .into_iter()
                .map(|key| onward(key, depth + 1)),
        );
        Ok(())
    }
}
