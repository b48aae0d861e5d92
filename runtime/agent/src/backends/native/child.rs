//! `spawn_agent`: a session within a session.

use dip_llm::ResponseFormat;
use dip_words::{AgentParams, BreachPolicy};
use futures_util::future::BoxFuture;

use crate::session::Log;
use crate::tools::{Answer, Task};
use crate::{
    Config, Ending, Host, Outcome, Progress, Record, Session, Settings, Spend, Verdict, text,
};

const DEFAULT_TURNS: u32 = 10;

/// Runs the child, from `past` if it was cut short. An ending that stops the parent too is the error.
pub async fn run(parent: &Log<'_>, task: Task, past: Vec<Record>) -> Result<Answer, Ending> {
    let has_ended = matches!(past.last(), Some(Record::ChildEnded { .. }));
    let unwrap = |record| if let Record::Child { record } = record { Some(*record) } else { None };
    let past: Vec<Record> = past.into_iter().filter_map(unwrap).collect();
    let own: Spend = past.iter().filter_map(Record::spend).sum();
    let config = inherit(parent.config, task, parent.spend().cost_usd - own.cost_usd);

    if !has_ended {
        let (brief, target) = (config.opening(), config.target.clone());
        parent.append(Record::ChildStarted { brief, target }).await;
    }
    let report = Session { config: &config, host: &Nested(parent), ..**parent }.run(past).await;
    if matches!(report.ending, Ending::Cancelled | Ending::NotReady(..)) {
        return Err(report.ending);
    }
    let outcome = Outcome::of(&report, &config);
    let succeeded = outcome.verdict == Verdict::Success;
    let result = text::paragraphs([outcome.reason.unwrap_or_default(), report.response]);
    if !has_ended {
        parent.append(Record::ChildEnded { succeeded, summary: text::brief(&result, 280) }).await;
    }
    Ok(if succeeded { Ok(result.into()) } else { Err(result) })
}

/// The parent's model, jail and what is left of its money, but not its ideas of an answer.
fn inherit(parent: &Config, task: Task, spent: f64) -> Config {
    let most_turns = parent.settings.max_turns.max(DEFAULT_TURNS);
    let settings = Settings {
        max_turns: task.max_turns.unwrap_or(DEFAULT_TURNS).clamp(1, most_turns),
        params: AgentParams {
            turn_breach_policy: BreachPolicy::Fail,
            plan_before_execute: false,
            spawn_agent: false,
            ..parent.settings.params.clone()
        },
        ..parent.settings.clone()
    };
    Config {
        prompt: task.task,
        system_prompt: task.system_prompt.unwrap_or_default(),
        episodes: Vec::new(),
        format: ResponseFormat::Text,
        needs_verdict: false,
        spent_usd: parent.spent_usd + spent,
        settings,
        ..parent.clone()
    }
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
