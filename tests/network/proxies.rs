//! Proxies. The mocks answer for every name themselves and forward nothing.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::thread;

use bloomcrawl::fetch::{Failure, Fetcher, ProxyUrl};

use crate::common::*;
use crate::support::server::{Response, Server};

fn through(proxy: String) -> Fetcher {
    fetcher_with(|settings| settings.proxy = Some(proxy.parse().unwrap()))
}

/// Serves one SOCKS5 connection, and answers its request with the login and the name it was given.
fn socks5_mock() -> SocketAddr {
    fn serve(mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        let mut counted_field = |skip: usize| {
            let mut lead = vec![0; skip + 1];
            reader.read_exact(&mut lead)?;
            let mut field = vec![0; lead[skip].into()];
            reader.read_exact(&mut field)?;
            io::Result::Ok(String::from_utf8_lossy(&field).into_owned())
        };
        let _methods = counted_field(1)?;
        stream.write_all(&[5, 2])?;
        let (user, password) = (counted_field(1)?, counted_field(0)?);
        stream.write_all(&[1, 0])?;
        let name = counted_field(4)?;
        reader.read_exact(&mut [0; 2])?;
        stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        let mut lines = reader.lines();
        lines.find(|line| !line.as_ref().is_ok_and(|line| !line.is_empty()));
        write!(stream, "HTTP/1.0 200 OK\r\n\r\n{user} {password} {name}")
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let addr = listener.local_addr().unwrap();
    thread::spawn(move || serve(&listener.accept()?.0));
    addr
}

#[tokio::test]
async fn a_private_http_proxy_carries_found_urls_but_not_private_ones() {
    let proxy = Server::start(|_| Response::text("via proxy"));
    let fetcher = through(format!("http://ann:pw@localhost:{}", proxy.addr().port()));
    let reply = get_as(&fetcher, "http://site.test/a", &FOUND).await;
    assert_eq!(reply.unwrap().head.peer, None);
    let refused = get_as(&fetcher, &proxy.url("/"), &FOUND).await;
    assert_eq!(refused.unwrap_err().kind, Failure::PrivateAddress);

    let [hit] = &proxy.log()[..] else {
        panic!("expected one request")
    };
    assert_eq!(hit.target, "http://site.test/a");
    assert_eq!(hit.header("proxy-authorization"), Some("Basic YW5uOnB3"));
}

#[tokio::test]
async fn a_refusing_proxy_is_not_the_pages_fault() {
    let proxy = Server::start(|_| Response::status(407));
    let fetcher = through(format!("ann:hunter2@{}", proxy.addr()));
    for url in ["http://site.test/", "https://site.test/"] {
        let error = fetcher.get(request(url)).await.unwrap_err();
        assert_eq!(error.kind, Failure::Unreachable);
        assert!(!error.message.contains("hunter2"));
    }
}

#[tokio::test]
async fn a_socks_proxy_resolves_the_names() {
    let fetcher = through(format!("socks5://ann:p%40%2541@{}", socks5_mock()));
    let reply = get(&fetcher, "http://site.test/").await;
    assert_eq!(text(&reply), "ann p@%41 site.test");

    let id = async |url| fetcher.locate(url, &FOUND).await.unwrap();
    let site = id("http://a.site.test/").await;
    assert_eq!(id("https://b.site.test/").await, site);
    assert_ne!(id("http://a.other.test/").await, site);
}

/// Runs itself again in a child process, which can be given variables of its own.
#[tokio::test]
async fn the_usual_variables_apply() {
    match std::env::var("PROXY_TEST_CASE").as_deref() {
        Ok("good") => {
            let direct = Server::start(|_| Response::text("direct"));
            assert_eq!(text(&get(&fetcher(), &direct.url("/")).await), "direct");
            let proxied = get(&fetcher(), "http://site.test/").await;
            return assert_eq!(text(&proxied), "ann pw site.test");
        }
        Ok(_) => {
            let error = Fetcher::new(settings(), Arc::default()).err().unwrap();
            return assert!(error.to_string().contains("all_proxy"));
        }
        Err(_) => {}
    }
    let mock = socks5_mock();
    for (case, scheme) in [("good", "socks5"), ("bad", "gopher")] {
        let child = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "proxies::the_usual_variables_apply"])
            .env_clear()
            .env("PROXY_TEST_CASE", case)
            .env("all_proxy", format!("{scheme}://ann:pw@{mock}"))
            .env("NO_PROXY", "127.0.0.1")
            .output();
        let report = String::from_utf8(child.unwrap().stdout).unwrap();
        assert!(report.contains("1 passed"), "{report}");
    }
}

#[test]
fn a_proxy_url_never_shows_its_password() {
    let proxy: ProxyUrl = "socks5://ann:hunter2@proxy.test:1080".parse().unwrap();
    assert!(proxy.has_password());
    assert_eq!(proxy.without_credentials(), "socks5://proxy.test:1080");
    assert!(!format!("{proxy:?}").contains("hunter2"));
    for bad in ["ftp://a:hunter2@p.test", "http://a:12/hunter2@p.test", ""] {
        let error = bad.parse::<ProxyUrl>().unwrap_err();
        assert!(!error.to_string().contains("hunter2"));
    }
}
