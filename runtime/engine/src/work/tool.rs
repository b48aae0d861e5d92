//! A tool node's command, and the outcome of its output.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use dip_ir::keys::{TOOL_MARKER, TOOL_MARKER_ERROR, TOOL_ROUTE, TOOL_STDERR, TOOL_STDOUT};
use dip_ir::{Namespace, Part, Template, Tool};
use dip_policy::data::Piece;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::{Context, Fault, Flaw, Frame, NoticeKind, Outcome, Trust, Writes};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolWork {
    pub command: Vec<CommandPart>,
    pub timeout: Duration,
    pub output_limit: usize,
    pub marker_grep: Option<String>,
    pub route_required: bool,
    pub writes: Writes,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandPart {
    Code(String),
    /// A person's or a model's text, which the shell must not read as code.
    Data {
        key: String,
        value: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolEnd {
    Exited(i32),
    TimedOut,
}

impl CommandPart {
    pub(crate) fn of(context: &Context, command: &Template) -> Vec<Self> {
        let part = |part| match part {
            Part::Text(text) => Self::Code(text.to_owned()),
            Part::Reference(reference) if reference.namespace == Namespace::Bare => {
                Self::Code(command.text()[reference.range.clone()].to_owned())
            }
            Part::Reference(reference) => {
                let value = context.read(&reference.key).to_owned();
                match context.trust(&reference.key) {
                    Trust::Code => Self::Code(value),
                    Trust::Data => Self::Data { key: reference.key.clone(), value },
                }
            }
        };
        command.parts().map(part).collect()
    }

    pub fn piece(&self) -> Piece<'_> {
        match self {
            Self::Code(text) => Piece::Code(text),
            Self::Data { key, value } => Piece::Data { name: key, value },
        }
    }
}

impl ToolWork {
    pub(crate) fn new(frame: &Frame, tool: &Tool) -> Result<Self, Flaw> {
        let work = Self {
            command: CommandPart::of(&frame.context, &tool.command),
            timeout: tool.timeout.unwrap_or(Tool::DEFAULT_TIMEOUT),
            output_limit: tool.output_limit.unwrap_or(Tool::DEFAULT_OUTPUT_LIMIT),
            marker_grep: tool.marker_grep.clone(),
            route_required: tool.route_required,
            writes: Writes(frame.current().writes.clone()),
        };
        if work.shown().trim().is_empty() { Err(Flaw::BlankCommand) } else { Ok(work) }
    }

    /// The command for people to read. It is not safe to run.
    pub fn shown(&self) -> String {
        let texts = self
            .command
            .iter()
            .map(|(CommandPart::Code(text) | CommandPart::Data { value: text, .. })| text);
        texts.map(String::as_str).collect()
    }

    pub fn outcome(&self, end: ToolEnd, stdout: &str, stderr: &str) -> Outcome {
        let blank = [' ', '\t', '\r', '\n'];
        let (stdout, mut stderr) =
            (stdout.trim_end_matches(blank), stderr.trim_end_matches(blank).to_owned());
        let mut outcome = Outcome::default();
        match end {
            ToolEnd::Exited(0) => {}
            ToolEnd::Exited(code) => {
                outcome.fail_by(Fault::Exited(code), format!("the command exited with {code}"))
            }
            ToolEnd::TimedOut => {
                let message = format!("command timed out after {:?}", self.timeout);
                stderr = if stderr.is_empty() {
                    message.clone()
                } else {
                    format!("{stderr}\n{message}")
                };
                outcome.fail_by(Fault::TimedOut, message);
            }
        }
        outcome.set(TOOL_STDOUT, stdout);
        outcome.set(TOOL_STDERR, stderr);
        if outcome.timed_out() {
            // Partial output is there to be read, and yields no marker, route or key for a later guard.
            let marker = self.marker_grep.iter().flat_map(|_| [TOOL_MARKER, TOOL_MARKER_ERROR]);
            marker.chain([TOOL_ROUTE]).for_each(|key| outcome.set(key, ""));
            return outcome;
        }
        if let Some(pattern) = &self.marker_grep {
            read_marker(pattern, stdout, &mut outcome);
        }
        let mut routes =
            stdout.lines().rev().filter_map(|line| line.trim().strip_prefix("_TRACKER_ROUTE="));
        let route = routes.find(|route| !route.is_empty()).unwrap_or_default();
        outcome.set(TOOL_ROUTE, route);
        if self.route_required && route.is_empty() {
            missing(
                &mut outcome,
                Fault::NoRoute,
                NoticeKind::ToolRouteMissing,
                "it printed no `_TRACKER_ROUTE=` line".to_owned(),
            );
        }
        self.writes.apply(stdout, &mut outcome);
        outcome
    }
}

fn read_marker(pattern: &str, stdout: &str, outcome: &mut Outcome) {
    let marker = compiled(pattern).map(|regex| Tool::marker(&regex, stdout));
    outcome.set(TOOL_MARKER, marker.clone().ok().flatten().unwrap_or_default());
    outcome
        .set(TOOL_MARKER_ERROR, marker.as_ref().err().map(ToString::to_string).unwrap_or_default());
    match marker {
        Ok(Some(_)) => {}
        Ok(None) => missing(
            outcome,
            Fault::NoMarker,
            NoticeKind::ToolMarkerMissing,
            format!("no line of its output matches `{pattern}`"),
        ),
        Err(_) => outcome.fail(format!("`marker_grep` is not a valid pattern: `{pattern}`")),
    }
}

/// The simulator reads thousands of outputs with one pattern, which costs far more to compile than to match.
fn compiled(pattern: &str) -> Result<Rc<Regex>, regex::Error> {
    thread_local!(static LAST: RefCell<Option<Rc<Regex>>> = const { RefCell::new(None) });
    LAST.with_borrow_mut(|last| match last {
        Some(regex) if regex.as_str() == pattern => Ok(regex.clone()),
        _ => Ok(last.insert(Regex::new(pattern)?.into()).clone()),
    })
}

fn missing(outcome: &mut Outcome, fault: Fault, kind: NoticeKind, message: String) {
    outcome.notice(kind, &message);
    outcome.fail_by(fault, message);
}
