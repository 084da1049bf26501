//! Stands in for the renderer in a build without it.

use std::path::Path;
use std::sync::Arc;

use super::CrawlError;
use super::command::Commands;
use super::config::Config;
use super::job::{Attempt, Unrendered};
use super::reader::Reader;
use crate::fetch::Reply;
use crate::settings::{RenderMode, SettingsError};

pub(super) enum Renderer {}

impl Renderer {
    pub fn new(config: &Config, _: &Path, _: Commands) -> Result<Option<Self>, CrawlError> {
        match config.settings.render {
            RenderMode::Never => Ok(None),
            _ => Err(SettingsError::invalid(
                "render",
                "this build lacks the cargo feature `render`",
            )
            .into()),
        }
    }

    pub fn shared_reply(&self, _: &str) -> Option<Arc<Reply>> {
        match *self {}
    }

    pub fn share_reply(&self, _: &str, _: &Arc<Reply>) {}

    pub fn may_render(&self, _: &Attempt, _: &[u8]) -> bool {
        match *self {}
    }

    pub async fn render(&self, _: Unrendered, _: &Reader) -> Box<Attempt> {
        match *self {}
    }

    pub async fn close(&self) {}
}
