//! Who hears of a run without watching it: the `--notify` command and a collector of spans.

use dip_exec::{Environment, Secrets};
use dip_history::Manifest;

use crate::notify::RunEvents;
use crate::telemetry::{self, Collector, Export, Tracing};
use crate::{Ended, Error, Notifier};

pub struct Outsiders {
    pub events: RunEvents,
    notifier: Notifier,
    export: Option<Export>,
}

impl Outsiders {
    /// The driver is to feed the [`Tracing`].
    pub fn open(
        manifest: &Manifest,
        environment: &Environment,
        secrets: &Secrets,
        pauses_quietly: bool,
        warnings: &mut Vec<String>,
    ) -> (Self, Option<Tracing>) {
        let command = manifest.options.notify.as_deref();
        let notifier = Notifier::start(command, manifest.home(), environment);
        let events = RunEvents::new(&notifier, manifest.clone(), secrets.clone(), pauses_quietly);
        let collector = Collector::of(environment).unwrap_or_else(|error| {
            warnings.push(format!("no spans are exported, as {error}"));
            None
        });
        let (tracing, export) = collector.map(|it| telemetry::start(it, &manifest.id)).unzip();
        (Self { events, notifier, export }, tracing)
    }

    /// Whatever they miss is a warning, and never changes how the run ended.
    pub async fn tell(self, driven: &mut Result<Ended, Error>, goes_on_elsewhere: bool) {
        if !goes_on_elsewhere {
            self.events.stopped(driven);
        }
        let exported = async { self.export?.finish().await };
        let (untold, lost) = tokio::join!(self.notifier.finish(), exported);
        if let Ok(ended) = driven {
            ended.unwritten.extend(untold.into_iter().chain(lost.map(Error::NotExported)));
        }
    }
}
