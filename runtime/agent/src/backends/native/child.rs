//! Delegation: a session within a session.

use std::collections::VecDeque;

use dip_words::{AgentParams, BreachPolicy, ToolAccess};
use futures_util::future::BoxFuture;

use crate::session::Log;
use crate::tools::{Task, ToolError};
use crate::{
    Config, Ending, Host, Outcome, Progress, Record, Session, Settings, Spend, Verdict, text,
};

const DEFAULT_TURNS: u32 = 10;

/// What a child had done when its parent was interrupted.
#[derive(Default)]
pub struct Past {
    records: Vec<Record>,
    /// Whether it succeeded, and its summary.
    ended: Option<(bool, String)>,
}

/// Sorts the records about one call's children by child.
pub fn records_of_each(records: &[Record]) -> VecDeque<Past> {
    let (mut children, mut child) = (VecDeque::new(), Past::default());
    for record in records {
        match record {
            Record::Child { record } => child.records.push((**record).clone()),
            Record::ChildEnded { succeeded, summary } => {
                child.ended = Some((*succeeded, summary.clone()));
                children.push_back(std::mem::take(&mut child));
            }
            _ => {}
        }
    }
    children.push_back(child);
    children
}

/// Runs a child on from its past. One that had succeeded gives its response again, from its records.
pub async fn run(parent: &Log<'_>, task: Task, past: Past) -> Result<String, ToolError> {
    let own: Spend = past.records.iter().filter_map(Record::spend).sum();
    let config = inherit(parent.config, task, parent.spend().cost_usd - own.cost_usd);
    match past.ended {
        Some((false, summary)) => return Err(ToolError::Failed(summary)),
        Some((true, _)) => {}
        None => {
            let (brief, target) = (config.opening(), config.target.clone());
            parent.append(Record::ChildStarted { brief, target }).await;
        }
    }
    let session = Session { config: &config, host: &Nested(parent), ..**parent };
    let report = session.run(past.records).await;
    if matches!(report.ending, Ending::Cancelled | Ending::NotReady(..)) {
        return Err(ToolError::Stopped(report.ending));
    }
    let outcome = Outcome::of(&report, &config);
    let succeeded = outcome.verdict == Verdict::Success;
    let result = text::paragraphs([outcome.reason.unwrap_or_default(), report.response]);
    if past.ended.is_none() {
        parent.append(Record::ChildEnded { succeeded, summary: text::brief(&result, 280) }).await;
    }
    if succeeded { Ok(result) } else { Err(ToolError::Failed(result)) }
}

/// The parent's jail and what is left of its money, but not its ideas of an answer.
fn inherit(parent: &Config, task: Task, spent: f64) -> Config {
    let most_turns = parent.settings.max_turns.max(DEFAULT_TURNS);
    let settings = Settings {
        // Models fill optional numbers with zero.
        max_turns: task
            .max_turns
            .filter(|&turns| turns > 0)
            .unwrap_or(DEFAULT_TURNS)
            .min(most_turns),
        params: AgentParams {
            turn_breach_policy: BreachPolicy::Fail,
            plan_before_execute: false,
            ..parent.settings.params.clone()
        },
        ..parent.settings.clone()
    };
    let mut child = Config {
        prompt: task.prompt,
        system_prompt: task.system_prompt,
        episodes: Vec::new(),
        format: task.format,
        needs_verdict: false,
        spent_usd: parent.spent_usd + spent,
        is_child: true,
        settings,
        ..parent.clone()
    };
    if let Some(writer) = task.writer {
        (child.target, child.effort, child.tool_access) = (writer, None, ToolAccess::None);
        child.settings.params.commit_only = false;
    }
    child
}

/// Files a child's records in its parent's log. Steering stays queued for the parent.
struct Nested<'a>(&'a Log<'a>);

impl Host for Nested<'_> {
    fn record(&self, record: Record) -> BoxFuture<'_, ()> {
        Box::pin(self.0.append(Record::Child { record: Box::new(record) }))
    }

    fn progress(&self, progress: Progress) {
        self.0.host.progress(progress);
    }
}
