//! Reads a journal, whole or as it grows, and says what is wrong with it.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use dip_engine::Record;
use serde::Serialize;
use serde_json::Value;

use super::{VERSION, large, line};
use crate::Error;

#[derive(Clone, Debug, Default)]
pub struct Reader {
    /// Every record that can be read, one whose line was edited too.
    pub records: Vec<Record>,
    pub problems: Vec<Problem>,
    pub(super) consumed: u64,
    pub(super) last_hash: String,
    pub(super) large: large::Met,
    last_seq: u64,
    lines: usize,
    /// The last line could not be read, so the next cannot be held against it.
    is_adrift: bool,
    /// How many records come before the first damage.
    sound: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// Counts from 1.
    pub line: usize,
    pub kind: ProblemKind,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    /// The line is not the run's own. It is skipped, and nothing is lost.
    Injected,
    Edited,
    /// Lines before this one are gone.
    Removed,
    Malformed,
    /// Lines after this one are gone, which only [`Reader::expect`] can tell.
    Truncated,
}

impl Reader {
    /// Reads the lines that the file has gained since the last call. One with no newline yet is left for the next.
    pub fn catch_up(&mut self, path: &Path) -> Result<(), Error> {
        let mut bytes = Vec::new();
        let mut file = File::open(path).map_err(Error::at("open", path))?;
        file.seek(SeekFrom::Start(self.consumed)).map_err(Error::at("read", path))?;
        file.read_to_end(&mut bytes).map_err(Error::at("read", path))?;
        self.read(&bytes)
    }

    /// Fails only for a journal of a later format.
    pub fn read(&mut self, bytes: &[u8]) -> Result<(), Error> {
        for whole in bytes.split_inclusive(|&byte| byte == b'\n') {
            let Some(text) = whole.strip_suffix(b"\n") else { break };
            self.consumed += whole.len() as u64;
            self.lines += 1;
            match text.strip_prefix(line::MARK).map(|json| (json, serde_json::from_slice(json))) {
                None => self.report(ProblemKind::Injected, "it lacks the journal's mark"),
                Some((_, Err(_))) => {
                    self.is_adrift = true;
                    self.report(ProblemKind::Malformed, "it is not JSON");
                }
                Some((json, Ok(value))) => self.accept(json, value)?,
            }
        }
        Ok(())
    }

    /// The first problem that may have cost the run a record.
    pub fn damage(&self) -> Option<&Problem> {
        self.problems.iter().find(|problem| problem.kind != ProblemKind::Injected)
    }

    /// The records that no damage comes before.
    pub fn sound(&self) -> &[Record] {
        &self.records[..self.sound.unwrap_or(self.records.len())]
    }

    /// Says that the journal is known to have reached this record.
    pub fn expect(&mut self, seq: u64) {
        if self.last_seq < seq && !self.is_adrift {
            let detail = format!("it ends at record {}, and had reached {seq}", self.last_seq);
            self.report(ProblemKind::Truncated, detail);
        }
    }

    fn accept(&mut self, json: &[u8], value: Value) -> Result<(), Error> {
        let field = |name: &str| value[name].as_str().unwrap_or_default().to_owned();
        let (hash, previous, seq) =
            (field("hash"), field("prev"), value["seq"].as_u64().unwrap_or_default());
        let (is_sound, follows) = (hash == line::hash_of(json), previous == self.last_hash);
        if let Some(version) =
            value["version"].as_u64().filter(|&it| self.lines == 1 && it > VERSION.into())
        {
            return Err(Error::LaterJournal(version));
        }
        if seq <= self.last_seq || !(follows || is_sound) {
            self.report(ProblemKind::Injected, "it does not belong to the chain");
            return Ok(());
        }
        if !is_sound {
            self.report(ProblemKind::Edited, "it does not match its hash");
        } else if !follows && !self.is_adrift && seq == self.last_seq + 1 {
            self.sound.get_or_insert(self.records.len().saturating_sub(1));
            self.report(
                ProblemKind::Edited,
                "the line before it is not the one that it was written after",
            );
        } else if !follows && !self.is_adrift {
            self.report(
                ProblemKind::Removed,
                format!("record {seq} follows record {}", self.last_seq),
            );
        }
        // An edited `seq` must not make every later line look out of place.
        self.last_seq = if is_sound { seq } else { self.last_seq + 1 };
        (self.last_hash, self.is_adrift) = (hash, false);
        match self.large.decode(value) {
            Ok(record) => self.records.push(record),
            Err(detail) => self.report(ProblemKind::Malformed, detail),
        }
        Ok(())
    }

    fn report(&mut self, kind: ProblemKind, detail: impl Into<String>) {
        if kind != ProblemKind::Injected {
            self.sound.get_or_insert(self.records.len());
        }
        self.problems.push(Problem { line: self.lines, kind, detail: detail.into() });
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            ProblemKind::Injected => "was injected",
            ProblemKind::Edited => "shows an edit",
            ProblemKind::Removed => "comes after removed lines",
            ProblemKind::Malformed => "is malformed",
            ProblemKind::Truncated => "comes before removed lines",
        };
        write!(f, "line {} of the journal {what}: {}", self.line, self.detail)
    }
}
