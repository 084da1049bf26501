//! What takes too long, or too many URLs, to test through the binary.

use std::time::Duration;

use std::collections::VecDeque;

use super::*;
use crate::bloom::Fingerprint;
use crate::fetch::{Robots, ServerId};

const SETTINGS: FrontierSettings = FrontierSettings {
    period: Duration::ZERO,
    per_host: 1,
    per_address: 8,
    retries: 3,
    locating: 8,
    tabs: 1,
    keep_alive: 1,
    memory: 4096,
};
const KEY: Fingerprint = Fingerprint(1);

#[test]
fn robots_txt_is_fetched_again_after_a_day() {
    let dir = tempfile::tempdir().unwrap();
    let (mut frontier, mut checkpoints, now) = (
        Frontier::new(SETTINGS),
        Checkpoints::new(dir.path()),
        Moment::now(),
    );
    let origin = frontier.origin("https://example.org");
    (1..=2).for_each(|offset| frontier.push(origin, Priority::FRONT, Offset(offset)));
    let mut start = |frontier: &mut Frontier, hours: u64| {
        let then = now + Duration::from_secs(hours * 3600);
        let candidate = frontier
            .next_candidate(then, &mut checkpoints)
            .unwrap()
            .unwrap();
        frontier.start(candidate, KEY, then).unwrap()
    };
    assert!(matches!(start(&mut frontier, 0), Start::Locate(_)));
    frontier.located(origin, Ok(Some(ServerId(1))), now);
    assert!(matches!(start(&mut frontier, 0), Start::Robots { .. }));
    frontier.robots_replied(origin, RobotsReply::Rules(Robots::allow_all()), now);
    assert!(matches!(start(&mut frontier, 23), Start::Page { .. }));
    frontier.succeeded(Offset(1), false);
    assert!(matches!(start(&mut frontier, 24), Start::Robots { .. }));
}

#[test]
fn queues_keep_their_order_through_spills_and_a_restore() {
    let dir = tempfile::tempdir().unwrap();
    let (mut frontier, mut checkpoints) = (Frontier::new(SETTINGS), Checkpoints::new(dir.path()));
    let (mut random, mut model, mut last) =
        (fastrand::Rng::with_seed(3), vec![VecDeque::new(); 20], 0);
    for round in 0..60 {
        for _ in 0..random.usize(..3000) {
            // Mostly the first, so that it has whole segments while the others are short.
            let host = random.usize(..60).saturating_sub(40);
            last += random.u64(1..1 << 30);
            let origin = frontier.origin(&format!("https://{host}"));
            frontier.push(origin, Priority::FRONT, Offset(last));
            model[host].push_back(Offset(last));
        }
        frontier.maintain(&mut checkpoints).unwrap();
        if round % 10 == 0 {
            let bytes = postcard::to_vec(&frontier.snapshot()).unwrap();
            frontier = Frontier::restore(
                SETTINGS,
                postcard::from_bytes(&bytes).unwrap(),
                &mut checkpoints,
            )
            .unwrap();
        }
        for _ in 0..if round == 59 {
            usize::MAX
        } else {
            random.usize(..2000)
        } {
            let Some(candidate) = frontier
                .next_candidate(Moment::now(), &mut checkpoints)
                .unwrap()
            else {
                break;
            };
            let host: usize = frontier.name(candidate.origin)["https://".len()..]
                .parse()
                .unwrap();
            assert_eq!(model[host].pop_front(), Some(candidate.offset));
            frontier.discard(candidate);
        }
    }
    assert!(model.iter().all(VecDeque::is_empty) && frontier.is_drained());
}

#[test]
fn a_pause_that_was_asked_for_while_the_clock_was_fast_lasts_a_week_at_most() {
    let (mut frontier, now, day) = (
        Frontier::new(SETTINGS),
        Moment::now(),
        Duration::from_secs(86_400),
    );
    let origin = frontier.origin("https://example.org");
    frontier.set_asked_backoff(origin, now + day * 365);
    frontier.keep_pace_since(now);
    assert_eq!(frontier.backoff_until(origin), now + day * 7);
}
