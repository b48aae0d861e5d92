//! A stored run, read and checked, and the list of them all.

use std::path::{Path, PathBuf};

use dip_engine::{Millis, Question, Record, Spend, timestamp};
use dip_ir::Text;
use jiff::Timestamp;
use serde::Serialize;

use crate::journal::Reader;
use crate::view::{Summary, View, Visit, with_question};
use crate::{Error, Member, Origin, Store, StoredRun};

pub struct History {
    pub run: StoredRun,
    pub journal: Reader,
    pub view: View,
    pub is_live: bool,
}

/// One line of the list of runs. All but the id and the status are unknown if its files cannot be read.
#[derive(Debug, Default, Serialize)]
pub struct Listed {
    pub run_id: String,
    /// As in a [`Summary`], or `unreadable`.
    pub status: String,
    pub workflow: Option<String>,
    pub directory: Option<PathBuf>,
    pub started_at: Option<Timestamp>,
    pub elapsed_ms: Option<Millis>,
    pub spend: Option<Spend>,
    /// Where it stopped, or where it is.
    pub node: Option<Text>,
    /// The gates that wait for a person.
    pub waiting: Vec<Text>,
    /// When the first of them times out.
    pub deadline: Option<Timestamp>,
    pub origin: Option<Origin>,
    /// The batch that it is an item of, and its id there.
    pub batch: Option<Member>,
    /// The first thing that is wrong with its files.
    pub problem: Option<String>,
}

impl History {
    /// With every visit.
    pub fn of(run: StoredRun) -> Result<Self, Error> {
        Self::observed(run, |_, _| {})
    }

    /// With only the latest visit to each node. Its cost does not grow with the run.
    pub fn recent(run: StoredRun) -> Result<Self, Error> {
        // In this order, a run that ends meanwhile is not taken for a crashed one.
        let (was_live, (view, journal)) = (run.is_live(), run.recent()?);
        Ok(Self { run, journal, is_live: was_live && view.end.is_none(), view })
    }

    /// `observer` sees each record once the view has taken it in.
    pub(crate) fn observed(
        run: StoredRun,
        mut observer: impl FnMut(&View, &Record),
    ) -> Result<Self, Error> {
        let (was_live, mut view) = (run.is_live(), View::default());
        let journal = run.checked(|record| {
            view.apply(&record);
            observer(&view, &record);
        })?;
        Ok(Self { run, journal, is_live: was_live && view.end.is_none(), view })
    }

    pub fn summary(&self) -> Summary<'_> {
        let mut summary = Summary::of(&self.run.manifest, &self.view, self.is_live);
        // Its end may be among the records that were lost.
        if self.view.end.is_none() && !self.is_live && self.journal.damage().is_some() {
            summary.status = "damaged".to_owned();
        }
        summary
    }

    /// The gates at which the run waits for a person, be it live or parked.
    pub fn waiting_gates(&self) -> Vec<(&Visit, &Question)> {
        match (self.is_live, self.run.manifest.options.stand_in) {
            (true, None) => self.view.running().filter_map(with_question).collect(),
            (true, Some(_)) => Vec::new(),
            (false, _) if self.run.manifest.is_stopped => Vec::new(),
            (false, _) => {
                self.view.parked_gates().filter(|(it, _)| !self.is_answered(it)).collect()
            }
        }
    }

    /// Its batch has an answer to this gate, and has yet to go on with the run.
    pub fn is_answered(&self, gate: &Visit) -> bool {
        self.run.answers().is_some_and(|it| it.get(&self.run.manifest.id, gate.task).is_some())
    }

    /// A visit that a crash cut off is `stopped`.
    pub fn status_of(&self, visit: &Visit) -> &'static str {
        if visit.is_running() && !self.is_live { "stopped" } else { visit.status() }
    }

    pub fn elapsed(&self, visit: &Visit) -> Millis {
        visit.elapsed(if self.is_live { crate::now() } else { self.view.clock.at })
    }
}

impl Store {
    /// The latest `most` runs of `directory`, or of everywhere, and how many more there are.
    ///
    /// A run whose manifest cannot be read may be anyone's, so those come after them in every list.
    pub fn list(&self, directory: Option<&Path>, most: usize) -> (Vec<Listed>, usize) {
        self.list_of(self.runs_of(directory), most)
    }

    /// As [`Self::list`], without the items of batches.
    pub fn list_single(&self, directory: Option<&Path>, most: usize) -> (Vec<Listed>, usize) {
        self.list_of(self.outside_batches(self.runs_of(directory)), most)
    }

    fn runs_of(&self, directory: Option<&Path>) -> Vec<StoredRun> {
        directory.map_or_else(|| self.runs(), |directory| self.runs_in(directory))
    }

    fn list_of(&self, runs: Vec<StoredRun>, most: usize) -> (Vec<Listed>, usize) {
        let unreadable = (self.ids().into_iter())
            .filter_map(|id| self.open(&id).err().map(|error| Listed::unreadable(id, &error)));
        let more = runs.len().saturating_sub(most);
        (runs.into_iter().take(most).map(Listed::of).chain(unreadable).collect(), more)
    }

    /// As [`Self::list`], of the runs that wait for a person.
    pub fn list_waiting(&self, directory: Option<&Path>, most: usize) -> (Vec<Listed>, usize) {
        let (mut runs, _) = self.list(directory, usize::MAX);
        runs.retain(|run| !run.waiting.is_empty());
        let more = runs.split_off(most.min(runs.len())).len();
        (runs, more)
    }
}

impl Listed {
    fn of(run: StoredRun) -> Self {
        let manifest = run.manifest.clone();
        let known = History::recent(run).map(|history| {
            let (summary, view) = (history.summary(), &history.view);
            let at = view.culprit().or(view.running().last()).map(|visit| &visit.node);
            let gates = history.waiting_gates();
            Self {
                waiting: gates.iter().map(|(visit, _)| visit.node.clone()).collect(),
                deadline: gates.iter().filter_map(|(_, it)| it.deadline).min().map(timestamp),
                elapsed_ms: Some(summary.elapsed_ms),
                spend: Some(summary.spend),
                node: at.or(summary.halt.map(|halt| &halt.node)).cloned(),
                problem: history.journal.problems.first().map(ToString::to_string),
                status: summary.status,
                ..Self::default()
            }
        });
        Self {
            run_id: manifest.id.clone(),
            workflow: Some(manifest.workflow),
            directory: Some(manifest.directory),
            started_at: Some(manifest.started_at),
            origin: manifest.origin,
            batch: manifest.batch,
            ..known.unwrap_or_else(|error| Self::unreadable(manifest.id, &error))
        }
    }

    fn unreadable(run_id: String, error: &Error) -> Self {
        let problem = Some(error.to_string());
        Self { run_id, status: "unreadable".to_owned(), problem, ..Self::default() }
    }
}
