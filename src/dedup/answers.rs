//! The answers to recent named requests, so that a retry is told what the first try was.

use std::collections::{HashMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::bloom::Fingerprint;
use crate::store::Position;

/// An answer as the journal holds it.
#[derive(Serialize, Deserialize)]
pub(super) struct Answer {
    /// The hash of the name that the client gave its request.
    pub name: Fingerprint,
    /// The hash of what was asked.
    pub request: Fingerprint,
    /// One bit a line.
    bits: Vec<u8>,
}

impl Answer {
    pub fn new(name: Fingerprint, request: Fingerprint, lines: &[bool]) -> Self {
        let byte = |eight: &[bool]| {
            eight
                .iter()
                .rev()
                .fold(0, |byte, &bit| byte << 1 | u8::from(bit))
        };
        Self {
            name,
            request,
            bits: lines.chunks(8).map(byte).collect(),
        }
    }

    pub fn lines(&self, count: usize) -> Vec<bool> {
        let bits = self
            .bits
            .iter()
            .flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1));
        bits.take(count).collect()
    }
}

/// Where in the journal the latest answers are.
pub(super) struct Answers {
    places: HashMap<[u8; 16], Position>,
    oldest_first: VecDeque<[u8; 16]>,
    most: usize,
}

impl Answers {
    /// One answer is kept for each KiB of the set's memory, of which it takes about a tenth.
    pub fn new(memory: u64) -> Self {
        let most = usize::try_from(memory >> 10).unwrap_or(usize::MAX);
        Self {
            places: HashMap::new(),
            oldest_first: VecDeque::new(),
            most,
        }
    }

    pub fn get(&self, name: Fingerprint) -> Option<Position> {
        self.places.get(&<[u8; 16]>::from(name)).copied()
    }

    pub fn insert(&mut self, name: Fingerprint, place: Position) {
        if self.oldest_first.len() >= self.most
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.places.remove(&oldest);
        }
        if self.places.insert(name.into(), place).is_none() {
            self.oldest_first.push_back(name.into());
        }
    }

    /// All of them, oldest first.
    pub fn list(&self) -> Vec<(Fingerprint, Position)> {
        self.oldest_first
            .iter()
            .map(|name| ((*name).into(), self.places[name]))
            .collect()
    }
}
