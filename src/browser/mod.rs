//! The user's Chromium, driven over the DevTools protocol. It has no network of its own: each request of
//! a page is handed to the caller, who answers it.

mod launch;
mod protocol;
mod tab;

use std::path::PathBuf;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

pub use launch::BrowserError;
use protocol::Connection;
use tab::Tab;
pub(crate) use tab::{Answered, Load, Network, Rendered, ResourceKind, Wanted};
use tokio::sync::{Mutex, Semaphore};

/// A tab is replaced after so many pages, which gives back what they have leaked.
const PAGES_A_TAB: u32 = 200;

/// Why a page has no rendered form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum RenderError {
    #[error("its scripts kept the browser busy for too long")]
    Hung,
    #[error("it crashed its tab, as by taking too much memory")]
    Crashed,
    #[error("it is larger than --max-body once it is rendered")]
    TooLarge,
    /// This says nothing of the page.
    #[error("the browser stopped")]
    BrowserGone,
}

pub(crate) struct BrowserSettings {
    pub program: Option<PathBuf>,
    /// A folder of its own, which is emptied at each start.
    pub profile: PathBuf,
    pub tabs: usize,
    pub user_agent: String,
    pub loads_images: bool,
    /// How long a page may take to settle, not counting its waits for the pace.
    pub patience: Duration,
    pub largest_page: u64,
}

/// It is started by the first page, and again after it has died.
pub(crate) struct Browser {
    settings: BrowserSettings,
    program: PathBuf,
    connection: Mutex<Option<Arc<Connection>>>,
    idle: std::sync::Mutex<Vec<Tab>>,
    free_tabs: Semaphore,
}

impl Browser {
    pub fn find(settings: BrowserSettings) -> Result<Self, BrowserError> {
        Ok(Self {
            program: launch::find(settings.program.as_deref())?,
            connection: Mutex::default(),
            idle: Default::default(),
            free_tabs: Semaphore::new(settings.tabs),
            settings,
        })
    }

    /// Runs a page until it has settled. The outer error means that no page can be rendered.
    pub async fn render(
        &self,
        page: Load<'_>,
        network: &impl Network,
    ) -> Result<Result<Rendered, RenderError>, BrowserError> {
        let _turn = self.free_tabs.acquire().await;
        let idle = std::iter::from_fn(|| self.idle().pop()).find(Tab::is_alive);
        let mut tab = match idle {
            Some(tab) => tab,
            None => match Tab::open(self.connect().await?).await {
                Ok(tab) => tab,
                Err(error) => return Ok(Err(error)),
            },
        };
        let rendered = tab.render(page, network, &self.settings).await;
        if rendered.is_ok() && tab.pages < PAGES_A_TAB {
            self.idle().push(tab);
        }
        Ok(rendered)
    }

    /// Ends the browser, and removes its profile.
    pub async fn close(&self) {
        self.idle().clear();
        if let Some(connection) = self.connection.lock().await.take() {
            connection.close().await;
            std::fs::remove_dir_all(&self.settings.profile).ok();
        }
    }

    fn idle(&self) -> std::sync::MutexGuard<'_, Vec<Tab>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn connect(&self) -> Result<Arc<Connection>, BrowserError> {
        let mut current = self.connection.lock().await;
        match current.take() {
            Some(connection) if connection.is_open() => {
                return Ok(current.insert(connection).clone());
            }
            Some(dead) => {
                tracing::warn!("the browser stopped, and is started again");
                dead.close().await;
            }
            None if launch::is_root() => {
                tracing::warn!("the browser runs without its sandbox, which does not work for root")
            }
            None => {}
        }
        Ok(current
            .insert(launch::start(&self.program, &self.settings).await?)
            .clone())
    }
}
