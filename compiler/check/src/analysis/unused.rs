//! The nodes whose work is lost, because a run that reaches them cannot end well.

use dip_ir::NodeKind;
use dip_syntax::fields::Key;
use serde::Serialize;

use super::{Dollars, Subject, coverage};

#[derive(Debug, Serialize)]
pub struct Report {
    pub unused_nodes: Vec<Unused>,
    pub total_wasted: Dollars,
}

#[derive(Debug, Serialize)]
pub struct Unused {
    pub node_id: String,
    pub label: String,
    pub kind: NodeKind,
    pub wasted_cost: Dollars,
}

/// `cost` gives that of one visit to the node at a position.
pub fn of(subject: &Subject, cost: impl Fn(usize) -> Dollars) -> Report {
    let unused_nodes: Vec<_> = coverage::dead_ends(&subject.document)
        .map(|node| Unused {
            node_id: node.id.clone(),
            label: node.fields.text(Key::Label).to_owned(),
            kind: node.kind,
            wasted_cost: cost(node.index),
        })
        .collect();
    Report { total_wasted: unused_nodes.iter().map(|node| node.wasted_cost).sum(), unused_nodes }
}
