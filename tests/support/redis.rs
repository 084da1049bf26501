//! A Redis server, or a cluster, on loopback. Each stops when it is dropped.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::port::free_port;

pub struct Redis {
    process: Child,
    dir: TempDir,
    port: u16,
    options: Vec<String>,
}

impl Redis {
    /// Starts a server with these options besides its address and folder.
    pub fn start(options: &[&str]) -> Self {
        let (dir, port) = (TempDir::new().unwrap(), free_port());
        let options: Vec<_> = options.iter().map(|option| option.to_string()).collect();
        let redis = Self {
            process: spawn(&dir, port, &options),
            dir,
            port,
            options,
        };
        // With a password set, the answer is a refusal that starts "NOAUTH".
        redis.wait_for(
            &["ping"],
            if redis.options.iter().any(|option| option == "--requirepass") {
                "NOAUTH"
            } else {
                "PONG"
            },
        );
        redis
    }

    /// Three masters, and any further nodes as their replicas.
    pub fn cluster<const NODES: usize>() -> [Self; NODES] {
        let nodes = [(); NODES].map(|()| {
            Self::start(&[
                "--appendonly",
                "yes",
                "--cluster-enabled",
                "yes",
                "--cluster-node-timeout",
                "2000",
                "--repl-diskless-sync-delay",
                "0",
                "--cluster-port",
                &free_port().to_string(),
            ])
        });
        let mut create = Command::new("redis-cli");
        create
            .args(["--cluster", "create"])
            .args(nodes.iter().map(|node| format!("127.0.0.1:{}", node.port)));
        assert!(
            create
                .args([
                    "--cluster-yes",
                    "--cluster-replicas",
                    &(NODES / 3 - 1).to_string()
                ])
                .output()
                .unwrap()
                .status
                .success()
        );
        nodes
            .iter()
            .for_each(|node| node.wait_for(&["cluster", "info"], "cluster_state:ok"));
        nodes
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn command(&self, words: &[&str]) -> String {
        let output = Command::new("redis-cli")
            .args(["-p", &self.port.to_string()])
            .args(words)
            .output()
            .unwrap();
        String::from_utf8_lossy_owned(output.stdout)
    }

    /// Kills the server and starts it again, with the last `lost` bytes of its append-only file gone.
    pub fn restart(&mut self, lost: u64) {
        self.stop();
        for entry in std::fs::read_dir(self.dir.path().join("appendonlydir"))
            .into_iter()
            .flatten()
            .map(Result::unwrap)
        {
            if entry.file_name().to_string_lossy().ends_with(".incr.aof") {
                let file = std::fs::File::options()
                    .write(true)
                    .open(entry.path())
                    .unwrap();
                file.set_len(file.metadata().unwrap().len().saturating_sub(lost))
                    .unwrap();
            }
        }
        self.process = spawn(&self.dir, self.port, &self.options);
        self.wait_for(&["ping"], "PONG");
    }

    pub fn stop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }

    pub fn wait_for(&self, words: &[&str], expected: &str) {
        let deadline = Instant::now() + Duration::from_secs(30);
        while !self.command(words).contains(expected) {
            assert!(Instant::now() < deadline, "Redis never said {expected}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.stop();
    }
}

fn spawn(dir: &TempDir, port: u16, options: &[String]) -> Child {
    let mut command = Command::new("redis-server");
    command
        .args([
            "--bind",
            "127.0.0.1",
            "--save",
            "",
            "--port",
            &port.to_string(),
        ])
        .args(options);
    command
        .current_dir(dir.path())
        .stdout(Stdio::null())
        .spawn()
        .expect("redis-server must be on PATH")
}
