//! Carries a session's records to the journal and the ledger, and its progress to whoever watches.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use dip_agent::{Config, Host, Record};
use dip_engine::lineage::{EdgeStatus, Fingerprint};
use dip_engine::{AgentWork, NoticeKind, Progress, Spend};
use dip_ir::ModelSource;
use dip_llm::{Charge, Event, Reply, Target};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::{announce, spend};
use crate::{Job, Update};

const DEGRADED: &str =
    "this system has no Landlock, so commands can write outside `writable_paths`";

pub struct Journaling<'a> {
    job: &'a Job,
    work: &'a AgentWork,
    config: &'a Config,
    /// Names the child that is running, with the same name after a resume.
    ended_children: AtomicUsize,
}

impl<'a> Journaling<'a> {
    pub fn new(job: &'a Job, work: &'a AgentWork, config: &'a Config, past: &[Record]) -> Self {
        let ended = past.iter().filter(|record| matches!(record, Record::ChildEnded { .. }));
        Self { job, work, config, ended_children: ended.count().into() }
    }

    /// Opens the lineage edge to a child, or to the node's own session.
    pub async fn start(&self, child: Option<String>, brief: String, target: &Target) {
        let (context, agent) = (&self.job.context, &self.work.settings);
        let options = &context.manifest.options;
        let fingerprint = Box::new(Fingerprint {
            backend: self.config.backend,
            provider: target.provider.clone(),
            model: target.model.clone(),
            reasoning_effort: agent.reasoning_effort,
            resolved_at: jiff::Timestamp::now(),
            routing_key: if options.model.is_some() {
                ModelSource::Override
            } else {
                agent.model_source
            },
        });
        let (parent, session) = (child.is_some().then(String::new), child.unwrap_or_default());
        self.job
            .record(Progress::SessionStarted { session, parent, brief: brief.into(), fingerprint })
            .await;
    }

    async fn keep(&self, record: Record) {
        let child = format!("child-{}", self.ended_children.load(Relaxed) + 1);
        let (session, own) = match &record {
            Record::Child { record } => (child.clone(), &**record),
            record => (String::new(), record),
        };
        let target = match own {
            Record::Reply(Reply { target, .. }) | Record::Charged(Charge { target, .. }) => target,
            _ => &self.config.target,
        };
        let spent = own.spend().map(|it| Spend {
            estimated: it.estimated,
            overcounted_input_tokens: it.overcounted_input,
            ..spend(it.usage, it.cost_usd)
        });
        let (model, spend) = (spent.map(|_| target.to_string()), spent.unwrap_or_default());
        self.job
            .record(Progress::Worked {
                session,
                model,
                spend,
                detail: super::wording::detail(&record, self.work, &self.job.context.manifest.id),
            })
            .await;
        if record.may_have_changed_files() {
            self.job.snapshot().await;
        }
        match record {
            Record::JailDegraded => self.job.notice(NoticeKind::JailDegraded, DEGRADED),
            Record::ChildStarted { brief, target } => self.start(Some(child), brief, &target).await,
            Record::ChildEnded { succeeded, summary } => {
                self.ended_children.fetch_add(1, Relaxed);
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
        use dip_agent::Progress::{Model, Warning};
        let job = self.job;
        match &progress {
            Warning(message) | Model(Event::Warning { message }) => return job.warn(message),
            Model(event) => announce(job, event),
            _ => {}
        }
        job.context.control.publish(Update::Live {
            task: job.task.id,
            node: job.task.node.clone(),
            progress,
        });
    }

    fn steering(&self) -> Vec<String> {
        self.job.context.control.steering(self.job.task.id)
    }
}
