//! A program, its workflows and their edges.

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::Arc;
use std::time::Duration;

use crate::{Condition, Input, Node, OnResume, Text};

/// A workflow with every child that it calls. Calls never form a cycle.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    pub workflow: Arc<Workflow>,
    /// The file, as messages should name it.
    pub path: String,
    /// The file's absolute directory, for `graph.workflow_dir`. A bundle has none.
    pub directory: Option<String>,
    /// By the text of the `ref` or `subgraph_ref` that names each.
    pub children: BTreeMap<String, Child>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Child {
    Resolved(Arc<Program>),
    Unresolved { reason: String },
}

impl Program {
    pub fn child(&self, reference: &str) -> Option<&Arc<Program>> {
        match self.children.get(reference)? {
            Child::Resolved(program) => Some(program),
            Child::Unresolved { .. } => None,
        }
    }

    /// This program and those below it, each once however often it is called.
    pub fn with_descendants(&self) -> Vec<&Program> {
        let mut found = vec![self];
        let mut next = 0;
        while let Some(program) = found.get(next).copied() {
            for child in program.children.keys().filter_map(|key| program.child(key)) {
                if !found.iter().any(|known| known.path == child.path) {
                    found.push(child);
                }
            }
            next += 1;
        }
        found
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workflow {
    pub name: String,
    pub goal: String,
    pub start: NodeId,
    pub exit: NodeId,
    /// In declared order; a [`NodeId`] is a position here.
    pub nodes: Vec<Node>,
    /// The written edges, in source order. [`crate::Graph`] derives the implicit ones.
    pub edges: Vec<Edge>,
    pub else_target: Option<NodeId>,
    pub on_failure: Option<NodeId>,
    pub restart_target: Option<NodeId>,
    /// `None` stands for [`Workflow::DEFAULT_MAX_RESTARTS`].
    pub max_restarts: Option<u32>,
    pub on_resume: OnResume,
    pub budget: Budget,
    pub requires: Vec<String>,
    pub inputs: Vec<Input>,
    pub vars: BTreeMap<String, String>,
    /// `tool_commands_allow`, split.
    pub allow: Vec<String>,
    /// `tool_denylist_add`, split.
    pub deny: Vec<String>,
}

impl Workflow {
    pub const DEFAULT_MAX_RESTARTS: u32 = 5;

    pub fn restart_limit(&self) -> u32 {
        self.max_restarts.unwrap_or(Self::DEFAULT_MAX_RESTARTS)
    }

    pub fn node_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }
}

impl Index<NodeId> for Workflow {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edge {
    pub from: NodeId,
    pub to: NodeId,
    pub guard: Option<Guard>,
    pub label: Option<Text>,
    pub choice: Option<Text>,
    pub weight: i64,
    /// Marked `loop` or `restart: true`. A run finds its loops without this.
    pub is_loop: bool,
    pub is_override: bool,
}

impl Edge {
    /// Says nothing but "from here to there".
    pub fn is_plain(&self) -> bool {
        *self == Self { from: self.from, to: self.to, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Guard {
    /// The condition as messages show it, with `on` expanded.
    pub text: Text,
    pub condition: Condition,
}

/// The limits of a whole run. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Budget {
    pub tokens: Option<u64>,
    pub cost_cents: Option<u64>,
    pub wall_time: Option<Duration>,
    pub stall: Option<Duration>,
}

impl Budget {
    /// Each of these limits, or the other's where this has none.
    pub fn or(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.or(other.tokens),
            cost_cents: self.cost_cents.or(other.cost_cents),
            wall_time: self.wall_time.or(other.wall_time),
            stall: self.stall.or(other.stall),
        }
    }
}
