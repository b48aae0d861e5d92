//! The answers to parked items, which wait here until the batch has a slot and an allowance for each.

use std::fs;
use std::path::{Path, PathBuf};

use dip_engine::{Answer, Id};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::disk::{read_json, write_json};

/// The endings of a file that the batch has yet to see, and of one whose item must wait its turn.
const NEW: &str = "new";
const QUEUED: &str = "queued";

#[derive(Clone, Debug)]
pub struct Answers(PathBuf);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Given {
    pub run_id: String,
    /// The gate's, so that a late answer cannot reach the next one.
    pub task: Id,
    pub answer: Answer,
    /// Why the batch that saw it could not go on with the item.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<String>,
}

impl Answers {
    pub(super) fn of(batch: &Path) -> Self {
        Self(batch.join("answers"))
    }

    pub fn give(&self, given: &Given) -> Result<(), Error> {
        fs::create_dir_all(&self.0).map_err(Error::at("create", &self.0))?;
        write_json(&self.path(&given.run_id, given.task, NEW), given)
    }

    /// The run and the task of each.
    pub fn gates(&self) -> Vec<(String, Id)> {
        let gate = |name: &str| {
            let (run_id, task) = name.split_once('.')?.0.split_once('-')?;
            Some((run_id.to_owned(), task.parse().ok()?))
        };
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut gates: Vec<_> = entries.filter_map(|it| gate(it.file_name().to_str()?)).collect();
        gates.sort();
        gates
    }

    pub fn get(&self, run_id: &str, task: Id) -> Option<Answer> {
        let read = |ending| read_json::<Given>(&self.path(run_id, task, ending)).ok();
        read(NEW).or_else(|| read(QUEUED)).map(|given| given.answer)
    }

    /// For its earliest gate that has one.
    pub fn first(&self, run_id: &str) -> Option<(Id, Answer)> {
        let mut own = self.gates().into_iter().filter(|(run, _)| run == run_id);
        own.find_map(|(_, task)| Some((task, self.get(run_id, task)?)))
    }

    pub fn is_new(&self, run_id: &str, task: Id) -> bool {
        self.path(run_id, task, NEW).exists()
    }

    /// Tells whoever gave it not to wait, and of any `obstacle` besides the want of a slot.
    pub fn queue(&self, run_id: &str, task: Id, obstacle: Option<String>) {
        let new = self.path(run_id, task, NEW);
        if obstacle.is_some()
            && let Ok(given) = read_json::<Given>(&new)
        {
            let _ = write_json(&new, &Given { obstacle, ..given });
        }
        let _ = fs::rename(new, self.path(run_id, task, QUEUED));
    }

    pub fn obstacle(&self, run_id: &str, task: Id) -> Option<String> {
        read_json::<Given>(&self.path(run_id, task, QUEUED)).ok()?.obstacle
    }

    /// Its gate is no longer open.
    pub fn remove(&self, run_id: &str, task: Id) {
        for ending in [NEW, QUEUED] {
            let _ = fs::remove_file(self.path(run_id, task, ending));
        }
    }

    fn path(&self, run_id: &str, task: Id, ending: &str) -> PathBuf {
        self.0.join(format!("{run_id}-{task}.{ending}"))
    }
}
