//! A crawl as a stream of pages: prints each broken link as it is found.
//!
//! `cargo run --example crawl -- URL DIR`. Run it again to resume.

use bloomcrawl::crawl::Crawl;
use bloomcrawl::settings::{Limit, Settings};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut args = std::env::args().skip(1);
    let (Some(seed), Some(dir)) = (args.next(), args.next()) else {
        anyhow::bail!("usage: crawl URL DIR")
    };
    let settings = Settings {
        max_pages: Limit(Some(100)),
        ..Settings::default()
    };
    let mut crawl = Crawl::new(dir, settings)
        .seeds([seed])
        .stream_pages()
        .start()?;
    while let Some(page) = crawl.next_page().await {
        if page.status.is_none_or(|status| status >= 400) {
            println!(
                "{} links to {}, which is broken",
                page.referrer.unwrap_or_default(),
                page.url
            );
        }
    }
    let ending = crawl.finish().await?;
    println!(
        "{:?} after {} pages",
        ending.end, ending.progress.totals.counts.pages
    );
    Ok(())
}
