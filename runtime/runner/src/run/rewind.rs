//! A new run whose journal begins as a copy of another's, up to just before one visit.

pub(super) mod restore;

use std::path::PathBuf;

use dip_check::Compiled;
use dip_engine::{Engine, Plan, Record, Setup, State};
use dip_history::journal::{Journal, Problem, Reader, each_string};
use dip_history::view::{View, Visit};
use dip_history::{Manifest, Origin, Store, StoredRun, now};
use dip_workspace::{Moment, Unsaved};

use super::{Launch, Run, check};
use crate::secret_params::SecretParams;
use crate::{Error, files, random_hex};
pub use restore::Restored;
use restore::{Restoring, Wanted};

pub struct Rewind<'r> {
    pub from: &'r StoredRun,
    /// `NODE` for its latest visit, or `NODE@N`.
    pub target: &'r str,
    /// Work here, with the files as they are, and not in a new worktree.
    pub directory: Option<PathBuf>,
    /// Go on even without files that the run wrote.
    pub allow_missing: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Unrewindable {
    #[error(transparent)]
    Target(dip_history::view::NoSuchVisit),
    #[error(transparent)]
    Misfit(dip_engine::Misfit),
    #[error("{0}; choose a visit from before that")]
    Damaged(Problem),
    #[error("its records are not numbered in order")]
    Disordered,
    #[error("its records cannot be copied: {0}")]
    Uncopied(#[from] serde_json::Error),
    #[error("its directory `{}` is gone", .0.display())]
    Homeless(PathBuf),
    #[error("its files are gone, and `-w .` takes those of now instead: {0}")]
    Gone(dip_workspace::Error),
    #[error("its files were not saved, and `-w .` takes those of now instead: {0}")]
    Unsaved(Unsaved),
    #[error("the worktrees of `{fork}` were not saved, as {why}; rewind to `{fork}` or before")]
    Worktrees { fork: String, why: Unsaved },
    #[error(
        "it wrote files that cannot be restored:\n  - {}\nAdd `--allow-missing` to go on without them, or `-w .` to work with \
         the files as they are now.\nWith `keep` in dip.toml, later runs save a path whatever its size.",
        .0.join("\n  - ")
    )]
    Losses(Vec<String>),
}

impl Run {
    /// Nothing is made until every check has passed.
    pub async fn rewind(
        store: &Store,
        Rewind { from, target, directory, allow_missing }: Rewind<'_>,
        compiled: Compiled,
        mut launch: Launch,
    ) -> Result<(Self, Restored), Error> {
        let old = &from.manifest;
        let refused = |why| Error::Unrewindable { id: old.id.clone(), why: Box::new(why) };
        let (visit, history) = cut(&from.read()?, target).map_err(refused)?;
        let (id, home) = (random_hex(12), old.home().to_owned());
        let history = renamed(history, &old.id, &id).map_err(refused)?;

        launch.options = launch.options.or(old.options.clone());
        let existing = directory.iter().chain([&old.directory, &home]).find(|it| it.is_dir());
        let gone = || refused(Unrewindable::Homeless(old.directory.clone()));
        let (node, records) = (visit.node.to_string(), history.len());
        let mut manifest = Manifest {
            version: Manifest::VERSION,
            id,
            workflow: compiled.program.workflow.name.clone(),
            file: compiled.sources.entry.clone(),
            // Until it is known whether the run gets a worktree.
            directory: existing.ok_or_else(gone)?.clone(),
            started_at: jiff::Timestamp::now(),
            options: launch.options.clone(),
            origin: Some(Origin { run: old.id.clone(), node, visit: visit.number, records, home }),
            isolation: None,
            // Only to say which repository it is in.
            start: old.start.clone().filter(|start| start.commit().is_some()),
            batch: None,
            on_fleet: false,
            is_stopped: false,
            workflow_dirs: old.workflow_dirs.clone(),
        };

        let mut records = history.clone();
        SecretParams::of(&launch.params).restore(&mut records);
        let state = State::fold(Plan::new(compiled.program.clone()), &records);
        let earlier = Setup::clone(&state.setup);
        let mut checked = check(&compiled, &mut manifest, &launch, earlier, Some(from)).await?;
        let setup = Setup { rewinds: true, ..checked.setup.clone() };
        let resumed = Engine::resume(state, setup, now())
            .map_err(|why| refused(Unrewindable::Misfit(why)))?;

        let moment = Moment::at(
            &from.path,
            visit.task,
            files::git(&manifest.directory, &launch.environment),
        );
        let wanted =
            Wanted { old, history: &history, in_place: directory.is_some(), allow_missing };
        let repository = manifest.directory.clone();
        let mut restoring = Restoring::plan(moment, wanted, &mut manifest).map_err(refused)?;
        if manifest.worktree().is_none() {
            checked.inputs.stage(&manifest.directory)?;
        } else {
            let room = crate::preflight::room_for_branches("dip", &launch.environment, &repository);
            Error::unless_empty(crate::Check::Git.found(room.err()))?;
        }
        restoring.carry_out(&manifest, &store.path_of(&manifest.id))?;
        let stored = store.create(manifest, &compiled.sources)?;
        let (mut journal, _) = Journal::open(&stored.journal())?;
        journal.append(&history)?;
        let mut run = Self::assemble(stored, journal, resumed, checked, launch).await?;
        restoring.restore_notes(&run.stored.manifest)?;
        run.warnings.extend(restoring.lacking.iter().map(|what| format!("not restored: {what}")));
        Ok((run, restoring.restored))
    }
}

/// The visit that `target` names and the records before it, or why there is none to go back to.
fn cut(journal: &Reader, target: &str) -> Result<(Visit, Vec<Record>), Unrewindable> {
    let visit = View::of(&journal.records).named(target).map_err(Unrewindable::Target)?.clone();
    match (journal.sound().get(..visit.task.saturating_sub(1) as usize), journal.damage()) {
        (Some(records @ [_, ..]), _) => Ok((visit, records.to_vec())),
        (_, Some(problem)) => Err(Unrewindable::Damaged(problem.clone())),
        (_, None) => Err(Unrewindable::Disordered),
    }
}

/// The new run has its own id, and so its own git branches and worktrees.
fn renamed(records: Vec<Record>, old: &str, new: &str) -> Result<Vec<Record>, Unrewindable> {
    let places = ["dip/", ".tracker/worktrees/"];
    let places = places.map(|place| [old, new].map(|id| format!("{place}{id}/")));
    let rename = |record: Record| {
        let mut value = serde_json::to_value(record)?;
        each_string(&mut value, &mut |text| match text.as_str() {
            id if id == old => *text = new.to_owned(),
            _ => places.iter().for_each(|[old, new]| *text = text.replace(old, new)),
        });
        serde_json::from_value(value)
    };
    Ok(records.into_iter().map(rename).collect::<Result<_, _>>()?)
}
