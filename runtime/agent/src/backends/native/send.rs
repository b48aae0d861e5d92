//! One request to the model, with a record of each attempt that may be billed.

use dip_llm::{Error, Event, Outcome, Reply, Request, Target};

use crate::session::Log;
use crate::{Ending, Progress, Record};

/// Takes out of `targets` each one that is given up, so that the session does not try it again.
pub async fn send(
    log: &Log<'_>,
    request: &Request,
    targets: &mut Vec<Target>,
) -> Result<Result<Reply, Error>, Ending> {
    let mut on_event = |event| {
        if matches!(event, Event::Failover { .. }) && targets.len() > 1 {
            targets.remove(0);
        }
        log.host.progress(Progress::Model(event));
    };
    let mut completion = log.client.start(request);
    while let Some(outcome) = log.cancel.run_until_cancelled(completion.next(&mut on_event)).await {
        match outcome {
            Ok(Outcome::Reply(reply)) => return Ok(Ok(reply)),
            Ok(Outcome::Charged(charge)) => log.append(Record::Charged(charge)).await,
            Err(error) => return Ok(Err(error)),
        }
        if log.is_over_cost() {
            return Err(Ending::CostCeiling);
        }
    }
    if let Some(charge) = completion.abandon() {
        log.append(Record::Charged(charge)).await;
    }
    Err(Ending::Cancelled)
}
