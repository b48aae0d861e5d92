//! What a node returns, given the values that a scenario has for one visit.
//!
//! Output, answers and `writes:` are read by the engine's own code, as those of a real run are.

use std::collections::BTreeMap;

use dip_engine::{
    Actor, AgentWork, Answer, Choice, NoticeKind, Obstacle, Outcome, Question, Status, Task,
    ToolEnd, ToolWork, Work, Writes, find_object,
};
use dip_ir::keys::{CHILD_EXIT_STATUS, CHILD_STATUS};
pub use dip_ir::keys::{
    HUMAN_RESPONSE as ANSWER, LAST_RESPONSE as RESPONSE, OUTCOME, PREFERRED_LABEL as LABEL,
    TOOL_MARKER as MARKER, TOOL_ROUTE as ROUTE, TOOL_STDERR as STDERR, TOOL_STDOUT as STDOUT,
};
use dip_ir::{HumanMode, Node, NodeKind};
use dip_syntax::{one_of, quoted};

use crate::driver::Reply;

/// By key, without the node's name.
pub type Values = BTreeMap<String, String>;

/// `nobody` lets the gate time out, or take its default, or else park the run.
pub const ANSWERED_BY: &str = "answered_by";
pub const TAKES: &str = "takes";

/// As a tool's `outcome`: it outlives its timeout.
pub const TIMEOUT: &str = "timeout";
/// As an agent's `outcome`: its provider cannot be reached.
pub const NOT_READY: &str = "not_ready";

/// Every session sets these, blank where they do not apply. The episodes, which come last, are the engine's.
pub const SESSION_KEYS: [&str; 6] = *dip_ir::SessionKey::WORDS.first_chunk().unwrap();

pub struct Stub<'s> {
    task: &'s Task,
    node: &'s Node,
    values: &'s Values,
    assumptions: Vec<String>,
    obstacle: Option<(Obstacle, String)>,
}

impl<'s> Stub<'s> {
    /// The reply, and what had to be assumed to give it.
    pub fn reply(task: &'s Task, node: &'s Node, values: &'s Values) -> (Reply, Vec<String>) {
        let mut stub = Self { task, node, values, assumptions: Vec::new(), obstacle: None };
        let mut outcome = match &task.work {
            Work::Tool(tool) => stub.tool(tool),
            Work::Agent(agent) => stub.agent(agent),
            Work::Ask(question) => stub.gate(question),
            Work::Assumed if node.child_reference().is_some() => stub.call(),
            Work::Assumed | Work::Seal(_) | Work::Merge(_) => stub.ending(),
        };
        for (key, value) in values {
            match key.as_str() {
                _ if outcome.timed_out() => {}
                OUTCOME | ANSWERED_BY | TAKES => {}
                STDOUT if task.kind == NodeKind::Tool => {}
                LABEL if task.kind == NodeKind::Human => {}
                LABEL => outcome.label = Some(value.as_str().into()),
                _ => outcome.set(key.as_str(), value.as_str()),
            }
        }
        let takes = stub.get(TAKES).and_then(duration).unwrap_or(0);
        (Reply { outcome, obstacle: stub.obstacle, takes }, stub.assumptions)
    }

