//! Runs an agent's commands, in the foreground or as jobs that end with the session.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use dip_exec::{CancellationToken, Captured, Exit, Process, Secrets, Shell, Tail};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, join_all};
use tempfile::TempDir;
use tokio_util::sync::DropGuard;

use super::ToolError;
use crate::{Config, text};

const HEAD_BYTES: usize = 10_000;
const TAIL_BYTES: usize = 20_000;
const MOST_JOBS: usize = 32;

pub struct Commands {
    shell: Shell,
    secrets: Secrets,
    /// Holds the whole of each long output.
    scratch: TempDir,
    /// Job 1 is the first.
    jobs: Mutex<Vec<Job>>,
    end_of_jobs: DropGuard,
}

#[derive(Clone)]
struct Job {
    output: Arc<Tail>,
    started: Instant,
    stop: CancellationToken,
    exit: Shared<BoxFuture<'static, Exit>>,
}

impl Commands {
    pub fn new(config: &Config) -> io::Result<Self> {
        let (mut shell, secrets) = (config.shell.clone(), config.secrets.clone());
        shell.environment = shell.environment.without_secrets();
        let within = shell.sandbox.as_ref().map(|sandbox| sandbox.temporary().to_owned());
        let scratch = TempDir::with_prefix_in("dip-", within.unwrap_or_else(std::env::temp_dir))?;
        let end_of_jobs = CancellationToken::new().drop_guard();
        Ok(Self { shell, secrets, scratch, jobs: Mutex::default(), end_of_jobs })
    }

    pub fn shell(&self) -> &Shell {
        &self.shell
    }

    /// The directory in which commands leave files that are no part of the project.
    pub fn scratch(&self) -> &Path {
        self.shell.sandbox.as_ref().map_or(self.scratch.path(), |sandbox| sandbox.temporary())
    }

    /// The text is what the script printed, and then how it ended.
    pub async fn run(
        &self,
        script: &str,
        timeout: Duration,
        cancel: &CancellationToken,
    ) -> Result<(Exit, String), ToolError> {
        if cancel.is_cancelled() {
            return Ok((Exit::Cancelled, String::new()));
        }
        let (process, output) = self.start(script, "output")?;
        let exit = process.follow([&output, &output], Some(timeout), cancel).await;
        let exit = exit.map_err(ToolError::Command)?;
        let mut captured = output.captured();
        // Named for what it holds, so that a command that repeats itself is seen to.
        if let Some(whole) = &mut captured.whole {
            let mut digest = DefaultHasher::new();
            (&captured.head, captured.dropped, &captured.text).hash(&mut digest);
            let name = whole.with_file_name(format!("output-{:016x}", digest.finish()));
            if std::fs::rename(&whole, &name).is_ok() {
                *whole = name;
            }
        }
        let shown = self.show(captured);
        let ending = match exit {
            Exit::Code(0) if shown.is_empty() => "[no output]".into(),
            Exit::Code(0) => String::new(),
            Exit::TimedOut => format!("[timed out after {timeout:?}]"),
            exit => format!("[{exit}]"),
        };
        Ok((exit, text::lines([shown, ending])))
    }

    /// Gives the job's number.
    pub fn start_job(&self, script: &str) -> Result<usize, ToolError> {
        if self.running_jobs() >= MOST_JOBS {
            return Err(ToolError::TooManyJobs(MOST_JOBS));
        }
        let mut jobs = self.jobs();
        let (process, output) = self.start(script, &format!("job-{}", jobs.len() + 1))?;
        let (output, stop) = (Arc::new(output), self.end_of_jobs.token().child_token());
        let following = tokio::spawn({
            let (output, stop) = (Arc::clone(&output), stop.clone());
            async move { process.follow([&output, &output], None, &stop).await }
        });
        let exit = following.map(|exit| exit.ok().and_then(Result::ok).unwrap_or(Exit::Cancelled));
        jobs.push(Job { output, started: Instant::now(), stop, exit: exit.boxed().shared() });
        Ok(jobs.len())
    }

    /// What a job has printed since it was last read, and how it ended if it has.
    pub async fn read_job(
        &self,
        number: usize,
        wait: Duration,
        stop: bool,
    ) -> Result<(Option<Exit>, String), ToolError> {
        let job = self.jobs().get(number.wrapping_sub(1)).cloned();
        let job = job.ok_or(ToolError::NoSuchJob(number))?;
        let mut exit = tokio::time::timeout(wait, job.exit.clone()).await.ok();
        if stop {
            job.stop.cancel();
            exit = Some(job.exit.await);
        }
        let ending = match exit {
            // The time also tells waiting from a loop.
            None => format!("[still running after {:.1?}]", job.started.elapsed()),
            Some(Exit::Cancelled) => "[stopped]".into(),
            Some(exit) => format!("[{exit}]"),
        };
        Ok((exit, text::lines([self.show(job.output.take()), ending])))
    }

    pub fn running_jobs(&self) -> usize {
        self.jobs().iter().filter(|job| job.exit.clone().now_or_never().is_none()).count()
    }

    pub async fn stop_jobs(&self) {
        self.end_of_jobs.token().cancel();
        let exits: Vec<_> = self.jobs().iter().map(|job| job.exit.clone()).collect();
        join_all(exits).await;
    }

    fn start(&self, script: &str, name: &str) -> Result<(Process, Tail), ToolError> {
        // One pipe keeps errors in their order among the rest.
        let process = self.shell.start_bash(&format!("exec 2>&1; {script}"));
        let whole = self.scratch.path().join(name);
        let output = Tail::new(TAIL_BYTES).with_head(HEAD_BYTES).spilling_to(whole);
        Ok((process.map_err(ToolError::Command)?, output))
    }

    fn show(&self, captured: Captured) -> String {
        let Captured { head, text, dropped, whole } = self.secrets.redact_captured(captured);
        let gap = match (dropped, whole) {
            (0, _) => String::new(),
            (_, None) => format!("\n[{dropped} bytes were dropped here]\n"),
            (_, Some(whole)) => {
                format!(
                    "\n[{dropped} bytes were dropped here; all of it is in {}]\n",
                    whole.display()
                )
            }
        };
        [head, gap, text].concat().trim_end().into()
    }

    fn jobs(&self) -> MutexGuard<'_, Vec<Job>> {
        self.jobs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
