//! What is said when a batch stops, and when its monitors fail.

use std::collections::BTreeSet;
use std::path::Path;

use dip_exec::Environment;
use dip_history::batch::BatchSummary;
use serde_json::json;

use crate::{Error, Notifier, Occasion};

/// Tells the `--notify` command that a batch has stopped. Gives what went wrong with that.
pub async fn tell(
    command: Option<&str>,
    directory: &Path,
    environment: &Environment,
    summary: &BatchSummary,
) -> Vec<Error> {
    let (id, status) = (&summary.batch_id, summary.status);
    let text = format!("{}: batch {id} is {status}: {}", summary.workflow, summary.counts);
    let occasion = if status.is_over() { Occasion::Ended } else { Occasion::Paused };
    let notifier = Notifier::start(command, directory, environment);
    notifier.send(occasion, text, json!({ "batch_id": id, "summary": summary }));
    notifier.finish().await
}

/// What has been warned of. A monitor that is broken fails in the same way for every item.
#[derive(Default)]
pub struct Warned(BTreeSet<String>);

impl Warned {
    pub fn news(&mut self, failures: Vec<Error>) -> Vec<String> {
        let texts = failures.iter().map(ToString::to_string);
        texts.filter(|text| self.0.insert(text.clone())).collect()
    }
}
