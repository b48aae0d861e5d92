//! For each node of a workflow, the reads that may still see what the context holds there.

use std::rc::Rc;
use std::sync::Arc;

use dip_engine::Plan;
use dip_ir::{Action, Node, NodeId, NodeKind, Operator, Subgraph, Template};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::flow::Flow;
use crate::read::{Read, Test};
use crate::script::guard_reads;
use crate::stub::{LABEL, MARKER, OUTCOME, RESPONSE, ROUTE, SESSION_KEYS, STDERR, STDOUT};

pub struct Relevance {
    pub flow: Flow,
    /// By node: as it starts.
    pub before: Vec<Vec<Read>>,
    /// By node: once it has finished.
    pub after: Vec<Vec<Read>>,
}

/// Of a program and all its children.
#[derive(Default)]
pub struct Relevances(FxHashMap<*const Plan, Rc<Relevance>>);

impl Relevances {
    pub fn new(plan: &Arc<Plan>) -> Self {
        let mut all = Self::default();
        all.add(plan);
        all
    }

    pub fn of(&self, plan: &Arc<Plan>) -> &Relevance {
        &self.0[&Arc::as_ptr(plan)]
    }

    pub fn reads(&self) -> impl Iterator<Item = &Read> {
        self.0.values().flat_map(|it| it.after.iter().flatten())
    }

    fn add(&mut self, plan: &Arc<Plan>) -> Rc<Relevance> {
        if let Some(known) = self.0.get(&Arc::as_ptr(plan)) {
            return known.clone();
        }
        let workflow = plan.workflow();
        let empty = vec![Vec::new(); workflow.nodes.len()];
        let mut found = Relevance { flow: Flow::new(plan), before: empty.clone(), after: empty };
        let mut pending: Vec<(Side, NodeId, Read)> = Vec::new();
        for id in workflow.node_ids() {
            pending.extend(guard_reads(plan, id).into_iter().map(|read| (Side::After, id, read)));
            pending.extend(
                self.own_reads(plan, &workflow[id]).into_iter().map(|it| (Side::Before, id, it)),
            );
        }

        // Each read is carried backwards until it meets a node that always overwrites its key.
        let mut known = FxHashSet::default();
        pending.reverse();
        while let Some(entry) = pending.pop() {
            if !known.insert(entry.clone()) {
                continue;
            }
            let (side, id, read) = entry;
            if side == Side::Before {
                pending.extend(
                    found.flow.before(id).iter().map(|&it| (Side::After, it, read.clone())),
                );
                found.before[id.index()].push(read);
                continue;
            }
            let (node, local) = (&workflow[id], read.at(&workflow[id].name));
            // A goal gate can turn the run back before the exit has done anything.
            if node.kind() == NodeKind::Conditional && &*local.key == OUTCOME {
                pending.push((Side::Before, id, local.clone()));
            } else if !(is_reset(&read.key) || id != workflow.exit && overwrites(node, &local.key))
            {
                pending.push((Side::Before, id, read.clone()));
            }
            if matches!(node.kind(), NodeKind::Parallel | NodeKind::FanIn | NodeKind::Subgraph) {
                pending.push((Side::After, id, local));
            }
            if node.kind() == NodeKind::FanIn && found.flow.has_loose_join && !is_reset(&read.key) {
                let forks = workflow.node_ids().filter(|&it| plan.graph.fork(it).is_some());
                pending.extend(forks.map(|fork| (Side::After, fork, read.clone())));
            }
            found.after[id.index()].push(read);
        }
        self.0.entry(Arc::as_ptr(plan)).or_insert(found.into()).clone()
    }

    fn own_reads(&mut self, plan: &Plan, node: &Node) -> Vec<Read> {
        match &node.action {
            Action::Subgraph(call) => self.reads_of_a_call(plan, call),
            _ => Vec::new(),
        }
    }

    /// A child reads its caller's context, and through its params whatever those are made of.
    fn reads_of_a_call(&mut self, plan: &Plan, call: &Subgraph) -> Vec<Read> {
        let Some(child) = plan.child(&call.reference) else { return Vec::new() };
        let (relevance, workflow) = (self.add(child), child.workflow());
        let required = workflow.inputs.iter().filter(|input| input.required).map(|input| Read {
            key: format!("inputs.{}", input.name).into(),
            test: Test::Compares(Operator::Equals, "".into()),
        });
        let mut reads: Vec<Read> = Vec::new();
        for read in relevance.before[workflow.start.index()].iter().cloned().chain(required) {
            let name = read.key.strip_prefix("graph.params.").or(read.key.strip_prefix("inputs."));
            match name.map(|name| call.params.get(name)) {
                None => reads.push(read),
                Some(Some(given)) => {
                    let is_passed_on =
                        matches!(given.references(), [it] if it.range.len() == given.text().len());
                    reads.extend(each_key(
                        given,
                        if is_passed_on { read.test } else { Test::Whole },
                    ));
                }
                Some(None) => {}
            }
        }
        reads
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    Before,
    After,
}

fn each_key(template: &Template, test: Test) -> impl Iterator<Item = Read> {
    template
        .references()
        .iter()
        .map(move |it| Read { key: it.key.as_str().into(), test: test.clone() })
}

/// Each node gives its own.
pub fn is_reset(key: &str) -> bool {
    key == OUTCOME || key == LABEL
}

fn overwrites(node: &Node, key: &str) -> bool {
    match &node.action {
        _ if key == OUTCOME => true,
        Action::Tool(tool) => {
            [STDOUT, STDERR, ROUTE].contains(&key) || key == MARKER && tool.marker_grep.is_some()
        }
        Action::Agent(agent) if agent.prompt.is_some() => {
            key == RESPONSE
                || SESSION_KEYS.contains(&key)
                || key.strip_prefix("response.") == Some(&node.name)
        }
        _ => false,
    }
}
