//! Runs commands so that none outlives its purpose, or the process that started it.

use std::ffi::OsString;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use std::{fmt, io};

use futures_util::future::{join, maybe_done, pending};
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::process::Child;

use crate::{CancellationToken, Captured, Confinement, Environment, Group, Reaper, Tail};

pub const DEFAULT_OUTPUT_LIMIT: usize = 64 * 1024;

/// What Linux takes in one argument.
const LONGEST_ARGUMENT: usize = 128 * 1024 - 1;

/// How long to read on after the group is dead. Only a daemon that left it keeps a pipe open.
pub const DRAIN: Duration = Duration::from_millis(250);

/// Where commands run, and with what.
#[derive(Clone, Debug, Default)]
pub struct Shell {
    pub directory: PathBuf,
    /// All that a command sees; nothing else is inherited.
    pub environment: Environment,
    pub reaper: Reaper,
    pub confinement: Option<Confinement>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub timeout: Duration,
    /// Bytes kept of each stream, from its end.
    pub output: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub exit: Exit,
    pub stdout: Captured,
    pub stderr: Captured,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Death by a signal reads as 128 plus its number, as in a shell.
    Code(i32),
    TimedOut,
    Cancelled,
}

/// A started program. Dropping it kills its whole process group.
pub struct Process {
    pub child: Child,
    pub group: Group,
}

impl Shell {
    /// Runs `sh -c script` with no input. Whatever it leaves in the background is killed.
    pub async fn run(
        &self,
        script: &str,
        limits: Limits,
        cancel: &CancellationToken,
    ) -> io::Result<Output> {
        if cancel.is_cancelled() {
            let [stdout, stderr] = Default::default();
            return Ok(Output { exit: Exit::Cancelled, stdout, stderr });
        }
        let process = self.start(script)?;
        let (stdout, stderr) = (Tail::new(limits.output), Tail::new(limits.output));
        let exit = process.follow([&stdout, &stderr], Some(limits.timeout), cancel).await?;
        Ok(Output { exit, stdout: stdout.captured(), stderr: stderr.captured() })
    }

    /// Starts a script with no input. One too long for an argument travels in a file that has no name.
    pub fn start(&self, script: &str) -> io::Result<Process> {
        if script.len() <= LONGEST_ARGUMENT {
            return self.spawn("/bin/sh", ["-c", script], Stdio::null());
        }
        let file = tempfile::tempfile()?;
        file.write_all_at(script.as_bytes(), 0)?;
        self.spawn("/bin/sh", ["-c", r#"eval "$(command -p cat)" </dev/null"#], file.into())
    }

    /// Starts a program in a new process group, with pipes for its output.
    pub fn spawn(
        &self,
        program: &str,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
        stdin: Stdio,
    ) -> io::Result<Process> {
        if !self.directory.is_dir() {
            let message = format!("the directory {} does not exist", self.directory.display());
            return Err(io::Error::other(message));
        }
        let group = self.reaper.group()?;
        let mut command = tokio::process::Command::new(program);
        command
            .args(arguments.into_iter().map(Into::into))
            .current_dir(&self.directory)
            .env_clear()
            .envs(self.environment.iter())
            .process_group(group.id())
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        let child = match &self.confinement {
            Some(confinement) => confinement.spawn(&mut command),
            None => command.spawn(),
        }?;
        Ok(Process { child, group })
    }
}

impl Process {
    /// Reads both streams until the program ends or is stopped, then kills its group.
    pub async fn follow(
        self,
        [stdout, stderr]: [&Tail; 2],
        timeout: Option<Duration>,
        cancel: &CancellationToken,
    ) -> io::Result<Exit> {
        let Self { mut child, group } = self;
        let reading = join(stdout.fill(child.stdout.take()), stderr.fill(child.stderr.take()));
        let mut reading = pin!(maybe_done(reading));
        let exit = tokio::select! {
            biased;
            status = child.wait() => Exit::from(status?),
            () = cancel.cancelled() => Exit::Cancelled,
            () = tokio::time::sleep(timeout.unwrap_or(Duration::MAX)) => Exit::TimedOut,
            never = async { reading.as_mut().await; pending().await } => never,
        };
        drop(group);
        let _ = tokio::time::timeout(DRAIN, reading).await;
        Ok(exit)
    }
}

/// A running command holds five descriptors, so the usual soft limit of 256 or 1,024 is too low for a wide fork.
pub fn allow_many_commands() {
    // The most that macOS allows. Commands inherit the limit, and some of them walk through it all.
    const WANTED: u64 = 10_240;
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.current.map(|soft| soft.max(limit.maximum.unwrap_or(WANTED).min(WANTED)));
    // If this fails, the command that finds no descriptor says so.
    let _ = setrlimit(Resource::Nofile, limit);
}

impl Limits {
    pub fn timeout(timeout: Duration) -> Self {
        Self { timeout, output: DEFAULT_OUTPUT_LIMIT }
    }
}

impl Exit {
    pub fn is_success(self) -> bool {
        self == Self::Code(0)
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        Self::Code(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()))
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(formatter, "exit code {code}"),
            Self::TimedOut => formatter.write_str("timed out"),
            Self::Cancelled => formatter.write_str("cancelled"),
        }
    }
}
