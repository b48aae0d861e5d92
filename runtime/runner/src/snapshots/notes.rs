//! The files that commands keep in `$TRACKER_RUN_DIR`, such as a counter or a plan. They need no git.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use dip_engine::{Plan, digest};
use dip_history::disk::write_private;
use dip_history::{Manifest, StoredRun};
use serde::{Deserialize, Serialize};

use super::OBJECTS;
use crate::artifacts::{self, Place};
use crate::{Error, RunContext};

const MAX_ENTRIES: usize = 1000;
const MAX_BYTES: u64 = 50 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Notes {
    files: Vec<Note>,
    /// What was not saved, in words.
    pub left_out: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Note {
    path: String,
    digest: String,
    mode: u32,
}

impl Notes {
    pub fn save(context: &RunContext, plan: &Plan) -> Self {
        // Each node has an entry, and reading them all at every step would take quadratic time.
        if plan.workflow().nodes.len() > MAX_ENTRIES {
            return Self::none("the workflow has over 1,000 nodes");
        } else if context.manifest.options.no_snapshots {
            return Self::none("the run was given `--no-snapshots`");
        }
        let root = context.manifest.artifacts();
        // A rewound run writes these again from its journal.
        let is_dips = |name: &str, is_directory: bool| match is_directory {
            true => plan.graph.find(name).is_some(),
            false => {
                artifacts::OWN.contains(&name.trim_start_matches('.').trim_end_matches(".draft"))
            }
        };
        let (mut notes, mut pending) = (Self::default(), vec![PathBuf::new()]);
        let (mut entries, mut room) = (0, MAX_BYTES);
        while let Some(directory) = pending.pop() {
            for entry in fs::read_dir(root.join(&directory)).into_iter().flatten().flatten() {
                entries += 1;
                let path = directory.join(entry.file_name());
                let is_directory = entry.file_type().is_ok_and(|it| it.is_dir());
                if entries > MAX_ENTRIES {
                    return Self::none("it had over 1,000 entries");
                } else if is_dips(&path.to_string_lossy(), is_directory) {
                    continue;
                } else if is_directory {
                    pending.push(path);
                } else if let Some(note) = Note::save(context, &entry, &path, &mut room) {
                    notes.files.push(note);
                } else {
                    notes.left_out.push(format!("`$TRACKER_RUN_DIR/{}`", path.display()));
                }
            }
        }
        notes
    }

    fn none(why: &str) -> Self {
        Self { files: Vec::new(), left_out: vec![format!("`$TRACKER_RUN_DIR`, as {why}")] }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn restore(&self, from: &StoredRun, to: &Manifest) -> Result<(), Error> {
        self.files.iter().try_for_each(|Note { path, digest, mode }| {
            let (saved, full) = (shelf(&from.path).join(digest), to.artifacts().join(path));
            Place::of(to).write(path, &fs::read(&saved).map_err(Error::at("read", &saved))?)?;
            fs::set_permissions(&full, Permissions::from_mode(*mode))
                .map_err(Error::at("write", &full))
        })
    }
}

impl Note {
    /// Only a plain file that fits in the `room` that is left.
    fn save(
        context: &RunContext,
        entry: &fs::DirEntry,
        path: &Path,
        room: &mut u64,
    ) -> Option<Self> {
        let found = entry.metadata().ok().filter(|it| it.is_file())?;
        *room = room.checked_sub(found.len())?;
        let content = fs::read(entry.path()).ok()?;
        let (shelf, digest) = (shelf(&context.stored_at), digest(&content));
        if !shelf.join(&digest).exists() {
            fs::create_dir_all(&shelf).ok()?;
            write_private(&shelf.join(&digest), &content).ok()?;
        }
        Some(Self {
            path: path.to_str()?.to_owned(),
            digest,
            mode: found.permissions().mode() & 0o777,
        })
    }
}

/// Among the git objects, so that a rewound run inherits both alike.
fn shelf(run: &Path) -> PathBuf {
    run.join(OBJECTS).join("notes")
}
