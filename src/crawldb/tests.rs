//! The moves against a model: whatever their order, states and counters agree, and a replay gives both.

use std::collections::HashMap;
use std::path::Path;

use super::*;
use crate::crawl::state_settings;
use crate::scope::Reason;
use crate::settings::Settings;

const URLS: usize = 40;

fn open(path: &Path) -> CrawlDb {
    let directory = Directory::write(path, Kind::Crawl, &Settings::default().key_rules()).unwrap();
    CrawlDb::open(directory, &state_settings(Settings::default()), None).unwrap()
}

#[derive(Clone, Copy, Default)]
struct Model {
    state: UrlState,
    is_skipped: bool,
    has_record: bool,
}

#[test]
fn states_and_counters_follow_the_moves_through_restarts() {
    let (dir, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(5));
    let (mut db, mut model) = (open(dir.path()), HashMap::<_, Model>::new());
    for step in 1..=3000 {
        let url = format!("http://a.test/{}", random.usize(..URLS + step / 20));
        let (key, applied) = db.keys().of(&url).unwrap();
        let task = Task {
            url,
            key,
            ..Task::default()
        };
        let (known, skipped) = (
            db.state_of(key).unwrap(),
            db.state_of(Index::Skipped.on(key)).unwrap(),
        );
        let one = model.entry(key).or_default();
        assert_eq!(known.unwrap_or_default().state(), one.state);
        match (random.usize(..6), one.state) {
            (_, state) if state.is_fetched() => {
                one.state = UrlState::Forgotten;
                db.requeue(task, one.state)
            }
            (0, _) => {
                one.state = UrlState::Held;
                db.hold(task, applied, known, Reason::MaxDepth.into())
            }
            (1, _) if std::mem::take(&mut one.is_skipped) => db.unskip(key, skipped.unwrap()),
            (1 | 2, _) => {
                one.is_skipped = true;
                db.skip(task, skipped, Reason::Robots)
            }
            (3, _) => {
                one.state = UrlState::Unclaimed;
                db.unclaim(&task)
            }
            (_, state) if state.is_queued() => {
                (one.state, one.has_record) = (UrlState::Done, true);
                let previous = db
                    .visit_of(db.keys().record(&task.url))
                    .unwrap()
                    .map(|(_, old)| old);
                let mut visit = Box::new(Visit {
                    key,
                    ..Visit::default()
                });
                visit.page.url.clone_from(&task.url);
                db.record(
                    &task,
                    one.state,
                    Reply {
                        visit,
                        previous,
                        capture: None,
                        content: None,
                    },
                )
            }
            _ => {
                one.state = UrlState::Queued;
                db.queue(task, applied, known, Priority::FRONT)
            }
        }
        .unwrap();
        if step % 500 == 0 {
            // Every other restart has no checkpoint for its tail.
            if step % 1000 == 0 {
                db.close()
            } else {
                db.commit()
            }
            .unwrap();
            drop(db);
            db = open(dir.path());
        }
        let count = |is: fn(&Model) -> bool| model.values().filter(|one| is(one)).count() as u64;
        let counts = &db.totals().counts;
        assert_eq!(counts.queued, count(|one| one.state.is_queued()));
        assert_eq!(counts.pages, count(|one| one.has_record));
        assert_eq!(
            counts.not_fetched[Reason::MaxDepth],
            count(|one| one.state == UrlState::Held)
        );
        assert_eq!(
            counts.not_fetched[Reason::Robots],
            count(|one| one.is_skipped)
        );
    }
}
