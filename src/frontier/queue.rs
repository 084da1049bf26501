//! A first-in, first-out queue of journal offsets, with its middle in sled.
//!
//! The URL itself is in the journal already. A queued one costs only the two or three bytes that
//! say how far it lies from the one before it.

use std::collections::VecDeque;

use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::store::{CHUNK_BYTES, Checkpoints, ChunkRef, Offset, StoreError};

/// About what fills a chunk.
pub(super) const SEGMENT: usize = 1024;
/// A queue this short is not worth a chunk.
const SHORT: usize = 8;
const LONGEST_VARINT: usize = 10;

/// Names one of an origin's queues. The lowest that is not empty is served.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Encode, Decode,
)]
#[cbor(transparent)]
pub struct Priority(pub(crate) u32);

impl Priority {
    /// Redirect targets, and URLs that have been requested before.
    pub const FRONT: Self = Self(0);
    /// Sitemaps. They wait until links lead no further, so that depths and referrers come from links.
    pub const LAST: Self = Self(u32::MAX);

    const CLASSES: u32 = 8;

    /// One of the eight classes of a level. A crawl with no limit on depth has only level 0.
    pub fn new(level: u32, class: u8) -> Self {
        Self(level.min(u32::MAX / Self::CLASSES - 1) * Self::CLASSES + u32::from(class) + 1)
    }

    /// `None` for the front and for sitemaps, which belong to no level.
    pub(super) fn level(self) -> Option<u32> {
        (self != Self::FRONT && self != Self::LAST).then(|| (self.0 - 1) / Self::CLASSES)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Queue {
    head: VecDeque<Offset>,
    /// Boxed, since most hosts of a wide crawl never need one.
    backlog: Option<Box<Backlog>>,
}

#[derive(Default, Serialize, Deserialize)]
struct Backlog {
    segments: VecDeque<ChunkRef>,
    tail: Vec<Offset>,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.head.is_empty() && self.backlog.is_none()
    }

    pub fn about_len(&self) -> usize {
        self.head.len()
            + self.backlog.as_ref().map_or(0, |backlog| {
                backlog.segments.len() * SEGMENT + backlog.tail.len()
            })
    }

    /// Returns the length of the tail, which [`Queue::spill_tail`] would move to sled.
    pub fn push(&mut self, offset: Offset) -> usize {
        if self.backlog.is_none() && self.head.len() < SHORT {
            // Most hosts of a wide crawl have just the one.
            if self.head.is_empty() {
                self.head.reserve_exact(1);
            }
            self.head.push_back(offset);
            return 0;
        }
        let tail = &mut self.backlog.get_or_insert_default().tail;
        tail.push(offset);
        tail.len()
    }

    pub fn front(&mut self, checkpoints: &mut Checkpoints) -> Result<Option<Offset>, StoreError> {
        if self.head.is_empty()
            && let Some(backlog) = &mut self.backlog
        {
            self.head = match backlog.segments.pop_front() {
                Some(segment) => {
                    checkpoints.release(segment);
                    load(segment, checkpoints)?
                }
                None => std::mem::take(&mut backlog.tail).into(),
            };
            self.backlog
                .take_if(|backlog| backlog.segments.is_empty() && backlog.tail.is_empty());
        }
        Ok(self.head.front().copied())
    }

    /// Removes what [`Queue::front`] gave.
    pub fn pop(&mut self) {
        self.head.pop_front();
    }

    pub fn spill_tail(&mut self, checkpoints: &mut Checkpoints) -> Result<(), StoreError> {
        if let Some(backlog) = self
            .backlog
            .as_mut()
            .filter(|backlog| backlog.tail.len() >= SHORT)
        {
            backlog
                .segments
                .extend(save(std::mem::take(&mut backlog.tail), checkpoints)?);
        }
        Ok(())
    }

    /// Moves all but the next few offsets back to sled.
    pub fn spill_head(&mut self, checkpoints: &mut Checkpoints) -> Result<(), StoreError> {
        if self.head.len() > 2 * SHORT {
            let segments = save(self.head.drain(SHORT..), checkpoints)?;
            let backlog = self.backlog.get_or_insert_default();
            segments
                .into_iter()
                .rev()
                .for_each(|segment| backlog.segments.push_front(segment));
        }
        self.head.shrink_to(SHORT);
        Ok(())
    }

    /// The offsets that it has room for in memory.
    pub fn held(&self) -> usize {
        self.head.capacity()
            + self
                .backlog
                .as_ref()
                .map_or(0, |backlog| backlog.tail.capacity())
    }

    /// Reads every segment, so that damage shows while it can still lead to a rebuild.
    pub fn verify(&self, checkpoints: &mut Checkpoints) -> Result<(), StoreError> {
        let mut segments = self.backlog.iter().flat_map(|backlog| &backlog.segments);
        segments.try_for_each(|&segment| checkpoints.get(segment).map(drop))
    }
}

fn save(
    offsets: impl IntoIterator<Item = Offset>,
    checkpoints: &mut Checkpoints,
) -> Result<Vec<ChunkRef>, StoreError> {
    let (mut segments, mut bytes, mut last) = (Vec::new(), Vec::with_capacity(CHUNK_BYTES), 0);
    for Offset(offset) in offsets {
        if bytes.len() + LONGEST_VARINT > CHUNK_BYTES {
            segments.push(checkpoints.put(&bytes)?);
            bytes.clear();
            last = 0;
        }
        postcard::to_extend(&offset.wrapping_sub(last), &mut bytes)
            .map_err(|why| checkpoints.damaged(why))?;
        last = offset;
    }
    segments.push(checkpoints.put(&bytes)?);
    Ok(segments)
}

fn load(segment: ChunkRef, checkpoints: &mut Checkpoints) -> Result<VecDeque<Offset>, StoreError> {
    let bytes = checkpoints.get(segment)?;
    let (mut offsets, mut rest, mut last) = (VecDeque::new(), &bytes[..], 0u64);
    while !rest.is_empty() {
        let step;
        (step, rest) = postcard::take_from_bytes(rest)
            .map_err(|_| checkpoints.damaged("a queue is unreadable"))?;
        last = last.wrapping_add(step);
        offsets.push_back(Offset(last));
    }
    Ok(offsets)
}
