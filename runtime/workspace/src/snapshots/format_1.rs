//! Reads a snapshot of the first release, in which each directory was a whole git tree.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::files::{Base, Change, Entry, Unsaved, Why};
use super::log::Line;
use super::{MAIN, NOTES};
use crate::name::Name;

#[derive(Deserialize)]
struct Snapshot {
    seq: u64,
    files: Result<Files, String>,
    #[serde(default)]
    worktrees: Vec<(Worktree, Result<Files, String>)>,
    #[serde(default)]
    notes: Notes,
}

#[derive(Deserialize)]
struct Files {
    head: Option<String>,
    tree: String,
    #[serde(default)]
    left_out: Vec<(String, String)>,
}

#[derive(Deserialize)]
struct Worktree {
    worktree: PathBuf,
}

#[derive(Default, Deserialize)]
struct Notes {
    files: Vec<Note>,
    left_out: Vec<String>,
}

#[derive(Deserialize)]
struct Note {
    path: String,
    digest: String,
    mode: u32,
}

pub fn migrate(text: &[u8]) -> Option<Line> {
    let Snapshot { seq, files, worktrees, notes } = serde_json::from_slice(text).ok()?;
    let mut places =
        BTreeMap::from([(MAIN.to_owned(), directory(files)), (NOTES.to_owned(), notes.into())]);
    for (Worktree { worktree }, files) in worktrees {
        places.insert(worktree.file_name()?.to_str()?.to_owned(), directory(files));
    }
    Some(Line { seq, places })
}

fn directory(files: Result<Files, String>) -> Change {
    match files {
        Ok(Files { head, tree, left_out }) => {
            let heads = [(Name::default(), head)].into();
            let mut change = Change::whole(Base { heads, tree: Some(tree), unsaved: None });
            change.entries.extend(left_out.into_iter().map(|(path, why)| lacking(path, why)));
            change
        }
        Err(why) => {
            let known =
                [Unsaved::Off, Unsaved::NotInGit].into_iter().find(|it| it.to_string() == why);
            Change::whole(Base::unsaved(known.unwrap_or(Unsaved::Failed(why))))
        }
    }
}

impl From<Notes> for Change {
    fn from(notes: Notes) -> Self {
        let mut change = Self::whole(Base::default());
        for words in notes.left_out {
            let path = words.strip_prefix("`$TRACKER_RUN_DIR/").and_then(|it| it.strip_suffix('`'));
            let why = words.split_once("`, as ").map_or("it was not saved", |(_, why)| why);
            change.entries.extend([lacking(path.unwrap_or_default().to_owned(), why.to_owned())]);
        }
        for Note { path, digest, mode } in notes.files {
            change.entries.insert(path.into(), Some(Entry::File { digest, mode }));
        }
        change
    }
}

/// That format does not say whether the run wrote it.
fn lacking(path: String, why: String) -> (Name, Option<Entry>) {
    (path.into(), Some(Entry::LeftOut { why: Why::Other(why), written: false, stamp: None }))
}
