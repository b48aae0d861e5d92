//! `dip run`.

use std::path::Path;

use dip_history::Store;
use dip_runner::Run;

use crate::live::Flags;
use crate::load;
use crate::runs::directory;

pub async fn open(file: &Path, resume: Option<&str>, flags: &Flags) -> anyhow::Result<Run> {
    let (store, here) = (Store::locate()?, directory(flags.workdir.as_deref())?);
    let Some(id) = resume else {
        let launch = flags.launch(&here)?;
        return Ok(Run::begin(&store, load::program(file)?, here, launch).await?);
    };
    let stored = store.find(id)?;
    let launch = flags.launch(stored.manifest.home())?;
    Ok(Run::resume(stored, Some(load::program(file)?), launch).await?)
}
