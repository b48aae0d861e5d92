//! `snapshots.jsonl`: one line for each snapshot.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::files::{Change, Files};
use super::format_1;

pub const LOG: &str = "snapshots.jsonl";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Line {
    /// Of the journal's last record before it was taken.
    pub seq: u64,
    pub places: BTreeMap<String, Change>,
}

/// A line as it was written, in any format.
pub struct Written {
    pub seq: u64,
    pub text: Vec<u8>,
}

pub struct Log {
    path: PathBuf,
    file: Option<File>,
}

impl Log {
    pub fn new(store: &Path) -> Self {
        Self { path: store.join(LOG), file: None }
    }

    pub fn append(&mut self, line: &Line) -> io::Result<()> {
        let mut text = Vec::new();
        let mut file = match self.file.take() {
            Some(file) => file,
            None => {
                let file =
                    File::options().append(true).create(true).mode(0o600).open(&self.path)?;
                // The last line may have been cut short.
                text.extend((file.metadata()?.len() > 0).then_some(b'\n'));
                file
            }
        };
        serde_json::to_writer(&mut text, line)?;
        text.push(b'\n');
        file.write_all(&text)?;
        self.file = Some(file);
        Ok(())
    }
}

/// In order. A run that was resumed from a shortened journal has overtaken the snapshots of the lost records.
pub fn read(store: &Path) -> Vec<Written> {
    #[derive(Deserialize)]
    struct Numbered {
        seq: u64,
    }
    let mut lines: Vec<Written> = Vec::new();
    for text in fs::read(store.join(LOG)).unwrap_or_default().split(|&byte| byte == b'\n') {
        let Ok(Numbered { seq }) = serde_json::from_slice(text) else { continue };
        if lines.last().is_some_and(|last| last.seq > seq) {
            lines.truncate(lines.partition_point(|line| line.seq < seq));
        }
        lines.push(Written { seq, text: text.to_vec() });
    }
    lines
}

/// Each directory as the last of these lines leaves it.
pub fn fold(lines: &[Written]) -> BTreeMap<String, Files> {
    let mut places = BTreeMap::<String, Files>::new();
    for Written { text, .. } in lines {
        let line = serde_json::from_slice(text).ok().or_else(|| format_1::migrate(text));
        for (place, change) in line.into_iter().flat_map(|line: Line| line.places) {
            places.entry(place).or_default().apply(change);
        }
    }
    places
}
