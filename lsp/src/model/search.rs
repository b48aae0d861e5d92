//! Follows a name through every file that can mention it.

use dip_check::ReadError;
use dip_syntax::TextSize;
use dip_syntax::fields::Key;

use super::mentions::{self, Kind, Mention};
use super::scenarios;
use crate::document::{Document, Source};
use crate::workspace::Workspace;

/// A node, an input, a var or a key, and the workflow that has it.
pub struct Symbol<'db> {
    pub owner: Document<'db>,
    pub kind: Kind,
    pub name: String,
}

#[derive(Default)]
pub struct Found {
    pub mentions: Vec<(Source, Mention)>,
    /// Why some mentions may be missing.
    pub unreadable: Vec<String>,
}

/// The mention under the cursor, and what it names.
pub fn symbol_at<'db>(
    workspace: &'db Workspace,
    document: &Document<'db>,
    offset: TextSize,
) -> Option<(Mention, Symbol<'db>)> {
    let mentions = mentions::in_workflow(document);
    let mention = mentions.into_iter().find(|it| it.range.contains_inclusive(offset))?;
    let symbol = Symbol::of(workspace, document, &mention)?;
    Some((mention, symbol))
}

impl<'db> Symbol<'db> {
    fn of(workspace: &'db Workspace, document: &Document<'db>, mention: &Mention) -> Option<Self> {
        let name = mention.name.clone();
        let Kind::Argument(node) = mention.kind else {
            return Some(Self { owner: document.clone(), kind: mention.kind, name });
        };
        let owner = workspace.child(document, &document.summary().nodes[node])?;
        let is_input = owner.summary().inputs.iter().any(|input| input.name == name);
        Some(Self { owner, kind: if is_input { Kind::Input } else { Kind::Var }, name })
    }

    /// Whether `mention`, which belongs to the workflow `document`, names this.
    pub fn is(&self, workspace: &Workspace, document: &Document, mention: &Mention) -> bool {
        mention.name == self.name
            && Symbol::of(workspace, document, mention).is_some_and(|other| {
                // A caller and its children share one context.
                let is_shared = self.kind == Kind::Key || other.owner.path == self.owner.path;
                other.kind == self.kind && is_shared
            })
    }

    pub fn find(&self, workspace: &'db Workspace) -> Found {
        let mut found = Found::default();
        for document in self.workflows(workspace) {
            let mut keep = |source: &Source, owner: &Document, mention: Mention| {
                if self.is(workspace, owner, &mention) {
                    found.mentions.push((source.clone(), mention));
                }
            };
            mentions::in_workflow(&document)
                .into_iter()
                .for_each(|it| keep(&document, &document, it));
            let included =
                document.paths().filter(|(key, ..)| !matches!(key, Key::Ref | Key::SubgraphRef));
            for file in
                included.filter_map(|(_, written, _)| workspace.included(&document, written))
            {
                mentions::in_template(&file.text, 0.into())
                    .into_iter()
                    .for_each(|it| keep(&file, &document, it));
            }
            let tests = document.path.with_extension("test.json");
            let fault = match workspace.source(&tests) {
                Ok(file) => scenarios::mentions(workspace, &document, &file.text)
                    .map(|all| all.into_iter().for_each(|(owner, it)| keep(&file, &owner, it)))
                    .err()
                    .map(|error| error.to_string()),
                Err(ReadError::NotFound) => None,
                Err(error) => Some(format!("it {error}")),
            };
            found.unreadable.extend(fault.map(|fault| format!("{}: {fault}", tests.display())));
        }
        // A file may be included more than once.
        let mut seen = rustc_hash::FxHashSet::default();
        found
            .mentions
            .retain(|(source, mention)| seen.insert((source.path.clone(), mention.range)));
        found
    }

    fn workflows(&self, workspace: &'db Workspace) -> Vec<Document<'db>> {
        match self.kind {
            Kind::Key => workspace.with_descendants(workspace.with_callers(&self.owner)),
            _ => workspace.with_callers(&self.owner),
        }
    }
}
