//! Whether ten times the pages take ten times as long, in the same memory.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::crawlers::full_speed_crawl;
use crate::generated::{Answer, Generated};
use crate::measure::{Cost, measure, median};
use crate::sites::{small_page, small_page_number};
use crate::{Options, work_dir};

pub fn run(options: &Options) -> Result<()> {
    let sizes = [options.scale_pages, options.scale_pages * 10 + 1];
    let mut costs = [Vec::new(), Vec::new()];
    for _ in 0..options.rounds {
        for (pages, costs) in sizes.into_iter().zip(&mut costs) {
            let dir = tempfile::tempdir_in(work_dir()?)?;
            costs.push(crawl_into(dir.path(), pages, options)?.1);
        }
    }
    let seconds = |costs: &[Cost]| median(costs.iter().map(|cost| cost.seconds));
    println!("    pages  seconds  pages/s    CPU s  peak MB (medians; each page fetched once)");
    for (pages, costs) in sizes.into_iter().zip(&costs) {
        println!(
            "{pages:>9}{:>9.1}{:>9.0}{:>9.1}{:>9.0}",
            seconds(costs),
            pages as f64 / seconds(costs),
            median(costs.iter().map(|cost| cost.cpu_seconds)),
            median(costs.iter().map(|cost| cost.peak_mb)),
        );
    }
    let ratio = seconds(&costs[1]) / seconds(&costs[0]);
    println!("10x the pages took {ratio:.1}x the time");
    Ok(())
}

/// Crawls a generated site into `dir/crawl`, and returns its seed.
pub fn crawl_into(dir: &Path, pages: usize, options: &Options) -> Result<(String, Cost)> {
    let hits: Arc<[AtomicU32]> = (0..pages).map(|_| AtomicU32::new(0)).collect();
    let counted = Arc::clone(&hits);
    let server = Generated::start(move |_, target| {
        let number = small_page_number(target).filter(|&number| number < pages);
        let html = number.map(|number| {
            counted[number].fetch_add(1, Relaxed);
            small_page(number, pages)
        });
        Answer::page(html, Duration::ZERO)
    })?;
    let seed = format!("http://127.0.0.1:{}/index.html", server.port);
    let cost = measure(&full_speed_crawl(&seed, dir, options), dir, &[0])?;
    let wrong = hits.iter().filter(|hits| hits.load(Relaxed) != 1).count();
    ensure!(
        wrong == 0,
        "{wrong} of {pages} pages were missed or repeated"
    );
    Ok((seed, cost))
}
