//! One page's requests, on their way to the loop, which judges and paces them like any other.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use http::header::{self, HeaderMap, HeaderName};
use tokio::sync::oneshot;

use super::Renderer;
use super::cache::{Key, Slot, is_lasting};
use crate::browser::{Answered, Network, ResourceKind, Wanted};
use crate::canon::{Parts, request_url};
use crate::crawl::command::Command;
use crate::crawl::job::{RenderFault, Resource};
use crate::fetch::Reply;
use crate::scope::domain;

pub(super) struct PageNetwork<'a> {
    renderer: &'a Renderer,
    page: &'a str,
    slots: Mutex<Vec<Arc<Slot>>>,
    /// The worst that has befallen a request of the page.
    failure: Mutex<Option<RenderFault>>,
}

impl<'a> PageNetwork<'a> {
    pub fn new(renderer: &'a Renderer, page: &'a str) -> Self {
        Self {
            renderer,
            page,
            slots: Mutex::default(),
            failure: Mutex::default(),
        }
    }

    pub fn into_failure(self) -> Option<RenderFault> {
        self.failure
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
    }

    async fn fetch(
        &self,
        url: &str,
        headers: HeaderMap,
        is_same_site: bool,
    ) -> Result<Arc<Reply>, RenderFault> {
        let (key, replies) = (Key::of(url, &headers, is_same_site), &self.renderer.replies);
        let slot = replies.slot(key);
        self.slots
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(slot.clone());
        let request = async || {
            let (sender, answer) = oneshot::channel();
            slot.waits_for_turn.store(true, Relaxed);
            let resource = Resource {
                url: url.into(),
                page: self.page.into(),
                headers,
                is_same_site,
                waits_for_turn: slot.waits_for_turn.clone(),
                answer: sender,
            };
            self.renderer
                .commands
                .send(Command::Fetch(Box::new(resource)))
                .ok();
            let reply = answer
                .await
                .unwrap_or_else(|_| Err(RenderFault::transient("its host is down")));
            slot.waits_for_turn.store(false, Relaxed);
            match reply? {
                reply if is_lasting(&reply) => {
                    replies.count(key, &reply);
                    Ok(Arc::new(reply))
                }
                reply => Err(RenderFault::transient(
                    reply
                        .cut
                        .map_or(format!("status {}", reply.head.status), |cut| {
                            cut.to_string()
                        }),
                )),
            }
        };
        slot.reply.get_or_try_init(request).await.cloned()
    }
}

impl Network for PageNetwork<'_> {
    async fn get(&self, Wanted { url, kind, headers }: Wanted) -> Option<Answered> {
        let url = request_url(&url)
            .ok()
            .filter(|_| kind != ResourceKind::Media || self.renderer.loads_media)?;
        let (to, from) = (Parts::of(&url), Parts::of(self.page));
        let is_passed = |name: &HeaderName| match kind {
            _ if name == header::ORIGIN => to.origin() != from.origin(),
            ResourceKind::Data => !is_ours(name),
            ResourceKind::Code | ResourceKind::Media => false,
        };
        let passed = headers
            .iter()
            .filter(|(name, value)| is_passed(name) && *value != "*/*");
        let is_same_site = domain(to) == domain(from);
        match self
            .fetch(
                &url,
                passed
                    .map(|(name, value)| (name.clone(), value.clone()))
                    .collect(),
                is_same_site,
            )
            .await
        {
            Ok(reply) => Some(Answered {
                status: reply.head.status,
                headers: reply.head.headers.clone(),
                body: reply.body.bytes().ok()?.into_owned(),
            }),
            Err(_) if kind == ResourceKind::Media => None,
            Err(RenderFault {
                message,
                is_transient,
            }) => {
                // Another site's script is mostly a counter or an advert, and not worth a second attempt.
                let (is_transient, mut worst) = (
                    is_transient && is_same_site,
                    self.failure.lock().unwrap_or_else(PoisonError::into_inner),
                );
                if worst
                    .as_ref()
                    .is_none_or(|worst| is_transient && !worst.is_transient)
                {
                    let message = format!(
                        "its scripts could not get {}{}: {message}",
                        to.origin(),
                        to.path()
                    );
                    *worst = Some(RenderFault {
                        message,
                        is_transient,
                    });
                }
                None
            }
        }
    }

    fn is_waiting(&self) -> bool {
        self.slots
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .any(|slot| slot.waits_for_turn.load(Relaxed))
    }
}

/// Whether a header is the fetcher's to set or to leave out, and not a script's.
fn is_ours(name: &HeaderName) -> bool {
    const OURS: [&str; 8] = [
        "cookie",
        "host",
        "referer",
        "user-agent",
        "connection",
        "accept-encoding",
        "content-length",
        "transfer-encoding",
    ];
    let name = name.as_str();
    OURS.contains(&name)
        || ["sec-", "proxy-", "if-"]
            .iter()
            .any(|start| name.starts_with(start))
        || name.contains("method")
}
