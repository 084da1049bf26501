//! The seen-set against a `HashMap`, through spills, merges and reopening.

use std::collections::HashMap;

use super::*;
use crate::store::Offset;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Number(u32);

impl Value for Number {
    const BYTES: usize = 4;
    fn to_bits(self) -> u64 {
        self.0.into()
    }
    fn from_bits(bits: u64) -> Self {
        Self(bits as u32)
    }
}

/// A filter that errs often, and the smallest table.
const SMALL: SeenSettings = SeenSettings {
    filter: FilterSettings {
        capacity: 50,
        fp_rate: 0.3,
        growth: 2,
        tightening: 0.85,
    },
    memory: 0,
};

/// Mostly uniform, with both ends of the range and a crowd that overflows its blocks.
fn key(n: u32) -> Fingerprint {
    match n {
        0..100 => Fingerprint(n.into()),
        100..200 => Fingerprint(u128::MAX - u128::from(n - 100)),
        _ => Seed(1).fingerprint(&n.to_le_bytes()),
    }
}

/// One batch of lookups, then additions and changes. Returns the false positives.
fn step(
    seen: &mut Seen<Number>,
    model: &mut HashMap<Fingerprint, Number>,
    random: &mut fastrand::Rng,
) -> u64 {
    let keys: Vec<_> = (0..random.usize(..1_500))
        .map(|_| key(random.u32(..50_000)))
        .collect();
    let mut values = Vec::new();
    let false_positives = seen.find(&keys, &mut values).unwrap();
    assert_eq!(
        values,
        keys.iter()
            .map(|key| model.get(key).copied())
            .collect::<Vec<_>>()
    );
    for key in keys {
        let value = Number(random.u32(..));
        match model.insert(key, value) {
            Some(_) => seen.exact.set(key, value),
            None => seen.add(key, value),
        }
    }
    seen.exact.maintain(Offset(0)).unwrap();
    false_positives
}

#[test]
fn a_temporary_set_answers_as_a_map_does() {
    let mut seen = Seen::temporary(Seed(1), SMALL).unwrap();
    let (mut model, mut random) = (HashMap::new(), fastrand::Rng::with_seed(1));
    let false_positives: u64 = (0..80)
        .map(|_| step(&mut seen, &mut model, &mut random))
        .sum();
    assert!(seen.exact.run_bytes() > 0 && false_positives > 100);

    // One batch that reaches into every block of the runs.
    let (all, mut values): (Vec<_>, _) = ((0..50_000).map(key).collect(), Vec::new());
    seen.find(&all, &mut values).unwrap();
    assert!(
        values
            .into_iter()
            .eq(all.iter().map(|key| model.get(key).copied()))
    );
}

#[test]
fn a_sieve_foresees_what_adding_its_keys_in_order_would_find() {
    const ABSENT: Number = Number(0);
    let mut seen = Seen::temporary(Seed(1), SMALL).unwrap();
    let (mut model, mut random) = (HashMap::new(), fastrand::Rng::with_seed(3));
    for _ in 0..40 {
        step(&mut seen, &mut model, &mut random);
    }
    // In the table, over the values that the runs have.
    for n in (0..50_000).step_by(50) {
        seen.exact.set(key(n), ABSENT);
        model.remove(&key(n));
    }
    // One key is a third of all, as in a log, and fills many chunks of its bin.
    let pick = |turn| {
        (
            key(if turn % 3 == 0 {
                300
            } else {
                random.u32(..60_000)
            }),
            Number(turn),
        )
    };
    let keys: Vec<_> = (1..90_000).map(pick).collect();
    let mut sieve = Sieve::new(&std::env::temp_dir(), 0).unwrap();
    for &(key, value) in &keys {
        sieve.push(key, value).unwrap();
    }
    let mut sifted = sieve.sift(&mut seen.exact, Offset(0), ABSENT).unwrap();
    for (key, value) in keys {
        assert_eq!(
            sifted.next(key).unwrap(),
            *model.get(&key).unwrap_or(&ABSENT)
        );
        model.entry(key).or_insert(value);
    }
}

#[test]
fn reopened_runs_answer_as_at_their_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let mut seen = Seen::empty(folder.path(), Seed(1), SMALL).unwrap();
    let (mut model, mut random) = (HashMap::new(), fastrand::Rng::with_seed(2));
    for _ in 0..4 {
        for _ in 0..20 {
            step(&mut seen, &mut model, &mut random);
        }
        let (runs, filter) = (seen.exact.persist(Offset(0)).unwrap(), seen.filter.clone());
        seen.exact.sweep().unwrap();
        // What follows a checkpoint is lost in a kill, and its merges must spare the checkpoint's runs.
        let mut lost = model.clone();
        for _ in 0..25 {
            step(&mut seen, &mut lost, &mut random);
        }
        drop(seen);
        seen = Seen::assemble(folder.path(), SMALL, filter, Vec::new(), runs).unwrap();
    }
    for n in 0..50_000 {
        assert_eq!(seen.exact.get(key(n)).unwrap(), model.get(&key(n)).copied());
    }
}

#[test]
fn a_damaged_run_is_an_error_and_never_an_answer() {
    let folder = tempfile::tempdir().unwrap();
    let mut seen = Seen::empty(folder.path(), Seed(1), SMALL).unwrap();
    seen.add(key(500), Number(7));
    seen.exact.persist(Offset(0)).unwrap();
    let run = std::fs::read_dir(folder.path())
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let mut bytes = std::fs::read(&run).unwrap();
    bytes[10] ^= 1;
    std::fs::write(&run, bytes).unwrap();
    assert!(
        seen.exact
            .get(key(500))
            .unwrap_err()
            .to_string()
            .contains("checksum")
    );
}
