//! A run's records on disk: one append-only file, in which each line vouches for the one before.

pub(crate) mod bookmark;
mod large;
mod line;
mod reader;

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dip_engine::Record;

pub use large::each_string;
pub use reader::{Problem, ProblemKind, Reader};

use crate::Error;

pub const VERSION: u32 = 1;

/// Someone who only looks whether a run is live holds its lock for an instant.
const LOCK_TRIES: u32 = 10;

/// The one writer of a journal. It holds the run's lock.
#[derive(Debug)]
pub struct Journal {
    path: PathBuf,
    file: File,
    position: reader::Position,
    large: large::Stored,
    /// The length of the journal at which the next bookmark is saved.
    bookmark_due: u64,
    is_synced: bool,
}

impl Journal {
    pub fn open(path: &Path) -> Result<(Self, Reader), Error> {
        Self::open_reading(path, drop)
    }

    /// Opens a new or an earlier journal, and hands over what it holds. A torn last line is cut off.
    pub fn open_reading(path: &Path, each: impl FnMut(Record)) -> Result<(Self, Reader), Error> {
        let mut options = File::options();
        options.read(true).append(true).create(true).mode(0o600);
        options.custom_flags(rustix::fs::OFlags::NOFOLLOW.bits().cast_signed());
        let file = options.open(path).map_err(Error::at("open", path))?;
        lock(&file, path)?;

        let mut reader = Reader::default();
        reader.stream(path, each)?;
        let (position, large) = (reader.position.clone(), Default::default());
        if file.metadata().is_ok_and(|file| file.len() > position.bytes) {
            file.set_len(position.bytes).map_err(Error::at("repair", path))?;
        }
        let path = path.to_owned();
        Ok((Self { path, file, position, large, bookmark_due: 0, is_synced: true }, reader))
    }

    /// After an error the journal must not be written again: it may end in a torn line.
    pub fn append(&mut self, records: &[Record]) -> Result<(), Error> {
        let mut lines = Vec::new();
        for record in records {
            let json = self.large.encode(record).map_err(Error::at("write", &self.path))?;
            self.position.hash = line::write(&mut lines, &json, &self.position.hash);
            self.position.seq = record.seq;
        }
        self.position.bytes += lines.len() as u64;
        self.position.lines += records.len();
        self.is_synced &= records.is_empty();
        self.file.write_all(&lines).map_err(Error::at("write", &self.path))
    }

    pub fn sync(&mut self) -> Result<(), Error> {
        if std::mem::replace(&mut self.is_synced, true) {
            return Ok(());
        }
        self.file.sync_data().map_err(Error::at("write", &self.path))
    }
}

/// Whether a process is running this journal's run.
pub fn is_locked(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

pub(crate) fn lock(file: &File, path: &Path) -> Result<(), Error> {
    for _ in 0..LOCK_TRIES {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
            result => return result.map_err(io::Error::from).map_err(Error::at("lock", path)),
        }
    }
    Err(Error::Locked)
}
