//! Finding the browser, and starting it with no way out but its pipe.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::BrowserSettings;
use super::protocol::Connection;

const NAMES: [&str; 6] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];
const LONGEST_START: Duration = Duration::from_secs(60);

/// Chromium reads the protocol from descriptor 3 and writes it to 4. It exits when they close, as they do
/// even after `kill -9`. The limit, in KiB, holds for each of its processes.
const WRAPPER: &str =
    r#"ulimit -d 2097152 2>/dev/null; exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#;

/// Whatever is not intercepted goes to a proxy whose name cannot be resolved, and WebRTC may use only that.
const NO_NETWORK: [&str; 6] = [
    "--proxy-server=http://no-network.invalid:1",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
];

const QUIET: [&str; 22] = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--mute-audio",
    "--disable-gpu",
    "--disable-sync",
    "--disable-breakpad",
    "--disable-extensions",
    "--disable-component-update",
    "--disable-background-networking",
    "--disable-dev-shm-usage",
    "--password-store=basic",
    "--use-mock-keychain",
    "--block-new-web-contents",
    "--deny-permission-prompts",
    "--js-flags=--max-old-space-size=512",
    // No tab is in front, and each has to run at full speed.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    // Without the first three, a tab keeps its process and its frame from one page of a site to the next.
    "--disable-features=BackForwardCache,RenderDocument,ProactivelySwapBrowsingInstance,WebRtcHideLocalIpsWithMdns,MediaRouter,DialMediaRouteProvider,Translate,OptimizationHints,Prerender2,PaintHolding,HttpsUpgrades",
];

/// Why no page can be rendered.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum BrowserError {
    #[error(
        "--render needs Chromium or Chrome, and none is on the PATH. Install one, as with `apt install chromium` or `brew install --cask google-chrome`, or name it with --browser PATH"
    )]
    NotFound,
    #[error("--browser: there is no program {}; give the path of Chromium or Chrome", .0.display())]
    NoSuchProgram(PathBuf),
    #[error("--render works on Linux and macOS only")]
    Unsupported,
    #[error("{} did not start: {why}", program.display())]
    Start { program: PathBuf, why: String },
}

pub(super) fn find(named: Option<&Path>) -> Result<PathBuf, BrowserError> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = |name: &Path| {
        std::env::split_paths(&path)
            .map(|folder| folder.join(name))
            .find(|program| program.is_file())
    };
    match named {
        _ if !cfg!(unix) => Err(BrowserError::Unsupported),
        Some(name) => std::path::absolute(name)
            .ok()
            .filter(|program| program.is_file())
            .or_else(|| on_path(name))
            .ok_or_else(|| BrowserError::NoSuchProgram(name.into())),
        None => NAMES
            .iter()
            .find_map(|name| on_path(Path::new(name)))
            .ok_or(BrowserError::NotFound),
    }
}

pub(super) fn is_root() -> bool {
    Command::new("id")
        .arg("-u")
        .output()
        .is_ok_and(|id| id.stdout.trim_ascii() == b"0")
}

pub(super) async fn start(
    program: &Path,
    settings: &BrowserSettings,
) -> Result<Arc<Connection>, BrowserError> {
    let failed = |why: String| BrowserError::Start {
        program: program.into(),
        why,
    };
    let log = settings.profile.join("messages");
    let spawn = || {
        fs::remove_dir_all(&settings.profile).ok();
        fs::create_dir_all(&settings.profile)?;
        let mut command = Command::new("sh");
        command
            .args(["-c", WRAPPER])
            .arg(program)
            .args(NO_NETWORK)
            .args(QUIET)
            .args(is_root().then_some("--no-sandbox"))
            .args((!settings.loads_images).then_some("--blink-settings=imagesEnabled=false"))
            .arg(format!("--user-agent={}", settings.user_agent))
            .arg(format!(
                "--user-data-dir={}",
                std::path::absolute(&settings.profile)?.display()
            ))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(&log)?);
        // Ctrl-C is for the crawl, which then ends the browser.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Connection::open(command.spawn()?)
    };
    let connection = spawn().map_err(|why| failed(why.to_string()))?;
    let greeting = connection.call(
        None,
        "Browser.setDownloadBehavior",
        json!({ "behavior": "deny" }),
    );
    if let Ok(Ok(_)) = tokio::time::timeout(LONGEST_START, greeting).await {
        return Ok(connection);
    }
    connection.close().await;
    let messages = fs::read_to_string(log).unwrap_or_default();
    let cause = messages
        .lines()
        .find(|line| line.contains("FATAL"))
        .or(messages.lines().next_back());
    Err(failed(
        cause
            .unwrap_or("it does not speak the DevTools protocol")
            .chars()
            .take(400)
            .collect(),
    ))
}
