//! Tells whether any file has changed between two moments, with or without git.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use crate::disk::{self, Stamp};
use crate::rules::Rules;
use crate::survey::{CACHE_TAG, MAX_FILE_BYTES};

const MOST_ENTRIES: usize = 200_000;

/// Equal for as long as the files under `directory` are, leaving aside caches, git's data and dip's own.
///
/// Only those that have changed since `since` are read. `None` if there are too many to tell.
pub fn fingerprint(directory: &Path, rules: &Rules, since: SystemTime) -> Option<String> {
    let mut hasher = Sha256::new();
    let (mut pending, mut count) = (vec![PathBuf::new()], 0);
    while let Some(parent) = pending.pop() {
        let entries = fs::read_dir(directory.join(&parent)).into_iter().flatten().flatten();
        let mut entries: Vec<_> = entries.map(|it| (parent.join(it.file_name()), it)).collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        count += entries.len();
        if count > MOST_ENTRIES {
            return None;
        } else if entries.iter().any(|(name, _)| name.ends_with(CACHE_TAG)) {
            continue;
        }
        for (name, entry) in entries {
            let Ok(found) = entry.metadata() else { continue };
            if rules.passes_over(directory, &name, found.is_dir()) {
                continue;
            }
            hasher.update(name.as_os_str().as_encoded_bytes());
            hasher.update(b"\0");
            if found.is_dir() {
                pending.push(name);
            } else if found.len() > MAX_FILE_BYTES {
                hasher.update(format!("{:?}", Stamp::of(&found)));
            } else if disk::changed_since(&found, since) {
                let content = disk::digest_of(directory, &name);
                hasher.update(format!("{content:?}{:?}", found.permissions()));
            }
        }
    }
    Some(format!("{:x}", hasher.finalize()))
}
