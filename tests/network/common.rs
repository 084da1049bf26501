//! Settings and requests that most tests start from.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bloomcrawl::fetch::{
    Connection, CookieScope, FetchError, FetchSettings, Fetcher, Reply, Request, Trust,
};

pub fn settings() -> FetchSettings {
    FetchSettings {
        user_agent: "testbot/1.0".into(),
        timeout: Duration::from_secs(20),
        max_body: 8 << 20,
        allow_private: false,
        per_host: 2,
        proxy: None,
        ca_file: None,
        body_memory: 16 << 20,
        spool_dir: std::env::temp_dir(),
    }
}

/// A fetcher with an empty jar, and the usual settings as `change` leaves them.
pub fn fetcher_with(change: impl FnOnce(&mut FetchSettings)) -> Fetcher {
    let mut settings = settings();
    change(&mut settings);
    Fetcher::new(settings, Arc::default()).unwrap()
}

pub fn fetcher() -> Fetcher {
    fetcher_with(|_| {})
}

/// A seed's origin, which gets the user's cookies.
pub static NAMED: LazyLock<Trust> = LazyLock::new(|| Trust {
    cookies: true,
    ..ADDRESS.clone()
});
/// An origin that may be private, and gets no secret.
pub static ADDRESS: LazyLock<Trust> = LazyLock::new(|| Trust {
    may_be_private: true,
    ..Trust::default()
});
pub static FOUND: LazyLock<Trust> = LazyLock::new(Trust::default);

pub fn request(url: &str) -> Request<'_> {
    Request {
        url,
        trust: &NAMED,
        connection: Connection::Keep,
        cookies: CookieScope::Crawl,
        validators: None,
        keep: |_| true,
        max_body: None,
    }
}

pub async fn get_as(fetcher: &Fetcher, url: &str, trust: &Trust) -> Result<Reply, FetchError> {
    let mut request = request(url);
    request.trust = trust;
    fetcher.get(request).await
}

pub async fn get(fetcher: &Fetcher, url: &str) -> Reply {
    fetcher.get(request(url)).await.unwrap()
}

pub fn text(reply: &Reply) -> String {
    String::from_utf8(reply.body.bytes().unwrap().into_owned()).unwrap()
}

/// Bytes that do not compress.
pub fn noise(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(len as u64).fill(&mut bytes);
    bytes
}
