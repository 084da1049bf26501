//! A network namespace with only loopback, for a test whose links lead elsewhere.

use std::process::Command;

const MARK: &str = "BLOOMCRAWL_TEST_IS_ISOLATED";

/// Runs the calling test again in a namespace of its own, and `body` only there.
pub fn isolated(body: impl FnOnce()) {
    if std::env::var_os(MARK).is_some() {
        return body();
    }
    let output = Command::new("unshare")
        .args([
            "--map-root-user",
            "--net",
            "sh",
            "-c",
            "ip link set lo up && exec \"$@\"",
            "sh",
        ])
        .arg(std::env::current_exe().unwrap())
        .args([
            "--include-ignored",
            "--exact",
            std::thread::current().name().unwrap(),
        ])
        .env(MARK, "1")
        .output()
        .unwrap();
    let said = String::from_utf8_lossy_owned([output.stdout, output.stderr].concat());
    assert!(said.contains("ok. 1 passed"), "{said}");
}
