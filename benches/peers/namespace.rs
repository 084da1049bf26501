//! Running a case where loopback is the only network, and 127.0.0.1 the only resolver.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::{Options, work_dir};

const INSIDE: &str = "BLOOMCRAWL_BENCH_CASE";

/// The one case that this process was started for, in a namespace.
pub fn case() -> Option<String> {
    std::env::var(INSIDE).ok()
}

/// Runs `run`, the case called `name`, in a copy of this process that has namespaces of its own.
pub fn isolated(name: &str, options: &Options, run: fn(&Options) -> Result<()>) -> Result<()> {
    if case().is_some() {
        return run(options);
    }
    let resolvers = work_dir()?.join("resolv.conf");
    std::fs::write(&resolvers, "nameserver 127.0.0.1\n")?;
    let status = Command::new("unshare")
        .args(["--map-root-user", "--net", "--mount", "sh", "-c"])
        .arg(r#"ip link set lo up && mount --bind "$0" /etc/resolv.conf && exec "$@""#)
        .arg(resolvers)
        .arg(std::env::current_exe()?)
        .args(std::env::args_os().skip(1))
        .env(INSIDE, name)
        .status()?;
    ensure!(status.success(), "it ended with {status}");
    Ok(())
}
