//! Crawls one site with the spider crate: `spider-peer URL REQUESTS_IN_FLIGHT`.

use spider::website::Website;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [url, in_flight] = &arguments[..] else {
        return Err("usage: spider-peer URL REQUESTS_IN_FLIGHT".into());
    };
    let mut website = Website::new(url);
    website
        .with_concurrency_limit(Some(in_flight.parse()?))
        .with_respect_robots_txt(true)
        .with_subdomains(false)
        .with_depth(0)
        .with_delay(0);
    spider::tokio::runtime::Runtime::new()?.block_on(website.crawl());
    Ok(())
}
