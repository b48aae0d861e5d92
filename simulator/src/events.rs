//! A simulation as the JSON events that scripts written for `dippin simulate` read.

use dip_engine::{Millis, Plan};
use dip_ir::keys::PREFERRED_LABEL;
use dip_ir::{Action, Fidelity, NodeKind};
use serde::Serialize;

use crate::stub::{OUTCOME, RESPONSE};
use crate::{Simulated, Stubbed, Visit, names};

/// One line for each event, which has `event` first and `timestamp` last.
pub fn of(plan: &Plan, catalog: &dip_models::Catalog, run: &Simulated, run_id: &str) -> String {
    let (trace, mut out) = (&run.trace, Lines::default());
    out.event("pipeline_start")
        .field("run_id", run_id)
        .field("workflow", &plan.workflow().name)
        .field("assumptions", &run.assumptions)
        .at(trace.started_at);

    // A visit is left once those inside it have been, except that a fork is left before its branches begin.
    let mut open: Vec<&Visit> = Vec::new();
    for next in trace.visits.iter().map(Some).chain([None]) {
        while let Some(visit) = open.pop_if(|it| next.is_none_or(|next| next.depth <= it.depth)) {
            if visit.kind != NodeKind::Parallel {
                leaving(&mut out, visit, run.stubs.get(&visit.task));
            }
            moves(&mut out, plan, visit);
        }
        open.extend(next);
        if let Some(visit) = next.filter(|visit| !visit.reopens) {
            entering(&mut out, plan, visit);
            if visit.kind == NodeKind::Parallel {
                leaving(&mut out, visit, None);
            }
        }
    }
    out.event("pipeline_end")
        .field("status", trace.verdict())
        .field("nodes_visited", trace.nodes_visited())
        .field("error", trace.halt().map(|halt| &halt.message))
        .field("agent_calls", run.agent_calls())
        .field("estimated_cost", run.cost(catalog))
        .at(trace.ended_at);
    String::from_utf8(out.bytes).expect("JSON is UTF-8")
}

fn entering(out: &mut Lines, plan: &Plan, visit: &Visit) {
    let Some((plan, id)) = names::locate(plan, &visit.node) else { return };
    let node = &plan.workflow()[id];
    out.event("node_enter").field("node", &visit.node).field("kind", visit.kind);
    match &node.action {
        Action::Agent(agent) => out
            .field("model", &agent.model)
            .field("provider", &agent.provider)
            .field("prompt", &agent.prompt)
            .field("fidelity", Some(agent.fidelity).filter(|it| *it != Fidelity::default())),
        Action::Tool(tool) => out.field("command", &tool.command),
        Action::Human(human) => out.field("mode", human.mode),
        _ => &mut *out,
    };
    match &node.action {
        Action::Subgraph(call) => out.field("label", format!("subgraph:{}", call.reference)),
        _ => out.field("label", &node.label),
    }
    .at(visit.started_at);

    let (event, list, members) = match &node.action {
        Action::Parallel(it) => {
            ("parallel_start", "targets", it.branches.iter().map(|it| it.target).collect())
        }
        Action::FanIn(it) => ("parallel_end", "sources", it.sources.to_vec()),
        _ => return,
    };
    let prefix = visit.node.strip_suffix(&*node.name).unwrap_or_default();
    let members: Vec<_> =
        members.into_iter().map(|id| format!("{prefix}{}", plan.name(id))).collect();
    out.event(event).field("node", &visit.node).field(list, members).at(visit.started_at);
}

fn leaving(out: &mut Lines, visit: &Visit, stub: Option<&Stubbed>) {
    let status = visit.result();
    if let Some((stub, outcome)) = stub.zip(visit.outcome()) {
        let is_invented = |key: &str| {
            visit.kind == NodeKind::Agent && key == RESPONSE || key.starts_with("response.")
        };
        let is_news = |(key, value): &(&str, &str)| {
            stub.given.contains_key(*key) || !value.is_empty() && !is_invented(key)
        };
        let updates = [(OUTCOME, status.word())]
            .into_iter()
            .chain(outcome.label.as_deref().map(|label| (PREFERRED_LABEL, label)))
            .chain(outcome.updates.iter().map(|(key, value)| (&**key, &**value)).filter(is_news))
            .chain(stub.left_loop.then_some(("_loop_break", &*visit.node)));
        for (key, value) in updates {
            out.event("context_update").field("key", key).field("value", value).at(ended_at(visit));
        }
    }
    out.event("node_exit")
        .field("node", &visit.node)
        .field("status", status)
        .field("duration_ms", visit.elapsed(visit.started_at))
        .field("assumptions", stub.map(|stub| &stub.assumptions))
        .at(ended_at(visit));
}

fn moves(out: &mut Lines, plan: &Plan, visit: &Visit) {
    for step in &visit.moves {
        let owner = names::locate(plan, &step.from).map(|(plan, _)| plan.workflow());
        let edge = owner.zip(step.edge).map(|(workflow, index)| &workflow.edges[index]);
        let is_restart = step.restart.is_some() || edge.is_some_and(|it| it.is_loop);
        out.event("edge_traverse")
            .field("from", &step.from)
            .field("to", &step.to)
            .field("condition", edge.and_then(|edge| edge.guard.as_ref()).map(|guard| &guard.text))
            .field("label", edge.and_then(|edge| edge.label.as_ref()))
            .field("restart", is_restart.then_some(true))
            .field("reason", step.reason)
            .at(ended_at(visit));
    }
}

fn ended_at(visit: &Visit) -> Millis {
    visit.ended_at.unwrap_or(visit.started_at)
}

/// Writes events field by field. A list of routes has millions, and most of its cost would be in building values.
#[derive(Default)]
struct Lines {
    bytes: Vec<u8>,
    /// The second of the last event, and how that event ended.
    clock: Option<(Millis, String)>,
}

impl Lines {
    fn event(&mut self, name: &str) -> &mut Self {
        self.push([r#"{"event":""#, name, "\""]);
        self
    }

    /// Nulls and empty lists are left out.
    fn field(&mut self, name: &str, value: impl Serialize) -> &mut Self {
        let before = self.bytes.len();
        self.push([",\"", name, "\":"]);
        let start = self.bytes.len();
        serde_json::to_writer(&mut self.bytes, &value).expect("a field is plain data");
        if matches!(&self.bytes[start..], b"null" | b"[]") {
            self.bytes.truncate(before);
        }
        self
    }

    /// Ends the event.
    fn at(&mut self, at: Millis) {
        let second = at / 1000;
        self.clock.take_if(|(last, _)| *last != second);
        let (_, ending) = self.clock.get_or_insert_with(|| {
            let time =
                i64::try_from(second).ok().and_then(|it| jiff::Timestamp::from_second(it).ok());
            (second, format!(",\"timestamp\":\"{}\"}}\n", time.unwrap_or(jiff::Timestamp::MAX)))
        });
        self.bytes.extend_from_slice(ending.as_bytes());
    }

    fn push(&mut self, parts: [&str; 3]) {
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part.as_bytes()));
    }
}
