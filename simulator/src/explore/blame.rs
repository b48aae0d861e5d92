//! Files each finding under the mistake that causes it, so that one mistake gives one finding.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use dip_engine::Plan;
use dip_ir::{Moves, NodeId, Way};

use super::findings::{Finding, Kind, Severity};
use super::space::{Fact, Space};

pub fn fold(plan: &Plan, space: &Space, findings: Vec<Finding>) -> Vec<Finding> {
    let mut at_node = BTreeMap::<NodeId, Vec<usize>>::new();
    for (index, finding) in findings.iter().enumerate() {
        at_node.entry(top_node(plan, finding)).or_default().push(index);
    }
    let causes = vec![None; findings.len()];
    let mut blame = Blame { plan, space, findings: &findings, at_node, causes };
    blame.within_nodes();
    blame.bypassed_gates();
    let cut_off = blame.unreachable_nodes();
    blame.endless_loops(&cut_off);

    let roots: Vec<usize> = (0..findings.len()).map(|index| blame.root(index)).collect();
    let (mut folded, mut effects) = (BTreeMap::new(), Vec::new());
    for (index, finding) in findings.into_iter().enumerate() {
        match roots[index] {
            root if root == index => _ = folded.insert(index, finding),
            root => effects.push((root, finding)),
        }
    }
    let order = |it: &Finding| (it.severity, it.kind, top_node(plan, it));
    effects.sort_by_key(|(_, effect)| order(effect));
    for (root, effect) in effects {
        folded.entry(root).and_modify(|cause: &mut Finding| adopt(cause, effect));
    }
    let mut folded: Vec<Finding> = folded.into_values().collect();
    folded.sort_by_key(order);
    folded
}

/// A mistake that halts a run is an error, and is shown by the way to that halt.
fn adopt(cause: &mut Finding, effect: Finding) {
    if effect.severity == Severity::Error {
        cause.severity = Severity::Error;
    }
    if cause.scenario.is_none() && effect.severity != Severity::Note {
        (cause.scenario, cause.deep) = (effect.scenario.clone(), effect.deep);
    }
    cause.effects.push(effect);
}

struct Blame<'b> {
    plan: &'b Plan,
    space: &'b Space,
    findings: &'b [Finding],
    /// Positions in `findings`, by top-level node. Those of a child are at the node that calls it.
    at_node: BTreeMap<NodeId, Vec<usize>>,
    causes: Vec<Option<usize>>,
}

