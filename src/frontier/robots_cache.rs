//! Large robots.txt rules beyond a budget wait on disk, so hosts that rest take no memory from those
//! that are ready. Fetching them again would cost a slow host every second turn.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use foldhash::HashMap;

use super::origin::{OriginId, Origins};
use crate::fetch::Robots;
use crate::store::files;

/// Smaller rules stay with their host.
const LARGE: usize = 1024;

pub(super) enum Rules {
    Small(Robots),
    Large(Robots),
    OnDisk { start: u64, len: usize },
}

impl Rules {
    pub fn get(&self) -> Option<&Robots> {
        match self {
            Self::Small(robots) | Self::Large(robots) => Some(robots),
            Self::OnDisk { .. } => None,
        }
    }
}

#[derive(Default)]
pub(super) struct RobotsCache {
    most_bytes: usize,
    bytes: usize,
    /// The origins that had large rules in memory, oldest first.
    loaded: VecDeque<OriginId>,
    file: Option<File>,
    end: u64,
    /// The file's unused slots by their size, which is a power of two.
    free: HashMap<usize, Vec<u64>>,
}

impl RobotsCache {
    pub fn new(most_bytes: usize) -> Self {
        Self {
            most_bytes,
            ..Self::default()
        }
    }

    pub fn add(&mut self, id: OriginId, robots: Robots) -> Rules {
        let bytes = robots.memory_bytes();
        if bytes < LARGE {
            return Rules::Small(robots);
        }
        self.bytes += bytes;
        self.loaded.push_back(id);
        Rules::Large(robots)
    }

    pub fn remove(&mut self, rules: &Rules) {
        match *rules {
            Rules::Small(_) => {}
            Rules::Large(ref robots) => self.bytes -= robots.memory_bytes(),
            Rules::OnDisk { start, len } => self
                .free
                .entry(len.next_power_of_two())
                .or_default()
                .push(start),
        }
    }

    /// Moves the oldest rules to a file in `folder` until the rest fit, and then brings this origin's into memory.
    pub fn load(&mut self, origins: &mut Origins, id: OriginId, folder: &Path) -> io::Result<()> {
        // Entries of hosts that were dropped must not pile up either.
        while (self.bytes > self.most_bytes || self.loaded.len() > self.most_bytes / LARGE)
            && let Some(oldest) = self.loaded.pop_front()
        {
            if let Some(rules) = origins[oldest].rules_mut()
                && let Rules::Large(robots) = rules
            {
                let on_disk = self.write(robots, folder)?;
                self.remove(&std::mem::replace(rules, on_disk));
            }
        }
        if let Some(rules) = origins[id].rules_mut()
            && let (&mut Rules::OnDisk { start, len }, Some(file)) = (&mut *rules, &self.file)
        {
            let mut bytes = vec![0; len];
            files::read_at(file, &mut bytes, start)?;
            self.remove(rules);
            *rules = self.add(id, postcard::from_bytes(&bytes).map_err(io::Error::other)?);
        }
        Ok(())
    }

    fn write(&mut self, robots: &Robots, folder: &Path) -> io::Result<Rules> {
        let bytes = postcard::to_vec(robots).map_err(io::Error::other)?;
        let size = bytes.len().next_power_of_two();
        let start = self
            .free
            .get_mut(&size)
            .and_then(Vec::pop)
            .unwrap_or(self.end);
        self.end = self.end.max(start + size as u64);
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(folder)?),
        };
        file.seek(SeekFrom::Start(start))?;
        file.write_all(&bytes)?;
        Ok(Rules::OnDisk {
            start,
            len: bytes.len(),
        })
    }
}
