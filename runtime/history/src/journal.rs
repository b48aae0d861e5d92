//! A run's records on disk: one append-only file, in which each line vouches for the one before.

mod large;
mod line;
mod reader;

use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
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
    last_hash: String,
    large: large::Stored,
    is_synced: bool,
}

impl Journal {
    /// Opens a new or an earlier journal, and gives what it holds. A torn last line is cut off.
    pub fn open(path: &Path) -> Result<(Self, Reader), Error> {
        let mut options = File::options();
        options.read(true).append(true).create(true).mode(0o600);
        options.custom_flags(rustix::fs::OFlags::NOFOLLOW.bits().cast_signed());
        let mut file = options.open(path).map_err(Error::at("open", path))?;
        lock(&file, path)?;

        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(Error::at("read", path))?;
        let mut reader = Reader::default();
        reader.read(&bytes)?;
        if reader.consumed < bytes.len() as u64 {
            file.set_len(reader.consumed).map_err(Error::at("repair", path))?;
        }
        let (last_hash, large) = (reader.last_hash.clone(), reader.large.stored());
        Ok((Self { path: path.to_owned(), file, last_hash, large, is_synced: true }, reader))
    }

    /// After an error the journal must not be written again: it may end in a torn line.
    pub fn append(&mut self, records: &[Record]) -> Result<(), Error> {
        let mut lines = Vec::new();
        for record in records {
            let json = self.large.encode(record).map_err(Error::at("write", &self.path))?;
            self.last_hash = line::write(&mut lines, &json, &self.last_hash);
        }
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

fn lock(file: &File, path: &Path) -> Result<(), Error> {
    for _ in 0..LOCK_TRIES {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
            result => return result.map_err(io::Error::from).map_err(Error::at("lock", path)),
        }
    }
    Err(Error::Locked)
}
