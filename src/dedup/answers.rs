//! The answers to recent named requests, so that a retry is told what the first try was.

use std::collections::{HashMap, VecDeque};

use minicbor::{Decode, Encode};

use crate::bloom::Fingerprint;
use crate::store::Offset;

/// An answer as the journal holds it.
#[derive(Encode, Decode)]
#[rustfmt::skip]
pub(crate) struct Answer {
    /// The hash of the name that the client gave its request.
    #[n(0)] pub name: Fingerprint,
    /// The hash of what was asked.
    #[n(1)] pub request: Fingerprint,
    /// One bit a line.
    #[cbor(n(2), with = "minicbor::bytes")] pub bits: Vec<u8>,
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
    offsets: HashMap<[u8; 16], Offset>,
    oldest_first: VecDeque<[u8; 16]>,
    most: usize,
}

impl Answers {
    /// One answer is kept for each KiB of the set's memory, of which it takes about a tenth.
    pub fn new(memory: u64) -> Self {
        let most = usize::try_from(memory >> 10).unwrap_or(usize::MAX);
        Self {
            offsets: HashMap::new(),
            oldest_first: VecDeque::new(),
            most,
        }
    }

    pub fn get(&self, name: Fingerprint) -> Option<Offset> {
        self.offsets.get(&<[u8; 16]>::from(name)).copied()
    }

    pub fn insert(&mut self, name: Fingerprint, offset: Offset) {
        if self.oldest_first.len() >= self.most
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.offsets.remove(&oldest);
        }
        if self.offsets.insert(name.into(), offset).is_none() {
            self.oldest_first.push_back(name.into());
        }
    }

    /// All of them, oldest first.
    pub fn list(&self) -> Vec<(Fingerprint, Offset)> {
        self.oldest_first
            .iter()
            .map(|name| ((*name).into(), self.offsets[name]))
            .collect()
    }
}
