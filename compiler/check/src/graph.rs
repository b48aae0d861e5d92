//! The workflow's edges as they are written, and what the Go tools' rules conclude from them. Where
//! a run can really go is in [`routes`]. Unlike the IR, both exist for broken workflows too.

mod order;
mod routes;

use dip_syntax::NodeKind;
use dip_syntax::fields::Key;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::Dfs;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::order::{Questions, comes_before};
use crate::db::{Db, File, reading};

/// A vertex is a node's position. After the last node come one for a missing start or exit, and one
/// for each name that is used and never declared.
#[derive(Default, PartialEq, Eq)]
pub(crate) struct Shape {
    vertices: FxHashMap<String, usize>,
    declared: usize,
    pub size: usize,
    pub start: Option<usize>,
    pub exit: Option<usize>,
    pub otherwise: Option<usize>,
    pub on_failure: Option<usize>,
    pub restart_target: Option<usize>,
    /// The written edges in source order, then those that `parallel` and `fan_in` nodes imply.
    pub links: Vec<Link>,
    pub humans: Vec<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Link {
    pub from: usize,
    pub to: usize,
    pub is_guarded: bool,
    pub is_loop: bool,
    /// For an implied edge: the `parallel` or `fan_in`, and which of its members.
    pub implied_by: Option<(usize, usize)>,
}

#[derive(PartialEq, Eq)]
pub(crate) struct Topology {
    /// The links that leave each vertex.
    pub out: Vec<Vec<usize>>,
    /// Whether edges, `else` and `on_failure` lead to each vertex from the start.
    pub on_a_path: Vec<bool>,
    /// The exit can be reached without taking a `loop` edge.
    pub has_forward_exit: bool,
    /// The written edges that close a cycle with no `loop` edge in it, one for each node entered.
    pub back_edges: Vec<usize>,
    /// The same with the implied edges too, if the written ones alone make no cycle.
    pub back_links: Vec<usize>,
}

impl Shape {
    /// A declared node's position.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.vertices.get(name).copied().filter(|&vertex| vertex < self.declared)
    }

    fn vertex(&mut self, name: &str) -> usize {
        self.vertices.get(name).copied().unwrap_or_else(|| {
            self.vertices.insert(name.to_owned(), self.size);
            self.size += 1;
            self.size - 1
        })
    }

    /// The ends of the links that `keep` accepts.
    pub fn ends(&self, keep: fn(&Link) -> bool) -> impl Iterator<Item = (usize, usize)> {
        self.links.iter().filter(move |link| keep(link)).map(|link| (link.from, link.to))
    }

    fn graph(&self, ends: impl Iterator<Item = (usize, usize)>) -> DiGraph<(), ()> {
        let mut graph = DiGraph::with_capacity(self.size, self.links.len());
        for _ in 0..self.size {
            graph.add_node(());
        }
        graph.extend_with_edges(ends.map(|(from, to)| (from as u32, to as u32)));
        graph
    }

    /// Whether `ends` lead to each vertex from one of `starts`.
    pub fn reached(
        &self,
        starts: impl IntoIterator<Item = usize>,
        ends: impl Iterator<Item = (usize, usize)>,
    ) -> Vec<bool> {
        let graph = self.graph(ends);
        let mut search = Dfs::empty(&graph);
        search.stack.extend(starts.into_iter().map(NodeIndex::new));
        while search.next(&graph).is_some() {}
        (0..self.size).map(|vertex| search.discovered[vertex]).collect()
    }
}

#[salsa::tracked]
pub(crate) fn shape(db: &dyn Db, file: File) -> Shape {
    let summary = &reading(db, file).summary;
    let declared = summary.nodes.len();
    let names =
        summary.nodes.iter().enumerate().rev().map(|(index, node)| (node.id.clone(), index));
    let mut shape =
        Shape { vertices: names.collect(), declared, size: declared + 1, ..Shape::default() };

    shape.start = shape.find(summary.header.text(Key::Start));
    shape.exit = shape.find(summary.header.text(Key::Exit));
    shape.otherwise = summary.otherwise.as_ref().and_then(|name| shape.find(name));
    shape.on_failure = shape.find(summary.defaults.text(Key::OnFailure));
    shape.restart_target = shape.find(summary.defaults.text(Key::RestartTarget));

    let mut unguarded = FxHashSet::default();
    for edge in &summary.edges {
        let (from, to) = (shape.vertex(&edge.from), shape.vertex(&edge.to));
        let (is_guarded, is_loop) = (edge.guard.is_some(), edge.is_loop);
        unguarded.extend((!is_guarded).then_some((from, to)));
        shape.links.push(Link { from, to, is_guarded, is_loop, implied_by: None });
    }
    for (index, node) in summary.nodes.iter().enumerate() {
        for (position, member) in node.members.iter().enumerate() {
            let (owner, member) = (shape.vertex(&node.id), shape.vertex(member));
            let (from, to) =
                if node.kind == NodeKind::FanIn { (member, owner) } else { (owner, member) };
            if unguarded.insert((from, to)) {
                let implied_by = Some((index, position));
                shape.links.push(Link { from, to, implied_by, ..Link::default() });
            }
        }
        shape.humans.extend((node.kind == NodeKind::Human).then_some(index));
    }
    shape
}

#[salsa::tracked]
pub(crate) fn topology(db: &dyn Db, file: File) -> Topology {
    let shape = shape(db, file);
    let mut out = vec![Vec::new(); shape.size];
    for (index, link) in shape.links.iter().enumerate() {
        out[link.from].push(index);
    }
    let roots = [shape.start, shape.otherwise, shape.on_failure];
    let first = |count: usize| roots[..count].iter().flatten().copied();
    let forward = shape.reached(first(2), shape.ends(|link| !link.is_loop));
    let written = back_edges(shape, &out, |link| !link.is_loop && link.implied_by.is_none());
    Topology {
        on_a_path: shape.reached(first(3), shape.ends(|_| true)),
        has_forward_exit: shape.exit.is_some_and(|exit| forward[exit]),
        back_links: if written.is_empty() {
            back_edges(shape, &out, |link| !link.is_loop)
        } else {
            vec![]
        },
        back_edges: written,
        out,
    }
}

/// Whether a path with no human node on it leads from each vertex to the exit.
#[salsa::tracked]
pub(crate) fn ends_unattended(db: &dyn Db, file: File) -> Vec<bool> {
    let shape = shape(db, file);
    let unattended =
        shape.ends(|_| true).filter(|(from, _)| shape.humans.binary_search(from).is_err());
    shape.reached(shape.exit, unattended.map(|(from, to)| (to, from)))
}

/// Searches depth first in declared order, which petgraph's own searches do not keep.
fn back_edges(shape: &Shape, out: &[Vec<usize>], follow: fn(&Link) -> bool) -> Vec<usize> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        New,
        Open,
        Closed,
    }
    let mut states = vec![State::New; shape.size];
    let mut found = Vec::new();
    for root in 0..shape.size {
        let mut path = Vec::new();
        if states[root] == State::New {
            states[root] = State::Open;
            path.push((root, out[root].iter()));
        }
        while let Some((vertex, links)) = path.last_mut() {
            let Some(&link) = links.find(|&&link| follow(&shape.links[link])) else {
                states[*vertex] = State::Closed;
                path.pop();
                continue;
            };
            let to = shape.links[link].to;
            if states[to] == State::New {
                states[to] = State::Open;
                path.push((to, out[to].iter()));
            } else if states[to] == State::Open {
                // Only the first edge back into a node is reported.
                states[to] = State::Closed;
                found.push(link);
            }
        }
    }
    found
}
