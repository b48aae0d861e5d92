//! `dip resume`.

use dip_history::{Store, StoredRun};
use dip_runner::Run;

use crate::live::Flags;
use crate::runs::directory;

pub async fn open(id: Option<&str>, flags: &Flags) -> anyhow::Result<Run> {
    let stored = find(id, flags)?;
    let launch = flags.launch(stored.manifest.home())?;
    Ok(Run::resume(stored, None, launch).await?)
}

/// The run to continue, in the directory where its project is now.
pub fn find(id: Option<&str>, flags: &Flags) -> anyhow::Result<StoredRun> {
    let (store, here) = (Store::locate()?, directory(flags.workdir.as_deref())?);
    let has_files_here = |run: &StoredRun| {
        let artifacts = run.manifest.moved_to(&here).artifacts();
        artifacts.starts_with(&here) && artifacts.is_dir()
    };
    let is_lost = |run: &StoredRun| !run.manifest.home().is_dir();
    let moved = || {
        store
            .runs()
            .into_iter()
            .find(|run| is_lost(run) && has_files_here(run) && !run.is_finished())
    };
    let mut run = match id {
        Some(id) => store.find(id)?,
        None => store.latest_unfinished(&here).or_else(|error| moved().ok_or(error))?,
    };
    let is_asked = flags.workdir.is_some() && !run.manifest.belongs_to(&here);
    if (is_asked || is_lost(&run)) && has_files_here(&run)
        || is_asked && !run.manifest.directory.is_dir()
    {
        run.manifest = run.manifest.moved_to(&here);
    } else if is_asked {
        let (id, own) = (&run.manifest.id, run.manifest.directory.display());
        anyhow::bail!(
            "run {id} works in `{own}`, and `{}` is no copy of that; leave out `-w`",
            here.display()
        );
    }
    Ok(run)
}
