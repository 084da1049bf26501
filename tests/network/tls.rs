//! HTTPS, HTTP/2 and the CA file.

use std::sync::Arc;

use bloomcrawl::fetch::{Failure, Fetcher};
use futures_util::future::join_all;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::common::*;
use crate::support::nginx::Nginx;

#[test]
fn a_bad_ca_file_is_reported_at_once() {
    let dir = tempfile::tempdir().unwrap();
    let damaged = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    std::fs::write(dir.path().join("damaged"), damaged).unwrap();
    std::fs::write(dir.path().join("text"), "hello").unwrap();
    for (name, cause) in [
        ("missing", "No such file"),
        ("text", "no PEM certificate"),
        ("damaged", "is damaged"),
    ] {
        let mut settings = settings();
        settings.ca_file = Some(dir.path().join(name));
        let error = Fetcher::new(settings, Arc::default()).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[tokio::test]
#[ignore = "needs nginx"]
async fn a_custom_ca_opens_an_http2_site_that_retires_its_connections() {
    let nginx = Nginx::start(
        "server { listen 127.0.0.1:PORT ssl http2; keepalive_requests 50; return 200 secure; }",
    );
    let url = format!("https://localhost:{}/", nginx.port);
    let untrusted = fetcher().get(request(&url)).await.unwrap_err();
    assert_eq!(untrusted.kind, Failure::Unreachable);
    assert!(untrusted.message.contains("certificate"), "{untrusted}");

    let fetcher = fetcher_with(|settings| settings.ca_file = Some(nginx.ca_file()));
    for _ in 0..20 {
        for reply in join_all((0..16).map(|_| get(&fetcher, &url))).await {
            assert_eq!(reply.head.version, http::Version::HTTP_2);
            assert_eq!(text(&reply), "secure");
        }
    }
}

/// A TLS server on loopback that offers `protocols`, and a fetcher that trusts it.
async fn serve_tls<F: Future<Output = ()> + Send + 'static>(
    protocols: &[&[u8]],
    serve: fn(TlsStream<TcpStream>) -> F,
) -> (String, Fetcher, tempfile::NamedTempFile) {
    let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    #[expect(deprecated, reason = "ring is the provider that the crawler has")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    let mut config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.der().clone()], key.into())
        .unwrap();
    config.alpn_protocols = protocols.iter().map(|name| name.to_vec()).collect();
    let (acceptor, listener) = (
        TlsAcceptor::from(Arc::new(config)),
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
    );
    let url = format!(
        "https://localhost:{}/",
        listener.local_addr().unwrap().port()
    );
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve(acceptor.accept(stream).await.unwrap()));
        }
    });
    let ca_file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&ca_file, made.cert.pem()).unwrap();
    (
        url,
        fetcher_with(|settings| settings.ca_file = Some(ca_file.path().into())),
        ca_file,
    )
}

/// Sends a body of no stated length, and closes the socket without close_notify.
async fn reply_and_hang_up(mut stream: TlsStream<TcpStream>) {
    assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
    stream
        .write_all(b"HTTP/1.1 200 OK\r\n\r\nwhole")
        .await
        .unwrap();
    stream.flush().await.unwrap();
}

#[tokio::test]
async fn a_body_may_end_without_close_notify() {
    let (url, fetcher, _ca) = serve_tls(&[], reply_and_hang_up).await;
    let reply = get(&fetcher, &url).await;
    assert_eq!((&text(&reply)[..], reply.cut), ("whole", None));
}

#[tokio::test]
async fn a_server_that_requires_http_1_gets_it() {
    let (url, fetcher, _ca) = serve_tls(&[b"h2", b"http/1.1"], |stream| async {
        if stream.get_ref().1.alpn_protocol() != Some(b"h2") {
            return reply_and_hang_up(stream).await;
        }
        let mut connection = h2::server::handshake(stream).await.unwrap();
        while let Some(Ok((_, mut reply))) = connection.accept().await {
            reply.send_reset(h2::Reason::HTTP_1_1_REQUIRED);
        }
    })
    .await;
    assert_eq!(text(&get(&fetcher, &url).await), "whole");
}

#[tokio::test]
async fn http2_headers_may_be_large() {
    let (url, fetcher, _ca) = serve_tls(&[b"h2"], |stream| async {
        let mut connection = h2::server::handshake(stream).await.unwrap();
        while let Some(Ok((_, mut reply))) = connection.accept().await {
            let head =
                http::Response::builder().header("content-security-policy", "x".repeat(40_000));
            reply.send_response(head.body(()).unwrap(), true).unwrap();
        }
    })
    .await;
    assert_eq!(
        get(&fetcher, &url).await.head.headers["content-security-policy"].len(),
        40_000
    );
}
