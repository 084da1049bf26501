//! `bloomcrawl demo`

mod site;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use bloomcrawl::crawl::Crawl;
use bloomcrawl::report::Stats;
use bloomcrawl::settings::Settings;
use bloomcrawl::store::Directory;

use super::Exit;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomcrawl demo
  bloomcrawl demo --dir demo && bloomcrawl report --dir demo -o demo.html")]
pub struct Args {
    /// Keep the crawl in this new directory, for `report`, `explain` and `export`
    #[arg(long)]
    dir: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let dir = args.dir.as_deref().unwrap_or(scratch.path());
    ensure!(
        Directory::find(dir)?.is_none(),
        "{} holds a crawl already; give the demo a new --dir",
        dir.display()
    );

    let server = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()?;
    let listener = server.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
    let home = format!("http://{}/", listener.local_addr()?);
    server.spawn(axum::serve(listener, site::routes()).into_future());
    tracing::info!(
        "Crawling a messy little shop at {home}, with a filter so small that it has to grow.\n "
    );

    let settings = Settings {
        rate: 0.0,
        filter_capacity: 50,
        fp_rate: 0.2,
        links: true,
        similar: true,
        // The shop is on this machine, where a proxy could not reach it.
        proxy: Some("none".into()),
        ..Settings::default()
    };
    let run = super::crawl::watch(Crawl::new(dir, settings).seeds([home]), |_| Ok(()))?;
    write!(io::stdout(), "{}", Stats::from(run.ending.progress))?;
    match &args.dir {
        Some(dir) => tracing::info!(
            "\nFor the full report: bloomcrawl report --dir {} -o demo.html",
            dir.display()
        ),
        None => tracing::info!("\nTo keep this crawl and look into it: bloomcrawl demo --dir demo"),
    }
    Ok(run.signal.unwrap_or(Exit::Done))
}
