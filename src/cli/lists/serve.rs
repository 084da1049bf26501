//! `bloomcrawl serve`

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Context;
use bloomcrawl::dedup::SeenSet;
use bloomcrawl::metrics::Exporter;
use bloomcrawl::service::{Service, Token};

use crate::cli::exit::{Exit, Signals};
use crate::cli::flags::{FilterFlags, KeyFlags, address};

/// A flag would show the token to every user of the machine.
const TOKEN_VARIABLE: &str = "BLOOMCRAWL_TOKEN";

#[derive(clap::Args)]
#[command(after_help = "\
POST /dedup, /lookup and /forget take lines, and answer those that were new, seen or forgotten.
GET /stats and /health report on the service.

Example:
  bloomcrawl serve --dir seen &
  curl --data-binary @urls.txt http://127.0.0.1:7373/dedup")]
pub struct Args {
    /// The set's directory, which `dedup`, `lookup`, `forget` and `stats` also read
    #[arg(long)]
    dir: PathBuf,
    /// The address and port, or a port on loopback. Any but loopback needs a token
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7373", value_parser = address)]
    listen: SocketAddr,
    /// A file with the token that clients must send [default: the BLOOMCRAWL_TOKEN variable]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Serve Prometheus metrics on this address, at /metrics
    #[arg(long, value_name = "ADDR", value_parser = address)]
    metrics: Option<SocketAddr>,
    #[command(flatten)]
    keys: KeyFlags,
    #[command(flatten)]
    filter: FilterFlags,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let settings = args
        .keys
        .layers(Some(&args.dir))?
        .values(&args.filter)?
        .resolve()?;
    let token = token(args.token_file.as_deref())?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let service = Service::bind(args.listen, token).await?;
        let export = |address| {
            Exporter::start(address, service.metrics())
                .with_context(|| format!("cannot serve metrics on {address}"))
        };
        let _exporter = args.metrics.map(export).transpose()?;
        let set = SeenSet::open(&args.dir, &settings)?;
        let mut signals = Signals::catch()?;
        tracing::info!("listening on http://{}", service.address());
        Ok(service.run(set, signals.next()).await?)
    })
}

fn token(file: Option<&Path>) -> anyhow::Result<Option<Token>> {
    let text = match (file, env::var_os(TOKEN_VARIABLE)) {
        (Some(file), _) => fs::read(file).with_context(|| file.display().to_string())?,
        (None, Some(text)) => text.into_encoded_bytes(),
        (None, None) => return Ok(None),
    };
    let (text, _, _) = encoding_rs::UTF_8.decode(&text);
    let unusable = || {
        format!(
            "a token is at least {} visible ASCII characters, with no space; `openssl rand -hex 16` makes one",
            Token::MIN_LENGTH
        )
    };
    Token::new(&text).with_context(unusable).map(Some)
}
