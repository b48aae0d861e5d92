//! What `--notify` is told of a run.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use dip_engine::{Cause, Id, Question, Trouble, timestamp};
use dip_exec::Secrets;
use dip_history::Manifest;
use dip_history::text::one_line;
use dip_history::view::Summary;
use serde_json::{Value, json};

use super::{EventQueue, Occasion};
use crate::{Ended, Error};

#[derive(Clone)]
pub struct RunEvents {
    queue: EventQueue,
    manifest: Manifest,
    secrets: Secrets,
    pauses_quietly: bool,
    /// The gates that have been told of.
    told: Arc<Mutex<BTreeSet<Id>>>,
}

impl RunEvents {
    pub fn new(
        queue: EventQueue,
        manifest: Manifest,
        secrets: Secrets,
        pauses_quietly: bool,
    ) -> Self {
        Self { queue, manifest, secrets, pauses_quietly, told: Arc::default() }
    }

    pub fn waits(&self, task: Id, node: &str, question: &Question) {
        if !self.told.lock().unwrap_or_else(PoisonError::into_inner).insert(task) {
            return;
        }
        let choices = question.choices.iter().map(|choice| &choice.label);
        let gate = json!({
            "id": task,
            "node": node,
            "mode": question.mode,
            "text": self.secrets.redact(&question.text),
            "choices": choices.collect::<Vec<_>>(),
            "deadline": question.deadline.map(timestamp),
        });
        self.send(Occasion::Waiting, &format!("waits for an answer at {node}"), "gate", gate);
    }

    pub fn stopped(&self, driven: &Result<Ended, Error>) {
        let Ended { end, view, saved, .. } = match driven {
            Ok(ended) => ended,
            Err(error) => {
                let error = self.secrets.redact(error.to_string()).into();
                return self.send(Occasion::Paused, "could not be recorded", "error", error);
            }
        };
        for (visit, question) in view.parked_gates() {
            self.waits(visit.task, &visit.node, question);
        }
        let (occasion, news) = match end.halt.as_ref().map(|halt| (halt.cause, &halt.node)) {
            Some((Cause::Unanswered, _)) => return,
            Some((cause, node)) if is_pause(cause) => {
                let cause = json!(cause).as_str().unwrap_or_default().replace('_', " ");
                (Occasion::Paused, format!("has paused at {node}: {cause}"))
            }
            Some((_, node)) => (Occasion::Ended, format!("has ended at {node}: {}", end.status)),
            None => (Occasion::Ended, format!("has ended: {}", end.status)),
        };
        let saved = saved.as_ref().and_then(|saved| saved.as_deref().ok());
        let summary = Summary { saved, ..Summary::of(&self.manifest, view, false) };
        self.send(occasion, &news, "summary", json!(summary));
    }

    fn send(&self, occasion: Occasion, news: &str, key: &str, value: Value) {
        let Manifest { id, workflow, .. } = &self.manifest;
        if occasion != Occasion::Paused || !self.pauses_quietly {
            let text = one_line(&format!("{workflow} (run {id}) {news}"));
            let fields = json!({ "run_id": id, "workflow": workflow, key: value });
            self.queue.send(occasion, text, fields);
        }
    }
}

fn is_pause(cause: Cause) -> bool {
    matches!(cause, Cause::Budget | Cause::Interrupted)
        || cause.trouble() == Some(Trouble::NotReady)
}