    fn get(&self, key: &str) -> Option<&'s str> {
        self.values.get(key).map(String::as_str)
    }

    fn status(&self) -> Status {
        self.get(OUTCOME).filter(|it| !it.is_empty()).map_or(Status::Success, Status::from_word)
    }

    fn ending(&self) -> Outcome {
        Outcome::new(self.status())
    }

    fn tool(&mut self, tool: &ToolWork) -> Outcome {
        let mut tool = ToolWork { writes: Writes::default(), command: Vec::new(), ..tool.clone() };
        let printed = self.get(STDOUT);
        let end = ToolEnd::Exited(i32::from(self.status() == Status::Fail));
        let stderr = self.get(STDERR).unwrap_or("");
        if self.get(OUTCOME) == Some(TIMEOUT) {
            return tool.outcome(ToolEnd::TimedOut, printed.unwrap_or(""), stderr);
        }
        let run = |tool: &ToolWork| tool.outcome(end, printed.unwrap_or("success"), stderr);
        let mut outcome = run(&tool);

        // Only output that the scenario wrote is held to the node's contract.
        let missing = |key| {
            if key == MARKER { NoticeKind::ToolMarkerMissing } else { NoticeKind::ToolRouteMissing }
        };
        let lacks = |key| outcome.notices.iter().any(|it| it.kind == missing(key));
        let is_excused = |key| lacks(key) && (printed.is_none() || self.get(key).is_some());
        let excused: Vec<_> = [MARKER, ROUTE].into_iter().filter(|key| is_excused(key)).collect();
        if !excused.is_empty() {
            tool.marker_grep.take_if(|_| excused.contains(&MARKER));
            tool.route_required &= !excused.contains(&ROUTE);
            outcome = run(&tool);
        }
        for key in excused {
            outcome.set(key, "");
            if self.get(key).is_none() && outcome.status == Status::Success {
                self.assumptions.push(format!("it passes, though it prints no `{key}`"));
            }
        }
        if self.status() == Status::Retry {
            outcome.status = Status::Retry;
        }
        self.keep_promises(printed, &mut outcome);
        outcome
    }

    fn agent(&mut self, agent: &AgentWork) -> Outcome {
        let mut outcome = self.ending();
        if self.get(OUTCOME) == Some(NOT_READY) {
            self.obstacle = Some((Obstacle::Outage, "its provider cannot be reached".to_owned()));
        }
        // No two replies are the same, so none is memoized unless the scenario repeats itself.
        let invented = format!("(reply {})", self.task.id);
        agent.respond(self.get(RESPONSE).unwrap_or(&invented), &mut outcome);
        SESSION_KEYS.into_iter().for_each(|key| outcome.set(key, ""));
        if outcome.status == Status::Success {
            self.keep_promises(self.get(RESPONSE), &mut outcome);
        }
        outcome
    }

    fn gate(&mut self, question: &Question) -> Outcome {
        let written = self.get(ANSWER).or(self.get(LABEL)).filter(|it| !it.is_empty());
        let chosen = self.get(LABEL).and_then(|label| choice_for(question, label));
        let answer = match (self.get(ANSWERED_BY), chosen, written) {
            (Some("nobody"), ..) if question.timeout.is_some() => Answer::TimedOut,
            (Some("nobody"), ..) => {
                let outcome = question.outcome(&Answer::Nobody, Actor::Unknown);
                self.obstacle =
                    outcome.clone().err().map(|why| (Obstacle::Answer, why.to_string()));
                return outcome.unwrap_or_default();
            }
            (_, Some(choice), _) => Answer::Text(choice.key.to_string()),
            (.., Some(text)) => Answer::Text(text.to_owned()),
            _ if question.mode == HumanMode::YesNo && self.status() == Status::Fail => {
                Answer::Text("No".to_owned())
            }
            _ => question.approval(),
        };
        let actor = self.get(ANSWERED_BY).and_then(|it| serde_json::from_value(it.into()).ok());
        let actor = actor.unwrap_or(Actor::Human);
        let mut outcome = question.outcome(&answer, actor).unwrap_or_else(|_| {
            let offered = one_of(question.choices.iter().map(|it| it.label.as_str()));
            let refused = quoted(written.unwrap_or_default());
            self.assumptions.push(format!("it takes its default, as {refused} is not {offered}"));
            question.outcome(&question.approval(), actor).unwrap_or_default()
        });
        if self.status() != Status::Success {
            outcome.status = self.status();
        } else if question.answers_key.is_some() && question.items.is_empty() {
            // A stub asked no questions, but a real agent would have.
            self.placeholders(&question.writes, &mut outcome);
        }
        outcome
    }

    fn call(&mut self) -> Outcome {
        let mut outcome = self.ending();
        self.assumptions.push("its child workflow counts as one step".to_owned());
        if self.task.kind == NodeKind::ManagerLoop {
            let failed = outcome.status != Status::Success;
            outcome.set(CHILD_STATUS, if failed { "failed" } else { "success" });
            outcome.set(CHILD_EXIT_STATUS, outcome.status.word());
        }
        self.placeholders(&Writes(self.node.writes.clone()), &mut outcome);
        outcome
    }

    /// `writes:` is read from the scenario's text, unless the scenario gives its keys one by one.
    fn keep_promises(&mut self, text: Option<&str>, outcome: &mut Outcome) {
        let writes = Writes(self.node.writes.clone());
        let is_itemised = writes.0.iter().any(|key| self.values.contains_key(key));
        match text.filter(|text| !is_itemised || find_object(text).is_some()) {
            Some(text) => writes.apply(text, outcome),
            None => self.placeholders(&writes, outcome),
        }
    }

    fn placeholders(&mut self, writes: &Writes, outcome: &mut Outcome) {
        let value = |key: &String| match outcome.updates.get(key.as_str()) {
            Some(known) => known.to_string(),
            None => format!("<{key}>"),
        };
        let object: Values = writes.0.iter().map(|key| (key.clone(), value(key))).collect();
        let is_invented =
            |key: &&String| self.get(key).is_none() && !outcome.updates.contains_key(key.as_str());
        let invented: Vec<_> = writes.0.iter().filter(is_invented).map(|key| quoted(key)).collect();
        writes.apply(&serde_json::json!(object).to_string(), outcome);
        if !invented.is_empty() && outcome.status == Status::Success {
            self.assumptions.push(format!("a placeholder for {}", invented.join(", ")));
        }
    }
}

/// By key, by label, or else by a part of a label.
fn choice_for<'q>(question: &'q Question, label: &str) -> Option<&'q Choice> {
    let part = label.trim().to_lowercase();
    let has_part = |it: &&Choice| !part.is_empty() && it.label.to_lowercase().contains(&part);
    question.find(label).or_else(|| question.choices.iter().find(has_part))
}

/// In milliseconds.
pub fn duration(text: &str) -> Option<u64> {
    u64::try_from(dip_syntax::value::parse_duration(text)? / 1_000_000).ok()
}
