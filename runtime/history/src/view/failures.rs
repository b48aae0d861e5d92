//! The failures that a run went past. They are kept apart from its visits, since a view may forget those.

use dip_engine::{Actor, Cause, Ending, Event, Id, ROOT, Status, Trouble};
use dip_ir::{NodeKind, Text};
use serde::{Deserialize, Serialize};

use super::{Said, View};
use crate::text::clipped;

const OUTPUT_LINES: usize = 30;
const LINE_CHARS: usize = 400;

/// A node's latest failure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub node: Text,
    /// Which visit to the node it was.
    pub visit: usize,
    /// How often the node has failed.
    pub times: usize,
    /// A later visit succeeded.
    pub mended: bool,
    pub error: Option<String>,
    /// Its last lines.
    pub output: String,
    task: Id,
}

impl View {
    /// Those that still stand come first. The one that halted the run is not among them.
    pub fn failures_gone_past(&self) -> Vec<&Failure> {
        let halt = self.end.as_ref().and_then(|end| end.halt.as_ref());
        let culprit = self.culprit().filter(|_| halt.is_some_and(|it| it.cause.is_failure()));
        let mut failures: Vec<_> = self.failures.values().collect();
        failures.retain(|failure| Some(failure.task) != culprit.map(|visit| visit.task));
        failures.sort_by_key(|failure| (failure.mended, failure.task));
        failures
    }

    pub(super) fn note_failure(&mut self, event: &Event) {
        let (visit, error) = match event {
            Event::NodeFinished(finish) if finish.outcome.status == Status::Success => {
                self.failures.entry(finish.node.clone()).and_modify(|it| it.mended = true);
                return;
            }
            // Other nodes only pass a failure on, and a person's `No` is an answer.
            Event::NodeFinished(finish) => {
                let outcome = &finish.outcome;
                let visit = self.visit(finish.task).filter(|visit| match visit.kind {
                    NodeKind::Tool | NodeKind::Agent => !outcome.updates.is_empty(),
                    NodeKind::Human => outcome.actor == Actor::Unknown,
                    _ => outcome.updates.contains_key("fan_in.conflicts"),
                });
                (visit, outcome.error.clone())
            }
            // A branch or a child can halt though none of its nodes has failed.
            Event::FrameEnded { frame, ending: Ending::Halt(halt) } if *frame != ROOT => {
                let is_own = match halt.cause {
                    Cause::NodeFailed | Cause::RetriesExhausted | Cause::GateUnmet => false,
                    cause => cause == Cause::Budget || cause.trouble() == Some(Trouble::WorkFailed),
                };
                (self.latest_in(*frame).filter(|_| is_own), Some(halt.message.clone()))
            }
            _ => return,
        };
        let Some(visit) = visit else { return };
        let earlier = self.failures.get(&visit.node);
        let failure = Failure {
            node: visit.node.clone(),
            visit: visit.number,
            times: earlier.map_or(1, |it| it.times + usize::from(it.task != visit.task)),
            mended: false,
            error,
            output: last_lines(&visit.output()),
            task: visit.task,
        };
        self.failures.insert(failure.node.clone(), failure);
    }
}

impl Failure {
    /// "`Test` failed 3 times, and then passed: the command exited with 1".
    pub fn headline(&self) -> String {
        let times = if self.times > 1 { format!(" {} times", self.times) } else { String::new() };
        let then = if self.mended { ", and then passed" } else { "" };
        let error = self.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
        crate::text::glimpse(&format!("`{}` failed{times}{then}{error}", self.node), LINE_CHARS)
    }
}

fn last_lines(output: &str) -> String {
    let last = output.trim_end().lines().rev().take(OUTPUT_LINES);
    let mut lines: Vec<_> = last.map(|line| clipped(line, LINE_CHARS)).collect();
    lines.reverse();
    lines.join("\n")
}
