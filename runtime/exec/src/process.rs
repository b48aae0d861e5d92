//! A started program, followed to its end.

use std::os::unix::process::ExitStatusExt;
use std::pin::pin;
use std::process::ExitStatus;
use std::time::Duration;
use std::{fmt, io};

use futures_util::future::{join, maybe_done, pending};
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::process::Child;

use crate::descendants;
use crate::sandbox::Placeholder;
use crate::{CancellationToken, Group, Tail};

/// How long to read on after the group is dead. Only a daemon that left it keeps a pipe open.
pub const DRAIN: Duration = Duration::from_millis(250);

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
    pub(crate) placeholders: Vec<Placeholder>,
}

impl Process {
    /// Reads both streams until the program ends or is stopped, then kills its group.
    pub async fn follow(
        self,
        [stdout, stderr]: [&Tail; 2],
        timeout: Option<Duration>,
        cancel: &CancellationToken,
    ) -> io::Result<Exit> {
        let Self { mut child, group, placeholders: _kept } = self;
        let reading = join(stdout.fill(child.stdout.take()), stderr.fill(child.stderr.take()));
        let mut reading = pin!(maybe_done(reading));
        let exit = tokio::select! {
            biased;
            status = child.wait() => Exit::from(status?),
            () = cancel.cancelled() => Exit::Cancelled,
            () = wait_awake(timeout.unwrap_or(Duration::MAX)) => {
                child.try_wait()?.map_or(Exit::TimedOut, Exit::from)
            }
            never = async { reading.as_mut().await; pending().await } => never,
        };
        // It has an id only until it has been waited for.
        if let Some(id) = child.id() {
            descendants::kill_groups(id.cast_signed());
        }
        drop(group);
        tokio::select! {
            biased;
            () = reading => {}
            () = wait_awake(DRAIN) => {}
        }
        Ok(exit)
    }
}

/// Sleeps in steps, so that time for which this process was suspended counts as one step at most. Nobody was reading
/// the command's output then, and it may have been waiting for that.
async fn wait_awake(mut left: Duration) {
    let step = (left / 4).clamp(Duration::from_millis(1), Duration::from_secs(1));
    while !left.is_zero() {
        tokio::time::sleep(step.min(left)).await;
        left = left.saturating_sub(step);
    }
}

/// Raises this whole process's limit on open files, so it is for a `main` to call. A running command holds three
/// descriptors, and the usual soft limit of 256 or 1,024 is too low for a wide fork.
pub fn allow_many_commands() {
    // The most that macOS allows. Commands inherit the limit, and some of them walk through it all.
    const WANTED: u64 = 10_240;
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.current.map(|soft| soft.max(limit.maximum.unwrap_or(WANTED).min(WANTED)));
    // If this fails, the command that finds no descriptor says so.
    let _ = setrlimit(Resource::Nofile, limit);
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
