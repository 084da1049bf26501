//! `bloomcrawl ui`

use std::net::SocketAddr;
use std::path::PathBuf;

use bloomcrawl::ui::Ui;

use crate::cli::exit::{Exit, Signals};
use crate::cli::flags::address;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  bloomcrawl ui --dir crawl")]
pub struct Args {
    /// The directory of a crawl, running or not, or those of several crawls or workers
    #[arg(long = "dir", value_name = "DIR", num_args = 1.., default_value = "crawl")]
    dirs: Vec<PathBuf>,
    /// A port or an address on loopback [default: any free port]
    #[arg(long, value_name = "ADDR", default_value = "0", hide_default_value = true, value_parser = address)]
    listen: SocketAddr,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let ui = Ui::start(args.listen, args.dirs, None)?;
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(async {
            let mut signals = Signals::catch()?;
            tracing::info!("The view is at {}", ui.link());
            Ok(signals.next().await)
        })
}
