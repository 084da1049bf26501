//! The report for directories of any size, and a running crawl's state and controls, on loopback.

mod routes;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use crate::crawl::Remote;
use crate::listen::Background;
use crate::report::{ReportError, Table, View};
use crate::service::Token;

/// Why the view cannot be served.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum UiError {
    #[error(
        "{0} is not a loopback address. To see the view from another machine, forward its port, as with `ssh -L`"
    )]
    NotLoopback(SocketAddr),
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    #[error(transparent)]
    Report(#[from] ReportError),
}

/// Serves until it is dropped.
#[derive(Debug)]
pub struct Ui {
    link: String,
    _server: Background,
}

struct Shared {
    dirs: Vec<PathBuf>,
    remote: Option<Remote>,
    token: Token,
    /// It is made when it is first wanted, so a crawl that nobody watches pays nothing.
    view: Mutex<Option<View>>,
}

impl Ui {
    /// Serves what is in `dirs`. With the `remote` of a crawl that runs there, it also shows and steers that.
    pub fn start(
        address: SocketAddr,
        dirs: Vec<PathBuf>,
        remote: Option<Remote>,
    ) -> Result<Self, UiError> {
        Self::check(address)?;
        let secret = uuid::Uuid::new_v4().simple().to_string();
        let token = Token::new(&secret).expect("a UUID is long enough");
        let shared = Arc::new(Shared {
            dirs,
            remote,
            token,
            view: Mutex::default(),
        });
        if shared.remote.is_none() {
            shared.with_view(|view| view.spool(Table::Pages))?;
        }
        let server = Background::start("ui", address, routes::router(shared))
            .map_err(|error| UiError::Listen(address, error))?;
        Ok(Self {
            link: format!("http://{}/?token={secret}", server.address),
            _server: server,
        })
    }

    /// Refuses an address that other machines could reach.
    pub fn check(address: SocketAddr) -> Result<(), UiError> {
        address
            .ip()
            .to_canonical()
            .is_loopback()
            .ok_or(UiError::NotLoopback(address))
    }

    /// Where to open it. The link holds the token that it needs.
    pub fn link(&self) -> &str {
        &self.link
    }
}

impl Shared {
    fn with_view<T>(
        &self,
        read: impl FnOnce(&mut View) -> Result<T, ReportError>,
    ) -> Result<T, ReportError> {
        match &mut *self.view.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(view) => read(view),
            none => read(none.insert(View::of(&self.dirs)?)),
        }
    }
}
