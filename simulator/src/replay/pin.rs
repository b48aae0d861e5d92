//! Recorded results in the words of a scenario, and a test that is made of them.

use std::collections::{BTreeMap, BTreeSet};

use dip_engine::{Actor, Answer, Millis, NoticeKind, Outcome, Plan, Status, Task, Work};
use dip_ir::keys::WRITES_ERROR;
use dip_ir::{Action, Template, Text};

use super::Replayed;
use crate::read::Read;
use crate::stub::{
    ANSWER, ANSWERED_BY, LABEL, OUTCOME, RESPONSE, SESSION_KEYS, STDERR, STDOUT, TAKES, TIMEOUT,
    Values,
};
use crate::suite::Case;
use crate::{Scenario, Simulation};

impl Replayed {
    /// A test that expects the replayed route. It holds only those values that decisions read.
    pub fn test(&self, name: &str, blank: &Simulation) -> Option<Case> {
        let trace = self.first_life.as_ref().unwrap_or(&self.run.trace);
        let reads = reads_of(blank.plan);
        let mut visits = BTreeMap::<&Text, Vec<Values>>::new();
        for visit in &trace.visits {
            let Some(values) = self.results.get(&visit.task) else { continue };
            let own = reads.iter().map(|read| read.at(visit.node.rsplit('/').next().unwrap_or("")));
            let keys: BTreeSet<Text> = own.map(|read| read.key).collect();
            let is_kept = |key: &str| {
                [OUTCOME, LABEL, ANSWERED_BY, TAKES].contains(&key) || keys.contains(key)
            };
            let kept = values.iter().filter(|(key, _)| is_kept(key));
            let kept = kept.map(|(key, value)| (key.clone(), value.clone()));
            visits.entry(&visit.node).or_default().push(kept.collect());
        }

        let mut whole = Scenario::default();
        visits.iter().for_each(|(node, all)| whole.script(node, &Vec::from_iter(all)));
        let given = self.setup.inputs.iter().map(|it| ("inputs", it));
        for (space, (name, value)) in given.chain(self.setup.params.iter().map(|it| ("params", it)))
        {
            let key = format!("{space}.{name}");
            if reads.iter().any(|it| it.key.strip_prefix("graph.").unwrap_or(&it.key) == key) {
                whole.0.insert(key, vec![Some(value.clone())]);
            }
        }

        // Durations matter only under a timeout or a manager, and successes only where no edge matches.
        let mut timeless = whole.clone();
        timeless.0.retain(|key, _| key.rsplit('.').next() != Some(TAKES));
        let mut lean = timeless.clone();
        lean.0.retain(|key, values| {
            key.rsplit('.').next() != Some(OUTCOME) || *values != [Some("success".to_owned())]
        });
        let deep = !blank.plan.program.children.is_empty();
        [lean, timeless, whole].into_iter().find_map(|scenario| {
            let simulation = Simulation { scenario, deep, ..blank.clone() };
            let case = Case::recording(name.to_owned(), &simulation, trace);
            case.run(blank.plan, blank.catalog).failures.is_empty().then_some(case)
        })
    }

    /// The run failed and was resumed, so a test ends where it failed.
    pub fn was_resumed(&self) -> bool {
        self.first_life.is_some()
    }
}

/// All that a scenario could say of the result.
pub fn values(task: &Task, outcome: &Outcome, takes: Millis) -> Values {
    let updates = outcome.updates.iter().map(|(key, it)| (key.to_string(), it.to_string()));
    let rest =
        [(OUTCOME, ending(outcome, outcome.status).to_owned()), (TAKES, format!("{takes}ms"))];
    let rest = rest.map(|(key, value)| (key.to_owned(), value));
    updates.chain(said(task, outcome)).chain(rest).collect()
}

/// What the command, the model or the person said, before the node's own fields were applied to it.
pub fn said(task: &Task, outcome: &Outcome) -> Values {
    let one = |key: &str, value: &str| (key.to_owned(), value.to_owned());
    let keys = [STDOUT, STDERR, RESPONSE, ANSWER].into_iter().chain(SESSION_KEYS);
    let mut values: Values =
        keys.filter_map(|key| Some(one(key, outcome.updates.get(key)?))).collect();

    let missing = outcome.notices.iter().filter(|it| {
        matches!(
            it.kind,
            NoticeKind::AutoStatusMissing
                | NoticeKind::ToolMarkerMissing
                | NoticeKind::ToolRouteMissing
        )
    });
    let mut breaches = missing
        .map(|it| it.message.as_str())
        .chain(outcome.updates.get(WRITES_ERROR).map(|it| &**it));
    let is_breach = breaches.any(|it| Some(it) == outcome.error.as_deref());
    let status = if is_breach { Status::Success } else { outcome.status };
    values.extend([one(OUTCOME, ending(outcome, status))]);
    values.extend(outcome.label.as_ref().map(|label| one(LABEL, label)));

    if let Work::Ask(question) = &task.work {
        let unanswered =
            question.timeout.map(|_| question.outcome(&Answer::TimedOut, outcome.actor));
        if unanswered.is_some_and(|it| it.as_ref() == Ok(outcome)) {
            values.extend([one(ANSWERED_BY, "nobody")]);
        } else if outcome.actor != Actor::Human {
            let actor = serde_json::json!(outcome.actor);
            values.extend(actor.as_str().map(|actor| one(ANSWERED_BY, actor)));
        }
    }
    values
}

fn ending(outcome: &Outcome, status: Status) -> &'static str {
    if outcome.timed_out() { TIMEOUT } else { status.word() }
}

/// Work that was cut off after so long.
pub fn outlasting(takes: Millis) -> Values {
    Values::from([(TAKES.to_owned(), format!("{}s", takes / 500 + 1))])
}

/// What guards and managers read, and what is passed to children, who may read it.
fn reads_of(plan: &Plan) -> Vec<Read> {
    let mut reads = Vec::new();
    for workflow in plan.program.with_descendants().into_iter().map(|it| &it.workflow) {
        for node in &workflow.nodes {
            if let Action::Subgraph(call) = &node.action {
                let passed = call.params.values().flat_map(Template::references);
                reads.extend(passed.map(|it| Read::whole(&it.key)));
            }
        }
        reads.extend(Read::of_workflow(workflow));
    }
    reads
}
