//! The endpoints.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use http::header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, StatusCode};

use super::body;
use super::shared::Shared;
use crate::dedup::{Change, SetStats};
use crate::input::Batch;
use crate::listen::Rejection;

const HEALTH: &str = "/health";
const ENDPOINTS: &str =
    "the endpoints are POST /dedup, /lookup and /forget, and GET /stats and /health";

pub(super) fn router(shared: Arc<Shared>) -> Router {
    let lines = |change| post(move |State(shared), request| answer_lines(shared, change, request));
    Router::new()
        .route("/dedup", lines(Some(Change::Insert)))
        .route("/forget", lines(Some(Change::Forget)))
        .route("/lookup", lines(None))
        .route("/stats", get(stats))
        .route(HEALTH, get(async || "ok\n"))
        .fallback(async || Rejection::new(StatusCode::NOT_FOUND, ENDPOINTS))
        .method_not_allowed_fallback(async || {
            Rejection::new(StatusCode::METHOD_NOT_ALLOWED, ENDPOINTS)
        })
        .layer(middleware::from_fn_with_state(
            shared.clone(),
            guard_and_meter,
        ))
        .with_state(shared)
}

async fn guard_and_meter(
    State(shared): State<Arc<Shared>>,
    request: Request,
    next: Next,
) -> Response {
    let started = Instant::now();
    let path = request.uri().path();
    // Only known paths become labels, so that a client cannot grow the metrics.
    let endpoint = [HEALTH, "/dedup", "/lookup", "/forget", "/stats"]
        .into_iter()
        .find(|&known| known == path)
        .unwrap_or("other");
    let admitted = shared
        .gate
        .refuse_pages(request.headers())
        .and_then(|()| match endpoint {
            HEALTH => Ok(()),
            _ => shared.gate.check_token(request.headers()),
        });
    let mut response = match admitted {
        Ok(()) => next.run(request).await,
        Err(rejection) => rejection.into_response(),
    };
    response
        .headers_mut()
        .insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    shared
        .meters
        .answered(endpoint, response.status(), started.elapsed());
    response
}

/// Answers the lines that `change` changed or, without one, those that the set has.
async fn answer_lines(
    shared: Arc<Shared>,
    change: Option<Change>,
    request: Request,
) -> Result<Response, Rejection> {
    let (head, body) = request.into_parts();
    let (bytes, memory) = body::receive(&head.headers, body, &shared.bodies).await?;
    let name = head
        .headers
        .get("idempotency-key")
        .filter(|name| !name.is_empty())
        .cloned();
    let answer = shared.off_thread(move |shared| {
        let _memory = memory;
        let batches = body::lines(bytes)?;
        let rows = || batches.iter().flat_map(Batch::rows);
        let keys = shared.keyer.keys(rows().map(|row| row.text.trim_ascii()));
        let chosen = shared.with_set(|set| match change {
            Some(change) => set.change(change, &keys, name.as_ref().map(HeaderValue::as_bytes)),
            None => set.contains_keys(&keys).map(Some),
        });
        let reused = || {
            Rejection::new(
                StatusCode::UNPROCESSABLE_ENTITY,
                "this Idempotency-Key was used for another request",
            )
        };
        let chosen = chosen.ok_or_else(Rejection::stopping)?.ok_or_else(reused)?;
        let mut answer = Vec::new();
        for (row, _) in rows().zip(chosen).filter(|&(_, chosen)| chosen) {
            answer.extend_from_slice(row.text);
            answer.push(b'\n');
        }
        Ok(answer)
    });
    Ok((
        [(CONTENT_TYPE, mime::TEXT_PLAIN_UTF_8.as_ref())],
        answer.await?,
    )
        .into_response())
}

async fn stats(State(shared): State<Arc<Shared>>) -> Result<Json<SetStats>, Rejection> {
    let stats = shared
        .off_thread(|shared| shared.with_set(|set| Ok(set.stats())))
        .await;
    stats.map(Json).ok_or_else(Rejection::stopping)
}
