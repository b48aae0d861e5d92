//! `dip run`.

use std::path::Path;
use std::process::ExitCode;

use dip_history::Store;
use dip_runner::Run;

use crate::files;
use crate::live::{Flags, execute, fleet};
use crate::output::{print_done, warn_all};
use crate::runs::directory;

pub fn run(
    file: &Path,
    resume: Option<&str>,
    flags: &Flags,
    json: bool,
) -> anyhow::Result<ExitCode> {
    match resume {
        None if flags.fleet.is_wanted => {
            fleet::start(fleet::check(&files::program(file)?, flags, json)?, flags, json)
        }
        Some(id) if let Some(run) = fleet::find(id)? => {
            fleet::resume(&run, Some(files::program(file)?), flags, json)
        }
        _ => execute(flags, json, open(file, resume, flags)),
    }
}

async fn open(file: &Path, resume: Option<&str>, flags: &Flags) -> anyhow::Result<Run> {
    let (store, here) = (Store::locate()?, directory(flags.workdir.as_deref())?);
    let Some(id) = resume else {
        let launch = flags.launch(&here)?;
        return Ok(Run::begin(&store, files::program(file)?, here, launch).await?);
    };
    let stored = super::resume::find(Some(id), flags)?;
    let launch = flags.launch(stored.manifest.home())?;
    Ok(Run::resume(stored, Some(files::program(file)?), launch).await?)
}

pub fn check(file: &Path, flags: &Flags, json: bool) -> anyhow::Result<ExitCode> {
    let here = directory(flags.workdir.as_deref())?;
    let (launch, compiled) = (flags.launch(&here)?, files::program(file)?);
    let warnings = if flags.fleet.is_wanted {
        fleet::check(&compiled, flags, json)?;
        fleet::ask::<()>(dip::fleet::Request::Ready)?;
        vec!["the workers' keys and programs are checked only when one takes the run".to_owned()]
    } else {
        tokio::runtime::Runtime::new()?.block_on(Run::check(&compiled, here, launch))?
    };
    warn_all(&warnings)?;
    let data = serde_json::json!({ "ready": true, "warnings": warnings });
    print_done(json, data, "The run can start.")
}
