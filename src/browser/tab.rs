//! One tab, which runs one page at a time until its requests and its content have settled.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use http::header::{self, HeaderMap};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};

use super::protocol::{Connection, Message};
use super::{BrowserSettings, RenderError};

const TICK: Duration = Duration::from_millis(100);
/// A request that takes this long no longer keeps the page's timers from running.
const STALL: Duration = Duration::from_secs(2);
const DELIVERY: Duration = Duration::from_millis(400);
/// For a command that a healthy tab answers at once.
const LONGEST_COMMAND: Duration = Duration::from_secs(10);
const MOST_REQUESTS: usize = 1000;

/// A page whose reply has been fetched.
#[derive(Clone, Copy)]
pub(crate) struct Load<'a> {
    pub url: &'a str,
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
}

pub(crate) struct Rendered {
    pub html: String,
    /// Its address by now, which its router may have changed.
    pub url: String,
    /// Where its scripts tried to send the visitor.
    pub left_for: Option<String>,
}

/// A GET request of a page.
pub(crate) struct Wanted {
    pub url: String,
    pub kind: ResourceKind,
    pub headers: HeaderMap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ResourceKind {
    /// A script or a style sheet.
    Code,
    /// What a script has asked for.
    Data,
    /// An image, a font, or other media.
    Media,
}

pub(crate) struct Answered {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// Where one page's requests go.
pub(crate) trait Network: Sync {
    /// `None` fails the request.
    fn get(&self, wanted: Wanted) -> impl Future<Output = Option<Answered>> + Send;
    /// Whether one of them waits for its host's pace, which is no time of the page's.
    fn is_waiting(&self) -> bool;
}

/// Dropping it closes the tab.
pub(super) struct Tab {
    connection: Arc<Connection>,
    target: String,
    session: String,
    events: mpsc::UnboundedReceiver<Message>,
    pub pages: u32,
}

/// What a page has done so far.
#[derive(Default)]
struct Activity {
    /// The browser's name for this load, once it has asked for the page.
    loader: Option<String>,
    is_loaded: bool,
    in_flight: HashSet<String>,
    requests: usize,
    /// A request has begun or ended since the last step did.
    has_news: bool,
    left_for: Option<String>,
}

type Step = Pin<Box<dyn Future<Output = Result<Option<Value>, RenderError>> + Send>>;

impl Tab {
    pub async fn open(connection: Arc<Connection>) -> Result<Self, RenderError> {
        let field = async |method, params, name: &str| {
            let answer = timeout(3 * LONGEST_COMMAND, connection.call(None, method, params))
                .await
                .unwrap_or(Ok(None))?;
            answer
                .and_then(|answer| answer[name].as_str().map(String::from))
                .ok_or(RenderError::BrowserGone)
        };
        let target = field("Target.createTarget", json!({ "url": "about:blank", "newWindow": true, "background": true, "width": 1280, "height": 1024 }), "targetId").await?;
        let session = field(
            "Target.attachToTarget",
            json!({ "targetId": target, "flatten": true }),
            "sessionId",
        )
        .await?;
        let tab = Self {
            events: connection.listen(&session),
            connection,
            target,
            session,
            pages: 0,
        };
        let setup = [
            ("Inspector.enable", json!({})),
            ("Page.enable", json!({})),
            (
                "Network.enable",
                json!({ "maxTotalBufferSize": 0, "maxResourceBufferSize": 0, "maxPostDataSize": 0 }),
            ),
            ("Fetch.enable", json!({})),
            (
                "Page.addScriptToEvaluateOnNewDocument",
                json!({ "source": include_str!("settle.js") }),
            ),
        ];
        for answer in setup.map(|(method, params)| tab.call(method, params)) {
            timeout(3 * LONGEST_COMMAND, answer)
                .await
                .unwrap_or(Ok(None))?
                .ok_or(RenderError::BrowserGone)?;
        }
        Ok(tab)
    }

    pub fn is_alive(&self) -> bool {
        self.connection.is_open()
    }

