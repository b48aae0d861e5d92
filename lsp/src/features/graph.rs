//! The answer to `dip/graph`: the picture of a workflow, saved or not.

use serde::Serialize;
use tower_lsp_server::ls_types::Range;

use crate::document::Document;

#[derive(Serialize)]
pub struct Graph {
    svg: String,
    nodes: Vec<Node>,
}

#[derive(Serialize)]
struct Node {
    id: String,
    range: Range,
}

/// `None` while syntax errors would leave parts out, or there is no start or exit.
pub fn graph(document: &Document) -> Option<Graph> {
    if document.checked.issues.iter().any(dip_syntax::Issue::is_error) {
        return None;
    }
    let svg = dip_convert::picture::svg(document.checked.workflow()?, None);
    let nodes = document.checked.nodes();
    let nodes = nodes.map(|node| Node { id: node.id.clone(), range: document.range(node.name()) });
    Some(Graph { svg, nodes: nodes.collect() })
}
