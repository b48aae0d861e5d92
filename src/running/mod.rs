//! The commands that run a workflow for real.

mod console;
mod detach;
mod execute;
mod flags;
pub mod lineage;
mod progress;
mod remote;
mod status;
pub mod story;
mod summary;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::Subcommand;
use dip_check::Sources;
use dip_runner::{Run, Store};

use crate::load;
use crate::output::Format;
pub use execute::execute;
pub use flags::Flags;
pub use remote::Which;
pub use summary::larger_budget;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run a workflow, with real commands and agents
    Run {
        file: PathBuf,
        /// Continue this run, with the file as it is now
        #[arg(short, long, value_name = "ID")]
        resume: Option<String>,
        #[command(flatten)]
        flags: Box<Flags>,
    },
    /// Continue a run that was interrupted, stopped or failed
    Resume {
        /// The run's id, or its start [default: the latest unfinished run of this directory]
        id: Option<String>,
        #[command(flatten)]
        flags: Box<Flags>,
    },
    #[command(flatten)]
    Remote(remote::Command),
    /// Show who delegated what to whom in a run, and what it cost
    Lineage {
        /// The run's id, or its start [default: the latest run of this directory]
        id: Option<String>,
        /// The directory that the run worked in
        #[arg(short, long, value_name = "DIR")]
        workdir: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self, format: Option<Format>) -> anyhow::Result<ExitCode> {
        let json = Format::is_json(format)?;
        match self {
            Self::Run { file, resume, flags } => {
                execute(&flags, json, open(Some(&file), resume.as_deref(), &flags))
            }
            Self::Resume { id, flags } => execute(&flags, json, open(None, id.as_deref(), &flags)),
            Self::Remote(command) => command.run(json),
            Self::Lineage { id, workdir } => {
                let run = Store::locate()?
                    .named_or_latest(id.as_deref(), &directory(workdir.as_deref())?)?;
                lineage::print(&run, json)
            }
        }
    }
}

/// The absolute form of `--workdir`, or of the current directory.
pub fn directory(workdir: Option<&Path>) -> anyhow::Result<PathBuf> {
    let given = workdir.unwrap_or(Path::new("."));
    given.canonicalize().with_context(|| format!("cannot work in `{}`", given.display()))
}

async fn open(file: Option<&Path>, id: Option<&str>, flags: &Flags) -> anyhow::Result<Run> {
    let (store, here) = (Store::locate()?, directory(flags.workdir.as_deref())?);
    let stored = match (file, id) {
        (_, Some(id)) => store.find(id)?,
        (None, None) => store.latest_unfinished(&here)?,
        (Some(file), None) => {
            let launch = flags.launch(&here)?;
            return Ok(Run::begin(&store, load::program(file)?, here, launch).await?);
        }
    };
    let (launch, before) = (flags.launch(stored.manifest.home())?, stored.compile()?);
    let Some(file) = file else { return Ok(Run::resume(stored, before, launch).await?) };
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
