//! `checkpoint.json`, in the shape that scripts written for Tracker read.

use std::collections::BTreeMap;

use dip_engine::{Event, Reason, Record, State, Status, timestamp};
use dip_exec::Secrets;
use dip_ir::Text;
use serde_json::{Value, json};

#[derive(Default)]
pub struct Checkpoint {
    completed: Vec<Text>,
    outcomes: BTreeMap<Text, Status>,
    retries: BTreeMap<Text, u32>,
    edges: BTreeMap<Text, Text>,
    restarts: usize,
}

impl Checkpoint {
    pub fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::NodeStarted { node, attempt: attempt @ 2.., .. } => {
                self.retries.insert(node.clone(), attempt - 1);
            }
            Event::NodeFinished(it) => {
                let is_new = self.outcomes.insert(it.node.clone(), it.outcome.status).is_none();
                self.completed.extend(is_new.then(|| it.node.clone()));
            }
            Event::Moved(step) if step.reason != Reason::Retry => {
                self.edges.insert(step.from.clone(), step.to.clone());
                self.restarts += usize::from(step.restart.is_some());
            }
            _ => {}
        }
    }

    pub fn to_json(&self, state: &State, secrets: &Secrets) -> Value {
        let context = state.root().context.entries().into_iter();
        let context = context.map(|(key, value)| (key, secrets.redact(&**value)));
        json!({
            "run_id": state.setup.run_id,
            "current_node": state.root().node,
            "completed_nodes": self.completed,
            "retry_counts": self.retries,
            "restart_count": self.restarts,
            "context": BTreeMap::from_iter(context),
            "timestamp": timestamp(state.clock.at),
            "edge_selections": self.edges,
            "node_outcomes": self.outcomes,
        })
    }
}
