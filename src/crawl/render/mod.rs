//! The second retriever: a page that has been fetched is run in the browser, if that is worth it.

mod cache;
mod network;
mod sampler;

use std::path::Path;
use std::sync::Arc;

use cache::SharedReplies;
use network::PageNetwork;
use sampler::Sampler;

use super::CrawlError;
use super::command::Commands;
use super::config::Config;
use super::job::Attempt;
use super::job::{Answer, Content, RenderFault, Unrendered};
use super::reader::Reader;
use crate::browser::{Browser, BrowserSettings, Load, RenderError};
use crate::fetch::{Failure, FetchError, Reply};
use crate::page::{Barrier, Format};
use crate::settings::RenderMode;

pub(super) struct Renderer {
    browser: Browser,
    /// `None` if every page is rendered.
    sampler: Option<Sampler>,
    replies: SharedReplies,
    commands: Commands,
    loads_media: bool,
}

impl Renderer {
    pub fn new(
        config: &Config,
        directory: &Path,
        commands: Commands,
    ) -> Result<Option<Self>, CrawlError> {
        let settings = &config.settings;
        if settings.render == RenderMode::Never {
            return Ok(None);
        }
        let browser = Browser::find(BrowserSettings {
            program: settings.browser.clone(),
            profile: directory.join("browser"),
            tabs: settings.tabs.get(),
            user_agent: settings.user_agent.clone(),
            loads_images: settings.assets,
            patience: settings.timeout / 2,
            largest_page: settings.max_body.as_u64(),
        })?;
        Ok(Some(Self {
            browser,
            sampler: (settings.render == RenderMode::Auto).then(Sampler::default),
            replies: SharedReplies::default(),
            commands,
            loads_media: settings.assets,
        }))
    }

    /// The reply that an earlier page or asset has got for this URL.
    pub fn shared_reply(&self, url: &str) -> Option<Arc<Reply>> {
        self.replies.get(url)
    }

    pub fn share_reply(&self, url: &str, reply: &Arc<Reply>) {
        self.replies.put(url, reply);
    }

    /// Whether an attempt has given a whole page that may need the browser. A challenge is never run.
    pub fn may_render(&self, attempt: &Attempt, body: &[u8]) -> bool {
        attempt.answer.as_ref().is_ok_and(|answer| {
            let is_markup = Format::of(answer.content_type.as_deref()).is_html();
            is_markup
                && answer.status == 200
                && answer.cut.is_none()
                && attempt.task.role.rights().is_document
                && matches!(answer.content, Content::Page { .. })
                && matches!(answer.barrier, None | Some(Barrier::Shell))
                && (self.sampler.is_none() || sampler::has_script(body))
        })
    }

    /// Replaces what was read from the page's reply with what the browser shows.
    pub async fn render(&self, page: Unrendered, reader: &Reader) -> Box<Attempt> {
        let Unrendered {
            mut attempt,
            reply,
            reading,
        } = page;
        let (head, body) = (&reply.head, reply.body.bytes().unwrap_or_default());
        let (task, Ok(answer)) = (&attempt.task, &mut attempt.answer) else {
            return attempt;
        };
        let is_needed = answer.barrier == Some(Barrier::Shell) || task.url.contains('#');
        let sample = match self.sampler.as_ref().filter(|_| !is_needed) {
            Some(sampler) => match sampler.ask(&task.url, &body).await {
                None => return attempt,
                sample => sample,
            },
            None => None,
        };
        let network = PageNetwork::new(self, &task.url);
        let outcome = self
            .browser
            .render(
                Load {
                    url: &task.url,
                    headers: &head.headers,
                    body: &body,
                },
                &network,
            )
            .await;
        let (is_optional, failure) = (
            sample.as_ref().is_some_and(|sample| sample.is_spot_check),
            network.into_failure(),
        );
        match outcome {
            Err(error) => attempt.answer = Err(FetchError::new(Failure::Local, error)),
            Ok(Err(_)) if is_optional => {}
            Ok(Err(error)) => {
                let message = format!("it could not be rendered: {error}");
                answer.render_fault = Some(RenderFault {
                    message,
                    is_transient: error == RenderError::BrowserGone,
                });
            }
            Ok(Ok(rendered)) => {
                let has_gained = sample.map(|sample| {
                    sample.report(
                        &task.url,
                        &body,
                        answer.content_type.as_deref(),
                        &rendered.html,
                    )
                });
                let moved_to = rendered.left_for.as_deref();
                let read = tokio::task::block_in_place(|| {
                    reader.read_rendered(
                        task,
                        head,
                        (&rendered.html, &rendered.url, moved_to),
                        reading,
                        answer,
                    )
                });
                answer.render_fault =
                    failure.filter(|failure| matters(failure, answer, has_gained));
                if let Err(error) = read {
                    attempt.answer = Err(FetchError::new(Failure::Local, error));
                }
            }
        }
        attempt
    }

    pub async fn close(&self) {
        self.browser.close().await;
    }
}

/// A request that was refused is an error only for a page that stays empty. One that failed is, unless
/// the page was only a sample that showed nothing new.
fn matters(failure: &RenderFault, answer: &Answer, has_gained: Option<bool>) -> bool {
    answer.barrier == Some(Barrier::Shell) || failure.is_transient && has_gained != Some(false)
}
