//! What a workflow's rules may know of its children. It holds no text and no position, so editing
//! a child's prompt does not lint its callers again.

use std::path::{Path, PathBuf};

use dip_policy::backend::removes_tools;
use dip_syntax::NodeKind;
use dip_syntax::fields::Key;
use rustc_hash::FxHashSet;

use crate::db::{Db, File, read_error};
use crate::files::directory_of;
use crate::includes::confined;
use crate::rules::before_a_run;
use crate::{Document, NodeView, ReadError, Span, normalize};

#[derive(PartialEq, Eq)]
pub struct Interface {
    pub has_agents: bool,
    /// Some agent or branch sets `tool_access`.
    pub restricts_some: bool,
    pub restricts_all: bool,
    pub required_inputs: Vec<String>,
    /// Each node that names a child, and the name.
    pub calls: Vec<(usize, String)>,
}

/// `None` if the file cannot be read.
#[salsa::tracked]
pub fn interface(db: &dyn Db, file: File) -> Option<Interface> {
    let document = Document::new(db, file).ok().filter(Document::is_readable)?;
    let agents = || document.nodes_of(NodeKind::Agent);
    let required =
        document.summary.inputs.iter().filter(|input| input.fields.is_set(Key::Required));
    Some(Interface {
        has_agents: agents().next().is_some(),
        restricts_some: document
            .bodies()
            .any(|(fields, _)| removes_tools(fields.text(Key::ToolAccess))),
        restricts_all: agents().all(|agent| removes_tools(agent.fields.text(Key::ToolAccess))),
        required_inputs: required.map(|input| input.name.clone()).collect(),
        calls: document
            .nodes()
            .filter_map(|it| Some((it.index, it.reference()?.to_owned())))
            .collect(),
    })
}

/// Why the file does not compile.
#[salsa::tracked]
pub fn first_error(db: &dyn Db, file: File) -> Option<String> {
    let error = before_a_run(db, file).iter().find(|diagnostic| diagnostic.is_error())?;
    Some(format!("{} ({})", error.message, error.code))
}

/// A call under which `tool_access` may stop holding.
pub struct UnrestrictedCall {
    pub span: Span,
    /// The call in the linted file that leads here, if this one lies in a child.
    pub through: Option<usize>,
    pub child_restricts_nothing: bool,
}

const DEEPEST_WALK: usize = 32;

impl<'db> Document<'db> {
    /// Whether anything is at the path as written, which is all that `dippin` asks.
    pub(crate) fn has_path(&self, reference: &str) -> bool {
        let path = normalize(&directory_of(&self.source.path).join(reference));
        *read_error(self.db, self.db.file(&path)) != Some(ReadError::NotFound)
    }

    /// A child that `dippin` would open: one inside this file's directory.
    pub(crate) fn confined_child(&self, inside: &Path) -> Option<(File, &'db Interface)> {
        let file = confined(self.db, directory_of(&self.source.path), inside).ok()?;
        Some((file, interface(self.db, file).as_ref()?))
    }

    pub(crate) fn unrestricted_calls(&self) -> Vec<UnrestrictedCall> {
        let mut unrestricted_calls = Vec::new();
        let mut seen = FxHashSet::default();
        let is_this = |file: File| *file.path(self.db) == self.source.path;
        let entry = interface(self.db, self.file).iter();
        let mut pending: Vec<_> =
            entry.map(|it| (self.file, it, PathBuf::new(), false, None, 1)).collect();
        while let Some((file, holder, directory, inherited, through, depth)) = pending.pop() {
            let is_restricted = inherited || holder.restricts_some;
            if !seen.insert((file.path(self.db), is_restricted)) {
                continue;
            }
            for (node, reference) in &holder.calls {
                let inside = normalize(&directory.join(reference.trim_start_matches('/')));
                let child = self.confined_child(&inside);
                let child_restricts_nothing = match child {
                    Some((child, _)) if is_this(child) && is_this(file) => continue,
                    Some((_, child)) if !child.has_agents || child.restricts_all => None,
                    Some((_, child)) => Some(!child.restricts_some),
                    None => Some(false),
                };
                if let Some(child_restricts_nothing) =
                    child_restricts_nothing.filter(|_| is_restricted)
                {
                    let span = call_span(self.db, file, *node);
                    unrestricted_calls.extend(span.map(|span| UnrestrictedCall {
                        span,
                        through,
                        child_restricts_nothing,
                    }));
                }
                if let Some((file, child)) = child.filter(|_| depth < DEEPEST_WALK) {
                    let (directory, through) =
                        (directory_of(&inside).to_owned(), through.or(Some(*node)));
                    pending.push((file, child, directory, is_restricted, through, depth + 1));
                }
            }
        }
        unrestricted_calls
    }
}

fn call_span(db: &dyn Db, file: File, node: usize) -> Option<Span> {
    let holder = Document::new(db, file).ok()?;
    Some(holder.span(holder.node(node)?.reference_range()))
}

impl NodeView<'_> {
    pub(crate) fn reference_range(&self) -> dip_syntax::TextRange {
        self.reference_key().map_or(self.name(), |key| self.spans.body.value(key))
    }
}
