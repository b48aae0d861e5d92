//! Goal gates, which a frame must meet before it may end well.

use dip_ir::Text;

use super::Route;
use super::route::{jump, on_failure};
use crate::{Cause, Frame, Halt, Reason};

/// `None` if every gate is met. `about_to_run` is not judged.
pub fn judge(frame: &Frame, about_to_run: Option<&Text>) -> Option<Route> {
    let (plan, marks) = (&frame.plan, &frame.marks);
    // The completed ones in the order that they finished, then the pending ones by name.
    let unmet =
        marks.unmet_gates.iter().filter(|(name, _)| Some(*name) != about_to_run).filter_map(
            |(name, gate)| {
                let completed = marks.completed.get(plan, name).is_some();
                let order = if completed { gate.finished } else { u64::MAX };
                (completed || gate.pending).then_some((
                    order,
                    name,
                    plan.graph.find(name)?,
                    gate.pending,
                ))
            },
        );
    let (_, name, gate, pending) = unmet.min()?;

    let retry = &plan.workflow()[gate].retry;
    let fallback = retry.fallback.or(on_failure(frame));
    let way = if pending {
        Some((gate, Reason::GateRecheck))
    } else if frame.retries(name) < retry.gate_limit() {
        retry.target.or(fallback).map(|target| (target, Reason::GateRetry))
    } else {
        fallback
            .filter(|_| !marks.fell_back.contains_key(name))
            .map(|target| (target, Reason::GateFallback))
    };
    Some(way.map(|(target, reason)| jump(frame, name, target, reason)).ok_or_else(|| {
        let (node, retries) = (frame.scoped(name), frame.retries(name));
        let message = match retries {
            0 => format!("the goal gate `{node}` is not met"),
            _ => format!("the goal gate `{node}` is not met after {} attempts", retries + 1),
        };
        Halt::new(Cause::GateUnmet, node, message)
    }))
}
