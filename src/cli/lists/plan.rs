//! `bloomcrawl plan`

use std::io::{self, Write};

use bloomcrawl::dedup::Plan;
use bloomcrawl::settings::Layers;
use bytesize::ByteSize;
use indicatif::HumanCount;

use crate::cli::exit::Exit;
use crate::cli::flags::FilterFlags;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bloomcrawl plan --urls 1000000 --fp-rate 0.01
  bloomcrawl plan --urls 1e9 --filter-capacity 1000000000 --json")]
pub struct Args {
    /// How many distinct URLs to plan for, such as 5000000 or 5e6
    #[arg(long, value_name = "N", value_parser = url_count)]
    urls: u64,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filter: FilterFlags,
}

fn url_count(text: &str) -> Result<u64, String> {
    let count = text.replace('_', "").parse::<f64>().ok();
    count
        .filter(|count| count.fract() == 0.0 && (1.0..=Plan::MAX_URLS as f64).contains(count))
        .map(|count| count as u64)
        .ok_or_else(|| {
            format!(
                "give a whole number from 1 to {}, such as 5000000 or 5e6",
                Plan::MAX_URLS
            )
        })
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let plan = Plan::new(
        args.urls,
        &Layers::default().values(&args.filter)?.resolve()?,
    )?;
    let mut out = io::stdout().lock();
    if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&plan)?)?;
    } else {
        write_text(&plan, &mut out)?;
    }
    Ok(Exit::Done)
}

fn write_text(plan: &Plan, out: &mut impl Write) -> io::Result<()> {
    let count = |count: u64| HumanCount(count).to_string();
    let size = |bytes: u64| ByteSize(bytes).to_string();
    let classic = plan.classic;
    writeln!(
        out,
        "{} URLs at a false-positive rate of {:?}\n",
        count(plan.urls),
        plan.fp_rate
    )?;
    writeln!(out, "A textbook filter, which cannot grow")?;
    writeln!(
        out,
        "  {} bits ({}) and {} hashes\n",
        count(classic.bits),
        size(classic.bits.div_ceil(8)),
        classic.hashes
    )?;
    writeln!(out, "bloomcrawl's filter, which can")?;
    writeln!(
        out,
        "  layer{:>16}{:>16}{:>12}{:>8}{:>14}",
        "capacity", "URLs", "size", "hashes", "error target"
    )?;
    for (number, layer) in (1..).zip(&plan.layers) {
        let (capacity, urls, bytes) = (
            count(layer.capacity),
            count(layer.count),
            size(layer.bits / 8),
        );
        writeln!(
            out,
            "{number:>7}{capacity:>16}{urls:>16}{bytes:>12}{:>8}{:>14.1e}",
            layer.hashes, layer.target_error
        )?;
    }
    let bits_per_url = plan.filter_bytes as f64 * 8.0 / plan.urls as f64;
    writeln!(
        out,
        "  {}, {bits_per_url:.1} bits a URL, with a predicted error of {:.1e}\n",
        size(plan.filter_bytes),
        plan.predicted_error
    )?;
    writeln!(
        out,
        "Memory  at most {}: the filter and --memory",
        size(plan.memory_bytes)
    )?;
    writeln!(
        out,
        "Disk    {} for the exact set, and {} in all for `dedup --dir` or `serve`",
        size(plan.exact_set_bytes),
        size(plan.disk_bytes)
    )?;
    writeln!(
        out,
        "        A crawl also keeps each URL's text and record."
    )
}
