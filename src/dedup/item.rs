//! What a stream's readers pass to the thread that decides: rows, a header, or why the lists ended.

use std::io;

use super::keyed_batch::KeyedBatch;
use crate::input::InputError;
use crate::store::StoreError;

/// What the readers pass on, in input order.
pub(super) enum Item<Rows = KeyedBatch> {
    Header(Vec<u8>),
    Rows(Rows),
    End(Result<(), StreamError>),
}

impl Item {
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Rows(keyed) => keyed.bytes(),
            Self::Header(_) | Self::End(_) => 0,
        }
    }
}

/// Why a [`Stream`](super::Stream) ended early.
#[derive(Debug, thiserror::Error)]
pub enum StreamError {
    /// A list could not be read on. All before the fault is written and committed.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A table's header is not that of the table before it.
    #[error(
        "{0}: its header differs from the first table's, in a name or in the separator, so their rows cannot share one output; deduplicate them one by one into the same --dir"
    )]
    OtherHeader(String),
    /// The output failed or was closed. Drop the set, which holds keys that were not written.
    #[error("cannot write the output")]
    Output(#[source] io::Error),
    /// The set failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The system refused a thread, or one failed.
    #[error("a thread that reads the lists could not run")]
    Thread,
}
