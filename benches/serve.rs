//! `serve` on loopback: batches of several sizes, each under an idempotency key.
//!
//! `cargo bench --bench serve` runs it with one client and with four. The clients share the
//! machine with the service, and the answers must hold each page exactly once.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use futures_util::future::try_join_all;

/// How many batches are sent, and how many URLs each has.
const SIZES: [(usize, usize); 3] = [(5_000, 1), (5_000, 1_000), (100, 50_000)];

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// Sends every `step`th batch from `first`. Returns the new URLs, and the time of each request.
async fn client(
    url: &str,
    bodies: &[Bytes],
    first: usize,
    step: usize,
) -> Result<(usize, Vec<Duration>)> {
    let http = reqwest::Client::builder().no_proxy().build()?;
    let (mut new, mut times) = (0, Vec::new());
    for (number, body) in bodies.iter().enumerate().skip(first).step_by(step) {
        let started = Instant::now();
        let request = http
            .post(url)
            .header("Idempotency-Key", number)
            .body(body.clone());
        let answer = request.send().await?.error_for_status()?.bytes().await?;
        times.push(started.elapsed());
        new += memchr::memchr_iter(b'\n', &answer).count();
    }
    Ok((new, times))
}

async fn measure(bodies: &[Bytes], batch_urls: usize, pages: usize, clients: usize) -> Result<()> {
    let dir = tempfile::tempdir()?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_bloomcrawl"));
    command
        .args(["serve", "--listen", "0", "--dir"])
        .arg(dir.path())
        .env_remove("BLOOMCRAWL_TOKEN");
    let mut server = Server(command.stderr(Stdio::piped()).spawn()?);
    let mut greeting = String::new();
    BufReader::new(server.0.stderr.take().context("no pipe")?).read_line(&mut greeting)?;
    let url = format!(
        "{}/dedup",
        greeting
            .trim()
            .strip_prefix("listening on ")
            .context(greeting.clone())?
    );

    let started = Instant::now();
    let results =
        try_join_all((0..clients).map(|first| client(&url, bodies, first, clients))).await?;
    let rate = (bodies.len() * batch_urls) as f64 / started.elapsed().as_secs_f64();
    ensure!(
        results.iter().map(|(new, _)| new).sum::<usize>() == pages,
        "the new URLs are not the distinct ones"
    );
    let mut times: Vec<_> = results.into_iter().flat_map(|(_, times)| times).collect();
    times.sort();
    let [median, high, worst] =
        [times.len() / 2, times.len() * 99 / 100, times.len() - 1].map(|rank| times[rank]);
    println!(
        "batches of {batch_urls}, {clients} client(s): {rate:.0} URLs/s; a batch takes {median:.2?}, 99% within {high:.2?}, all within {worst:.0?}"
    );
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    #[expect(
        deprecated,
        reason = "the client needs a provider, though it speaks no TLS here"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    for (batches, batch_urls) in SIZES {
        let (mut random, mut pages) = (fastrand::Rng::with_seed(1), HashSet::new());
        let mut url = |_| {
            // With half as many pages as URLs, about 57% are repeats.
            let page = random.usize(..batches * batch_urls / 2);
            pages.insert(page);
            format!(
                "https://www.host{}.example.org/news/press-releases/2024/a-title-of-usual-length-{page}\n",
                page % 997
            )
        };
        let bodies: Vec<Bytes> = (0..batches)
            .map(|_| (0..batch_urls).map(&mut url).collect::<String>().into())
            .collect();
        for clients in [1, 4] {
            measure(&bodies, batch_urls, pages.len(), clients).await?;
        }
    }
    Ok(())
}
