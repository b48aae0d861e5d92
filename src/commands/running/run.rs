//! `dip run`.

use std::path::Path;

use dip_check::Sources;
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
    let (launch, before) = (flags.launch(stored.manifest.home())?, stored.compile()?);
    let edited = load::program(file)?;
    if is_bundle(&before.sources)
        && before.sources.texts != edited.sources.texts
        && !flags.force_bundle_mismatch
    {
        anyhow::bail!(
            "the run began from another bundle; `--force-bundle-mismatch` resumes it with this one"
        );
    }
    let changes = dip_runner::changes(&before.program, &edited.program);
    let mut run = Run::resume(stored, edited, launch).await?;
    if !changes.is_empty() {
        run.warnings.push(format!(
            "the workflow has changed since the run stopped:\n  - {}",
            changes.join("\n  - ")
        ));
    }
    Ok(run)
}

fn is_bundle(sources: &Sources) -> bool {
    sources
        .entry
        .ancestors()
        .any(|part| part.extension().is_some_and(|extension| extension == "dipx"))
}
