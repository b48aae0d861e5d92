//! `--detach`: the same command again, in a process that outlives its terminal.
//!
//! That process keeps the caller's stdin and stderr until the run has begun, so a refusal reads as it always does.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, parent_id};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use crate::output::{DIM, print_json};

/// Holds the caller's process id, so that it means nothing to a `dip` that the run's commands start.
const CALLER: &str = "DIP_DETACHED_BY";

pub fn is_detached() -> bool {
    std::env::var(CALLER).is_ok_and(|caller| caller == parent_id().to_string())
}

/// `report` is given the run's id and the new process's, unless that process refuses to begin.
pub fn start(
    report: impl FnOnce(&str, u32) -> anyhow::Result<ExitCode>,
) -> anyhow::Result<ExitCode> {
    let mut arguments = std::env::args_os();
    let mut child = Command::new(std::env::current_exe()?)
        .arg0(arguments.next().unwrap_or_default())
        .args(arguments)
        .env(CALLER, std::process::id().to_string())
        .stdout(Stdio::piped())
        .spawn()?;
    let id = child.stdout.take().map(io::read_to_string).transpose()?.unwrap_or_default();
    if id.is_empty() {
        let code = child.wait()?.code().and_then(|code| code.try_into().ok());
        return Ok(ExitCode::from(code.unwrap_or(1)));
    }
    report(&id, child.id())
}

pub fn print_id(id: &str, process: Option<u32>, json: bool) -> anyhow::Result<ExitCode> {
    if json {
        print_json(&serde_json::json!({ "run_id": id, "pid": process }))?;
    } else {
        writeln!(io::stdout(), "{id}")?;
        writeln!(anstream::stderr(), "{DIM}Watch it with: dip attach {id}{DIM:#}")?;
    }
    Ok(ExitCode::SUCCESS)
}

/// This comes before any other process is started, since one cannot join a process group of another session.
pub fn leave_session() -> io::Result<()> {
    Ok(rustix::process::setsid().map(drop)?)
}

/// Tells the caller the id, and closes its streams. What is printed from now on is kept in the directory `stored`.
pub fn let_go(stored: &Path, id: &str) -> io::Result<()> {
    let log = File::options().create(true).append(true).open(stored.join("detached.log"))?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stderr(&log)?;
    write!(io::stdout(), "{id}").and_then(|()| io::stdout().flush())?;
    Ok(rustix::stdio::dup2_stdout(&log)?)
}
