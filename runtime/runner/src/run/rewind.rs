//! A new run whose journal begins as a copy of another's, up to just before one visit.

use std::path::PathBuf;

use dip_check::Compiled;
use dip_engine::{Engine, Plan, Record, Setup, State};
use dip_history::journal::{Journal, Reader, each_string};
use dip_history::view::{View, Visit};
use dip_history::{Manifest, Origin, Store, StoredRun, now};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Launch, Run, check};
use crate::secret_params::SecretParams;
use crate::snapshots::{self, Moment, Restored, Snapshot};
use crate::{Error, random_hex};

pub struct Rewind<'r> {
    pub from: &'r StoredRun,
    /// `NODE` for its latest visit, or `NODE@N`.
    pub target: &'r str,
    /// Work here, with the files as they are, and not in a new worktree.
    pub directory: Option<PathBuf>,
}

impl Run {
    /// Nothing is made until every check has passed.
    pub async fn rewind(
        store: &Store,
        Rewind { from, target, directory }: Rewind<'_>,
        compiled: Compiled,
        mut launch: Launch,
    ) -> Result<(Self, Restored), Error> {
        let old = &from.manifest;
        let refused = |why| Error::Refused(format!("run {} cannot be rewound: {why}", old.id));
        let (visit, history) = cut(&from.read()?, target).map_err(refused)?;
        let (id, home) = (random_hex(12), old.home().to_owned());
        let history = renamed(history, &old.id, &id)?;
        let mut earlier = renamed(snapshots::of(from), &old.id, &id)?;
        let moment = earlier.drain(earlier.partition_point(|it| it.seq < visit.task)..).next();

        launch.options = launch.options.or(old.options.clone());
        let existing = [&old.directory, &home].into_iter().chain(&directory).find(|it| it.is_dir());
        let gone = || refused(format!("its directory `{}` is gone", old.directory.display()));
        let (node, records) = (visit.node.to_string(), history.len());
        let mut manifest = Manifest {
            version: Manifest::VERSION,
            id,
            workflow: compiled.program.workflow.name.clone(),
            file: compiled.sources.entry.clone(),
            // For now the old one, which holds the inputs.
            directory: existing.ok_or_else(gone)?.clone(),
            started_at: jiff::Timestamp::now(),
            options: launch.options.clone(),
            origin: Some(Origin { run: old.id.clone(), node, visit: visit.number, records, home }),
        };

        let mut records = history.clone();
        SecretParams::of(&launch.params).restore(&mut records);
        let state = State::fold(Plan::new(compiled.program.clone()), &records);
        let checked = check(&compiled, &manifest, &launch, Setup::clone(&state.setup)).await?;
        let setup = Setup { rewinds: true, ..checked.setup.clone() };
        let resumed = Engine::resume(state, setup, now()).map_err(refused)?;

        let files =
            Moment { from, earlier: &earlier, snapshot: moment.as_ref(), history: &history };
        let restored = files.restore(&mut manifest, directory, &launch.environment).await;
        let restored = restored.map_err(refused)?;
        let stored = store.create(manifest, &compiled.sources)?;
        let (mut journal, _) = Journal::open(&stored.journal())?;
        journal.append(&history)?;
        snapshots::inherit(from, &stored, &earlier)?;
        let mut run = Self::assemble(stored, journal, resumed, checked, launch).await?;
        if let Some(Snapshot { notes, .. }) = moment {
            notes.restore(from, &run.stored.manifest)?;
            run.warnings.extend(notes.left_out.iter().map(|what| format!("not restored: {what}")));
        }
        Ok((run, restored))
    }
}

/// The visit that `target` names and the records before it, or why there is none to go back to.
fn cut(journal: &Reader, target: &str) -> Result<(Visit, Vec<Record>), String> {
    let visit = View::of(&journal.records).named(target)?.clone();
    match (journal.sound().get(..visit.task.saturating_sub(1) as usize), journal.damage()) {
        (Some(records @ [_, ..]), _) => Ok((visit, records.to_vec())),
        (_, Some(problem)) => Err(format!("{problem}; choose a visit from before that")),
        (_, None) => Err("its records are not numbered in order".to_owned()),
    }
}

/// The new run has its own id, and so its own git branches and worktrees.
fn renamed<T: Serialize + DeserializeOwned>(
    items: Vec<T>,
    old: &str,
    new: &str,
) -> Result<Vec<T>, Error> {
    let places = ["dip/", ".tracker/worktrees/"];
    let places = places.map(|place| [old, new].map(|id| format!("{place}{id}/")));
    let rename = |item: T| {
        let mut value = serde_json::to_value(item)?;
        each_string(&mut value, &mut |text| match text.as_str() {
            id if id == old => *text = new.to_owned(),
            _ => places.iter().for_each(|[old, new]| *text = text.replace(old, new)),
        });
        serde_json::from_value(value)
    };
    let renamed = items.into_iter().map(rename).collect::<Result<_, _>>();
    renamed.map_err(|error| Error::Refused(format!("cannot copy run {old}: {error}")))
}
