//! A server for sites too large to keep as files: it makes each page when it is asked for.

use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpSocket;
use tokio::runtime::{Builder, Runtime};

/// A reply, after a delay.
#[derive(Default)]
pub struct Answer {
    /// Without one, the status is 404.
    pub body: Option<Vec<u8>>,
    pub delay: Duration,
    /// In place of 200.
    pub status: Option<u16>,
    /// Whole lines.
    pub headers: String,
    /// Between the two halves of the body.
    pub pause: Duration,
}

impl Answer {
    pub fn page(html: Option<String>, delay: Duration) -> Self {
        Self {
            body: html.map(String::into_bytes),
            delay,
            ..Self::default()
        }
    }
}

/// A request's head.
pub struct Asked<'a>(&'a str);

impl Asked<'_> {
    pub fn target(&self) -> &str {
        self.0.split(' ').nth(1).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.0.lines().filter_map(|line| line.split_once(": "));
        headers
            .find(|(found, _)| found.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    }
}

/// Answers on one port of every address in 127.0.0.0/8, on one thread, until it is dropped.
pub struct Generated {
    pub port: u16,
    _runtime: Runtime,
}

impl Generated {
    /// `answer` gets the address that was called and the request's target.
    pub fn start(
        answer: impl Fn(IpAddr, &str) -> Answer + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let mut builder = Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).enable_all().build()?;
        let listener = runtime.block_on(async {
            let socket = loopback_socket()?;
            socket.bind((Ipv4Addr::UNSPECIFIED, 0).into())?;
            socket.listen(4096)
        })?;
        let port = listener.local_addr()?.port();
        let answer = Arc::new(answer);
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let answer = Arc::clone(&answer);
                tokio::spawn(async move {
                    stream.set_nodelay(true)?;
                    let host = stream.local_addr()?.ip();
                    serve(stream, |asked| answer(host, asked.target())).await
                });
            }
        });
        Ok(Self {
            port,
            _runtime: runtime,
        })
    }
}

/// Tied to the loopback device, so that its wildcard address opens nothing to the network.
#[cfg(target_os = "linux")]
fn loopback_socket() -> io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.bind_device(Some(b"lo"))?;
    Ok(socket)
}

#[cfg(not(target_os = "linux"))]
fn loopback_socket() -> io::Result<TcpSocket> {
    Err(io::Error::other("this case needs Linux"))
}

pub async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    answer: impl Fn(&Asked) -> Answer,
) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let mut head = String::new();
    while stream.read_line(&mut head).await? > 0 {
        if !head.ends_with("\r\n\r\n") {
            continue;
        }
        let Answer {
            body,
            delay,
            status,
            headers,
            pause,
        } = answer(&Asked(&head));
        head.clear();
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        let status = status.unwrap_or(body.as_ref().map_or(404, |_| 200));
        let body = body.unwrap_or_default();
        let head = format!(
            "HTTP/1.1 {status} Reply\r\nContent-Type: text/html\r\n{headers}Content-Length: {}\r\n\r\n",
            body.len()
        );
        let (first, second) = body.split_at(if pause.is_zero() {
            body.len()
        } else {
            body.len() / 2
        });
        stream.write_all(&[head.as_bytes(), first].concat()).await?;
        if !second.is_empty() {
            stream.flush().await?;
            tokio::time::sleep(pause).await;
            stream.write_all(second).await?;
        }
        stream.flush().await?;
        if headers.contains("Connection: close") {
            return stream.shutdown().await;
        }
    }
    Ok(())
}
