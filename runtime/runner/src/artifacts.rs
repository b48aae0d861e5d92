//! The files in `.tracker/runs/<id>/`, which scripts read. They are views of the journal, and dip never reads them back.

mod bundle;
mod checkpoint;
mod place;

use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use dip_check::{Compiler, Sources};
use dip_engine::{Event, Id, Record, State};
use dip_exec::Secrets;
use dip_history::view::{Act, Said, Summary, View, Visit};
use dip_history::{Manifest, StoredRun, events};
use dip_ir::NodeKind;
use serde::Serialize;
use serde_json::json;

use self::checkpoint::Checkpoint;
use crate::Error;
pub use bundle::export_bundle;

pub(crate) use place::Place;

const ACTIVITY: &str = "activity.jsonl";

/// The files that dip writes beside the nodes' directories.
pub(crate) const OWN: [&str; 6] =
    ["workflow.dip", "workflow.ir.json", ACTIVITY, "checkpoint.json", "run.json", "report.html"];

pub(crate) struct Artifacts {
    pub view: View,
    place: Place,
    /// The events so far. They wait in the store, as a command may clean the working directory.
    activity: BufWriter<File>,
    checkpoint: Checkpoint,
    workflow: JoinHandle<Result<(), Error>>,
    /// The first file that could not be written. That stops no run.
    failure: Option<Error>,
}

impl Artifacts {
    /// The files of what the journal already holds are written again, since a crash may have come before some of them.
    pub fn open(
        run: &StoredRun,
        sources: Sources,
        mut earlier: impl FnMut(Record),
    ) -> Result<Self, Error> {
        let place = Place::of(&run.manifest);
        let activity =
            tempfile::tempfile_in(&run.path).map_err(Error::at("write in", &run.path))?;
        let mut artifacts = Self {
            view: View::recent(),
            place: place.clone(),
            activity: BufWriter::new(activity),
            checkpoint: Checkpoint::default(),
            // Nothing waits for these, and a large workflow's take longer than its routing.
            workflow: thread::spawn(move || write_workflow(&place, sources)),
            failure: None,
        };
        run.stream(|record| {
            artifacts.take_in(&record);
            earlier(record);
        })?;
        let tasks = Vec::from_iter(artifacts.view.visits().map(|visit| visit.task));
        tasks.into_iter().for_each(|task| artifacts.write_visit(task));
        Ok(artifacts)
    }

    /// A node's files are there when this returns, so the next node may read them.
    pub fn apply(&mut self, record: &Record) {
        self.take_in(record);
        if let Event::NodeFinished(finish) = &record.event {
            self.write_visit(finish.task);
        }
    }

    fn take_in(&mut self, record: &Record) {
        self.view.apply(record);
        self.checkpoint.apply(record);
        let mut lines = Vec::new();
        events::write(&mut lines, &self.view, record);
        let written =
            self.activity.write_all(&lines).map_err(Error::at("write", Path::new(ACTIVITY)));
        self.failure = self.failure.take().or(written.err());
    }

    fn write_visit(&mut self, task: Id) {
        for (path, content) in self.view.visit(task).map(files_of).unwrap_or_default() {
            let written = self.place.write(&path, content.as_bytes());
            self.failure = self.failure.take().or(written.err());
        }
    }

    /// Writes the files that tell of the whole run.
    pub fn close(
        mut self,
        manifest: &Manifest,
        state: &State,
        secrets: &Secrets,
        saved: Option<&str>,
    ) -> (View, Option<Error>) {
        let summary = Summary { saved, ..Summary::of(manifest, &self.view, false) };
        let activity = self.activity.rewind().map_err(Error::at("write", Path::new(ACTIVITY)));
        let written = [
            activity.and_then(|()| self.place.copy(ACTIVITY, self.activity.get_ref())),
            self.place.write(
                "checkpoint.json",
                pretty(&self.checkpoint.to_json(state, secrets)).as_bytes(),
            ),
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
    let works = visit.kind == NodeKind::Tool
        || visit.response().is_some()
        || visit.transcript.prompt.is_some();
    let Some(outcome) = visit.outcome().filter(|_| works && visit.kind != NodeKind::Human) else {
        return Vec::new();
    };
    let mut status = json!({ "outcome": outcome.status, "context_updates": outcome.updates });
    outcome.label.iter().for_each(|label| status["preferred_next_label"] = json!(label));
    let mut files = vec![("status.json", pretty(&status))];
    // A memoized result has no session, and leaves the files of the visit that it repeats.
    if let Some(prompt) = &visit.transcript.prompt {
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
    for entry in visit.transcript.entries.iter().filter(|entry| !entry.by_child) {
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

fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}
