//! An external agent's process.

use std::io::{self, Write};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use dip_exec::{Environment, Exit, Process, Shell, Tail};
use dip_llm::Provider;
use dip_policy::backend::ToolAccess;
use tempfile::NamedTempFile;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::task::JoinHandle;

use super::{Maker, Unready};
use crate::{Config, Settings};

/// How a program is to be started.
pub struct Launch {
    pub command: Vec<String>,
    pub maker: Option<Maker>,
    shell: Shell,
    files: Vec<NamedTempFile>,
}

/// Dropping it kills the program and all that it started.
pub struct Program {
    process: Process,
    stderr: Arc<Tail>,
    reading: JoinHandle<()>,
    _launch: Launch,
}

impl Launch {
    pub fn new(config: &Config, command: Vec<String>) -> Self {
        let (maker, shell) = (Maker::of(&command), config.shell.clone());
        let mut launch = Self { command, maker, shell, files: Vec::new() };
        if maker == Some(Maker::Claude) {
            // With this set, Claude Code takes itself to be inside another.
            launch.unset(|name| name == "CLAUDECODE");
            // It would answer while a helper or a command was still at work.
            launch.set("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
            if config.settings.cmd_timeout > Settings::default().cmd_timeout {
                let timeout = config.settings.cmd_timeout.as_millis().to_string();
                launch.set("BASH_DEFAULT_TIMEOUT_MS", &timeout);
            }
            if config.tool_access != ToolAccess::Full {
                // It would send along any file that the prompt names after an `@`.
                launch.set("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
            }
        }
        launch
    }

    pub fn environment(&self) -> &Environment {
        &self.shell.environment
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.shell.environment.extend([(name, value)]);
    }

    pub fn unset(&mut self, unwanted: impl Fn(&str) -> bool) {
        self.shell.environment = std::mem::take(&mut self.shell.environment).without(unwanted);
    }

    pub fn withhold_keys(&mut self) {
        self.unset(|name| Provider::MAIN.iter().any(|it| it.key_variables().contains(&name)));
    }

    pub fn flag(&mut self, name: &str, value: impl ToString) {
        self.command.extend([name.into(), value.to_string()]);
    }

    /// For a value that may be too long for an argument, or must not show in a list of processes.
    pub fn file_flag(&mut self, name: &str, suffix: &str, content: &str) -> Result<(), Unready> {
        let mut file = NamedTempFile::with_suffix(suffix).map_err(|it| self.failed(it))?;
        file.write_all(content.as_bytes()).map_err(|it| self.failed(it))?;
        self.flag(name, file.path().display());
        self.files.push(file);
        Ok(())
    }

    pub fn start(mut self) -> Result<(Program, ChildStdin, ChildStdout), Unready> {
        if let (Some(maker), Some(sandbox)) = (self.maker, self.shell.sandbox.clone()) {
            let folders = maker.folders(self.environment());
            // A program that misses its folder says so itself.
            folders.iter().for_each(|folder| _ = std::fs::create_dir_all(folder));
            self.shell.sandbox = Some(sandbox.also_writing(folders));
        }
        let (name, arguments) = (&self.command[0], &self.command[1..]);
        let started = self.shell.spawn_with_descendants(name, arguments, Stdio::piped());
        let mut process = started.map_err(|error| self.failed(error))?;
        let child = &mut process.child;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let (stderr, pipe) = (Arc::new(Tail::new(2_000)), child.stderr.take());
        let tail = Arc::clone(&stderr);
        let reading = tokio::spawn(async move { tail.fill(pipe).await });
        Ok((Program { process, stderr, reading, _launch: self }, stdin, stdout))
    }

    fn failed(&self, error: io::Error) -> Unready {
        Unready::Start { program: self.command[0].clone(), error }
    }
}

impl Program {
    /// How long a program has to stop and give its totals, once it has been asked to.
    pub const GRACE: Duration = Duration::from_secs(3);
    /// How long it has to leave, once it has said all.
    const EXIT: Duration = Duration::from_secs(1);

    pub fn interrupt(&self) {
        self.process.group.interrupt();
    }

    /// Runs `reading` while the program does. Once that has left, whatever it left behind is
    /// killed, since it may be holding the output open.
    pub async fn during<T>(&mut self, reading: impl Future<Output = T>) -> T {
        tokio::select! {
            biased;
            read = reading => read,
            never = async { self.wait().await; std::future::pending().await } => never,
        }
    }

    /// Kills the program if it has not left in time. Gives the end of its error output.
    pub async fn finish(mut self) -> (Exit, String) {
        let exit = tokio::time::timeout(Self::EXIT, self.wait()).await.unwrap_or(Exit::TimedOut);
        drop(self.process);
        let _ = tokio::time::timeout(dip_exec::DRAIN, self.reading).await;
        (exit, self.stderr.captured().text.trim().into())
    }

    async fn wait(&mut self) -> Exit {
        let exit = self.process.child.wait().await.map_or(Exit::Cancelled, Exit::from);
        self.process.group.kill();
        exit
    }
}
