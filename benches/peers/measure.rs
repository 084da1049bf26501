//! Runs one command and measures it.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// A crawler that hangs must not hang the benchmark.
const MAX_SECONDS: &str = "600";

/// What one run cost.
#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_mb: f64,
}

/// Runs `command` with no settings from the environment or a home folder. `scratch` takes its
/// messages, and any exit status outside `good_statuses` is an error.
pub fn measure(command: &Command, scratch: &Path, good_statuses: &[i32]) -> Result<Cost> {
    let (usage, messages) = (scratch.join("usage"), scratch.join("messages"));
    let mut timed = Command::new("/usr/bin/time");
    timed
        .args(["--quiet", "--format=%U %S %M", "--output"])
        .arg(&usage)
        .args(["timeout", "--foreground", "--kill-after=5", MAX_SECONDS])
        .arg(command.get_program())
        .args(command.get_args())
        .current_dir(command.get_current_dir().unwrap_or(scratch))
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap_or_default())
        .env("HOME", scratch)
        .env("LANG", "C.UTF-8")
        .envs((command.get_envs()).filter_map(|(name, value)| Some((name, value?))))
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(File::create(&messages)?);
    let start = Instant::now();
    let status = timed.status().context("cannot run GNU time")?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(
        status
            .code()
            .is_some_and(|code| good_statuses.contains(&code)),
        "{} ended with {status}: {}",
        command.get_program().display(),
        String::from_utf8_lossy(&fs::read(messages)?).trim()
    );
    let usage = fs::read_to_string(usage)?;
    let figures = usage.split_whitespace().map(str::parse);
    let figures: Vec<f64> = figures.collect::<Result<_, _>>()?;
    let [user, system, peak_kib] = figures.try_into().ok().context("not GNU time")?;
    Ok(Cost {
        seconds,
        cpu_seconds: user + system,
        peak_mb: peak_kib * 1024.0 / 1e6,
    })
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}
