//! Runs an agent node as a session, and keeps the session's records in the journal.

mod config;

use dip_agent::{Config, Host, Record, Session, StatusRule, Verdict};
use dip_engine::lineage::{EdgeStatus, Fingerprint};
use dip_engine::{AgentWork, Outcome, Progress, Return, Spend, Status};
use dip_llm::{Target, Usage};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

pub use config::{problems, target};

use crate::{Job, Update};

pub async fn run(job: &Job, work: &AgentWork) -> Result<Return, String> {
    let config = config::of(job, work).await?;
    let past = job.past.iter().map(|detail| serde_json::from_value(detail.clone()));
    let past: Vec<Record> =
        past.collect::<Result<_, _>>().map_err(|error| format!("its stored turns: {error}"))?;
    let host = Journaling { job, work, config: &config, children: children_in(&past).into() };
    job.site.control.listen(&job.task);

    // A continued session goes on with the prompt that it was first given.
    let brief = past.iter().find_map(|record| match record {
        Record::Opened { prompt, .. } => Some(prompt.clone()),
        _ => None,
    });
    host.start(String::new(), brief.unwrap_or_else(|| config.opening()), &config.target).await;
    let session =
        Session { config: &config, client: &job.site.client, host: &host, cancel: &job.cancel };
    let report = session.run(past).await;

    let rule = match (work.settings.auto_status, work.settings.goal_gate) {
        (false, _) => StatusRule::Ignore,
        (true, false) => StatusRule::Read,
        (true, true) => StatusRule::Require,
    };
    Ok(returned(work, &report.ending, dip_agent::Outcome::of(&report, &config, rule)))
}

pub fn spend(usage: Usage, cost_usd: f64) -> Spend {
    Spend {
        input_tokens: usage.input,
        output_tokens: usage.output,
        cache_read_tokens: usage.cache_read,
        cache_write_tokens: usage.cache_write,
        cost_usd,
    }
}

fn returned(work: &AgentWork, ending: &dip_agent::Ending, judged: dip_agent::Outcome) -> Return {
    use dip_agent::Ending;
    let status = match judged.verdict {
        Verdict::Success => Status::Success,
        Verdict::Fail => Status::Fail,
        Verdict::Retry => Status::Retry,
        Verdict::Fatal => return Return::Fatal(judged.reason.unwrap_or_default()),
        Verdict::Pause => return Return::Paused(judged.reason.unwrap_or_default()),
        Verdict::Cancelled => return Return::Cancelled,
    };
    let mut outcome = Outcome::new(status);
    work.respond(&judged.response, &mut outcome);
    judged.context.into_iter().for_each(|(key, value)| outcome.set(key, value));
    judged.warning.into_iter().for_each(|warning| outcome.notice("auto_status_missing", warning));
    let reason = judged.reason.unwrap_or_else(|| format!("the agent said `STATUS: {status}`"));
    outcome.error = (status != Status::Success).then(|| reason.clone());
    match ending {
        Ending::CostCeiling => outcome.notice("node_cost_limit_exceeded", reason),
        Ending::NoProgress => outcome.notice("node_no_progress_detected", reason),
        Ending::Finished | Ending::TurnLimit { .. } | Ending::Loop => {
            work.writes.apply(&judged.response, &mut outcome)
        }
        _ => {}
    }
    Return::Done(outcome)
}

/// How many children have ended, which names the one that is running.
fn children_in(records: &[Record]) -> usize {
    records.iter().filter(|record| matches!(record, Record::ChildEnded { .. })).count()
}

struct Journaling<'a> {
    job: &'a Job,
    work: &'a AgentWork,
    config: &'a Config,
    children: std::sync::atomic::AtomicUsize,
}

impl Journaling<'_> {
    async fn start(&self, session: String, brief: String, target: &Target) {
        let site = &self.job.site;
        let (provider, model) = site.client.catalog().resolve(&target.provider, &target.model);
        let overridden =
            site.manifest.options.model.as_ref().map(|_| dip_ir::ModelSource::Override);
        let fingerprint = Box::new(Fingerprint {
            backend: config::backend(&self.work.settings, &site.manifest.options),
            provider: provider.to_owned(),
            model: model.to_owned(),
            reasoning_effort: self.work.settings.reasoning_effort,
            resolved_at: jiff::Timestamp::now(),
            routing_key: overridden.unwrap_or(self.work.settings.model_source),
        });
        let parent = (!session.is_empty()).then(String::new);
        self.job
            .record(Progress::SessionStarted { session, parent, brief: brief.into(), fingerprint })
            .await;
    }

    async fn keep(&self, record: Record) {
        use std::sync::atomic::Ordering::Relaxed;
        let child = format!("child-{}", self.children.load(Relaxed) + 1);
        let (session, own) = match &record {
            Record::Child { record } => (child.clone(), &**record),
            record => (String::new(), record),
        };
        let model = record.spend().map(|_| match own {
            Record::Reply(reply) => reply.target.to_string(),
            _ => self.config.target.to_string(),
        });
        let spend = record.spend().map(|it| spend(it.usage, it.cost_usd)).unwrap_or_default();
        self.job
            .record(Progress::Worked { session, model, spend, detail: serde_json::json!(record) })
            .await;
        match record {
            Record::ChildStarted { brief, target } => self.start(child, brief, &target).await,
            Record::ChildEnded { succeeded, summary } => {
                self.children.fetch_add(1, Relaxed);
                let status = if succeeded { EdgeStatus::Completed } else { EdgeStatus::Failed };
                self.job.record(Progress::SessionEnded { session: child, status, summary }).await;
            }
            _ => {}
        }
    }
}

impl Host for Journaling<'_> {
    fn record(&self, record: Record) -> BoxFuture<'_, ()> {
        self.keep(record).boxed()
    }

    fn progress(&self, progress: dip_agent::Progress) {
        let task = &self.job.task;
        match progress {
            dip_agent::Progress::Warning(message)
            | dip_agent::Progress::Model(dip_llm::Event::Warning { message }) => {
                self.job.warn(message);
            }
            progress => self.job.site.control.publish(Update::Live {
                task: task.id,
                node: task.node.clone(),
                progress,
            }),
        }
    }

    fn steering(&self) -> Vec<String> {
        self.job.site.control.steering(self.job.task.id)
    }
}
