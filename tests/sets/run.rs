//! Running the binary in a scratch folder.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

pub struct Scratch(tempfile::TempDir);

pub struct Ended {
    pub code: Option<i32>,
    pub bytes: Vec<u8>,
    pub out: String,
    pub err: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// `args` is split at spaces.
    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bloomcrawl"));
        command
            .args(args.split(' '))
            .current_dir(self.0.path())
            .env_remove("BLOOMCRAWL_TOKEN");
        command
    }

    pub fn run(&self, args: &str, input: impl AsRef<[u8]>) -> Ended {
        self.write("stdin", input);
        let output = self
            .command(args)
            .stdin(fs::File::open(self.path("stdin")).unwrap())
            .output()
            .unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ended {
            code: output.status.code(),
            out: text(&output.stdout),
            err: text(&output.stderr),
            bytes: output.stdout,
        }
    }

    /// The output of a run that must succeed.
    pub fn ok(&self, args: &str, input: impl AsRef<[u8]>) -> String {
        let ended = self.run(args, input);
        assert_eq!(ended.code, Some(0), "{args}: {}", ended.err);
        ended.out
    }

    pub fn start(&self, args: &str) -> Running {
        Running::start(&mut self.command(args))
    }
}

/// A process on pipes. Dropping it kills it, as `kill -9` does.
pub struct Running {
    pub child: Child,
    pub out: Option<BufReader<ChildStdout>>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            out: child.stdout.take().map(BufReader::new),
            child,
        }
    }

    pub fn send(&mut self, text: &str) {
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    }

    pub fn read_line(&mut self) -> String {
        let mut line = String::new();
        self.out.as_mut().unwrap().read_line(&mut line).unwrap();
        line
    }

    #[cfg(unix)]
    pub fn terminate(&mut self) -> Option<i32> {
        Command::new("sh")
            .args(["-c", &format!("kill {}", self.child.id())])
            .status()
            .unwrap();
        // Waiting closes the input, which must not be what ends the process.
        let _input = self.child.stdin.take();
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

pub fn url(page: u32) -> String {
    format!("https://example.org/page/{page}\n")
}

pub fn urls(pages: Range<u32>) -> String {
    pages.map(url).collect()
}
