//! A first-in, first-out queue of journal positions, with its middle in sled.
//!
//! The URL itself is in the journal already. A queued one costs only the two or three bytes that
//! say how far it lies from the one before it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::store::{CHUNK_BYTES, Checkpoints, ChunkRef, Position, StoreError};

/// About what fills a chunk.
pub(super) const SEGMENT: usize = 1024;
/// A queue this short is not worth a chunk.
const SHORT: usize = 8;
const LONGEST_VARINT: usize = 10;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Queue {
    head: VecDeque<Position>,
    /// Boxed, since most hosts of a wide crawl never need one.
    backlog: Option<Box<Backlog>>,
}

#[derive(Default, Serialize, Deserialize)]
struct Backlog {
    segments: VecDeque<ChunkRef>,
    tail: Vec<Position>,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.head.is_empty() && self.backlog.is_none()
    }

    /// Returns the length of the tail, which [`Queue::spill_tail`] would move to sled.
    pub fn push(&mut self, position: Position) -> usize {
        if self.backlog.is_none() && self.head.len() < SHORT {
            // Most hosts of a wide crawl have just the one.
            if self.head.is_empty() {
                self.head.reserve_exact(1);
            }
            self.head.push_back(position);
            return 0;
        }
        let tail = &mut self.backlog.get_or_insert_default().tail;
        tail.push(position);
        tail.len()
    }

    pub fn front(&mut self, checkpoints: &mut Checkpoints) -> Result<Option<Position>, StoreError> {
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

    /// Moves all but the next few positions back to sled.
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

    /// The positions that it has room for in memory.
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
    positions: impl IntoIterator<Item = Position>,
    checkpoints: &mut Checkpoints,
) -> Result<Vec<ChunkRef>, StoreError> {
    let (mut segments, mut bytes, mut last) = (Vec::new(), Vec::with_capacity(CHUNK_BYTES), 0);
    for Position(position) in positions {
        if bytes.len() + LONGEST_VARINT > CHUNK_BYTES {
            segments.push(checkpoints.put(&bytes)?);
            bytes.clear();
            last = 0;
        }
        postcard::to_io(&position.wrapping_sub(last), &mut bytes)
            .map_err(|why| checkpoints.damaged(why))?;
        last = position;
    }
    segments.push(checkpoints.put(&bytes)?);
    Ok(segments)
}

fn load(
    segment: ChunkRef,
    checkpoints: &mut Checkpoints,
) -> Result<VecDeque<Position>, StoreError> {
    let bytes = checkpoints.get(segment)?;
    let (mut positions, mut rest, mut last) = (VecDeque::new(), &bytes[..], 0u64);
    while !rest.is_empty() {
        let step;
        (step, rest) = postcard::take_from_bytes(rest).map_err(|why| checkpoints.damaged(why))?;
        last = last.wrapping_add(step);
        positions.push_back(Position(last));
    }
    Ok(positions)
}
