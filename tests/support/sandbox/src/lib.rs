//! Runs the built binary in a scratch directory, with a scratch home and an empty environment,
//! so that no test can see a real key or reach a real provider.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tempfile::TempDir;

/// A [`Sandbox`] around the `dip` that cargo built for the calling test.
#[macro_export]
macro_rules! sandbox {
    () => {
        $crate::Sandbox::new(env!("CARGO_BIN_EXE_dip"))
    };
}

/// Nothing listens on the discard port, so a stray model call fails on this machine.
const NOWHERE: &str = "http://127.0.0.1:9";

pub struct Sandbox {
    binary: PathBuf,
    root: TempDir,
    env: Vec<(String, String)>,
}

impl Sandbox {
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let root = TempDir::new().expect("a scratch directory");
        let env = ["ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GEMINI_BASE_URL"]
            .map(|name| (name.to_owned(), NOWHERE.to_owned()));
        let sandbox = Self { binary: binary.into(), root, env: env.into() };
        for directory in [sandbox.home(), sandbox.dir()] {
            fs::create_dir(directory).expect("a scratch directory");
        }
        sandbox
    }

    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    /// The working directory of every command.
    pub fn dir(&self) -> PathBuf {
        self.root.path().join("work")
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.dir().join(relative)
    }

    pub fn env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.env.push((name.to_owned(), value.into()));
        self
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().expect("a parent")).expect("a writable sandbox");
        fs::write(path, content).expect("a writable sandbox");
        self
    }

    /// Copies a directory's content into the working directory.
    pub fn copy(&self, directory: impl AsRef<Path>) -> &Self {
        let status =
            Command::new("cp").arg("-R").arg(directory.as_ref().join(".")).arg(self.dir()).status();
        assert!(status.expect("cp runs").success());
        self
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative))
            .unwrap_or_else(|error| panic!("cannot read {relative}: {error}"))
    }

    /// Any program, under the sandbox's directory and environment.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(self.dir())
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", self.home())
            .envs(self.env.iter().cloned())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(args);
        command
    }

    pub fn dip(&self, args: &[&str]) -> Output {
        self.command(args).output().expect("dip starts").into()
    }

    pub fn dip_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Output {
        let mut child = self.command(args).stdin(Stdio::piped()).spawn().expect("dip starts");
        // The command may end without reading; its output then tells the test why.
        let _ = child.stdin.take().expect("a pipe").write_all(input.as_ref());
        child.wait_with_output().expect("dip ends").into()
    }
}

#[derive(Debug)]
pub struct Output {
    /// `None` when a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Asserts the exit code, showing both streams if it is another.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    pub fn json_lines(&self) -> Vec<serde_json::Value> {
        let parse = |line| serde_json::from_str(line).unwrap_or_else(|e| panic!("{e}: {line}"));
        self.stdout.lines().filter(|line| !line.is_empty()).map(parse).collect()
    }
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

/// Polls until `holds`. The deadline only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}
