//! A server for sites too large to keep as files: it makes each page when it is asked for.

use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};
use tokio::runtime::{Builder, Runtime};

/// An HTML page, or 404 if there is none, after a delay.
pub struct Answer {
    pub html: Option<String>,
    pub delay: Duration,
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
                tokio::spawn(async move { serve(stream, &*answer).await });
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

async fn serve(stream: TcpStream, answer: &impl Fn(IpAddr, &str) -> Answer) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let host = stream.local_addr()?.ip();
    let mut stream = BufReader::new(stream);
    let mut head = String::new();
    while stream.read_line(&mut head).await? > 0 {
        if !head.ends_with("\r\n\r\n") {
            continue;
        }
        let Answer { html, delay } = answer(host, head.split(' ').nth(1).unwrap_or_default());
        head.clear();
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        let status = html.as_ref().map_or("404 Not Found", |_| "200 OK");
        let html = html.unwrap_or_default();
        let reply = format!(
            "HTTP/1.1 {status}\r\nContent-Type: text/html\r\nContent-Length: {}\r\n\r\n{html}",
            html.len()
        );
        stream.write_all(reply.as_bytes()).await?;
    }
    Ok(())
}
