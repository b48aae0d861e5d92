//! The context keys that each node writes.

use dip_check::NodeView;
use dip_ir::keys::OUTCOME;
pub use dip_ir::keys::doc;
use dip_syntax::fields::Key;
use dip_syntax::summary::Node;

use crate::document::Document;
use crate::workspace::Workspace;

/// A child's keys count too, since its whole context comes back to its caller.
pub fn written_by<'db>(
    workspace: &'db Workspace,
    document: &Document<'db>,
    node: &Node,
) -> Vec<&'db str> {
    let children = workspace.with_descendants(workspace.child(document, node));
    let below =
        children.iter().flat_map(|child| child.checked.nodes().map(|it| (child.checked, it)));
    let nodes =
        document.checked.find(&node.id).map(|it| (document.checked, it)).into_iter().chain(below);
    let mut keys: Vec<_> = nodes.flat_map(|(document, node)| own(&document, node)).collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}

fn own<'db>(document: &dip_check::Document<'db>, node: NodeView<'db>) -> Vec<&'db str> {
    let declared = if node.writes_count() { node.node.fields.list(Key::Writes) } else { &[] };
    let declared = declared.iter().map(String::as_str).filter(|key| !key.is_empty());
    document.built_in_keys(node).chain([OUTCOME]).chain(declared).collect()
}
