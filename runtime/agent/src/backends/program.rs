//! An external agent's process.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use dip_exec::{Environment, Exit, Process, Shell, Tail};
use dip_llm::Provider;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::task::JoinHandle;

use crate::Ending;

/// How long a program has to leave by itself.
pub const GRACE: Duration = Duration::from_secs(5);

pub struct Program {
    process: Process,
    stderr: Arc<Tail>,
    reading: JoinHandle<()>,
}

impl Program {
    pub fn start(
        shell: &Shell,
        environment: Environment,
        program: &str,
        arguments: &[String],
    ) -> Result<(Self, ChildStdin, ChildStdout), Ending> {
        let shell = Shell { environment, ..shell.clone() };
        let mut process = shell.spawn(program, arguments, Stdio::piped()).map_err(|error| {
            Ending::Fatal(format!("cannot start `{program}`, which must be on the PATH: {error}"))
        })?;
        let child = &mut process.child;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let (stderr, pipe) = (Arc::new(Tail::new(2_000)), child.stderr.take());
        let tail = Arc::clone(&stderr);
        let reading = tokio::spawn(async move { tail.fill(pipe).await });
        Ok((Self { process, stderr, reading }, stdin, stdout))
    }

    /// Waits for the program, then kills what it left behind, which may be holding its output open.
    pub async fn wait(&mut self) -> Exit {
        let exit = self.process.child.wait().await.map_or(Exit::Cancelled, Exit::from);
        self.process.group.kill();
        exit
    }

    /// Kills the program if it has not left in time. Gives the end of its error output.
    pub async fn finish(mut self, grace: Duration) -> (Exit, String) {
        let exit = tokio::time::timeout(grace, self.wait()).await.unwrap_or(Exit::TimedOut);
        drop(self.process);
        let _ = tokio::time::timeout(dip_exec::DRAIN, self.reading).await;
        (exit, self.stderr.captured().text.trim().into())
    }
}

pub fn is_provider_key(name: &str) -> bool {
    Provider::ALL.iter().any(|provider| provider.key_variables().contains(&name))
}
