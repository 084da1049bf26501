//! Many hosts at the default rate, with few file descriptors.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::generated::{Answer, Generated};
use crate::measure::{Cost, measure};
use crate::sites::{small_page, small_page_number};
use crate::{Options, work_dir};

/// The crawler's defaults for one host: requests a second, and requests in flight.
const RATE: f64 = 2.0;
const PER_HOST: f64 = 2.0;

/// One host in this many takes [`SLOW_DELAY`] over every reply.
const SLOW_EVERY: u32 = 20;
const SLOW_DELAY: Duration = Duration::from_secs(2);

/// More than a host can be asked for in a run.
const PAGES_PER_HOST: usize = 500;

const FIRST_HOST: Ipv4Addr = Ipv4Addr::new(127, 1, 0, 1);

/// When each host was asked for something, by the server's clock.
type Arrivals = HashMap<IpAddr, Vec<Instant>>;

/// How much of what politeness allows 1,000 hosts are given.
pub fn politeness(options: &Options) -> Result<()> {
    let count = 1000;
    let (cost, arrivals) = crawl(count, options)?;
    // The middle of the run leaves out the wait for robots.txt and the stop.
    let first = arrivals.values().flatten().min().context("no request")?;
    let run = Duration::from_secs(options.seconds);
    let window = *first + run / 5..*first + run * 9 / 10;
    let seconds = (window.end - window.start).as_secs_f64();
    let made = arrivals
        .values()
        .flatten()
        .filter(|&at| window.contains(at));
    let rate = made.count() as f64 / seconds;
    let allowed: f64 = (hosts(count).map(delay_of))
        .map(|delay| RATE.min(PER_HOST / delay.as_secs_f64()))
        .sum();
    let gaps = arrivals.values().flat_map(|times| times.windows(2));
    let shortest_gap = gaps.map(|pair| pair[1] - pair[0]).min().unwrap_or_default();
    println!(
        "{rate:.0} requests/s of {allowed:.0} allowed: {:.1}%",
        100.0 * rate / allowed
    );
    println!(
        "shortest gap at one host: {} ms, for a pace of {} ms",
        shortest_gap.as_millis(),
        1e3 / RATE
    );
    print_cost(count, &arrivals, cost);
    Ok(())
}

/// Peak memory with 200,000 hosts in the queue.
pub fn queued_hosts(options: &Options) -> Result<()> {
    let count = 200_000;
    let (cost, arrivals) = crawl(count, options)?;
    print_cost(count, &arrivals, cost);
    Ok(())
}

fn print_cost(count: u32, arrivals: &Arrivals, cost: Cost) {
    println!(
        "{} of {count} hosts reached, {} requests, {:.1} s, {:.1} s of CPU, peak {:.0} MB",
        arrivals.len(),
        arrivals.values().map(Vec::len).sum::<usize>(),
        cost.seconds,
        cost.cpu_seconds,
        cost.peak_mb
    );
}

fn hosts(count: u32) -> impl Iterator<Item = IpAddr> {
    (0..count).map(|n| Ipv4Addr::from_bits(FIRST_HOST.to_bits() + n).into())
}

fn delay_of(host: IpAddr) -> Duration {
    match host {
        IpAddr::V4(host) if host.to_bits().is_multiple_of(SLOW_EVERY) => SLOW_DELAY,
        _ => Duration::ZERO,
    }
}

fn crawl(count: u32, options: &Options) -> Result<(Cost, Arrivals)> {
    let arrivals = Arc::new(Mutex::new(Arrivals::new()));
    let log = Arc::clone(&arrivals);
    let server = Generated::start(move |host, target| {
        let mut log = log.lock().unwrap();
        log.entry(host).or_default().push(Instant::now());
        Answer::page(
            small_page_number(target).map(|number| small_page(number, PAGES_PER_HOST)),
            delay_of(host),
        )
    })?;
    let dir = tempfile::tempdir_in(work_dir()?)?;
    let seeds = hosts(count).map(|host| format!("http://{host}:{}/index.html\n", server.port));
    std::fs::write(dir.path().join("seeds.txt"), seeds.collect::<String>())?;
    let mut command = Command::new("sh");
    command
        .args(["-c", "ulimit -n 1024 && exec \"$@\"", "sh"])
        .arg(&options.bloomcrawl)
        .args(["crawl", "--seeds", "seeds.txt", "--dir", "crawl"])
        .arg(format!("--max-time={}s", options.seconds));
    let cost = measure(&command, dir.path(), &[0])?;
    let arrivals = std::mem::take(&mut *arrivals.lock().unwrap());
    Ok((cost, arrivals))
}
