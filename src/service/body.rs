//! A request's body as lines, within limits.

use std::io::Cursor;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use futures_util::StreamExt;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::input::{Batch, Format, List};
use crate::listen::Rejection;

/// The largest body of a request, as sent and also unpacked.
pub const MAX_BODY_BYTES: usize = 16 << 20;
/// The most lines in one request.
pub const MAX_LINES: usize = 100_000;
/// More bodies than this wait their turn, unread.
pub(super) const BODIES_IN_FLIGHT_BYTES: usize = 2 * MAX_BODY_BYTES;
/// Even a tiny request needs a buffer to be read in.
const LEAST_SHARE_BYTES: usize = 128 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

fn too_large() -> Rejection {
    let limits = format!(
        "a request takes at most {MAX_LINES} lines and {} MiB; send smaller batches",
        MAX_BODY_BYTES >> 20
    );
    Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, limits)
}

/// Receives the body once there is memory for it, which is held until the permit is dropped.
pub(super) async fn receive(
    headers: &HeaderMap,
    body: Body,
    memory: &Arc<Semaphore>,
) -> Result<(Bytes, OwnedSemaphorePermit), Rejection> {
    // Either would otherwise be taken for odd lines of text, and get a wrong answer.
    let kind = headers
        .get(CONTENT_TYPE)
        .and_then(|kind| kind.to_str().ok()?.parse::<mime::Mime>().ok());
    if kind.is_some_and(|kind| kind.subtype() == mime::JSON || kind.type_() == mime::MULTIPART) {
        return Err(Rejection::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "send plain text, one URL a line",
        ));
    }
    let expected = body.size_hint().exact().unwrap_or(MAX_BODY_BYTES as u64);
    if expected > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    let share = expected.max(LEAST_SHARE_BYTES as u64) as u32;
    let permit = memory
        .clone()
        .acquire_many_owned(share)
        .await
        .map_err(|_| Rejection::stopping())?;

    let read = async {
        let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk
                .map_err(|_| Rejection::new(StatusCode::BAD_REQUEST, "the body was cut short"))?;
            if bytes.len() + chunk.len() > MAX_BODY_BYTES {
                return Err(too_large());
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes.into(), permit))
    };
    let too_slow = |_| {
        Rejection::new(
            StatusCode::REQUEST_TIMEOUT,
            format!("the body took over {BODY_TIMEOUT:?} to arrive"),
        )
    };
    tokio::time::timeout(BODY_TIMEOUT, read)
        .await
        .map_err(too_slow)?
}

/// Reads the body as `dedup` reads a list, so it may be gzipped or in UTF-16.
pub(super) fn lines(body: Bytes) -> Result<Vec<Batch>, Rejection> {
    let bad = |error| Rejection::new(StatusCode::BAD_REQUEST, format!("{error}"));
    let mut list = List::from_reader("the body", Cursor::new(body), &Format::Lines).map_err(bad)?;
    list.stop_after(MAX_BODY_BYTES as u64);
    let (mut batches, mut lines) = (Vec::new(), 0);
    for batch in list {
        let batch = match batch {
            Err(error) if matches!(error.problem, crate::input::Problem::TooLarge(_)) => {
                return Err(too_large());
            }
            batch => batch.map_err(bad)?,
        };
        lines += batch.rows().len();
        if lines > MAX_LINES {
            return Err(too_large());
        }
        batches.push(batch);
    }
    Ok(batches)
}
