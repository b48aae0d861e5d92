//! `dip rewind`.

use std::cell::Cell;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use dip_history::{Store, words};
use dip_runner::{Restored, Run};

use crate::files;
use crate::live::{Flags, execute, fleet};
use crate::output::{BOLD, count, units, warn};
use crate::runs::directory;

#[derive(Args)]
#[command(mut_arg("workdir", |flag| flag.help("Work in this directory, with its files as they are now")))]
pub struct Rewind {
    /// The run's id, or its start
    id: String,
    /// Go back to just before this node's latest visit, or with `@2` its second
    #[arg(value_name = "NODE[@VISIT]")]
    node: String,
    /// Go on with this workflow [default: the one stored with the run]
    file: Option<PathBuf>,
    #[command(flatten)]
    flags: Box<Flags>,
}

impl Rewind {
    pub fn run(self, json: bool) -> anyhow::Result<ExitCode> {
        let reminder = Cell::new(None);
        let code = execute(&self.flags, json, async {
            let (run, restored) = self.open().await?;
            let _ = announce(&run, &restored);
            if let Restored::Worktree { branch } = restored {
                let place = words::path(&run.stored.manifest.directory);
                reminder.set(Some(format!("Its work is in {place}, on the git branch {branch}")));
            }
            Ok(run)
        })?;
        reminder.take().into_iter().for_each(|text| _ = writeln!(anstream::stderr(), "{text}"));
        Ok(code)
    }

    async fn open(&self) -> anyhow::Result<(Run, Restored)> {
        let store = Store::locate()?;
        let from = match fleet::find(&self.id)? {
            Some(copy) => fleet::with_files(&copy)?,
            None => store.find(&self.id)?,
        };
        let compiled = match &self.file {
            Some(file) => files::program(file)?,
            None => from.compile()?,
        };
        let stored = self.file.as_ref().and_then(|_| from.compile().ok());
        let changes = stored.map(|it| dip_check::analysis::diff::lines(&it, &compiled));
        let directory = self.flags.workdir.as_deref().map(Some).map(directory).transpose()?;
        let launch = match from.manifest.on_fleet {
            // The keys are this machine's, and not those of the fetched repository.
            true => self.flags.launch(&crate::runs::directory(None)?)?,
            false => self.flags.launch(from.manifest.home())?,
        };
        let rewind = dip_runner::Rewind {
            from: &from,
            target: &self.node,
            directory,
            allow_missing: self.flags.allow_missing,
        };
        let (mut run, restored) = Run::rewind(&store, rewind, compiled, launch).await?;
        if let Some(changes) = changes.filter(|changes| !changes.is_empty()) {
            run.warnings.push(format!("the workflow has changed:\n  - {}", changes.join("\n  - ")));
        }
        Ok((run, restored))
    }
}

fn announce(run: &Run, restored: &Restored) -> io::Result<()> {
    let (mut out, manifest, kept) = (anstream::stderr(), &run.stored.manifest, &run.view);
    let steps = kept.finished_steps();
    let paid = units::spend(kept.spend).map(|spend| format!(" ({spend})")).unwrap_or_default();
    let origin = manifest.origin.as_ref().map(words::origin).unwrap_or_default();
    let (id, steps) = (&manifest.id, count(steps, "finished step"));
    writeln!(out, "{BOLD}Run {id}{BOLD:#} is {origin}, and keeps {steps}{paid}.")?;
    let place = words::path(&manifest.directory);
    match restored {
        Restored::Worktree { .. } => {
            writeln!(out, "It works in {place}, a new worktree with the files of that moment.")
        }
        Restored::InPlace => writeln!(out, "It works in {place}, with the files as they are now."),
        Restored::Unsaved(why) => warn(&format!(
            "the directory is not restored, as {why}; the run works in {place}, with its files as they are now"
        )),
    }
}
