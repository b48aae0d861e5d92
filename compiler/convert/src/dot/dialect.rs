//! Rewrites a pipeline of the Attractor family into the DOT that says the same in Dippin's terms.
//!
//! Each pass edits the graph, and what it adds points at the text that called for it. A graph with
//! `dialect="dippin"`, as an export has, is read to the letter.

mod answers;
mod ends;
mod failures;
mod forks;
mod keys;
mod names;
mod prompts;
mod verdicts;

use dip_syntax::{NodeKind, TextRange, quoted};
use rustc_hash::FxHashSet;

use super::syntax::{Attributes, Edge, Graph, Node};
use super::{DIALECT, Include, Notes, kind_of};

pub fn standardise(mut graph: Graph, include: Include, notes: &mut Notes) -> Graph {
    failures::share_retry_target(&mut graph);
    if let Some(written) = graph.attributes.take(DIALECT.0) {
        if written.value == DIALECT.1 {
            return graph;
        }
        notes.lose(written.range, format!("no dialect is named {}", quoted(&written.value)));
    }
    let mut pipeline = Pipeline { graph, notes, start: None, exit: None };
    names::respell(&mut pipeline);
    ends::find(&mut pipeline);
    prompts::complete(&mut pipeline, include);
    ends::check_goals(&mut pipeline);
    keys::translate(&mut pipeline);
    verdicts::ask_for(&mut pipeline);
    answers::separate(&mut pipeline);
    forks::complete(&mut pipeline);
    failures::route(&mut pipeline);
    failures::bound_loops(&mut pipeline);
    verdicts::order_guards(&mut pipeline);
    pipeline.graph
}

struct Pipeline<'n> {
    graph: Graph,
    notes: &'n mut Notes,
    start: Option<usize>,
    exit: Option<usize>,
}

impl Pipeline<'_> {
    fn nodes(&self) -> std::ops::Range<usize> {
        0..self.graph.nodes.len()
    }

    /// False for any kind if the node's `type` is unknown, which the import then reports.
    fn is(&self, node: usize, kind: NodeKind) -> bool {
        kind_of(&self.graph.nodes[node].attributes).is_ok_and(|own| own == kind)
    }

    /// An agent that has something to ask a model.
    fn is_prompted(&self, node: usize) -> bool {
        let attributes = &self.graph.nodes[node].attributes;
        self.is(node, NodeKind::Agent)
            && (attributes.has("prompt") || attributes.has("prompt_file"))
    }

    fn name(&self, node: usize) -> String {
        quoted(&self.graph.nodes[node].id)
    }

    fn find(&self, id: &str) -> Option<usize> {
        self.graph.ids.get(id).copied()
    }

    /// Its id is `name`, with a number if that is taken.
    fn add_node(&mut self, name: &str, shape: &str, range: TextRange) -> usize {
        let numbered = (self.graph.nodes.len()..).map(|number| format!("{name}_{number}"));
        let mut names = [name.to_owned()].into_iter().chain(numbered);
        let id = names.find(|id| self.find(id).is_none()).unwrap_or_default();
        self.graph.ids.insert(id.clone(), self.graph.nodes.len());
        let mut attributes = Attributes::default();
        attributes.set("shape", shape, range);
        self.graph.nodes.push(Node { id, range, attributes, groups: Vec::new() });
        self.graph.nodes.len() - 1
    }

    /// An empty `guard` is none.
    fn add_edge(&mut self, from: usize, to: usize, guard: &str, range: TextRange) {
        let mut attributes = Attributes::default();
        attributes.set("condition", guard, range);
        self.graph.edges.push(Edge { from, to, range, attributes });
    }

    /// For each node, the positions of its edges.
    fn leaving(&self) -> Vec<Vec<usize>> {
        self.edges_by(|edge| edge.from)
    }

    fn arriving(&self) -> Vec<Vec<usize>> {
        self.edges_by(|edge| edge.to)
    }

    fn edges_by(&self, end: fn(&Edge) -> usize) -> Vec<Vec<usize>> {
        let mut lists = vec![Vec::new(); self.graph.nodes.len()];
        self.graph.edges.iter().enumerate().for_each(|(index, edge)| lists[end(edge)].push(index));
        lists
    }

    fn remove_edges(&mut self, unwanted: &FxHashSet<usize>) {
        let mut positions = 0..;
        self.graph.edges.retain(|_| positions.next().is_some_and(|it| !unwanted.contains(&it)));
    }

    /// The edges that share a guard with another, by guard. No guard counts as one.
    fn ties(&self, edges: &[usize]) -> Vec<Vec<usize>> {
        let guard = |edge: &usize| self.graph.edges[*edge].guard();
        let mut sorted = edges.to_vec();
        sorted.sort_by_key(guard);
        let groups = sorted.chunk_by(|a, b| guard(a) == guard(b));
        groups.filter(|group| group.len() > 1).map(<[_]>::to_vec).collect()
    }

    /// The one that outweighs all the others.
    fn heaviest(&self, edges: &[usize]) -> Option<usize> {
        let weight = |edge: &usize| self.graph.edges[*edge].weight();
        let best = edges.iter().copied().max_by_key(weight)?;
        edges.iter().all(|edge| *edge == best || weight(edge) < weight(&best)).then_some(best)
    }
}

impl Edge {
    /// In Dippin's spelling, once the names have been respelt.
    fn guard(&self) -> &str {
        self.attributes.text("condition").trim()
    }

    fn set_guard(&mut self, guard: String) {
        let range = self.attributes.get("condition").map_or(self.range, |it| it.range);
        self.attributes.set("condition", guard, range);
    }

    fn label(&self) -> &str {
        self.attributes.text("label").trim()
    }

    fn weight(&self) -> i64 {
        self.attributes.text("weight").parse().unwrap_or(0)
    }
}

/// The guard that holds when each of these does.
fn all_of<'g>(guards: impl IntoIterator<Item = &'g str>) -> String {
    let guards: Vec<_> = guards.into_iter().filter(|guard| !guard.is_empty()).collect();
    let part = |guard: &&str| match guards.len() > 1 && guard.contains(" or ") {
        true => format!("({guard})"),
        false => (*guard).to_owned(),
    };
    guards.iter().map(part).collect::<Vec<_>>().join(" and ")
}

const PASSED: &str = "ctx.outcome = success";
const FAILED: &str = "ctx.outcome = fail";
