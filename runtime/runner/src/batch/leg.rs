//! Drives one item's run for as long as it has work that needs no person and no more money.

use std::sync::mpsc::{Receiver, Sender};

use dip_check::Compiled;
use dip_engine::{Actor, Event, Spend};
use dip_history::batch::{Answers, StoredBatch};
use dip_ir::{NodeKind, Text};
use tokio::runtime::Handle;

use crate::{Control, Error, Launch, Run, Update};

pub struct Leg {
    pub index: usize,
    pub run_id: String,
    pub batch: StoredBatch,
    pub compiled: Compiled,
    pub launch: Launch,
    pub reports: Sender<(usize, Report)>,
}

pub enum Report {
    Opened(Control),
    Reached(Text),
    Spent(Spend),
    /// The last. It has what was left undone, or why the run could not go on.
    Stopped(Result<Vec<Error>, Error>),
}

impl Leg {
    /// It blocks, as a run's start and its journal do, so each leg has a thread.
    pub fn drive(self, runtime: &Handle) -> Result<Vec<Error>, Error> {
        let Self { index, run_id, batch, compiled, launch, reports } = self;
        let (store, answers) = (&batch.store, batch.answers());
        let run = runtime.block_on(async {
            match store.has_run(&run_id) {
                true => Run::resume(store.open(&run_id)?, None, launch).await,
                false => {
                    Run::begin(store, compiled, batch.manifest.directory.clone(), launch).await
                }
            }
        })?;
        let control = run.control();
        let updates = control.watch();
        let report = move |report| _ = reports.send((index, report));
        report(Report::Opened(control.clone()));
        let attendant =
            std::thread::spawn(move || attend(&control, &updates, &answers, &run_id, report));
        let ended = runtime.block_on(run.drive());
        let _ = attendant.join();
        Ok(ended?.unwritten)
    }
}

fn attend(
    control: &Control,
    updates: &Receiver<Update>,
    answers: &Answers,
    run_id: &str,
    report: impl Fn(Report),
) {
    for update in updates.iter().take_while(|update| !matches!(update, Update::Closed)) {
        match update {
            Update::Asked { task, .. } => {
                let is_answered =
                    answers.get(run_id, task).is_some_and(|it| control.answer(task, &it).is_ok());
                if !is_answered {
                    control.leave(task);
                }
            }
            Update::Record(record) => match &record.event {
                Event::NodeStarted { node, kind, .. } if *kind != NodeKind::Conditional => {
                    report(Report::Reached(node.clone()));
                }
                Event::Worked { spend, .. } if *spend != Spend::default() => {
                    report(Report::Spent(*spend));
                }
                Event::NodeFinished(finish) if finish.outcome.actor == Actor::Human => {
                    answers.remove(run_id, finish.task);
                }
                _ => {}
            },
            _ => {}
        }
    }
}
