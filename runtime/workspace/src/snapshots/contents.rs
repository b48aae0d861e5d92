//! The contents of saved files, each stored once under its SHA-256.
//!
//! Small ones are appended to one file, which costs a single write. A large one is a file of its own, so that it
//! can be dropped when later versions need the room.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::OBJECTS;
use crate::disk;
use crate::error::{Error, Result};

/// Each record is a digest in hex, a length in four bytes, little end first, and the content.
pub const SMALL: &str = "contents";
const HEADER: usize = 64 + 4;
const LARGEST_SMALL: usize = 64 << 10;
/// For all the large versions of one path. The latest always stays.
const ROOM_FOR_A_PATH: usize = 50 << 20;

pub struct Contents {
    store: PathBuf,
    small: Option<Small>,
    /// The digest and size of each large version of a path, oldest first.
    versions: HashMap<PathBuf, VecDeque<(String, usize)>>,
    /// How many of those versions have each content. One from a former life is not counted, and stays.
    uses: HashMap<String, usize>,
}

struct Small {
    file: File,
    /// The offset and the length of each content.
    index: HashMap<String, (u64, usize)>,
    end: u64,
}

impl Contents {
    pub fn new(store: &Path) -> Self {
        Self {
            store: store.to_owned(),
            small: None,
            versions: HashMap::new(),
            uses: HashMap::new(),
        }
    }

    pub fn store(&self) -> &Path {
        &self.store
    }

    /// Gives the digest.
    pub fn put(&mut self, path: &Path, content: &[u8]) -> Result<String> {
        let digest = disk::digest(content);
        if content.len() > LARGEST_SMALL {
            self.put_large(path, &digest, content)?;
            return Ok(digest);
        }
        let file = self.store.join(SMALL);
        let small = match &mut self.small {
            Some(small) => small,
            empty => {
                let opened = File::options()
                    .read(true)
                    .write(true)
                    .create(true)
                    .truncate(false)
                    .mode(0o600)
                    .open(&file);
                let small = opened.and_then(Small::read).map_err(Error::at("write", &file))?;
                small.file.set_len(small.end).map_err(Error::at("write", &file))?;
                empty.insert(small)
            }
        };
        small.put(&digest, content).map_err(Error::at("write", &file))?;
        Ok(digest)
    }

    /// `None` if it is gone or damaged.
    pub fn get(&mut self, digest: &str) -> Option<Vec<u8>> {
        if self.small.is_none() {
            self.small = File::open(self.store.join(SMALL)).and_then(Small::read).ok();
        }
        let small = self.small.as_ref().and_then(|small| small.get(digest));
        let from_format_1 = || fs::read(self.store.join(OBJECTS).join("notes").join(digest)).ok();
        let content = small.or_else(|| fs::read(self.large(digest)).ok()).or_else(from_format_1);
        content.filter(|content| disk::digest(content) == digest)
    }

    fn large(&self, digest: &str) -> PathBuf {
        self.store.join(OBJECTS).join("large").join(digest)
    }

    fn put_large(&mut self, path: &Path, digest: &str, content: &[u8]) -> Result<()> {
        if !self.large(digest).exists() {
            disk::write_private(&self.large(digest), content)?;
            self.uses.insert(digest.to_owned(), 0);
        }
        let versions = self.versions.entry(path.to_owned()).or_default();
        if versions.back().is_some_and(|(latest, _)| latest == digest) {
            return Ok(());
        }
        self.uses.entry(digest.to_owned()).and_modify(|uses| *uses += 1);
        versions.push_back((digest.to_owned(), content.len()));
        let mut dropped = Vec::new();
        while versions.len() > 1 && versions.iter().map(|it| it.1).sum::<usize>() > ROOM_FOR_A_PATH
        {
            dropped.extend(versions.pop_front());
        }
        for (digest, _) in dropped {
            self.uses.entry(digest.clone()).and_modify(|uses| *uses -= 1);
            if self.uses.get(&digest) == Some(&0) {
                disk::remove(&self.large(&digest))?;
            }
        }
        Ok(())
    }
}

impl Small {
    /// Up to the first record that is not whole.
    fn read(file: File) -> io::Result<Self> {
        let (size, mut index, mut end) = (file.metadata()?.len(), HashMap::new(), 0);
        let (mut reader, mut header) = (BufReader::new(&file), [0; HEADER]);
        while reader.read_exact(&mut header).is_ok() {
            let [digest @ .., a, b, c, d] = header;
            let (start, length) = (end + HEADER as u64, u32::from_le_bytes([a, b, c, d]));
            if !digest.iter().all(u8::is_ascii_hexdigit) || start + u64::from(length) > size {
                break;
            }
            index.insert(String::from_utf8_lossy(&digest).into_owned(), (start, length as usize));
            end = start + u64::from(length);
            reader.seek_relative(length.into())?;
        }
        Ok(Self { file, index, end })
    }

    fn put(&mut self, digest: &str, content: &[u8]) -> io::Result<()> {
        if !self.index.contains_key(digest) {
            let length = (content.len() as u32).to_le_bytes();
            let record = [digest.as_bytes(), &length, content].concat();
            self.file.write_all_at(&record, self.end)?;
            self.index.insert(digest.to_owned(), (self.end + HEADER as u64, content.len()));
            self.end += record.len() as u64;
        }
        Ok(())
    }

    fn get(&self, digest: &str) -> Option<Vec<u8>> {
        let &(offset, length) = self.index.get(digest)?;
        let mut content = vec![0; length];
        self.file.read_exact_at(&mut content, offset).ok().map(|()| content)
    }
}
