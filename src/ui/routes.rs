//! What the view's server answers.

use std::sync::{Arc, PoisonError};

use askama::Template;
use axum::Router;
use axum::extract::{Path, Query as Params, Request, State};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Json, Response};
use axum::routing::{get, post};
use http::header::{CACHE_CONTROL, HOST, X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS};
use http::{Method, StatusCode};
use serde::Deserialize;

use super::Shared;
use crate::crawl::{CrawlError, Live, Remote, Steering};
use crate::input::SeedLine;
use crate::listen::Rejection;
use crate::listen::names_loopback;
use crate::numbers::thousands as count;
use crate::report::{Query, ReportError, Stats, Table, View, counted};

type Answer<T> = Result<T, Rejection>;

#[derive(Template)]
#[template(path = "live.html")]
struct LiveState {
    live: Live,
    stats: Stats,
    not_fetched: u64,
}

#[derive(Deserialize)]
struct Asked {
    url: String,
}

pub(super) fn router(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/", get(page))
        .route("/table/{name}", get(table))
        .route("/details", get(details))
        .route("/update", post(update))
        .route("/live", get(live))
        .route("/steer/{action}", post(steer))
        .layer(middleware::from_fn_with_state(shared.clone(), guard))
        .with_state(shared)
}

/// Only the page itself takes the token from its URL. All else needs a header, which no other page can set.
async fn guard(
    State(shared): State<Arc<Shared>>,
    request: Request,
    next: Next,
) -> Answer<Response> {
    if !request
        .headers()
        .get(HOST)
        .is_some_and(|host| names_loopback(host.as_bytes()))
    {
        return Err(Rejection::new(
            StatusCode::FORBIDDEN,
            "the Host must be localhost or a loopback address",
        ));
    }
    let is_page = request.method() == Method::GET && request.uri().path() == "/";
    let in_link = request
        .uri()
        .query()
        .and_then(|query| query.strip_prefix("token="))
        .filter(|_| is_page);
    if !shared.token.is_in(request.headers())
        && !in_link.is_some_and(|token| shared.token.is(token))
    {
        return Err(Rejection::new(
            StatusCode::UNAUTHORIZED,
            "open the link that bloomcrawl printed, with its token",
        ));
    }
    Ok((
        [
            (CACHE_CONTROL, "no-store"),
            (X_FRAME_OPTIONS, "DENY"),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ],
        next.run(request).await,
    )
        .into_response())
}

/// Reads off the server's thread, so that the controls answer meanwhile.
async fn read<T: Send + 'static>(
    shared: Arc<Shared>,
    read: impl FnOnce(&mut View) -> Result<T, ReportError> + Send + 'static,
) -> Answer<T> {
    let failed = |why: String| Rejection::new(StatusCode::INTERNAL_SERVER_ERROR, why);
    let outcome = tokio::task::spawn_blocking(move || shared.with_view(read)).await;
    outcome
        .map_err(|why| failed(why.to_string()))?
        .map_err(|why| failed(why.to_string()))
}

async fn page(State(shared): State<Arc<Shared>>) -> Answer<Html<Vec<u8>>> {
    let is_live = shared.remote.is_some();
    read(shared, move |view| view.page(is_live)).await.map(Html)
}

async fn table(
    State(shared): State<Arc<Shared>>,
    Path(name): Path<String>,
    Params(query): Params<Query>,
) -> Answer<impl IntoResponse> {
    let table: Table = name
        .parse()
        .map_err(|_| Rejection::new(StatusCode::NOT_FOUND, "there is no such table"))?;
    read(shared, move |view| view.select(table, &query))
        .await
        .map(Json)
}

async fn details(
    State(shared): State<Arc<Shared>>,
    Params(Asked { url }): Params<Asked>,
) -> Answer<Html<String>> {
    read(shared, move |view| view.details(&url)).await.map(Html)
}

async fn update(State(shared): State<Arc<Shared>>) {
    tokio::task::spawn_blocking(move || {
        drop(
            shared
                .view
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .take(),
        )
    })
    .await
    .ok();
}

fn remote(shared: &Shared) -> Answer<&Remote> {
    shared.remote.as_ref().ok_or(Rejection::new(
        StatusCode::NOT_FOUND,
        "only `crawl --ui` shows and steers a running crawl",
    ))
}

async fn live(State(shared): State<Arc<Shared>>) -> Answer<Html<String>> {
    let live = remote(&shared)?.inspect().await.ok_or(Rejection::new(
        StatusCode::GONE,
        CrawlError::Ended.to_string(),
    ))?;
    let stats = Stats::from(live.progress.clone());
    Ok(Html(
        LiveState {
            not_fetched: stats.skips.values().sum(),
            live,
            stats,
        }
        .to_string(),
    ))
}

async fn steer(
    State(shared): State<Arc<Shared>>,
    Path(action): Path<String>,
    value: String,
) -> Answer<&'static str> {
    let refuse = |why: &dyn ToString| Rejection::new(StatusCode::BAD_REQUEST, why.to_string());
    let (text, limit) = (value.trim(), || {
        value.trim().parse().map_err(|why| refuse(&why))
    });
    let seeds = || {
        text.split_whitespace()
            .map(|seed| SeedLine::of(seed).into_seed())
            .collect::<Result<_, _>>()
    };
    let steering = match &action[..] {
        "pause" => Steering::Pause,
        "resume" => Steering::Resume,
        _ if text.is_empty() => return Err(refuse(&"give a value")),
        "seeds" => Steering::AddSeeds(seeds().map_err(|why| refuse(&why))?),
        "exclude" => Steering::Exclude(text.into()),
        "release" => Steering::Release(text.into()),
        "rate" => Steering::Rate(
            text.parse()
                .map_err(|_| refuse(&"give a number, such as 0.5"))?,
        ),
        "max-pages" => Steering::MaxPages(limit()?),
        "max-pages-per-host" => Steering::MaxPagesPerHost(limit()?),
        "max-depth" => Steering::MaxDepth(limit()?),
        _ => {
            return Err(Rejection::new(
                StatusCode::NOT_FOUND,
                "there is no such control",
            ));
        }
    };
    remote(&shared)?
        .steer(steering)
        .await
        .map(|()| "Done.")
        .map_err(|why| refuse(&why))
}
