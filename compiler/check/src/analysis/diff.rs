//! What differs between two workflows: `dip diff`'s report, and what a resumed run is told.

use dip_ir::Program;
pub use dip_syntax::summary::Change;
use dip_syntax::summary::{self, Summary, Value, compare};
use serde::Serialize;

use super::{Dollars, Subject};
use crate::includes::DIRECTIVES;
use crate::{Compiled, Compiler, Document};

#[derive(Debug, Serialize)]
pub struct Report {
    pub nodes_added: Vec<String>,
    pub nodes_removed: Vec<String>,
    pub nodes_modified: Vec<Modified>,
    pub edges_added: Vec<Edge>,
    pub edges_removed: Vec<Edge>,
    pub cost_delta: CostDelta,
    /// Everything outside nodes and edges, such as `defaults.model`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workflow_changes: Vec<Change>,
}

#[derive(Debug, Serialize)]
pub struct Modified {
    pub node_id: String,
    pub changes: Vec<Change>,
}

#[derive(Debug, Serialize)]
pub struct Edge {
    pub from: String,
    pub to: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
    /// The rest of it, such as `loop`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct CostDelta {
    pub old_cost: Dollars,
    pub new_cost: Dollars,
    pub delta: Dollars,
}

pub fn of(old: &Subject, new: &Subject, [old_cost, new_cost]: [Dollars; 2]) -> Report {
    let [old, new] = [&old.document, &new.document].map(with_files);
    let changes = compare(&old, &new);
    let owned = |ids: Vec<&str>| ids.into_iter().map(String::from).collect();
    let modified = |(id, changes): (&str, _)| Modified { node_id: id.into(), changes };
    let edge = |written: &summary::Edge| Edge {
        from: written.from.clone(),
        to: written.to.clone(),
        condition: written.guard.clone(),
        attributes: written.attributes().collect(),
    };
    Report {
        nodes_added: owned(changes.nodes_added),
        nodes_removed: owned(changes.nodes_removed),
        nodes_modified: changes.nodes_modified.into_iter().map(modified).collect(),
        edges_added: changes.edges_added.into_iter().map(edge).collect(),
        edges_removed: changes.edges_removed.into_iter().map(edge).collect(),
        cost_delta: CostDelta { old_cost, new_cost, delta: new_cost - old_cost },
        workflow_changes: changes.workflow,
    }
}

/// One line for each node or edge that was added, removed or changed, in the children too.
pub fn lines(old: &Compiled, new: &Compiled) -> Vec<String> {
    let compilers = [old, new].map(|it| Compiler::new(it.sources.clone()));
    lines_of(&compilers, [&old.program, &new.program])
}

fn lines_of(compilers: &[Compiler; 2], programs: [&Program; 2]) -> Vec<String> {
    let summary =
        |at: usize| compilers[at].document(programs[at].path.as_ref()).map(|it| with_files(&it));
    let (Ok(old), Ok(new)) = (summary(0), summary(1)) else { return Vec::new() };
    let (changes, mut lines) = (compare(&old, &new), Vec::new());
    lines.extend(changes.workflow.first().map(|_| "changed the workflow's settings".into()));
    lines.extend(changes.nodes_removed.iter().map(|id| format!("removed node `{id}`")));
    lines.extend(changes.nodes_added.iter().map(|id| format!("added node `{id}`")));
    lines.extend(changes.nodes_modified.iter().map(|(id, changes)| match &changes[..] {
        [only] if only.field == "guard_order" => format!("reordered the guards after `{id}`"),
        _ => format!("changed node `{id}`"),
    }));
    lines.extend(changes.edges_removed.iter().map(|edge| format!("removed edge `{edge}`")));
    lines.extend(changes.edges_added.iter().map(|edge| format!("added edge `{edge}`")));
    for reference in programs[1].children.keys() {
        if let [Some(old), Some(new)] = programs.map(|program| program.child(reference)) {
            let inner = lines_of(compilers, [old, new]).into_iter();
            lines.extend(inner.map(|line| format!("in `{reference}`, {line}")));
        }
    }
    lines
}

/// The workflow, with the content of each included file in place of its path.
fn with_files(document: &Document) -> Summary {
    let mut summary = document.summary.clone();
    for fields in
        summary.nodes.iter_mut().map(|node| &mut node.fields).chain([&mut summary.defaults])
    {
        for key in DIRECTIVES {
            if let Some(Ok(file)) = fields.some(key).and_then(|path| document.includes.get(path)) {
                fields.set(key, Value::Text(file.text.text.trim_end().to_owned()));
            }
        }
    }
    summary
}

impl Report {
    pub fn is_empty(&self) -> bool {
        self.nodes_added.is_empty()
            && self.nodes_removed.is_empty()
            && self.nodes_modified.is_empty()
            && self.edges_added.is_empty()
            && self.edges_removed.is_empty()
            && self.workflow_changes.is_empty()
    }
}
