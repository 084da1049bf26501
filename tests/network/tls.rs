//! HTTPS, HTTP/2 and the CA file.

use std::sync::Arc;

use bloomcrawl::fetch::{Failure, Fetcher};
use futures_util::future::join_all;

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
