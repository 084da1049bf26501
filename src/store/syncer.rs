//! Syncs files to disk on another thread, so that the writer never waits for the disk.

use std::fs::File;
use std::io;
use std::thread::{self, JoinHandle};

#[derive(Default)]
pub(super) struct Syncer {
    running: Option<JoinHandle<io::Result<()>>>,
}

impl Syncer {
    pub fn is_busy(&self) -> bool {
        self.running.as_ref().is_some_and(|job| !job.is_finished())
    }

    /// Syncs the files in order. Fails if the sync before this one failed.
    pub fn start(&mut self, files: Vec<File>) -> io::Result<()> {
        self.wait()?;
        let sync = move || files.iter().try_for_each(File::sync_data);
        self.running = Some(thread::Builder::new().name("sync".into()).spawn(sync)?);
        Ok(())
    }

    pub fn wait(&mut self) -> io::Result<()> {
        match self.running.take() {
            Some(job) => job
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            None => Ok(()),
        }
    }
}
