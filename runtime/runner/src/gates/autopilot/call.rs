//! One request of the autopilot's, with every attempt that may be billed in the journal.

use dip_engine::{Detail, Progress, Spend};
use dip_llm::{Charge, Completion, Error, Outcome, Reply, Request};
use futures_util::FutureExt;
use serde_json::json;

use crate::Job;
use crate::handlers::agent;

/// A gate that is cancelled or times out drops its future, so the last charge is made on drop.
struct UnderWay<'a> {
    job: &'a Job,
    completion: Completion<'a>,
}

pub async fn call(job: &Job, request: &Request) -> Result<String, Error> {
    let mut under_way = UnderWay { job, completion: job.context.client.start(request) };
    let mut on_event = |event| agent::announce(job, &event);
    loop {
        if job.cancel.is_cancelled() {
            return std::future::pending().await;
        }
        match under_way.completion.next(&mut on_event).await? {
            Outcome::Charged(charge) => record_lost(job, charge).await,
            Outcome::Reply(reply) => {
                let text = job.context.secrets.redact(reply.text());
                let Reply { target, usage, cost_usd, estimated, .. } = reply;
                let detail = Detail::Autopilot { reply: text.clone() };
                record(job, Charge { target, usage, cost_usd, estimated }, detail).await;
                return Ok(text);
            }
        }
    }
}

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        if let Some(charge) = self.completion.abandon() {
            // The first poll sends the record. Only the wait for the disk is given up.
            record_lost(self.job, charge).now_or_never();
        }
    }
}

async fn record_lost(job: &Job, charge: Charge) {
    let detail = Detail::Own(json!(dip_agent::Record::Charged(charge.clone())));
    record(job, charge, detail).await;
}

async fn record(job: &Job, charge: Charge, detail: Detail) {
    let Charge { target, usage, cost_usd, estimated } = charge;
    let spend = Spend { estimated, ..agent::spend(usage, cost_usd.unwrap_or_default()) };
    let (session, model) = (String::new(), Some(target.to_string()));
    job.record(Progress::Worked { session, model, spend, detail }).await;
}
