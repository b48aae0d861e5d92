//! Scoped node names, such as `Child/Node`.

use dip_engine::Plan;
use dip_ir::{Node, NodeId};

/// The node that a scoped name stands for, in its own workflow.
pub fn locate<'p>(plan: &'p Plan, scoped: &str) -> Option<(&'p Plan, NodeId)> {
    plan.graph.find(scoped).map(|id| (plan, id)).or_else(|| {
        let (child, caller) = callers(scoped).find_map(|it| Some((child_of(plan, it)?, it)))?;
        locate(child, &scoped[caller.len() + 1..])
    })
}

pub fn node<'p>(plan: &'p Plan, scoped: &str) -> Option<&'p Node> {
    locate(plan, scoped).map(|(plan, id)| &plan.workflow()[id])
}

/// The workflow that the named node calls.
fn child_of<'p>(plan: &'p Plan, scoped: &str) -> Option<&'p Plan> {
    Some(plan.child(node(plan, scoped)?.child_reference()?)?)
}

/// `A` and `A/B`, for `A/B/C`.
pub fn callers(scoped: &str) -> impl Iterator<Item = &str> {
    scoped.match_indices('/').map(|(end, _)| &scoped[..end])
}

/// The scoped name that `scoped` most likely misspells.
pub fn nearest(plan: &Plan, scoped: &str) -> Option<String> {
    let (first, rest) = scoped.split_once('/').map_or((scoped, None), |(a, b)| (a, Some(b)));
    let first = dip_syntax::nearest(first, plan.workflow().nodes.iter().map(|it| &*it.name))?;
    match rest {
        Some(rest) => Some(format!("{first}/{}", nearest(child_of(plan, first)?, rest)?)),
        None => Some(first.to_owned()),
    }
}

pub fn unknown(plan: &Plan, scoped: &str) -> String {
    let hint = nearest(plan, scoped).map(|it| dip_syntax::did_you_mean(&it)).unwrap_or_default();
    format!("no node is named {}{hint}", dip_syntax::quoted(scoped))
}
