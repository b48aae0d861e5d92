//! Gives a rewound run the files of its moment, or says why it cannot have them.

use std::path::{Path, PathBuf};

use dip_engine::{Event, Id, Record};
use dip_history::Manifest;
use dip_history::view::View;
use dip_ir::NodeKind;
use dip_workspace::{Missing, Moment, Unsaved, Worktree, listed, prefix_of, top_of};

use super::Unrewindable;
use crate::files;

/// The files that a rewound run starts with.
pub enum Restored {
    /// Those of that moment, in a worktree on this git branch.
    Worktree { branch: String },
    /// The directory's own, as was asked.
    InPlace,
    /// The directory's own, as those of that moment were not saved.
    Unsaved(Unsaved),
}

/// All that is to be restored, once it is known that it can be.
pub struct Restoring {
    pub restored: Restored,
    /// What the new run goes without, in words.
    pub lacking: Vec<String>,
    moment: Moment,
    /// Where the new run's worktrees are made from.
    repository: PathBuf,
    /// The old run's work tree and notes, as they are now.
    source: PathBuf,
    notes: PathBuf,
    /// Each branch's worktree, and the old run's that it is a copy of.
    worktrees: Vec<(Worktree, Worktree)>,
}

pub struct Wanted<'w> {
    pub old: &'w Manifest,
    pub history: &'w [Record],
    /// The new run works in its manifest's directory, with the files as they are.
    pub in_place: bool,
    pub allow_missing: bool,
}

impl Restoring {
    /// Sets the manifest's directory to where the run is to work. Nothing is made yet.
    pub fn plan(
        mut moment: Moment,
        wanted: Wanted,
        manifest: &mut Manifest,
    ) -> Result<Self, Unrewindable> {
        let Wanted { old, history, in_place, allow_missing } = wanted;
        let repository = manifest.directory.clone();
        let source = old.worktree().map(|(_, root)| root);
        let source = source.unwrap_or(top_of(&old.directory).unwrap_or(&old.directory).to_owned());
        let mut missing = Vec::new();
        let restored = match moment.unsaved(None) {
            _ if in_place => Restored::InPlace,
            Some(why @ Unsaved::Failed(_)) if !allow_missing => {
                return Err(Unrewindable::Unsaved(why));
            }
            Some(why) => Restored::Unsaved(why),
            None => {
                missing = moment.missing(None, &repository, &source).map_err(Unrewindable::Gone)?;
                let root = manifest.rewind_root();
                manifest.directory = root.join(prefix_of(&repository)).components().collect();
                Restored::Worktree { branch: manifest.rewind_branch() }
            }
        };
        let (view, mut worktrees, mut isolated) = (View::of(history), Vec::new(), Vec::new());
        for record in history {
            let Event::FrameStarted(opening) = &record.event else { continue };
            let Some(named) = &opening.worktree else { continue };
            isolated.push(record.seq);
            let new = files::worktree(&manifest.directory, named);
            let root = old.directory.join(named.path.replace(&manifest.id, &old.id));
            let has_worked =
                || view.visits().any(|it| it.frame == record.seq && it.outcome().is_some());
            match moment.unsaved(Some(&new)) {
                _ if worktrees.iter().any(|(known, _)| *known == new) => {}
                None => {
                    let lacks = moment
                        .missing(Some(&new), &repository, &root)
                        .map_err(Unrewindable::Gone)?;
                    missing.extend(under(Path::new(&named.path), lacks));
                    worktrees.push((new.clone(), Worktree { root, ..new }));
                }
                Some(Unsaved::NotTaken) if !has_worked() || moment.unsaved(None).is_none() => {}
                Some(why) => {
                    let why = moment.unsaved(None).unwrap_or(why);
                    return Err(Unrewindable::Worktrees { fork: opening.node.to_string(), why });
                }
            }
        }
        let notes = old.artifacts();
        missing.extend(under(Path::new("$TRACKER_RUN_DIR"), moment.missing_notes(&notes)));

        let losses = in_words(missing.iter().filter(|it| it.is_loss));
        if !losses.is_empty() && !allow_missing && !in_place {
            return Err(Unrewindable::Losses(losses));
        }
        let mut lacking = in_words(missing.iter());
        if matches!(restored, Restored::Worktree { .. }) {
            lacking.extend(under_way(&view, moment.previous(), &isolated));
        }
        Ok(Self { restored, lacking, moment, repository, source, notes, worktrees })
    }

    /// `store` is the new run's directory in the store.
    pub fn carry_out(
        &mut self,
        manifest: &Manifest,
        store: &Path,
    ) -> Result<(), dip_workspace::Error> {
        let Self { moment, repository, .. } = self;
        if let Some(made) = files::own_worktree(manifest) {
            moment.restore(None, repository, &self.source, &made, store)?;
        }
        for (made, old) in &self.worktrees {
            moment.restore(Some(old), repository, &old.root, made, store)?;
        }
        moment.bequeath(store)
    }

    pub fn restore_notes(&mut self, manifest: &Manifest) -> Result<(), dip_workspace::Error> {
        self.moment.restore_notes(&self.notes, &manifest.artifacts())
    }
}

pub fn under(place: &Path, missing: Vec<Missing>) -> impl Iterator<Item = Missing> {
    missing
        .into_iter()
        .map(|it| Missing { path: place.join(&it.path).components().collect(), ..it })
}

/// One line for each reason.
pub fn in_words<'m>(missing: impl Iterator<Item = &'m Missing>) -> Vec<String> {
    let mut by_reason = std::collections::BTreeMap::<_, Vec<_>>::new();
    missing.for_each(|it| by_reason.entry(&it.why).or_default().push(it.path.clone()));
    by_reason.into_iter().map(|(why, paths)| format!("{} ({why})", listed(&paths))).collect()
}

/// The commands that had begun by the record `seq`, apart from those in the `isolated` frames.
fn under_way(view: &View, seq: u64, isolated: &[Id]) -> Vec<String> {
    let commands = view.running().filter(|visit| visit.kind == NodeKind::Tool && visit.task <= seq);
    let shared = commands.filter(|visit| !isolated.contains(&visit.frame));
    shared
        .map(|it| format!("the files from before `{}`, which had begun and runs again", it.node))
        .collect()
}
