//! When a stored run may go on, and with which workflow.

use dip_check::analysis::diff;
use dip_check::{Compiled, Sources};
use dip_engine::{Engine, Plan, RunStatus, Setup, State};
use dip_history::journal::{Journal, Problem};
use dip_history::{Manifest, StoredRun, now};

use super::{Launch, Run, check};
use crate::secret_params::SecretParams;
use crate::{Error, batch};

#[derive(Debug, thiserror::Error)]
pub enum Unresumable {
    #[error(transparent)]
    Stored(dip_history::Error),
    #[error("{0}")]
    Damaged(Problem),
    #[error("it has already ended, as `{0}`")]
    Ended(RunStatus),
    #[error("its directory `{}` is gone; if it has moved, give `-w` its new place", .0.display())]
    Homeless(std::path::PathBuf),
    #[error("it did not begin in a worktree; `dip rewind` can go on in one")]
    NotIsolated,
    #[error("it began from another bundle; `--force-bundle-mismatch` resumes it with this one")]
    OtherBundle,
    #[error(transparent)]
    Misfit(dip_engine::Misfit),
}

impl Run {
    /// Goes on with the stored workflow, or with an `edited` one, which is then stored in its place.
    pub async fn resume(
        mut stored: StoredRun,
        edited: Option<Compiled>,
        mut launch: Launch,
    ) -> Result<Self, Error> {
        let id = stored.manifest.id.clone();
        let refused = |why| Error::Unresumable { id: id.clone(), why: Box::new(why) };
        let before = stored.compile()?;
        let changes = edited.as_ref().map(|it| diff::lines(&before, it));
        edited.iter().try_for_each(|it| admit(&before, it, &launch)).map_err(refused)?;
        let compiled = edited.unwrap_or(before);

        let plan = Plan::new(compiled.program.clone());
        let (hidden, mut state) = (SecretParams::of(&launch.params), State::fold(plan.clone(), []));
        let opened = Journal::open_reading(&stored.journal(), |mut record| {
            hidden.restore(std::slice::from_mut(&mut record));
            state.apply(&record);
        });
        let (journal, reader) = opened.map_err(|error| refused(Unresumable::Stored(error)))?;
        if let Some(problem) = reader.damage() {
            return Err(refused(Unresumable::Damaged(problem.clone())));
        } else if let Some(end) = reader.end().filter(|end| !end.is_resumable()) {
            return Err(refused(Unresumable::Ended(end.status)));
        }
        let manifest = &stored.manifest;
        // A worktree that is gone is made again from its branch, but a rewind's had uncommitted work.
        let needed =
            if manifest.isolation.is_some() { manifest.home() } else { &manifest.directory };
        if !needed.is_dir() {
            return Err(refused(Unresumable::Homeless(needed.to_owned())));
        } else if launch.worktree && manifest.worktree().is_none() {
            return Err(refused(Unresumable::NotIsolated));
        }
        let budget_lock = match launch.member {
            None => batch::resume_alone(&stored, &mut launch)?,
            Some(_) => None,
        };
        launch.options = launch.options.or(stored.manifest.options.clone());
        let mut manifest = Manifest { options: launch.options.clone(), ..stored.manifest.clone() };

        let mut checked =
            check(&compiled, &mut manifest, &launch, Setup::clone(&state.setup), Some(&stored))
                .await?;
        stored.manifest = manifest;
        checked.warnings.extend(reader.problems.iter().map(ToString::to_string));
        if let Some(changes) = changes.filter(|changes| !changes.is_empty()) {
            let changes = changes.join("\n  - ");
            checked
                .warnings
                .push(format!("the workflow has changed since the run stopped:\n  - {changes}"));
        }
        let resumed = match state.seq {
            0 => Engine::start(plan, checked.setup.clone(), now()),
            _ => Engine::resume(state, checked.setup.clone(), now())
                .map_err(|why| refused(Unresumable::Misfit(why)))?,
        };
        stored.save(&compiled.sources)?;
        Ok(Self { budget_lock, ..Self::assemble(stored, journal, resumed, checked, launch).await? })
    }
}

/// Whether a run may go on with an `edited` workflow.
pub(super) fn admit(
    before: &Compiled,
    edited: &Compiled,
    launch: &Launch,
) -> Result<(), Unresumable> {
    let is_other = is_bundle(&before.sources) && before.sources.texts != edited.sources.texts;
    if is_other && !launch.force_bundle_mismatch { Err(Unresumable::OtherBundle) } else { Ok(()) }
}

fn is_bundle(sources: &Sources) -> bool {
    sources
        .entry
        .ancestors()
        .any(|part| part.extension().is_some_and(|extension| extension == "dipx"))
}
