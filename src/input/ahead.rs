//! Reads ahead on a thread, so that a reader can tell when a pipe has gone quiet.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use super::containers::Source;

const CHUNK_BYTES: usize = 64 << 10;

pub(super) struct Ahead {
    chunks: Receiver<io::Result<Vec<u8>>>,
    next: Option<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
}

impl Ahead {
    pub fn new(mut source: Source) -> io::Result<Self> {
        let (sender, chunks) = sync_channel(2);
        std::thread::Builder::new()
            .name("list".into())
            .spawn(move || {
                loop {
                    let mut chunk = vec![0; CHUNK_BYTES];
                    let read = match source.read(&mut chunk) {
                        Ok(0) => return,
                        Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                        read => read.map(|count| chunk.truncate(count)).map(|()| chunk),
                    };
                    let is_last = read.is_err();
                    if sender.send(read).is_err() || is_last {
                        return;
                    }
                }
            })?;
        Ok(Self {
            chunks,
            next: None,
            current: Cursor::default(),
        })
    }

    /// Whether neither bytes nor the end come within this time.
    pub fn is_quiet_for(&mut self, time: Duration) -> bool {
        if self.next.is_some() || self.current.position() < self.current.get_ref().len() as u64 {
            return false;
        }
        self.chunks
            .recv_timeout(time)
            .map(|chunk| self.next = Some(chunk))
            == Err(RecvTimeoutError::Timeout)
    }
}

impl Read for Ahead {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            self.current = Cursor::new(
                self.next
                    .take()
                    .or_else(|| self.chunks.recv().ok())
                    .transpose()?
                    .unwrap_or_default(),
            );
        }
        self.current.read(into)
    }
}
