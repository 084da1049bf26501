//! The DevTools protocol on a pipe: JSON messages that each end in a NUL.

use std::io::{self, BufRead, BufReader, Write};
use std::process::Child;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::RenderError;

const LONGEST_EXIT: Duration = Duration::from_secs(3);

/// An answer to a call, or an event.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Message {
    id: Option<u64>,
    session_id: String,
    result: Option<Value>,
    pub method: String,
    pub params: Value,
}

pub(super) struct Connection {
    process: Mutex<Child>,
    /// `None` once the browser has gone.
    routes: Arc<Mutex<Option<Routes>>>,
}

struct Routes {
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    last_id: u64,
    calls: HashMap<u64, oneshot::Sender<Option<Value>>>,
    sessions: HashMap<String, mpsc::UnboundedSender<Message>>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Connection {
    pub fn open(mut process: Child) -> io::Result<Arc<Self>> {
        let (mut to, from) = process
            .stdin
            .take()
            .zip(process.stdout.take())
            .ok_or(io::ErrorKind::BrokenPipe)?;
        let (outgoing, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
        let routes = Routes {
            outgoing,
            last_id: 0,
            calls: HashMap::default(),
            sessions: HashMap::default(),
        };
        let routes = Arc::new(Mutex::new(Some(routes)));
        let (thread, shared) = (
            || std::thread::Builder::new().name("browser".into()),
            routes.clone(),
        );
        thread().spawn(move || {
            std::iter::from_fn(|| queue.blocking_recv())
                .try_for_each(|message| to.write_all(&message))
        })?;
        thread().spawn(move || {
            for bytes in BufReader::with_capacity(64 << 10, from)
                .split(0)
                .map_while(Result::ok)
            {
                if let Ok(message) = serde_json::from_slice(&bytes)
                    && let Some(routes) = &mut *lock(&shared)
                {
                    routes.deliver(message);
                }
            }
            lock(&shared).take();
        })?;
        Ok(Arc::new(Self {
            process: Mutex::new(process),
            routes,
        }))
    }

    pub fn is_open(&self) -> bool {
        lock(&self.routes).is_some()
    }

    /// Sends a command at once. The answer may be ignored, and is `None` if the browser refuses.
    pub fn call(
        &self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> impl Future<Output = Result<Option<Value>, RenderError>> + use<> {
        let (sender, answer) = oneshot::channel();
        if let Some(routes) = &mut *lock(&self.routes) {
            routes.last_id += 1;
            let mut message = json!({ "id": routes.last_id, "method": method });
            message["params"] = params;
            session
                .into_iter()
                .for_each(|session| message["sessionId"] = session.into());
            routes.calls.insert(routes.last_id, sender);
            routes
                .outgoing
                .send((message.to_string() + "\0").into())
                .ok();
        }
        async { answer.await.map_err(|_| RenderError::BrowserGone) }
    }

    /// A session's events. They end when the browser does.
    pub fn listen(&self, session: &str) -> mpsc::UnboundedReceiver<Message> {
        let (sender, events) = mpsc::unbounded_channel();
        if let Some(routes) = &mut *lock(&self.routes) {
            routes.sessions.retain(|_, listener| !listener.is_closed());
            routes.calls.retain(|_, caller| !caller.is_closed());
            routes.sessions.insert(session.into(), sender);
        }
        events
    }

    /// Closes the pipe, and kills a browser that does not take the hint.
    pub async fn close(&self) {
        lock(&self.routes).take();
        let exit = async {
            while matches!(lock(&self.process).try_wait(), Ok(None)) {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        if tokio::time::timeout(LONGEST_EXIT, exit).await.is_err() {
            let mut process = lock(&self.process);
            process.kill().and_then(|()| process.wait()).ok();
        }
    }
}

impl Routes {
    fn deliver(&mut self, message: Message) {
        match message.id {
            Some(id) => drop(
                self.calls
                    .remove(&id)
                    .map(|caller| caller.send(message.result)),
            ),
            None => {
                _ = self
                    .sessions
                    .get(&message.session_id)
                    .map(|listener| listener.send(message).is_ok())
            }
        }
    }
}
