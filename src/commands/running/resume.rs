//! `dip resume`.

use dip_history::Store;
use dip_runner::Run;

use crate::live::Flags;
use crate::runs::directory;

pub async fn open(id: Option<&str>, flags: &Flags) -> anyhow::Result<Run> {
    let (store, here) = (Store::locate()?, directory(flags.workdir.as_deref())?);
    let stored = id.map_or_else(|| store.latest_unfinished(&here), |id| store.find(id))?;
    let launch = flags.launch(stored.manifest.home())?;
    Ok(Run::resume(stored, None, launch).await?)
}
