//! A simulation as the JSON events that scripts written for `dippin simulate` read.

use dip_engine::{Millis, Plan};
use dip_ir::keys::PREFERRED_LABEL;
use dip_ir::{Action, NodeKind};
use serde_json::{Value, json};

use crate::stub::{OUTCOME, RESPONSE};
use crate::{Simulated, Stubbed, Visit, names};

/// Each event has `event` first and `timestamp` last.
pub fn of<'s>(
    plan: &'s Plan,
    catalog: &dip_models::Catalog,
    run: &'s Simulated,
    run_id: &str,
) -> impl Iterator<Item = Value> + use<'s> {
    let trace = &run.trace;
    let name = &plan.workflow().name;
    let start = json!({ "run_id": run_id, "workflow": name, "assumptions": run.assumptions });
    let end = json!({
        "status": trace.verdict(),
        "nodes_visited": trace.nodes_visited(),
        "error": trace.halt().map(|halt| &halt.message),
        "agent_calls": run.agent_calls(),
        "estimated_cost": run.cost(catalog),
    });

    // A visit is left once those inside it have been, except that a fork is left before its branches begin.
    let mut open: Vec<&Visit> = Vec::new();
    let visits = trace.visits.iter().map(Some).chain([None]).flat_map(move |next| {
        let mut events = Vec::new();
        while let Some(visit) = open.pop_if(|it| next.is_none_or(|next| next.depth <= it.depth)) {
            if visit.kind != NodeKind::Parallel {
                events.extend(leaving(visit, run.stubs.get(&visit.task)));
            }
            events.extend(moves(plan, visit));
        }
        open.extend(next);
        if let Some(visit) = next.filter(|visit| !visit.reopens) {
            events.extend(entering(plan, visit));
            if visit.kind == NodeKind::Parallel {
                events.extend(leaving(visit, None));
            }
        }
        events
    });
    let (start, end) = (
        event("pipeline_start", start, trace.started_at),
        event("pipeline_end", end, trace.ended_at),
    );
    [start].into_iter().chain(visits).chain([end])
}

fn entering(plan: &Plan, visit: &Visit) -> Vec<Value> {
    let Some((plan, id)) = names::locate(plan, &visit.node) else { return Vec::new() };
    let node = &plan.workflow()[id];
    let prefix = visit.node.strip_suffix(&*node.name).unwrap_or_default();
    let scoped = |id| format!("{prefix}{}", plan.name(id));
    let mut fields = json!({ "node": visit.node, "kind": visit.kind });
    let mut fan = None;
    match &node.action {
        Action::Agent(agent) => {
            fields["model"] = json!(agent.model);
            fields["provider"] = json!(agent.provider);
            fields["prompt"] = json!(agent.prompt);
            fields["fidelity"] = json!(Some(agent.fidelity).filter(|it| *it != Default::default()));
        }
        Action::Tool(tool) => fields["command"] = json!(tool.command),
        Action::Human(human) => fields["mode"] = json!(human.mode),
        Action::Parallel(parallel) => {
            let targets: Vec<_> = parallel.branches.iter().map(|it| scoped(it.target)).collect();
            fan = Some(("parallel_start", json!({ "node": visit.node, "targets": targets })));
        }
        Action::FanIn(fan_in) => {
            let sources: Vec<_> = fan_in.sources.iter().map(|&it| scoped(it)).collect();
            fan = Some(("parallel_end", json!({ "node": visit.node, "sources": sources })));
        }
        _ => {}
    }
    fields["label"] = match &node.action {
        Action::Subgraph(call) => json!(format!("subgraph:{}", call.reference)),
        _ => json!(node.label),
    };
    let events = [("node_enter", fields)].into_iter().chain(fan);
    events.map(|(name, fields)| event(name, fields, visit.started_at)).collect()
}

fn leaving(visit: &Visit, stub: Option<&Stubbed>) -> Vec<Value> {
    let status = visit.result();
    let mut updates: Vec<(&str, &str)> = Vec::new();
    if let Some((stub, outcome)) = stub.zip(visit.outcome()) {
        let is_invented = |key: &str| {
            visit.kind == NodeKind::Agent && key == RESPONSE || key.starts_with("response.")
        };
        let is_news = |(key, value): &(&str, &str)| {
            stub.given.contains_key(*key) || !value.is_empty() && !is_invented(key)
        };
        updates.push((OUTCOME, status.word()));
        updates.extend(outcome.label.as_deref().map(|label| (PREFERRED_LABEL, label)));
        updates
            .extend(outcome.updates.iter().map(|(key, value)| (&**key, &**value)).filter(is_news));
        updates.extend(stub.left_loop.then_some(("_loop_break", &*visit.node)));
    }
    let exit = json!({
        "node": visit.node,
        "status": status,
        "duration_ms": visit.elapsed(visit.started_at),
        "assumptions": stub.map(|stub| &stub.assumptions),
    });
    let updates = updates
        .into_iter()
        .map(|(key, value)| ("context_update", json!({ "key": key, "value": value })));
    updates
        .chain([("node_exit", exit)])
        .map(|(name, it)| event(name, it, ended_at(visit)))
        .collect()
}

fn moves<'v>(plan: &'v Plan, visit: &'v Visit) -> impl Iterator<Item = Value> {
    visit.moves.iter().map(move |step| {
        let owner = names::locate(plan, &step.from).map(|(plan, _)| plan.workflow());
        let edge = owner.zip(step.edge).map(|(workflow, index)| &workflow.edges[index]);
        let fields = json!({
            "from": step.from,
            "to": step.to,
            "condition": edge.and_then(|edge| edge.guard.as_ref()).map(|guard| &guard.text),
            "label": edge.and_then(|edge| edge.label.as_ref()),
            "restart": (step.restart.is_some() || edge.is_some_and(|it| it.is_loop)).then_some(true),
            "reason": step.reason,
        });
        event("edge_traverse", fields, ended_at(visit))
    })
}

/// Nulls and empty lists are left out.
fn event(name: &str, fields: Value, at: Millis) -> Value {
    let Value::Object(fields) = fields else { return fields };
    let says_something = |(_, it): &(String, Value)| !it.is_null() && *it != json!([]);
    let time = i64::try_from(at / 1000).ok().and_then(|it| jiff::Timestamp::from_second(it).ok());
    let timestamp = ("timestamp".to_owned(), json!(time.unwrap_or(jiff::Timestamp::MAX)));
    let named = [("event".to_owned(), json!(name))].into_iter();
    named.chain(fields.into_iter().filter(says_something)).chain([timestamp]).collect()
}

fn ended_at(visit: &Visit) -> Millis {
    visit.ended_at.unwrap_or(visit.started_at)
}
