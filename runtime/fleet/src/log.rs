//! `runs/ID/N`: what workers have done of a run. Each entry is a line of JSON, and then the bytes that it refers to.
//!
//! An entry is created only if its number is free. A leg begins by adding one with its [`Epoch`], so the leg before
//! it, should that still be alive somewhere, finds its next number taken.

use anyhow::{Context, Result};
use dip_engine::{Id, Millis, Spend};
use dip_history::batch::{ItemSummary, Stage};
use serde::{Deserialize, Serialize};

use crate::bucket::{Bucket, numbered};

/// How far a reader or a writer has got.
pub struct Log {
    bucket: Bucket,
    id: String,
    length: usize,
    /// That of the last entry.
    pub state: State,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Entry {
    pub state: State,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<Write>,
    #[serde(skip)]
    pub data: Vec<u8>,
}

/// All that must be known of a run to tell what to do with it. Each entry repeats it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub epoch: Epoch,
    /// The worker's host and process.
    pub worker: String,
    /// How many legs in a row have begun and finished no step.
    pub stalls: u32,
    /// The number of the resume that the leg works under, and of the last message that it has passed on to an agent.
    pub terms: usize,
    pub steered: usize,
    pub spend: Spend,
    /// What `dip run` would have printed.
    pub warnings: Vec<String>,
    /// `None` while a leg is under way, and after one has died.
    pub ending: Option<Ending>,
}

/// A later one outranks an earlier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Epoch {
    pub leg: u32,
    pub attempt: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ending {
    pub summary: ItemSummary,
    /// The tasks that wait for a person.
    pub gates: Vec<Id>,
    /// The run cannot be resumed.
    pub is_final: bool,
    /// It needs no person to go on: its worker was stopping, or it has used its allowance.
    pub goes_on: bool,
    /// Why it has stopped, if its journal does not say: a worker could not go on with it, or it was cancelled
    /// between legs.
    pub refusal: Option<String>,
}

/// A change to one of the run's files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Write {
    pub path: String,
    /// At 0, the file begins again.
    pub at: u64,
    /// `None` deletes the file.
    pub bytes: Option<std::ops::Range<usize>>,
    /// The pack that those are in, if they are not in the entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pack: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("another worker has taken the run over")]
pub struct Fenced;

impl Log {
    /// Before its first entry.
    pub fn of(bucket: &Bucket, id: &str) -> Self {
        Self { bucket: bucket.clone(), id: id.to_owned(), length: 0, state: State::default() }
    }

    pub fn length(&self) -> usize {
        self.length
    }

    /// Gives the entries that it has gained.
    pub async fn catch_up(&mut self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for object in self.bucket.sequence(&self.folder(), self.length).await? {
            let end = object.iter().position(|&byte| byte == b'\n').unwrap_or(object.len());
            let number = self.length + entries.len();
            let entry: Entry = crate::decode(&object[..end])
                .with_context(|| format!("cannot read entry {number} of run {}", self.id))?;
            entries
                .push(Entry { data: object.get(end + 1..).unwrap_or_default().to_vec(), ..entry });
        }
        if let Some(last) = entries.last() {
            (self.length, self.state) = (self.length + entries.len(), last.state.clone());
        }
        Ok(entries)
    }

    /// Fails with [`Fenced`] if anyone else has added an entry since this last read or wrote one.
    pub async fn append(&mut self, entry: Entry) -> Result<()> {
        let object = [&crate::encode(&entry)?[..], b"\n", &entry.data].concat();
        if !self.bucket.create(&numbered(&self.folder(), self.length), object).await? {
            return Err(Fenced.into());
        }
        (self.length, self.state) = (self.length + 1, entry.state);
        Ok(())
    }

    /// Adds an entry that changes no file.
    pub async fn amend(&mut self, change: impl FnOnce(&mut State)) -> Result<()> {
        let mut state = self.state.clone();
        change(&mut state);
        self.append(Entry { state, ..Entry::default() }).await
    }

    /// From now on it waits out an outage of the store.
    pub fn write_to(&mut self, bucket: Bucket) {
        self.bucket = bucket;
    }

    fn folder(&self) -> String {
        format!("runs/{}", self.id)
    }
}

impl Ending {
    /// Whether the run needs only an answer or a worker, and no resume.
    pub fn waits(&self) -> bool {
        self.goes_on || self.summary.stage == Stage::Waiting
    }

    /// When the run goes on by itself, as a gate times out.
    pub fn deadline(&self) -> Option<Millis> {
        self.summary.deadline.filter(|_| self.summary.stage == Stage::Waiting)
    }
}