impl Blame<'_> {
    /// A node that halts every run takes none of its edges. Otherwise, guards that cannot hold are one mistake, and
    /// leave some result without an edge.
    fn within_nodes(&mut self) {
        for (node, own) in self.at_node.clone() {
            let findings = self.findings;
            let of_kind = |kind| own.iter().copied().filter(move |&it| findings[it].kind == kind);
            let is_inside = |it: usize| findings[it].node != *self.plan.name(node);
            let mut errors =
                own.iter().copied().filter(|&it| findings[it].severity == Severity::Error);
            let blocker = errors.find(|&it| findings[it].kind == Kind::CannotRun || is_inside(it));
            if let Some(blocker) = blocker.filter(|_| !self.is_ever_left(node)) {
                of_kind(Kind::DeadEdge).for_each(|edge| self.owe(edge, blocker));
                continue;
            }
            let never_holds = |&it: &usize| {
                let guard =
                    findings[it].edge.and_then(|it| self.plan.workflow().edges[it].guard.as_ref());
                guard.is_some_and(|guard| {
                    self.space.tried.contains(&(findings[it].node.clone(), guard.text.clone()))
                })
            };
            let guards: Vec<usize> = of_kind(Kind::DeadEdge).filter(never_holds).collect();
            let halts: Vec<usize> =
                of_kind(Kind::NoEdgeMatches).filter(|&it| !is_inside(it)).collect();
            for effect in guards.iter().skip(1).chain(&halts) {
                guards.first().into_iter().for_each(|&guard| self.owe(*effect, guard));
            }
        }
    }

    /// One way out that passes several failed gates is one mistake.
    fn bypassed_gates(&mut self) {
        let mut firsts = BTreeMap::new();
        for (index, finding) in self.findings.iter().enumerate() {
            if (finding.kind, finding.severity) == (Kind::GateBypassed, Severity::Warning) {
                let scenario = finding.scenario.as_ref().map(|it| &it.0);
                self.owe(index, *firsts.entry(scenario).or_insert(index));
            }
        }
    }

    /// Each goes under the first thing that bars the way to it. Gives the causes that bar a way to the exit.
    fn unreachable_nodes(&mut self) -> BTreeSet<usize> {
        let (findings, plan) = (self.findings, self.plan);
        let mut unreached: BTreeMap<NodeId, usize> = (0..findings.len())
            .filter(|&it| findings[it].kind == Kind::UnreachableNode)
            .map(|it| (top_node(plan, &findings[it]), it))
            .collect();
        let hopeful = self
            .space
            .states
            .iter()
            .zip(&self.space.is_doomed)
            .filter(|(_, is_doomed)| !**is_doomed);
        let hopeful = hopeful.flat_map(|(state, _)| plan.graph.find(&state.node));
        let hopeful: BTreeSet<NodeId> = hopeful.chain([plan.workflow().exit]).collect();

        let mut successors = vec![Vec::new(); plan.workflow().nodes.len()];
        let moves = Moves::new(plan.workflow(), &plan.graph).all.into_iter();
        for step in moves.filter(|it| it.way <= Way::Fallback) {
            successors[step.from.index()].push(step.to);
        }
        let mut causes: Vec<usize> = (0..findings.len()).collect();
        causes.sort_by_key(|&it| {
            let finding = &findings[it];
            (finding.kind == Kind::UnreachableNode, finding.severity, self.rank(it))
        });
        let mut bar_the_exit = BTreeSet::new();
        for cause in causes {
            let (finding, node) = (&findings[cause], top_node(plan, &findings[cause]));
            let mut pending = match (finding.kind, finding.edge) {
                (_, Some(edge)) => vec![plan.workflow().edges[edge].to],
                (Kind::UnreachableNode, _) => vec![node],
                _ if finding.severity == Severity::Error && !self.is_ever_left(node) => {
                    successors[node.index()].clone()
                }
                _ => continue,
            };
            while let Some(next) = pending.pop() {
                if hopeful.contains(&next) {
                    bar_the_exit.insert(cause);
                }
                if unreached.remove(&next).is_some() {
                    self.at_node[&next].clone().into_iter().for_each(|it| self.owe(it, cause));
                    pending.extend(&successors[next.index()]);
                }
            }
        }
        bar_the_exit
    }

    /// A healthy loop is endless too, if all that follows it is barred. It goes under the last such bar that it leads
    /// to, and failing that under the last endless loop.
    fn endless_loops(&mut self, bars: &BTreeSet<usize>) {
        let (findings, states) = (self.findings, &self.space.states);
        let loops = || (0..findings.len()).filter(|&it| findings[it].kind == Kind::EndlessLoop);
        let dead_ends = (0..findings.len()).filter(|&it| findings[it].kind == Kind::DeadEnd);
        let mut causes: Vec<usize> = bars.iter().copied().chain(dead_ends).chain(loops()).collect();
        causes.sort_by_key(|&it| (findings[it].kind == Kind::EndlessLoop, Reverse(self.rank(it))));

        let (mut sources, mut near) =
            (vec![Vec::new(); states.len()], BTreeMap::<_, Vec<_>>::new());
        for step in states.iter().flat_map(|state| &state.steps) {
            step.to.into_iter().for_each(|to| sources[to].push(step.from));
            for fact in &step.facts {
                if let Fact::Visited(node) = fact {
                    near.entry(node).or_default().push(step.to.unwrap_or(step.from));
                    near.entry(node).or_default().push(step.from);
                }
            }
        }
        let mut blamed = vec![None; states.len()];
        for cause in causes {
            let mut pending = match findings[cause].state {
                Some(state) => vec![state],
                None => near.get(&findings[cause].node).cloned().unwrap_or_default(),
            };
            while let Some(state) = pending.pop() {
                if self.space.is_doomed[state] && blamed[state].is_none() {
                    blamed[state] = Some(cause);
                    pending.extend(&sources[state]);
                }
            }
        }
        for endless in loops() {
            if let Some(cause) = findings[endless].state.and_then(|state| blamed[state]) {
                self.owe(endless, cause);
            }
        }
    }

    fn owe(&mut self, effect: usize, cause: usize) {
        if self.causes[effect].is_none() && self.root(cause) != effect {
            self.causes[effect] = Some(cause);
        }
    }

    fn root(&self, finding: usize) -> usize {
        std::iter::successors(Some(finding), |&it| self.causes[it]).last().unwrap_or(finding)
    }

    fn is_ever_left(&self, node: NodeId) -> bool {
        let is_taken = |&edge: &usize| self.space.facts.contains(&Fact::Took(edge));
        self.plan.graph.edges_from(node).iter().any(is_taken)
    }

    fn rank(&self, finding: usize) -> u32 {
        self.plan.graph.rank(top_node(self.plan, &self.findings[finding]))
    }
}

fn top_node(plan: &Plan, finding: &Finding) -> NodeId {
    let mut names = std::iter::once(&*finding.node).chain(crate::names::callers(&finding.node));
    names.find_map(|name| plan.graph.find(name)).unwrap_or(plan.workflow().start)
}
