//! Who hears of a run without watching it: the `--notify` command and a collector of spans.

use dip_exec::{Environment, Secrets};
use dip_history::Manifest;

use crate::monitors::Monitors;
use crate::notify::RunEvents;
use crate::telemetry::Tracing;
use crate::{Ended, Error, MonitorQueues};

pub struct Outsiders {
    pub events: RunEvents,
    /// `None` if they are its batch's.
    own: Option<Monitors>,
}

impl Outsiders {
    /// The driver is to feed the [`Tracing`].
    pub fn open(
        manifest: &Manifest,
        environment: &Environment,
        secrets: &Secrets,
        pauses_quietly: bool,
        shared: Option<MonitorQueues>,
        warnings: &mut Vec<String>,
    ) -> (Self, Option<Tracing>) {
        let mut own = None;
        let queues = shared.unwrap_or_else(|| {
            let command = manifest.options.notify.as_deref();
            let monitors = Monitors::start(command, manifest.home(), environment, 1, warnings);
            own.insert(monitors).queues(0)
        });
        let events =
            RunEvents::new(queues.events, manifest.clone(), secrets.clone(), pauses_quietly);
        (Self { events, own }, queues.spans.map(|queue| Tracing::new(queue, &manifest.id)))
    }

    /// Whatever they miss is a warning, and never changes how the run ended.
    pub async fn tell(self, driven: &mut Result<Ended, Error>, goes_on_elsewhere: bool) {
        if !goes_on_elsewhere {
            self.events.stopped(driven);
        }
        let Some(monitors) = self.own else { return };
        let missed = monitors.finish().await;
        if let Ok(ended) = driven {
            ended.unwritten.extend(missed);
        }
    }
}
