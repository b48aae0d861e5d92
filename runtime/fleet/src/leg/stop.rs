//! Stops a run in its log alone, where no runner is there to write that in its journal. A resume takes it up.

use anyhow::Result;
use dip_history::batch::{ItemSummary, Stage};

use crate::batch;
use crate::inbox::{Inbox, Order};
use crate::log::{Ending, Log};

/// Stops a run that has been cancelled while it waits, for a person or for a worker. No leg may be driving it.
pub async fn end_wait(inbox: &Inbox, log: &mut Log) -> Result<()> {
    let ending = log.state.ending.clone();
    if inbox.cancellation().is_some() && ending.as_ref().is_none_or(Ending::waits) {
        record(&inbox.order, ending, "it was cancelled while it waited".to_owned(), log).await?;
    }
    Ok(())
}

/// The run is as it was `before`, but for why it has stopped.
pub async fn record(
    order: &Order,
    before: Option<Ending>,
    why: String,
    log: &mut Log,
) -> Result<()> {
    let summary = ItemSummary {
        message: Some(dip_history::text::glimpse(&why, 200)),
        models: before.map(|ending| ending.summary.models).unwrap_or_default(),
        ..batch::unended(order, log, Stage::Stopped)
    };
    let ending = Ending { summary, refusal: Some(why), ..Ending::default() };
    log.amend(|state| state.ending = Some(ending)).await
}
