//! The `--notify` command and the exporter of spans, for one run or for all the items of a batch.
//!
//! A run only adds to their queues. Whoever started them waits for them, once, when all the work is over.

use std::path::Path;

use dip_exec::Environment;

use crate::notify::EventQueue;
use crate::telemetry::{Collector, Export, SpanQueue};
use crate::{Error, Notifier};

pub struct Monitors {
    notifiers: Vec<Notifier>,
    export: Option<Export>,
}

/// Where a run leaves its events and its spans.
pub struct MonitorQueues {
    pub(crate) events: EventQueue,
    pub(crate) spans: Option<SpanQueue>,
}

impl Monitors {
    /// The command runs for up to `at_once` runs at a time.
    pub fn start(
        command: Option<&str>,
        directory: &Path,
        environment: &Environment,
        at_once: usize,
        warnings: &mut Vec<String>,
    ) -> Self {
        let collector = Collector::of(environment).unwrap_or_else(|error| {
            warnings.push(format!("no spans are exported, as {error}"));
            None
        });
        let notifiers =
            (0..at_once.max(1)).map(|_| Notifier::start(command, directory, environment));
        Self { notifiers: notifiers.collect(), export: collector.map(Export::start) }
    }

    /// One `position` always gets the same notifier, so that a run's events stay in order across its resumes.
    pub fn queues(&self, position: usize) -> MonitorQueues {
        MonitorQueues {
            events: self.notifiers[position % self.notifiers.len()].queue(),
            spans: self.export.as_ref().map(Export::queue),
        }
    }

    pub fn is_notifying(&self) -> bool {
        self.notifiers.iter().any(Notifier::is_busy)
    }

    /// Those since the last call.
    pub fn take_failures(&mut self) -> Vec<Error> {
        let lost = self.export.as_ref().and_then(Export::take_loss).map(Error::NotExported);
        self.notifiers.iter_mut().flat_map(Notifier::take_failures).chain(lost).collect()
    }

    /// Waits for what is queued. Gives the failures that have not been taken.
    pub async fn finish(self) -> Vec<Error> {
        let notified = async {
            let mut failures = Vec::new();
            for notifier in self.notifiers {
                failures.extend(notifier.finish().await);
            }
            failures
        };
        let exported = async { self.export?.finish().await };
        let (untold, lost) = tokio::join!(notified, exported);
        untold.into_iter().chain(lost.map(Error::NotExported)).collect()
    }
}
