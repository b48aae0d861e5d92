//! `apply_patch`. The whole patch is tried in memory before a file is touched.

mod hunks;
mod parse;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use self::hunks::Hunk;
use self::parse::{Change, Kind};
use super::ToolError;
use super::document::Document;
use super::tool::{Answer, Builtin, Context, Effect};
use super::workspace::{Place, Workspace};

/// Add, change, move and delete files. If any part does not apply, none does.
#[derive(Deserialize, JsonSchema)]
pub struct ApplyPatch {
    /// Between the lines `*** Begin Patch` and `*** End Patch`, any of: `*** Add File: path`, then its
    /// lines, each after a `+`; `*** Delete File: path`; `*** Update File: path`, optionally
    /// `*** Move to: path`, then hunks. A hunk is a line `@@`, which may quote a line above it such as
    /// a function's first, then lines that begin with a space (context), `-` or `+`.
    patch: String,
}

impl Builtin for ApplyPatch {
    const NAME: &'static str = "apply_patch";
    const EFFECT: Effect = Effect::Edits;

    async fn run(self, context: &Context<'_>) -> Answer {
        context.with_files(move |workspace| apply(workspace, &self.patch)).await.map(Into::into)
    }
}

pub fn apply(workspace: &Workspace, patch: &str) -> Result<String, ToolError> {
    let mut plan = Plan { workspace, files: BTreeMap::new(), steps: Vec::new() };
    let changes = parse::parse(patch)?;
    let done = changes.iter().map(|change| plan.add(change)).collect::<Result<Vec<_>, _>>()?;
    plan.carry_out()?;
    Ok(done.join("\n"))
}

struct Plan<'a> {
    workspace: &'a Workspace,
    /// What the steps so far leave at each place that they touch.
    files: BTreeMap<Place, Planned>,
    steps: Vec<Step>,
}

#[derive(Clone)]
enum Planned {
    Gone,
    Written(Vec<u8>),
    MovedFrom(Place),
}

/// Each can be taken back.
enum Step {
    Write {
        place: Place,
        old: Option<Vec<u8>>,
        new: Vec<u8>,
    },
    Move {
        from: Place,
        to: Place,
    },
    /// The file is only put aside until every step is done.
    Delete {
        place: Place,
        aside: Place,
    },
}

impl Plan<'_> {
    fn add(&mut self, &Change { path, ref kind }: &Change) -> Result<String, ToolError> {
        let entry = self.workspace.entry(path)?;
        match (kind, self.exists(&entry)?) {
            (Kind::Add(_), true) => Err(ToolError::Exists(path.into())),
            (Kind::Add(text), false) => {
                let new = Document::default().revised(path, text, &self.workspace.secrets)?;
                self.write(entry, None, new);
                Ok(format!("Added {path}."))
            }
            (_, false) => Err(ToolError::Missing(path.into())),
            (Kind::Delete, true) => {
                self.files.insert(entry.clone(), Planned::Gone);
                self.steps.push(Step::Delete { aside: entry.beside(), place: entry });
                Ok(format!("Deleted {path}."))
            }
            (Kind::Update { move_to, hunks }, true) => {
                if !hunks.is_empty() {
                    self.update(path, &entry, hunks)?;
                }
                match *move_to {
                    Some(to) => self.rename(entry, to).map(|()| format!("Moved {path} to {to}.")),
                    None if hunks.is_empty() => Err(ToolError::EmptyPatch(path.into())),
                    None => Ok(format!("Updated {path}.")),
                }
            }
        }
    }

    /// The lines of a link are those of the file that it leads to.
    fn update(&mut self, path: &str, entry: &Place, hunks: &[Hunk]) -> Result<(), ToolError> {
        let (workspace, secrets) = (self.workspace, &self.workspace.secrets);
        let place = match self.files.contains_key(entry) {
            true => entry.clone(),
            false => workspace.for_writing(path)?,
        };
        let old = match self.files.get(&place) {
            None => workspace.read(&place)?,
            Some(Planned::MovedFrom(origin)) => workspace.read(origin)?,
            Some(Planned::Written(bytes)) => Some(bytes.clone()),
            Some(Planned::Gone) => None,
        };
        let old = old.ok_or_else(|| ToolError::Missing(path.into()))?;
        let document = Document::decode(&old);
        let text = hunks::apply(path, &document.text, hunks, secrets)?;
        if text != document.text {
            self.write(place, Some(old), document.revised(path, &text, secrets)?);
        }
        Ok(())
    }

    fn rename(&mut self, from: Place, path: &str) -> Result<(), ToolError> {
        let to = self.workspace.entry(path)?;
        if to == from {
            return Ok(());
        } else if self.exists(&to)? {
            return Err(ToolError::Exists(path.into()));
        }
        let moved = self.files.insert(from.clone(), Planned::Gone);
        self.files.insert(to.clone(), moved.unwrap_or_else(|| Planned::MovedFrom(from.clone())));
        self.steps.push(Step::Move { from, to });
        Ok(())
    }

    fn write(&mut self, place: Place, old: Option<Vec<u8>>, new: Vec<u8>) {
        self.files.insert(place.clone(), Planned::Written(new.clone()));
        self.steps.push(Step::Write { place, old, new });
    }

    fn exists(&self, place: &Place) -> Result<bool, ToolError> {
        match self.files.get(place) {
            Some(planned) => Ok(!matches!(planned, Planned::Gone)),
            None => self.workspace.exists(place),
        }
    }

    fn carry_out(self) -> Result<(), ToolError> {
        let Self { workspace, steps, .. } = self;
        for (done, step) in steps.iter().enumerate() {
            if let Err(error) = step.take(workspace) {
                let undone = steps[..done].iter().rev().map(|step| step.take_back(workspace));
                let stuck = undone.filter_map(Result::err).map(Box::new);
                return Err(stuck.fold(error, |all, it| ToolError::PartlyApplied(all.into(), it)));
            }
        }
        steps.iter().try_for_each(|step| match step {
            Step::Delete { aside, .. } => workspace.remove(aside),
            _ => Ok(()),
        })
    }
}

impl Step {
    fn take(&self, workspace: &Workspace) -> Result<(), ToolError> {
        match self {
            Self::Write { place, new, .. } => workspace.write(place, new),
            Self::Move { from, to } | Self::Delete { place: from, aside: to } => {
                workspace.rename(from, to)
            }
        }
    }

    fn take_back(&self, workspace: &Workspace) -> Result<(), ToolError> {
        match self {
            Self::Write { place, old: Some(old), .. } => workspace.write(place, old),
            Self::Write { place, old: None, .. } => workspace.remove(place),
            Self::Move { from, to } | Self::Delete { place: from, aside: to } => {
                workspace.rename(to, from)
            }
        }
    }
}
