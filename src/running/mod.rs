//! The commands that run a workflow for real.

mod console;
mod flags;
mod lineage;
mod progress;
mod summary;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::Subcommand;
use dip_check::Sources;
use dip_engine::RunStatus;
use dip_runner::{Control, Run, Store};
use tokio::signal::unix::{SignalKind, signal};

use crate::load;
use crate::output::{Format, WARN, plain};
use flags::Flags;

#[derive(Subcommand)]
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
    let (launch, before) = (flags.launch(&stored.manifest.directory)?, stored.compile()?);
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

fn execute(
    flags: &Flags,
    json: bool,
    opening: impl Future<Output = anyhow::Result<Run>>,
) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Runtime::new()?;
    let run = runtime.block_on(opening)?;
    for warning in &run.warnings {
        let _ = writeln!(anstream::stderr(), "{WARN}warning{WARN:#}: {}", plain(warning));
    }
    let (control, manifest) = (run.control(), run.stored.manifest.clone());
    let (updates, asking) = (control.watch(), control.clone());
    let id = manifest.id.clone();
    let watcher = std::thread::spawn(move || progress::follow(&id, updates, &asking));
    let ended = runtime.block_on(async {
        stop_on_signals(&control)?;
        anyhow::Ok(run.drive().await)
    })?;
    let _ = watcher.join();
    let ended = ended.map_err(|error| {
        anyhow::anyhow!("{error}\nThe run has stopped, and its journal still opens. Continue it with: dip resume {}", manifest.id)
    })?;
    // The run's status is the exit code, even if nobody reads the summary.
    let _ = summary::print(&manifest, &ended, json);
    Ok(ExitCode::from(match ended.end.status {
        RunStatus::ValidationOverridden if flags.fails_on_override() => 2,
        status => u8::from(!status.is_success()),
    }))
}

fn stop_on_signals(control: &Control) -> std::io::Result<()> {
    let kinds = [
        (SignalKind::interrupt(), "Ctrl-C"),
        (SignalKind::terminate(), "SIGTERM"),
        (SignalKind::hangup(), "SIGHUP"),
    ];
    for (kind, name) in kinds {
        let (mut signals, control) = (signal(kind)?, control.clone());
        tokio::spawn(async move {
            signals.recv().await;
            control.interrupt(&format!("interrupted by {name}"));
            // A second one does not wait for the handlers. The journal is ready for that at any moment.
            signals.recv().await;
            std::process::exit(1);
        });
    }
    Ok(())
}
