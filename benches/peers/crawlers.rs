//! Each crawler's command: the same job, at the fastest settings that still do it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::race::Race;
use crate::{Options, work_dir};

const IN_FLIGHT: &str = "32";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Crawler {
    Bloomcrawl,
    Wget2,
    Spider,
    /// The one peer that writes WARC files. It makes one request at a time.
    Wget,
    /// The floor: it is given the list of pages, and parses nothing.
    Curl,
}

/// What a crawler is asked to do.
pub struct Job<'a> {
    pub race: Race,
    pub seed: &'a str,
    pub ca_file: &'a Path,
    /// A curl configuration that lists every page.
    pub page_list: &'a Path,
    /// An empty folder on disk, for results that are meant to last.
    pub output_dir: &'a Path,
    /// An empty folder in memory, for files that a peer cannot be kept from writing.
    pub memory_dir: &'a Path,
}

impl Crawler {
    pub fn command(self, job: &Job<'_>, options: &Options) -> Result<Command> {
        let mut command;
        match self {
            Self::Bloomcrawl => {
                command = full_speed_crawl(job.seed, job.output_dir, options);
                match job.race {
                    Race::Http => &mut command,
                    Race::Https => command.arg("--ca-file").arg(job.ca_file),
                    Race::Warc => command.arg("--warc"),
                };
            }
            Self::Wget2 => {
                command = Command::new("wget2");
                command
                    .args([
                        "--quiet",
                        "--recursive",
                        "--level=0",
                        "--max-threads",
                        IN_FLIGHT,
                    ])
                    .args(["--ignore-tags=img,script,link,object,embed,form"])
                    // Its HTTP/2 is slower than its HTTP/1.1.
                    .args(["--output-document=/dev/null", "--no-xattr", "--no-http2"])
                    .args(["--no-ocsp", "--no-hsts", "--no-hpkp", "--no-tcp-fastopen"])
                    .args(["--ca-certificate".as_ref(), job.ca_file, job.seed.as_ref()])
                    .current_dir(job.memory_dir);
            }
            Self::Spider => {
                command = Command::new(spider_dir(options)?.join("release/spider-peer"));
                command
                    .args([job.seed, IN_FLIGHT])
                    .env("SSL_CERT_FILE", job.ca_file);
            }
            Self::Wget => {
                command = Command::new("wget");
                command
                    .args(["--quiet", "--recursive", "--level=inf", "--no-directories"])
                    .args(["--follow-tags=a,area,frame,iframe", "--delete-after"])
                    .args(["--no-warc-keep-log", "--warc-cdx", "--warc-tempdir=."])
                    .arg("--warc-file")
                    .args([&job.output_dir.join("site"), Path::new(job.seed)])
                    .current_dir(job.memory_dir);
            }
            Self::Curl => {
                command = Command::new("curl");
                command
                    .args([
                        "--no-progress-meter",
                        "--globoff",
                        "--parallel",
                        "--parallel-max",
                        IN_FLIGHT,
                    ])
                    .args(["--cacert".as_ref(), job.ca_file])
                    .args(["--config".as_ref(), job.page_list]);
            }
        }
        Ok(command)
    }

    /// wget and wget2 end with 8 if a link is broken, as some in every real manual are.
    pub fn good_statuses(self) -> &'static [i32] {
        match self {
            Self::Wget | Self::Wget2 => &[0, 8],
            _ => &[0],
        }
    }
}

/// bloomcrawl with no pause between requests, and otherwise its defaults.
pub fn full_speed_crawl(seed: &str, output_dir: &Path, options: &Options) -> Command {
    let mut command = Command::new(&options.bloomcrawl);
    command.args(["crawl", seed, "--rate", "0", "--per-host", IN_FLIGHT]);
    command.arg("--dir").arg(output_dir.join("crawl"));
    command
}

/// Builds the crate in `benches/spider`, which takes minutes the first time.
pub fn build_spider(options: &Options) -> Result<()> {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/spider/Cargo.toml");
    let status = Command::new(env!("CARGO"))
        .args([
            "build",
            "--quiet",
            "--release",
            "--locked",
            "--manifest-path",
            manifest,
        ])
        .env("CARGO_TARGET_DIR", spider_dir(options)?)
        .status()?;
    ensure!(status.success(), "cannot build spider");
    Ok(())
}

fn spider_dir(options: &Options) -> Result<PathBuf> {
    Ok(match &options.spider_target_dir {
        Some(dir) => std::path::absolute(dir)?,
        None => work_dir()?.join("spider"),
    })
}
