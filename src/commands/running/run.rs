//! `dip run`.

use std::path::Path;

use dip_history::Store;
use dip_runner::Run;

use crate::files;
use crate::live::Flags;
use crate::runs::directory;

pub async fn open(file: &Path, resume: Option<&str>, flags: &Flags) -> anyhow::Result<Run> {
    let (store, here) = (Store::locate()?, directory(flags.workdir.as_deref())?);
    let Some(id) = resume else {
        let launch = flags.launch(&here)?;
        return Ok(Run::begin(&store, files::program(file)?, here, launch).await?);
    };
    let stored = store.find(id)?;
    let launch = flags.launch(stored.manifest.home())?;
    Ok(Run::resume(stored, Some(files::program(file)?), launch).await?)
}
