//! Cookies, seen by a mock proxy that stands for every site.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use bloomcrawl::fetch::{CookieError, CookieJar, Fetcher, Trust};
use percent_encoding::percent_decode_str;

use crate::common::*;
use crate::support::server::{Response, Server};

/// A fetcher whose every request sets the cookie in its query and echoes the cookies it carried.
struct Browser {
    fetcher: Fetcher,
    named: Trust,
    _proxy: Server,
}

impl Browser {
    fn new(jar: &Arc<CookieJar>, headers: &[&str]) -> Self {
        let proxy = Server::start(|request| {
            let response = Response::text(request.header("cookie").unwrap_or(""));
            match request.target.split_once('?') {
                Some((_, cookie)) => {
                    response.header("Set-Cookie", percent_decode_str(cookie).decode_utf8_lossy())
                }
                None => response,
            }
        });
        let mut settings = settings();
        settings.proxy = Some(proxy.url("").parse().unwrap());
        let mut named = NAMED.clone();
        for (name, value) in headers.iter().filter_map(|header| header.split_once(": ")) {
            named.headers.insert(
                name.parse::<http::HeaderName>().unwrap(),
                value.parse().unwrap(),
            );
        }
        Self {
            fetcher: Fetcher::new(settings, Arc::clone(jar)).unwrap(),
            named,
            _proxy: proxy,
        }
    }

    async fn visit(&self, place: &str, trust: &Trust) -> String {
        let url = format!("http://{place}");
        text(&get_as(&self.fetcher, &url, trust).await.unwrap())
    }

    async fn found(&self, place: &str) -> String {
        self.visit(place, &FOUND).await
    }

    async fn named(&self, place: &str) -> String {
        self.visit(place, &self.named).await
    }
}

fn import(jar: &CookieJar, content: &str) -> Result<usize, CookieError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    jar.import(file.path())
}

#[tokio::test]
async fn cookies_keep_to_their_domain_path_and_life() {
    let browser = Browser::new(&Arc::default(), &[]);
    for cookie in [
        "host=1",
        "wide=1; Domain=shop.co.uk",
        "suffix=1; Domain=co.uk",
        "foreign=1; Domain=other.co.uk",
        "deep=1; Path=/deep",
        "tls=1; Secure",
        "gone=1",
        "gone=1; Max-Age=0",
    ] {
        browser.found(&format!("www.shop.co.uk/?{cookie}")).await;
    }
    let all = browser.found("www.shop.co.uk/deep/").await;
    assert_eq!(all, "deep=1; host=1; wide=1");
    assert_eq!(browser.found("img.shop.co.uk/deep/").await, "wide=1");
    assert_eq!(browser.found("other.co.uk/").await, "");
}

#[tokio::test]
async fn the_jar_survives_a_resume_in_a_private_file() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("cookies.json");
    let jar = Arc::new(CookieJar::open(&path).unwrap());
    jar.save_if_changed().unwrap();
    assert!(!path.exists());
    let browser = Browser::new(&jar, &[]);
    for cookie in [
        "session=\"a b\"",
        "long=1; Max-Age=99999999999999999999",
        "far=1; Expires=Fri, 31 Dec 9999 23:59:59 GMT",
    ] {
        browser.found(&format!("a.test/?{cookie}")).await;
    }
    jar.save_if_changed().unwrap();
    #[cfg(unix)]
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let browser = Browser::new(&Arc::new(CookieJar::open(&path).unwrap()), &[]);
    let sent = browser.found("a.test/").await;
    assert_eq!(sent, "session=\"a b\"; long=1; far=1");
}

#[tokio::test]
async fn the_users_session_stays_with_named_origins_as_it_is_renewed() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("cookies.json");
    let file = ".a.test\tTRUE\t/\tFALSE\t0\tsid\tfirst\n";
    let jar = Arc::new(CookieJar::open(&path).unwrap());
    import(&jar, file).unwrap();
    let browser = Browser::new(&jar, &[]);
    let renewing = browser.named("a.test/?sid=renewed; Domain=a.test").await;
    assert_eq!(renewing, "sid=first");
    let stranger = browser.found("b.a.test/?sid=guest; Domain=a.test").await;
    assert_eq!(stranger, "");
    jar.save_if_changed().unwrap();

    let jar = Arc::new(CookieJar::open(&path).unwrap());
    let browser = Browser::new(&jar, &[]);
    import(&jar, file).unwrap();
    assert_eq!(browser.named("a.test/").await, "sid=renewed");
    assert_eq!(browser.found("b.a.test/").await, "sid=guest");
    import(&jar, &file.replace("first", "exported-anew")).unwrap();
    assert_eq!(browser.named("a.test/").await, "sid=exported-anew");
}

#[tokio::test]
async fn a_cookie_header_is_merged_with_the_jar() {
    let browser = Browser::new(&Arc::default(), &["Cookie: a=1; b=1"]);
    assert_eq!(browser.named("a.test/?b=2").await, "a=1; b=1");
    assert_eq!(browser.named("a.test/").await, "a=1; b=2");
}

#[tokio::test]
async fn a_cookie_file_is_read_as_people_save_it() {
    let jar = Arc::<CookieJar>::default();
    let file = "\u{feff}# Netscape HTTP Cookie File\r\n\r\n\
        #HttpOnly_.A.test\tTRUE\t/\tFALSE\t99999999999.5\thidden\t1\r\n\
        www.a.test:8080\tfalse\t/\tfalse\t\tempty\r\n\
        a.test\tFALSE\t/\tFALSE\t0\tapex\t1\r\n\
        .a.test\tTRUE\t/\tFALSE\t1000\texpired\t1\r\n";
    assert_eq!(import(&jar, file).unwrap(), 3);
    let sent = Browser::new(&jar, &[]).named("www.a.test/").await;
    assert_eq!(sent, "hidden=1; empty=");
}

#[test]
fn a_bad_cookie_file_is_named_by_line_without_its_values() {
    for (line, cause) in [
        ("a.test TRUE / FALSE 0 sid hunter2", "tabs"),
        ("[{\"value\": \"hunter2\"}]", "JSON"),
        ("a.test\tTRUE\t/\tFALSE\tsoon\tsid\thunter2", "expiry"),
    ] {
        let error = import(&CookieJar::default(), &format!("# c\n{line}")).unwrap_err();
        let message = error.to_string();
        assert!(
            message.contains("line 2") && message.contains(cause),
            "{message}"
        );
        assert!(!message.contains("hunter2"));
    }
}
