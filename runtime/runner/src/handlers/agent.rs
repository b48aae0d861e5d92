//! Runs an agent node as a session, and keeps the session's records in the journal.

mod backend;
mod config;
mod host;
mod wording;

use dip_agent::{Config, Ending, Record, Session, Verdict};
use dip_engine::{AgentWork, Fault, NoticeKind, Obstacle, Outcome, Return, Spend, Status};
use dip_ir::keys::TURN_BREACH_CLASS;
use dip_llm::{ErrorClass, Event, Usage};
use dip_policy::backend::Backend;

pub use backend::prepare;
pub use config::target;

use self::host::Journaling;
use crate::{Job, NodeError};

pub async fn run(job: &Job, work: &AgentWork) -> Result<Return, NodeError> {
    let config = config::of(job, work).await?;
    let past = wording::still_valid(&job.past, work, &job.context.manifest.id)
        .map_err(NodeError::StoredTurns)?;
    for setting in work.settings.ignored_by(config.backend) {
        job.warn(format!("the {} backend ignores `{setting}`", config.backend));
    }
    if config.backend == Backend::Native {
        job.context.control.listen(&job.task);
    }
    let host = Journaling::new(job, work, &config, &past);
    host.start(None, brief(&config, &past), &config.target).await;
    let session =
        Session { config: &config, client: &job.context.client, host: &host, cancel: &job.cancel };
    let report = session.run(past).await;

    Ok(returned(work, &report.ending, dip_agent::Outcome::of(&report, &config)))
}

pub fn spend(usage: Usage, cost_usd: f64) -> Spend {
    Spend {
        input_tokens: usage.input,
        output_tokens: usage.output,
        cache_read_tokens: usage.cache_read,
        cache_write_tokens: usage.cache_write,
        cost_usd,
        ..Spend::default()
    }
}

/// What the world lacks, unless it is the work that failed.
pub fn obstacle(class: ErrorClass) -> Option<Obstacle> {
    match class {
        ErrorClass::Key => Some(Obstacle::Key),
        ErrorClass::Model => Some(Obstacle::Model),
        ErrorClass::Billing => Some(Obstacle::Credit),
        ErrorClass::RateLimit | ErrorClass::Transient => Some(Obstacle::Outage),
        ErrorClass::ContextLength | ErrorClass::Garbled | ErrorClass::Fatal => None,
    }
}

/// Puts a wait, a failover or a warning in the journal.
pub fn announce(job: &Job, event: &Event) {
    match event {
        Event::Warning { message } => job.warn(message),
        Event::Failover { to, error, .. } => {
            job.notice(NoticeKind::LlmFailover, format!("trying {to}, since {error}"));
        }
        Event::Retry { delay_ms, error, .. } => {
            let seconds = delay_ms / 1000;
            job.notice(NoticeKind::LlmRetry, format!("asking again in {seconds} s, since {error}"));
        }
        Event::Text { .. } | Event::Reasoning { .. } | Event::ToolCall { .. } => {}
    }
}

/// A session that is continued goes on with the prompt that it was first given.
fn brief(config: &Config, past: &[Record]) -> String {
    let opened = past.iter().rev().find_map(|record| match record {
        Record::Opened { prompt, .. } => Some(prompt.clone()),
        _ => None,
    });
    opened.unwrap_or_else(|| config.opening())
}

fn returned(work: &AgentWork, ending: &Ending, judged: dip_agent::Outcome) -> Return {
    let status = match judged.verdict {
        Verdict::Success => Status::Success,
        Verdict::Fail => Status::Fail,
        Verdict::Retry => Status::Retry,
        Verdict::Fatal => return Return::Fatal(judged.reason.unwrap_or_default()),
        Verdict::Pause => {
            let class = if let Ending::NotReady(class, _) = ending { Some(*class) } else { None };
            let obstacle = class.and_then(obstacle).unwrap_or(Obstacle::Outage);
            return Return::NotReady(obstacle, judged.reason.unwrap_or_default());
        }
        Verdict::Cancelled => return Return::Cancelled,
    };
    let mut outcome = Outcome::new(status);
    work.respond(&judged.response, &mut outcome);
    judged.context.into_iter().for_each(|(key, value)| outcome.set(key, value));
    outcome.fault = match ending {
        Ending::TurnLimit { .. } if status != Status::Success => Some(Fault::TurnLimit),
        Ending::Finished if judged.reason.is_some() => Some(Fault::NoVerdict),
        _ => None,
    };
    let reason = judged.reason.unwrap_or_else(|| format!("the agent said `STATUS: {status}`"));
    outcome.error = (status != Status::Success).then(|| reason.clone());
    match ending {
        Ending::CostCeiling => outcome.notice(NoticeKind::NodeCostLimitExceeded, reason),
        Ending::NoProgress => outcome.notice(NoticeKind::NodeNoProgressDetected, reason),
        Ending::Finished | Ending::TurnLimit { .. } | Ending::Loop { .. } => {
            work.writes.apply(&judged.response, &mut outcome)
        }
        _ => {}
    }
    // Passing tests do not make up for a broken `writes:` contract.
    if let Some(class) = outcome.updates.get_mut(TURN_BREACH_CLASS)
        && &**class == "verified_green"
        && outcome.status != Status::Success
    {
        *class = "operator_decision".into();
    }
    Return::Done(outcome)
}
