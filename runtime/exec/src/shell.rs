//! Starts scripts and programs.

use std::ffi::OsString;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use tokio::process::Command;

use crate::{
    CancellationToken, Captured, Environment, Exit, Group, Process, Reaper, Sandbox, Tail,
};

pub const DEFAULT_OUTPUT_LIMIT: usize = 64 * 1024;

/// What Linux takes in one argument.
const LONGEST_ARGUMENT: usize = 128 * 1024 - 1;

/// Makes `echo` read escapes, as it does in the `sh` of macOS and Debian. Bash's own switch for that, `xpg_echo`,
/// would also have it print a `-n`. With no line break, the script's lines keep their numbers.
const ECHO_ESCAPES: &str = concat!(
    r#"echo() { builtin echo -e "$@"; }; "#,
    // In POSIX mode, the bash 3.2 of macOS would print the `-e`.
    r#"((BASH_VERSINFO > 3)) || echo() { local mode=+o; [[ -o posix ]] && mode=-o; "#,
    r#"set +o posix; builtin echo -e "$@"; set -- "$?"; set "$mode" posix; return "$1"; }; "#,
);

/// Where commands run, and with what.
#[derive(Clone, Debug, Default)]
pub struct Shell {
    pub directory: PathBuf,
    /// All that a command sees; nothing else is inherited.
    pub environment: Environment,
    pub reaper: Reaper,
    pub sandbox: Option<Sandbox>,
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

/// A shell, ready for `-c`.
pub struct Interpreter {
    program: PathBuf,
    options: Vec<String>,
    prelude: &'static str,
}

impl Shell {
    /// Runs a workflow's script to its end. Whatever it leaves in the background is killed.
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

    /// Starts a workflow's script, with no input.
    pub fn start(&self, script: &str) -> io::Result<Process> {
        self.start_with(self.find_interpreter(script)?, script)
    }

    /// Starts a script under bash in its own dialect, or under `sh` on a machine that has none.
    pub fn start_bash(&self, script: &str) -> io::Result<Process> {
        let program = self.find("bash").unwrap_or_else(|_| self.sh());
        self.start_with(Interpreter { program, options: Vec::new(), prelude: "" }, script)
    }

    /// The shell that the script's `#!` line names, else bash as it acts when it is `sh` on macOS, else `sh`.
    pub fn find_interpreter(&self, script: &str) -> io::Result<Interpreter> {
        let asked = dip_policy::shell::interpreter(script).map_err(io::Error::other)?;
        let mut options: Vec<_> = asked.options.iter().map(ToString::to_string).collect();
        let (program, prelude) = if let Some((path, name)) = asked.program.zip(asked.name()) {
            // The line was written for another machine, which may keep the shell elsewhere.
            let missing = |_| {
                let message = format!("the `#!` line names `{name}`, which is not on PATH");
                io::Error::new(io::ErrorKind::NotFound, message)
            };
            (self.find(path).or_else(|_| self.find(name)).map_err(missing)?, "")
        } else if let Ok(bash) = self.find("bash") {
            options.insert(0, "--posix".into());
            (bash, ECHO_ESCAPES)
        } else {
            (self.sh(), "")
        };
        Ok(Interpreter { program, options, prelude })
    }

    /// Starts a program in a process group of its own, with pipes for its output.
    pub fn spawn(
        &self,
        program: &str,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
        stdin: Stdio,
    ) -> io::Result<Process> {
        self.launch(self.find(program)?, arguments, stdin, self.reaper.group()?)
    }

    /// As [`Self::spawn`], for a program that starts commands in groups or sessions of their own. Those die with it
    /// too. They are known by a variable that they inherit.
    pub fn spawn_with_descendants(
        &self,
        program: &str,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
        stdin: Stdio,
    ) -> io::Result<Process> {
        let mut group = self.reaper.group()?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let mark = format!("DIP_GROUP_{}_{now}", group.id());
        group.adopt(&mark)?;
        let marked = Self { environment: self.environment.clone().with(mark, "1"), ..self.clone() };
        marked.launch(self.find(program)?, arguments, stdin, group)
    }

    /// A script too long for an argument travels in a file that has no name.
    fn start_with(&self, interpreter: Interpreter, script: &str) -> io::Result<Process> {
        let Interpreter { program, mut options, prelude } = interpreter;
        let (script, stdin) = if prelude.len() + script.len() <= LONGEST_ARGUMENT {
            (script, Stdio::null())
        } else {
            let file = tempfile::tempfile()?;
            file.write_all_at(script.as_bytes(), 0)?;
            (r#"eval "$(command -p cat)" </dev/null"#, file.into())
        };
        options.extend(["-c".into(), format!("{prelude}{script}")]);
        self.launch(program, options, stdin, self.reaper.group()?)
    }

    fn launch(
        &self,
        program: PathBuf,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
        stdin: Stdio,
        group: Group,
    ) -> io::Result<Process> {
        if !self.directory.is_dir() {
            let message = format!("the directory {} does not exist", self.directory.display());
            return Err(io::Error::other(message));
        }
        let complete = |command: &mut Command| {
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
        };
        let (child, placeholders) = match &self.sandbox {
            Some(sandbox) => sandbox.spawn(&program, complete)?,
            None => {
                let mut command = Command::new(program);
                complete(&mut command);
                (command.spawn()?, Vec::new())
            }
        };
        let (directory, confined) = (self.directory.display(), self.sandbox.is_some());
        tracing::debug!(pid = child.id(), %directory, confined, "process");
        Ok(Process { child, group, placeholders })
    }

    /// Given a bare name and another `PATH` than its own, the standard library would fork this whole process.
    fn find(&self, program: &str) -> io::Result<PathBuf> {
        let path = self.environment.get("PATH").unwrap_or("/usr/bin:/bin");
        which::which_in(program, Some(path), &self.directory)
            .map_err(|_| io::Error::new(io::ErrorKind::NotFound, "there is no such program"))
    }

    fn sh(&self) -> PathBuf {
        self.find("sh").unwrap_or_else(|_| "/bin/sh".into())
    }
}

impl Limits {
    pub fn timeout(timeout: Duration) -> Self {
        Self { timeout, output: DEFAULT_OUTPUT_LIMIT }
    }
}
