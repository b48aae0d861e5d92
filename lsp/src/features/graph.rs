//! The answer to `dip/graph`: the picture of a workflow, saved or not.

use serde::{Deserialize, Serialize};
use tower_lsp_server::ls_types::{Range, Uri};

use super::routes::{self, Script};
use crate::document::Document;
use crate::workspace::Workspace;

#[derive(Deserialize)]
pub struct Request {
    pub uri: Uri,
    /// The results whose route is to be marked.
    pub route: Option<Script>,
}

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
pub fn graph(workspace: &Workspace, document: &Document, route: Option<Script>) -> Option<Graph> {
    if document.checked.issues.iter().any(dip_syntax::Issue::is_error) {
        return None;
    }
    let route = route.and_then(|script| routes::drawn(workspace, document, script));
    let svg = dip_convert::picture::svg(document.checked.workflow()?, route.as_ref());
    let nodes = document.checked.nodes();
    let nodes = nodes.map(|node| Node { id: node.id.clone(), range: document.range(node.name()) });
    Some(Graph { svg, nodes: nodes.collect() })
}
