//! Reads a journal, a line at a time and as it grows, and says what is wrong with it.

use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use dip_engine::{Event, Record, RunEnd};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{VERSION, large, line};
use crate::Error;

#[derive(Clone, Debug, Default)]
pub struct Reader {
    /// Every record that can be read, one whose line was edited too. Only [`Reader::catch_up`] keeps them.
    pub records: Vec<Record>,
    pub problems: Vec<Problem>,
    pub(super) position: Position,
    large: large::Met,
    end: Option<RunEnd>,
    count: usize,
    /// The last line could not be read, so the next cannot be held against it.
    is_adrift: bool,
    /// How many records come before the first damage.
    sound: Option<usize>,
}

/// The end of a whole line.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Position {
    pub bytes: u64,
    pub lines: usize,
    pub hash: String,
    pub seq: u64,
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
    /// Hands over the records that the file has gained since the last call. A line with no newline yet is left for the next.
    pub fn stream(&mut self, path: &Path, mut each: impl FnMut(Record)) -> Result<(), Error> {
        let failed = Error::at("read", path);
        let mut file =
            BufReader::with_capacity(1 << 16, File::open(path).map_err(Error::at("open", path))?);
        file.seek(SeekFrom::Start(self.position.bytes)).map_err(&failed)?;
        let mut text = Vec::new();
        while file.read_until(b'\n', &mut text).map_err(&failed)? > 0 && text.pop() == Some(b'\n') {
            self.position.lines += 1;
            match text.strip_prefix(line::MARK).map(|json| (json, serde_json::from_slice(json))) {
                None => self.report(ProblemKind::Injected, "it lacks the journal's mark"),
                Some((_, Err(_))) => {
                    self.is_adrift = true;
                    self.report(ProblemKind::Malformed, "it is not JSON");
                }
                Some((json, Ok(value))) => self.accept(json, value, path, &mut each)?,
            }
            self.position.bytes += text.len() as u64 + 1;
            text.clear();
        }
        Ok(())
    }

    /// As [`Self::stream`], into [`Self::records`].
    pub fn catch_up(&mut self, path: &Path) -> Result<(), Error> {
        let mut records = std::mem::take(&mut self.records);
        self.stream(path, |record| records.push(record)).map(|()| self.records = records)
    }

    /// `None` while the run is live, and after a crash.
    pub fn end(&self) -> Option<&RunEnd> {
        self.end.as_ref()
    }

    /// The first problem that may have cost the run a record.
    pub fn damage(&self) -> Option<&Problem> {
        self.problems.iter().find(|problem| problem.kind != ProblemKind::Injected)
    }

    /// How many records no damage comes before.
    pub fn sound_count(&self) -> usize {
        self.sound.unwrap_or(self.count)
    }

    /// Those records, if they were kept.
    pub fn sound(&self) -> &[Record] {
        self.records.get(..self.sound_count()).unwrap_or_default()
    }

    /// Says that the journal is known to have reached this record.
    pub fn expect(&mut self, seq: u64) {
        if self.position.seq < seq && !self.is_adrift {
            let detail = format!("it ends at record {}, and had reached {seq}", self.position.seq);
            self.report(ProblemKind::Truncated, detail);
        }
    }

    fn accept(
        &mut self,
        json: &[u8],
        value: Value,
        path: &Path,
        each: &mut impl FnMut(Record),
    ) -> Result<(), Error> {
        let field = |name: &str| value[name].as_str().unwrap_or_default().to_owned();
        let (hash, previous, seq) =
            (field("hash"), field("prev"), value["seq"].as_u64().unwrap_or_default());
        let (is_sound, follows) = (hash == line::hash_of(json), previous == self.position.hash);
        if let Some(version) =
            value["version"].as_u64().filter(|&it| self.position.lines == 1 && it > VERSION.into())
        {
            return Err(Error::LaterJournal(version));
        }
        if seq <= self.position.seq || !(follows || is_sound) {
            self.report(ProblemKind::Injected, "it does not belong to the chain");
            return Ok(());
        }
        if !is_sound {
            self.report(ProblemKind::Edited, "it does not match its hash");
        } else if !follows && !self.is_adrift && seq == self.position.seq + 1 {
            self.sound.get_or_insert(self.count.saturating_sub(1));
            self.report(
                ProblemKind::Edited,
                "the line before it is not the one that it was written after",
            );
        } else if !follows && !self.is_adrift {
            self.report(
                ProblemKind::Removed,
                format!("record {seq} follows record {}", self.position.seq),
            );
        }
        // An edited `seq` must not make every later line look out of place.
        self.position.seq = if is_sound { seq } else { self.position.seq + 1 };
        (self.position.hash, self.is_adrift) = (hash, false);
        match self.large.decode(value, self.position.bytes, |start| line::at(path, start)) {
            Ok(record) => {
                self.count += 1;
                self.end =
                    if let Event::RunEnded(end) = &record.event { Some(end.clone()) } else { None };
                each(record);
            }
            Err(why) => self.report(ProblemKind::Malformed, why.to_string()),
        }
        Ok(())
    }

    fn report(&mut self, kind: ProblemKind, detail: impl Into<String>) {
        if kind != ProblemKind::Injected {
            self.sound.get_or_insert(self.count);
        }
        self.problems.push(Problem { line: self.position.lines, kind, detail: detail.into() });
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
