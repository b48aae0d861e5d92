//! The workflows of a project, and which of them call which.

use std::collections::BTreeSet;
use std::path::PathBuf;

use dip_syntax::fields::Key;
use dip_syntax::summary::Node;

use super::{Workspace, has_dip_extension};
use crate::document::Document;

impl Workspace {
    /// The open ones, and those in the editor's folders that `.gitignore` leaves.
    pub fn workflows(&self) -> impl Iterator<Item = Document<'_>> {
        let entries = self.roots.iter().flat_map(ignore::Walk::new).flatten();
        let saved = entries.map(ignore::DirEntry::into_path).filter(|path| has_dip_extension(path));
        let open = self.buffers.iter().filter(|(_, buffer)| buffer.is_workflow);
        let paths: BTreeSet<PathBuf> = saved.chain(open.map(|(path, _)| path.clone())).collect();
        paths.into_iter().filter_map(|path| self.workflow(&path))
    }

    /// The workflow that a `ref` or a `subgraph_ref` names.
    pub fn resolve(&self, caller: &Document, reference: &str) -> Option<Document<'_>> {
        self.workflow(caller.checked.child_path(reference)?)
    }

    pub fn child(&self, caller: &Document, node: &Node) -> Option<Document<'_>> {
        self.resolve(caller, node.fields.some(Key::Ref).or(node.fields.some(Key::SubgraphRef))?)
    }

    fn children(&self, caller: &Document) -> Vec<Document<'_>> {
        caller.summary().nodes.iter().filter_map(|node| self.child(caller, node)).collect()
    }

    pub fn with_descendants<'db>(
        &'db self,
        workflows: impl IntoIterator<Item = Document<'db>>,
    ) -> Vec<Document<'db>> {
        closure(workflows, |caller| self.children(caller))
    }

    /// `workflow`, its callers, and theirs.
    pub fn with_callers<'db>(&'db self, workflow: &Document<'db>) -> Vec<Document<'db>> {
        let all: Vec<_> = self.workflows().map(|it| (self.children(&it), it)).collect();
        closure([workflow.clone()], |called| {
            let calls = |children: &[Document]| children.iter().any(|it| it.path == called.path);
            all.iter().filter(|(children, _)| calls(children)).map(|(_, it)| it.clone()).collect()
        })
    }
}

/// `starts` and whatever `next` leads to from them, each once, even if they form a cycle.
fn closure<'db>(
    starts: impl IntoIterator<Item = Document<'db>>,
    next: impl Fn(&Document<'db>) -> Vec<Document<'db>>,
) -> Vec<Document<'db>> {
    let mut pending: std::collections::VecDeque<_> = starts.into_iter().collect();
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    while let Some(workflow) = pending.pop_front() {
        if seen.insert(workflow.path.clone()) {
            pending.extend(next(&workflow));
            found.push(workflow);
        }
    }
    found
}
