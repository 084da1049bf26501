//! Exit statuses, and the signals that lead to two of them.

use std::io;

use bloomcrawl::crawl::CrawlError;
use bloomcrawl::settings::SettingsError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    /// URLs are left that a later run will retry.
    Unfinished = 3,
    /// `--fail-on` has found something.
    Findings = 4,
    Interrupted = 130,
    #[cfg(unix)]
    Terminated = 143,
}

/// Arguments that make no sense together.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(String);

impl UsageError {
    pub fn of(message: impl ToString) -> anyhow::Error {
        Self(message.to_string()).into()
    }
}

impl Exit {
    /// Says what went wrong. A closed pipe is the reader's choice, and no error.
    pub fn after(error: &anyhow::Error) -> Self {
        let is_closed_pipe = |cause: &(dyn std::error::Error + 'static)| {
            cause
                .downcast_ref::<io::Error>()
                .is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
        };
        if error.chain().any(is_closed_pipe) {
            return Self::Done;
        }
        tracing::error!("{error:#}");
        match (error.downcast_ref(), error.downcast_ref()) {
            _ if error.is::<UsageError>() => Self::Usage,
            (Some(SettingsError::Invalid { .. }), _) => Self::Usage,
            (
                _,
                Some(
                    CrawlError::Settings(SettingsError::Invalid { .. })
                    | CrawlError::NoSeeds
                    | CrawlError::SecretNeedsSeeds(_),
                ),
            ) => Self::Usage,
            _ => Self::Failed,
        }
    }
}

/// Catches Ctrl-C and SIGTERM from the moment that it is made, inside a tokio runtime.
#[cfg(unix)]
pub struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    pub fn catch() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        ]))
    }

    pub async fn next(&mut self) -> Exit {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => Exit::Interrupted,
            _ = terminate.recv() => Exit::Terminated,
        }
    }
}

/// Catches Ctrl-C from the moment that it is made, inside a tokio runtime.
#[cfg(windows)]
pub struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    pub fn catch() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    pub async fn next(&mut self) -> Exit {
        self.0.recv().await;
        Exit::Interrupted
    }
}