    pub async fn render(
        &mut self,
        page: Load<'_>,
        network: &impl Network,
        settings: &BrowserSettings,
    ) -> Result<Rendered, RenderError> {
        self.pages += 1;
        self.send("Page.navigate", json!({ "url": page.url }));
        let (mut activity, mut fetches, mut step) =
            (Activity::default(), FuturesUnordered::new(), None::<Step>);
        let (mut ticks, mut spent, mut last_news) = (
            tokio::time::interval_at(Instant::now() + TICK, TICK),
            Duration::ZERO,
            Duration::ZERO,
        );
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        while spent < settings.patience {
            // The browser never reports the end of a body that its script does not read.
            let has_delivered = activity.in_flight.is_empty() || spent > last_news + DELIVERY;
            let is_idle = activity.is_loaded && has_delivered && fetches.is_empty();
            if step.is_none()
                && (is_idle
                    || activity.loader.is_some()
                        && spent > last_news + STALL
                        && !network.is_waiting())
            {
                activity.has_news = false;
                step = Some(Box::pin(self.evaluate("__bloomcrawl.step()".into())));
            }
            tokio::select! {
                biased;
                _ = ticks.tick() => spent += if network.is_waiting() { Duration::ZERO } else { TICK },
                event = self.events.recv() => {
                    if let Some((id, wanted)) = self.take_event(event.ok_or(RenderError::BrowserGone)?, page, &mut activity)? {
                        fetches.push(async move { (id, wanted.kind, network.get(wanted).await) });
                    }
                }
                Some((id, kind, answered)) = fetches.next() => {
                    last_news = spent;
                    match answered {
                        Some(Answered { status, headers, body }) => self.fulfil(&id, status, &headers, &body, kind == ResourceKind::Code),
                        None => self.fail(&id),
                    }
                }
                stepped = async { step.as_mut()?.await.transpose() }, if step.is_some() => {
                    step = None;
                    let is_busy = stepped.transpose()?.is_some_and(|answer| answer["result"]["value"] == true);
                    match (is_busy || activity.has_news, is_idle) {
                        (false, true) => break,
                        (false, false) => last_news = spent,
                        (true, _) => {}
                    }
                }
            }
        }
        let finished = timeout(
            LONGEST_COMMAND.min(settings.patience),
            self.evaluate(format!("__bloomcrawl.finish({})", settings.largest_page)),
        )
        .await;
        let mut found = finished
            .map_err(|_| RenderError::Hung)??
            .ok_or(RenderError::Crashed)?;
        match found["result"]["value"]
            .as_object_mut()
            .map(|found| (found.remove("html"), found.remove("url")))
        {
            Some((Some(Value::String(html)), Some(Value::String(url)))) => Ok(Rendered {
                html,
                url,
                left_for: activity.left_for,
            }),
            Some(_) => Err(RenderError::TooLarge),
            None => Err(RenderError::Crashed),
        }
    }

    /// Returns a request that the network has to answer.
    fn take_event(
        &self,
        Message { method, params, .. }: Message,
        page: Load,
        activity: &mut Activity,
    ) -> Result<Option<(String, Wanted)>, RenderError> {
        let text = |name: &str| params[name].as_str().unwrap_or_default();
        let is_ours = activity.loader.is_some() && text("frameId") == self.target;
        match &method[..] {
            "Inspector.targetCrashed" | "Inspector.detached" => return Err(RenderError::Crashed),
            "Page.javascriptDialogOpening" => self.send(
                "Page.handleJavaScriptDialog",
                json!({ "accept": text("type") == "beforeunload" }),
            ),
            "Page.frameNavigated" if params["frame"]["id"] == self.target[..] => {
                activity.is_loaded = false
            }
            "Page.frameStoppedLoading" if is_ours => activity.is_loaded = true,
            "Page.frameRequestedNavigation"
                if is_ours && matches!(text("reason"), "scriptInitiated" | "metaTagRefresh") =>
            {
                activity.left_for = Some(text("url").into());
            }
            "Network.requestWillBeSent"
                if activity.loader.as_deref() == Some(text("loaderId"))
                    && params["request"]["url"]
                        .as_str()
                        .is_some_and(|url| url.starts_with("http")) =>
            {
                activity.has_news |= activity.in_flight.insert(text("requestId").into());
            }
            "Network.loadingFinished" | "Network.loadingFailed" => {
                activity.has_news |= activity.in_flight.remove(text("requestId"))
            }
            "Fetch.requestPaused" => return Ok(self.intercept(&params, page, activity)),
            _ => {}
        }
        Ok(None)
    }

