//! Flags that several commands share. Each serialises as its key in a config file, and only if it
//! was given, so that it can be layered over the other sources.

use std::path::{Path, PathBuf};

use bloomcrawl::canon::RuleSet;
use bloomcrawl::settings::Layers;
use bloomcrawl::store::Directory;
use bytesize::ByteSize;
use serde::Serialize;

/// The flags that decide keys.
#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "What counts as the same URL")]
#[serde(rename_all = "kebab-case")]
pub struct KeyFlags {
    /// Which spellings to merge [default: standard]
    #[arg(long, value_name = "SET", ignore_case = true)]
    rules: Option<RuleSet>,
    /// Leave this query parameter out of keys; `name*` matches a prefix
    #[arg(long = "ignore-param", value_name = "NAME", value_delimiter = ',')]
    ignore_params: Option<Vec<String>>,
    /// Keep this query parameter, whatever the rules say
    #[arg(long = "keep-param", value_name = "NAME", value_delimiter = ',')]
    keep_params: Option<Vec<String>>,
    /// Read settings from a TOML file; flags win over it
    #[arg(long, value_name = "FILE", help_heading = "Options")]
    #[serde(skip)]
    config: Option<PathBuf>,
}

impl KeyFlags {
    /// These flags, over the config file, over what `dir` stored if it exists.
    pub fn layers(&self, dir: Option<&Path>) -> anyhow::Result<Layers> {
        let mut layers = Layers::default();
        if let Some(directory) = dir.map(Directory::find).transpose()?.flatten() {
            layers = layers.stored(&directory)?;
        }
        if let Some(config) = &self.config {
            layers = layers.file(config)?;
        }
        Ok(layers.values(self)?)
    }
}

/// The flags that size the filter and the caches.
#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Filter and memory")]
#[serde(rename_all = "kebab-case")]
pub struct FilterFlags {
    /// URLs in the filter's first layer; later layers double [default: 1000000]
    #[arg(long, value_name = "N")]
    filter_capacity: Option<u64>,
    /// The whole filter's error bound [default: 0.01]
    #[arg(long, value_name = "P")]
    fp_rate: Option<f64>,
    /// The budget for caches, buffers and bodies in flight [default: 128MiB]
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    memory: Option<u64>,
}

/// Parses a size such as `32MiB`.
pub fn bytes(text: &str) -> Result<u64, String> {
    text.parse::<ByteSize>()
        .map(|size| size.as_u64())
        .map_err(|_| "give a size such as 32MiB".into())
}

/// A bare port is one on loopback.
pub fn address(text: &str) -> Result<std::net::SocketAddr, &'static str> {
    let port = text.trim_prefix("localhost:").parse();
    let on_loopback = port.map(|port: u16| (std::net::Ipv4Addr::LOCALHOST, port).into());
    on_loopback
        .or_else(|_| text.parse())
        .map_err(|_| "give a port, or an address and a port such as 127.0.0.1:7373")
}
