//! The seeds on their way in, in batches. They are read on a thread of their own, since a pipe may be slow.

use std::error::Error;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use tokio::sync::mpsc;

use super::CrawlError;
use crate::canon::page_url;
use crate::page::Hints;
use crate::settings::Settings;

const BATCH: usize = 4096;
/// A live source's batch goes out after this long, full or not, and the crawl starts.
const LONGEST_BATCH: Duration = Duration::from_millis(100);

type SeedError = Box<dyn Error + Send + Sync>;
pub(super) type SeedSource = Box<dyn Iterator<Item = Result<String, SeedError>> + Send>;

pub(super) struct Batch {
    pub seeds: Vec<(String, Hints)>,
    pub then: SourceState,
}

/// What comes after a batch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SourceState {
    More,
    /// The source is open, and has nothing for now.
    Pause,
    End,
}

pub(super) struct Seeds {
    first: Option<Batch>,
    rest: mpsc::Receiver<Result<Batch, SeedError>>,
    state: SourceState,
}

impl Seeds {
    /// Waits for the first batch. Unless the source `is_live`, only its end cuts a batch short.
    pub fn new(source: SeedSource, is_live: bool) -> Result<Self, CrawlError> {
        let (to_batcher, one_by_one) = sync_channel(BATCH);
        let (to_loop, rest) = mpsc::channel(1);
        spawn(move || {
            _ = source
                .into_iter()
                .try_for_each(|seed| to_batcher.send(seed))
        })?;
        let first = read_batch(&one_by_one, is_live).map_err(CrawlError::Seeds)?;
        if first.then != SourceState::End {
            spawn(move || {
                loop {
                    let batch = read_batch(&one_by_one, is_live);
                    let is_last = !batch
                        .as_ref()
                        .is_ok_and(|batch| batch.then != SourceState::End);
                    if to_loop.blocking_send(batch).is_err() || is_last {
                        break;
                    }
                }
            })?;
        }
        Ok(Self {
            first: Some(first),
            rest,
            state: SourceState::More,
        })
    }

    /// The first batch, until it is taken.
    pub fn first(&self) -> &[(String, Hints)] {
        self.first.as_ref().map_or(&[], |batch| &batch.seeds)
    }

    pub fn state(&self) -> SourceState {
        self.state
    }

    /// Safe to cancel.
    pub async fn next_batch(&mut self) -> Result<Batch, CrawlError> {
        let batch = match self.first.take() {
            Some(first) => first,
            None => self
                .rest
                .recv()
                .await
                .unwrap_or(Err("the seeds could not be read".into()))
                .map_err(CrawlError::Seeds)?,
        };
        self.state = batch.then;
        Ok(batch)
    }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<(), CrawlError> {
    let started = std::thread::Builder::new().name("seeds".into()).spawn(work);
    started
        .map(drop)
        .map_err(|why| CrawlError::Machine(format!("cannot start threads: {why}")))
}

fn read_batch(
    source: &Receiver<Result<String, SeedError>>,
    is_live: bool,
) -> Result<Batch, SeedError> {
    let (mut seeds, mut first_came) = (Vec::new(), None::<Instant>);
    let then = loop {
        let next = match first_came.filter(|_| is_live) {
            Some(at) => source.recv_timeout(LONGEST_BATCH.saturating_sub(at.elapsed())),
            None => source.recv().map_err(Into::into),
        };
        match next {
            Ok(seed) => seeds.push(with_scheme(seed?)),
            Err(RecvTimeoutError::Timeout) => break SourceState::Pause,
            Err(RecvTimeoutError::Disconnected) => break SourceState::End,
        }
        first_came.get_or_insert_with(Instant::now);
        if seeds.len() == BATCH {
            break SourceState::More;
        }
    };
    Ok(Batch { seeds, then })
}

/// A seed that comes while the crawl runs. The run's secrets were named for other seeds.
pub(super) fn without_secrets(
    seed: String,
    settings: &Settings,
) -> Result<(String, Hints), CrawlError> {
    let (seed, hints) = with_scheme(seed);
    if url::Url::parse(&seed).is_ok_and(|url| url.authority().contains('@')) {
        return Err(CrawlError::Seeds(
            "a seed with a login has to be given in the command".into(),
        ));
    }
    let url =
        page_url(&seed, settings.keeps_routes()).map_err(|why| CrawlError::Seeds(why.into()))?;
    Ok((url, hints))
}

fn with_scheme(seed: String) -> (String, Hints) {
    let hints = Hints {
        lacks_scheme: seed.starts_with("//"),
        ..Hints::default()
    };
    (
        if hints.lacks_scheme {
            format!("https:{seed}")
        } else {
            seed
        },
        hints,
    )
}
