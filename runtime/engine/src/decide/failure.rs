//! Which edges a failure may take: through a `conditional`, and after a timeout.

use dip_ir::keys::{
    OUTCOME, TOOL_MARKER, TOOL_MARKER_ERROR, TOOL_ROUTE, TOOL_STDERR, TOOL_STDOUT, WRITES_ERROR,
    WRITES_WARNING,
};
use dip_ir::{Guard, NodeId, NodeKind, Truth};

use crate::{Frame, Status};

/// What a command writes, beside the keys of its `writes:`.
const OUTPUT_KEYS: [&str; 7] = [
    TOOL_STDOUT,
    TOOL_STDERR,
    TOOL_MARKER,
    TOOL_MARKER_ERROR,
    TOOL_ROUTE,
    WRITES_ERROR,
    WRITES_WARNING,
];

/// The frame holds a failure that it has yet to find a route for.
///
/// A failure comes to a `conditional` that does not ask about it only by a route that the author gave it. From there
/// it goes on as any result does, unless partial output would decide the way.
pub fn is_unrouted(frame: &Frame) -> bool {
    let Some(last) = frame.last.as_ref().filter(|last| last.status == Status::Fail) else {
        return false;
    };
    let edges = frame.plan.graph.edges_from(frame.node_id()).iter();
    let mut guards = edges.flat_map(|&edge| &frame.plan.workflow().edges[edge].guard);
    let reads_output = |guard| truth(frame, guard, Status::Fail) == Truth::Unknown;
    frame.kind != NodeKind::Conditional
        || guards.any(|guard| reads_outcome(frame, guard) || last.timed_out && reads_output(guard))
}

/// The node is a `conditional` whose guards read the outcome, or leads straight on to one.
pub fn is_judged_at(frame: &Frame, node: NodeId) -> bool {
    let (graph, workflow) = (&frame.plan.graph, frame.plan.workflow());
    let edges = |node| graph.edges_from(node).iter().map(|&edge| &workflow.edges[edge]);
    let only_way = |node: &NodeId| match graph.edges_from(*node) {
        [_] => edges(*node).find(|edge| edge.guard.is_none()).map(|edge| edge.to),
        _ => None,
    };
    std::iter::successors(Some(node), only_way)
        .take(workflow.nodes.len())
        .take_while(|&node| workflow[node].kind() == NodeKind::Conditional)
        .any(|node| edges(node).flat_map(|edge| &edge.guard).any(|it| reads_outcome(frame, it)))
}

pub fn holds_whatever_the_output(frame: &Frame, guard: &Guard) -> bool {
    truth(frame, guard, Status::Fail) == Truth::True
}

/// The guard takes every pass, so an unguarded edge beside it can only be there for a failure.
pub fn is_for_a_pass(frame: &Frame, guard: &Guard) -> bool {
    truth(frame, guard, Status::Success) == Truth::True && !holds_whatever_the_output(frame, guard)
}

pub fn reads_outcome(frame: &Frame, guard: &Guard) -> bool {
    guard.condition.comparisons().iter().any(|(it, _)| unscoped(frame, &it.key()) == OUTCOME)
}

fn truth(frame: &Frame, guard: &Guard, outcome: Status) -> Truth {
    let tool = frame.last.as_ref().and_then(|last| frame.plan.graph.find(&last.node));
    let writes = tool.map_or(&[][..], |tool| &frame.plan.workflow()[tool].writes);
    guard.condition.truth(&|key| match unscoped(frame, key) {
        OUTCOME => Some(outcome.word()),
        own if OUTPUT_KEYS.contains(&own) || writes.iter().any(|it| it == own) => None,
        _ => Some(frame.context.read(key)),
    })
}

/// `node.NAME.KEY` is `KEY` for the node whose result is being routed, and for the one that passes it on.
fn unscoped<'k>(frame: &Frame, key: &'k str) -> &'k str {
    let mut names = frame.last.iter().map(|last| &last.node).chain([&frame.node]);
    let own = |name: &str| key.strip_prefix("node.")?.strip_prefix(name)?.strip_prefix('.');
    names.find_map(|name| own(name)).unwrap_or(key)
}
