//! The files in `.tracker/runs/<id>/`, which scripts read. They are views of the journal, and dip never reads them back.

mod bundle;
mod place;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::thread::{self, JoinHandle};

use dip_check::{Compiler, Sources};
use dip_engine::{Event, Reason, Record, State, timestamp};
use dip_exec::Secrets;
use dip_history::view::{Act, Summary, View, Visit};
use dip_history::{Manifest, events};
use dip_ir::NodeKind;
use serde::Serialize;
use serde_json::{Value, json};

use crate::Error;
pub use bundle::export_bundle;

pub(crate) use place::Place;

/// The files that dip writes beside the nodes' directories.
pub(crate) const OWN: [&str; 6] = [
    "workflow.dip",
    "workflow.ir.json",
    "activity.jsonl",
    "checkpoint.json",
    "run.json",
    "report.html",
];

pub(crate) struct Artifacts {
    pub view: View,
    place: Place,
    activity: Vec<u8>,
    workflow: JoinHandle<Result<(), Error>>,
    /// The first file that could not be written. That stops no run.
    failure: Option<Error>,
}

impl Artifacts {
    /// The files of the `history` are written again, since a crash may have come before some of them.
    pub fn open(manifest: &Manifest, sources: Sources, history: &[Record]) -> Self {
        let place = Place::of(manifest);
        let mut artifacts = Self {
            view: View::default(),
            place: place.clone(),
            activity: Vec::new(),
            // Nothing waits for these, and a large workflow's take longer than its routing.
            workflow: thread::spawn(move || write_workflow(&place, sources)),
            failure: None,
        };
        history.iter().for_each(|record| artifacts.apply(record));
        artifacts
    }

    /// A node's files are there when this returns, so the next node may read them.
    pub fn apply(&mut self, record: &Record) {
        self.view.apply(record);
        events::write(&mut self.activity, &self.view, record);
        if let Event::NodeFinished(finish) = &record.event
            && let Some(visit) = self.view.visit(finish.task)
        {
            for (path, content) in files_of(visit) {
                let written = self.place.write(&path, content.as_bytes());
                self.failure = self.failure.take().or(written.err());
            }
        }
    }

    /// Writes the files that tell of the whole run.
    pub fn close(
        self,
        manifest: &Manifest,
        state: &State,
        secrets: &Secrets,
        saved: Option<&str>,
    ) -> (View, Option<Error>) {
        let summary = Summary { saved, ..Summary::of(manifest, &self.view, false) };
        let written = [
            self.place.write("activity.jsonl", &self.activity),
            self.place.write("checkpoint.json", checkpoint(&self.view, state, secrets).as_bytes()),
            self.place.write("run.json", pretty(&summary).as_bytes()),
            self.workflow.join().unwrap_or(Ok(())),
        ];
        let failure = self.failure.or(written.into_iter().find_map(Result::err));
        (self.view, failure)
    }
}

/// Writes `run.json` for a run that may be live or have crashed, and gives its path.
pub fn write_summary(manifest: &Manifest, summary: &Summary) -> Result<PathBuf, Error> {
    write_artifact(manifest, "run.json", &pretty(summary))
}

/// Writes one more file among a run's own, and gives its path.
pub fn write_artifact(manifest: &Manifest, name: &str, text: &str) -> Result<PathBuf, Error> {
    Place::of(manifest).write(name, text.as_bytes())?;
    Ok(manifest.artifacts().join(name))
}

fn write_workflow(place: &Place, sources: Sources) -> Result<(), Error> {
    let entry = sources.entry.clone();
    let compiler = Compiler::new(sources);
    let (Ok(source), Ok(document)) = (compiler.source(&entry), compiler.document(&entry)) else {
        return Ok(());
    };
    place.write("workflow.dip", source.text.as_bytes())?;
    place.write("workflow.ir.json", dip_convert::json::to_text(&document).as_bytes())
}

/// The path and the content of each file that a finished visit leaves.
fn files_of(visit: &Visit) -> Vec<(String, String)> {
    let works =
        visit.kind == NodeKind::Tool || visit.response().is_some() || visit.prompt.is_some();
    let Some(outcome) = visit.outcome().filter(|_| works && visit.kind != NodeKind::Human) else {
        return Vec::new();
    };
    let mut status = json!({ "outcome": outcome.status, "context_updates": outcome.updates });
    outcome.label.iter().for_each(|label| status["preferred_next_label"] = json!(label));
    let mut files = vec![("status.json", pretty(&status))];
    // A memoized result has no session, and leaves the files of the visit that it repeats.
    if let Some(prompt) = &visit.prompt {
        files.extend([("prompt.md", prompt.to_string()), ("response.md", transcript(visit))]);
    }
    let parts = visit
        .node
        .split('/')
        .map(|part| if part.trim_matches('.').is_empty() { "_" } else { part });
    let directory = parts.collect::<Vec<_>>().join("/");
    files.into_iter().map(|(name, content)| (format!("{directory}/{name}"), content)).collect()
}

/// In the layout that scripts written for Tracker search.
fn transcript(visit: &Visit) -> String {
    let (mut parts, mut turns) = (Vec::new(), 0);
    for entry in visit.entries.iter().filter(|entry| !entry.by_child) {
        parts.push(match &entry.act {
            Act::Replied => {
                turns += 1;
                format!("TURN {turns}\n")
            }
            Act::Text(text) => format!("TEXT:\n{text}\n"),
            Act::ToolCall { name, arguments, .. } => {
                format!("TOOL CALL: {name}\nINPUT:\n{arguments}\n")
            }
            Act::ToolResult { name, content, failed } => {
                let heading = if *failed { "ERROR" } else { "OUTPUT" };
                format!("TOOL RESULT: {name}\n{heading}:\n{content}\n")
            }
            _ => continue,
        });
    }
    parts.extend(visit.unrecorded_response().map(|text| format!("TEXT:\n{text}\n")));
    parts.concat()
}

fn checkpoint(view: &View, state: &State, secrets: &Secrets) -> String {
    let root = state.root();
    let (mut completed, mut restarts) = (Vec::new(), 0);
    let [mut outcomes, mut retries, mut edges]: [BTreeMap<&str, Value>; 3] = Default::default();
    for visit in &view.visits {
        if visit.outcome().is_some()
            && outcomes.insert(&visit.node, visit.status().into()).is_none()
        {
            completed.push(&visit.node);
        }
        if visit.attempt > 1 {
            retries.insert(&visit.node, (visit.attempt - 1).into());
        }
        for step in visit.moves.iter().filter(|step| step.reason != Reason::Retry) {
            edges.insert(&step.from, json!(step.to));
            restarts += usize::from(step.restart.is_some());
        }
    }
    let context = root.context.entries().into_iter();
    pretty(&json!({
        "run_id": view.setup.run_id,
        "current_node": root.node,
        "completed_nodes": completed,
        "retry_counts": retries,
        "restart_count": restarts,
        "context": context.map(|(key, value)| (key, secrets.redact(&**value))).collect::<BTreeMap<_, _>>(),
        "timestamp": timestamp(view.clock.at),
        "edge_selections": edges,
        "node_outcomes": outcomes,
    }))
}

fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}
