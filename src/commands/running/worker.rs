//! `dip worker`.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use dip::fleet::WorkerFlags;

use crate::live::fleet;

/// This process becomes the worker, so a service manager's signals reach that.
pub fn run(WorkerFlags { slots, workdir }: WorkerFlags) -> anyhow::Result<ExitCode> {
    let path = fleet::locate()?;
    let mut worker = Command::new(&path);
    worker.args(["worker", "--slots", &slots.to_string()]);
    if let Some(directory) = workdir {
        worker.arg("--workdir").arg(std::path::absolute(directory)?);
    }
    Err(anyhow::Error::from(worker.exec()).context(format!("cannot run `{}`", path.display())))
}