    fn intercept(
        &self,
        paused: &Value,
        page: Load,
        activity: &mut Activity,
    ) -> Option<(String, Wanted)> {
        let (id, request) = (paused["requestId"].as_str()?, &paused["request"]);
        let (url, headers) = (request["url"].as_str()?, request["headers"].as_object()?);
        let headers =
            HeaderMap::from_iter(headers.iter().filter_map(|(name, value)| {
                Some((name.parse().ok()?, value.as_str()?.parse().ok()?))
            }));
        activity.requests += 1;
        let kind = match (
            request["method"].as_str()?,
            paused["resourceType"].as_str()?,
        ) {
            ("GET", "Document")
                if activity.loader.is_none() && page.url.split('#').next() == Some(url) =>
            {
                activity.loader = paused["networkId"].as_str().map(Into::into);
                self.fulfil(id, 200, page.headers, page.body, false);
                return None;
            }
            // What is left of the page before, or one too many.
            _ if activity.loader.is_none() || activity.requests > MOST_REQUESTS => None,
            // Only a GET can follow, and its own reply still has to allow the page to read it.
            ("OPTIONS", _) => {
                self.fulfil(id, 204, &preflight_answer(&headers), &[], false);
                return None;
            }
            ("GET", "Script" | "Stylesheet") => Some(ResourceKind::Code),
            ("GET", "XHR" | "Fetch") => Some(ResourceKind::Data),
            ("GET", "Image" | "Font" | "Media" | "TextTrack") => Some(ResourceKind::Media),
            // A frame or another page is a link, and any other method may change something.
            _ => None,
        };
        if kind.is_none() {
            self.fail(id);
        }
        kind.map(|kind| {
            (
                id.into(),
                Wanted {
                    url: url.into(),
                    kind,
                    headers,
                },
            )
        })
    }

    /// Code may stay in the tab's memory for the next page.
    fn fulfil(&self, id: &str, status: u16, headers: &HeaderMap, body: &[u8], is_cached: bool) {
        let is_passed = |name: &header::HeaderName| {
            matches!(
                *name,
                header::CONTENT_TYPE | header::LOCATION | header::LINK | header::ETAG
            ) || name.as_str().starts_with("access-control-")
                || name.as_str().starts_with("x-")
        };
        let passed = headers
            .iter()
            .filter(|(name, _)| is_passed(name))
            .map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())));
        let caching = if is_cached && status == 200 {
            "max-age=3600"
        } else {
            "no-store"
        };
        let headers = Vec::from_iter(
            passed
                .chain([("cache-control", caching.into())])
                .map(|(name, value)| json!({ "name": name, "value": value })),
        );
        let mut params = json!({ "requestId": id, "responseCode": status, "responsePhrase": "Fetched", "responseHeaders": headers });
        params["body"] = data_encoding::BASE64.encode(body).into();
        self.send("Fetch.fulfillRequest", params);
    }

    fn fail(&self, id: &str) {
        self.send(
            "Fetch.failRequest",
            json!({ "requestId": id, "errorReason": "Aborted" }),
        );
    }

    fn evaluate(
        &self,
        expression: String,
    ) -> impl Future<Output = Result<Option<Value>, RenderError>> + use<> {
        self.call(
            "Runtime.evaluate",
            json!({ "expression": expression, "awaitPromise": true, "returnByValue": true }),
        )
    }

    fn call(
        &self,
        method: &str,
        params: Value,
    ) -> impl Future<Output = Result<Option<Value>, RenderError>> + use<> {
        self.connection.call(Some(&self.session), method, params)
    }

    fn send(&self, method: &str, params: Value) {
        drop(self.call(method, params));
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        drop(self.connection.call(
            None,
            "Target.closeTarget",
            json!({ "targetId": self.target }),
        ));
    }
}

fn preflight_answer(asked: &HeaderMap) -> HeaderMap {
    let echoes = [
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, header::ORIGIN),
        (
            header::ACCESS_CONTROL_ALLOW_HEADERS,
            header::ACCESS_CONTROL_REQUEST_HEADERS,
        ),
    ];
    let echoed = echoes
        .into_iter()
        .filter_map(|(name, asked_as)| Some((name, asked.get(asked_as)?.clone())));
    echoed
        .chain([(
            header::ACCESS_CONTROL_ALLOW_CREDENTIALS,
            http::HeaderValue::from_static("true"),
        )])
        .collect()
}
