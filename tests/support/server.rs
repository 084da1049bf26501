//! A small HTTP/1.1 server on loopback, with a thread for each connection and a log of requests.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use flate2::{Compression, write::GzEncoder};

/// A request as it arrived.
#[derive(Clone, Debug)]
pub struct Request {
    /// The path and query, or the whole URL if the client takes this server for a proxy.
    pub target: String,
    pub at: Instant,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
}

/// A request in the log.
pub type Hit = Request;

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter();
        let found = headers.find(|(found, _)| found.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    fn read(from: &mut impl BufRead) -> Option<Self> {
        let mut lines = from.lines();
        let target = lines.next()?.ok()?.split(' ').nth(1)?.to_owned();
        let at = Instant::now();
        let mut headers = Vec::new();
        while let Some((name, value)) = lines.next()?.ok()?.split_once(':') {
            headers.push((name.to_ascii_lowercase(), value.trim().to_owned()));
        }
        Some(Self {
            target,
            at,
            headers,
        })
    }
}

type RawReply = Box<dyn FnOnce(&mut TcpStream)>;

/// What a handler answers.
pub struct Response {
    status: u16,
    headers: String,
    body: Vec<u8>,
    chunked: bool,
    raw: Option<RawReply>,
}

impl Response {
    /// A reply with no body.
    pub fn status(status: u16) -> Self {
        Self {
            status,
            headers: String::new(),
            body: Vec::new(),
            chunked: false,
            raw: None,
        }
    }

    pub fn bytes(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self {
            body: body.into(),
            ..Self::status(200).header("Content-Type", content_type)
        }
    }

    pub fn html(body: impl Into<Vec<u8>>) -> Self {
        Self::bytes("text/html; charset=utf-8", body)
    }

    pub fn text(body: impl Into<Vec<u8>>) -> Self {
        Self::bytes("text/plain", body)
    }

    pub fn redirect(status: u16, to: impl AsRef<str>) -> Self {
        Self::status(status).header("Location", to)
    }

    /// Hands the socket to `reply` and closes it afterwards. What `reply` returns is dropped, so
    /// it may end with a write that fails.
    pub fn raw<T>(reply: impl FnOnce(&mut TcpStream) -> T + 'static) -> Self {
        Self {
            raw: Some(Box::new(|stream| drop(reply(stream)))),
            ..Self::status(0)
        }
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(mut self, name: &str, value: impl AsRef<str>) -> Self {
        self.headers += &format!("{name}: {}\r\n", value.as_ref());
        self
    }

    pub fn gzipped(mut self) -> Self {
        self.body = gzip(&self.body);
        self.header("Content-Encoding", "gzip")
    }

    pub fn chunked(mut self) -> Self {
        self.chunked = true;
        self.header("Transfer-Encoding", "chunked")
    }

    fn to_wire(&self) -> io::Result<Vec<u8>> {
        let mut wire = Vec::new();
        write!(wire, "HTTP/1.1 {} Reply\r\n{}", self.status, self.headers)?;
        if self.chunked {
            for chunk in self.body.chunks(1000) {
                write!(wire, "\r\n{:x}\r\n", chunk.len())?;
                wire.extend(chunk);
            }
            wire.extend(b"\r\n0\r\n\r\n");
        } else {
            write!(wire, "Content-Length: {}\r\n\r\n", self.body.len())?;
            wire.extend(&self.body);
        }
        Ok(wire)
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(2));
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn brotli(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = brotli::CompressorWriter::new(Vec::new(), 4096, 2, 22);
    encoder.write_all(bytes).unwrap();
    encoder.into_inner()
}

/// A running server. Dropping it closes its port and its connections.
pub struct Server {
    addr: SocketAddr,
    state: Arc<State>,
    acceptor: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct State {
    log: Mutex<Vec<Hit>>,
    open: Mutex<HashMap<usize, Arc<TcpStream>>>,
    accepted: AtomicUsize,
    in_flight: AtomicUsize,
    peak_in_flight: AtomicUsize,
    stopping: AtomicBool,
}

impl Server {
    /// Starts on a free port of 127.0.0.1.
    pub fn start(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        Self::start_on("127.0.0.1:0", handler)
    }

    pub fn start_on(
        addr: impl ToSocketAddrs,
        handler: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind(addr).unwrap();
        let addr = listener.local_addr().unwrap();
        let (state, handler) = (Arc::<State>::default(), Arc::new(handler));
        let shared = Arc::clone(&state);
        let acceptor = thread::spawn(move || {
            let streams = listener.incoming().flatten();
            for stream in streams.take_while(|_| !shared.stopping.load(SeqCst)) {
                let (state, handler) = (Arc::clone(&shared), Arc::clone(&handler));
                let (id, stream) = (state.accepted.fetch_add(1, SeqCst), Arc::new(stream));
                state.open.lock().unwrap().insert(id, Arc::clone(&stream));
                thread::spawn(move || {
                    // A client may hang up at any moment.
                    let _ = state.serve(&stream, &*handler);
                    state.open.lock().unwrap().remove(&id);
                });
            }
        });
        Self {
            addr,
            state,
            acceptor: Some(acceptor),
        }
    }

    pub fn addr(&self) -> SocketAddr {
        self.addr
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.addr)
    }

    /// Every request so far, in order of arrival.
    pub fn log(&self) -> Vec<Hit> {
        self.state.log.lock().unwrap().clone()
    }

    pub fn hits(&self, target: &str) -> usize {
        let log = self.state.log.lock().unwrap();
        log.iter().filter(|hit| hit.target == target).count()
    }

    /// The most requests that were inside the handler at one time.
    pub fn peak_in_flight(&self) -> usize {
        self.state.peak_in_flight.load(SeqCst)
    }

    pub fn connections_accepted(&self) -> usize {
        self.state.accepted.load(SeqCst)
    }

    pub fn connections_open(&self) -> usize {
        self.state.open.lock().unwrap().len()
    }
}

impl State {
    fn serve(
        &self,
        mut stream: &TcpStream,
        handler: &impl Fn(&Request) -> Response,
    ) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(stream);
        while let Some(request) = Request::read(&mut reader) {
            self.log.lock().unwrap().push(request.clone());
            let in_flight = self.in_flight.fetch_add(1, SeqCst) + 1;
            self.peak_in_flight.fetch_max(in_flight, SeqCst);
            let response = handler(&request);
            // Before the reply, which frees the client to send its next request.
            self.in_flight.fetch_sub(1, SeqCst);
            if let Some(reply) = response.raw {
                reply(&mut stream.try_clone()?);
                break;
            }
            stream.write_all(&response.to_wire()?)?;
        }
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.state.stopping.store(true, SeqCst);
        // Wakes the acceptor, so that it sees the flag.
        if TcpStream::connect(self.addr).is_ok() {
            let _ = self.acceptor.take().map(JoinHandle::join);
        }
        for stream in self.state.open.lock().unwrap().values() {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }
}
