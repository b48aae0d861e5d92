//! A patch that fails changes nothing, none reaches outside its directory, and one made from two texts gives the second.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use dip_agent::{Config, Workspace, apply_patch};
use tempfile::TempDir;

use crate::seeds;

/// The content of the file `a`, a NUL, and the patch.
pub fn seeds() -> seeds::Seeds {
    seeds::of(&[
        "one\ntwo\né\n\0*** Begin Patch\n*** Update File: a\n@@ one\n two\n-é\n+e\n*** End of File\n*** End Patch",
        "x\r\n\0*** Begin Patch\n*** Update File: a\n*** Move to: d/b\n+y\n*** Add File: c\n+z\n*** End Patch",
        "\0*** Begin Patch\n*** Delete File: a\n*** Add File: d/../e\n+\n*** End Patch",
    ])
}

pub fn check(text: &str) {
    let Some((content, patch)) = text.split_once('\0') else { return };
    // Even if the workspace let a path through, it must lead no further than the scratch directory.
    let is_rooted = |after: &str| after.trim_start().starts_with('/');
    if patch.split(':').any(is_rooted) || patch.matches("..").count() > 1 {
        return;
    }
    let scratch = TempDir::new().unwrap();
    let work = scratch.path().join("work");
    fs::create_dir(&work).unwrap();
    fs::write(work.join("a"), content).unwrap();
    let (workspace, before) = (open(&work), files(scratch.path()));
    match apply_patch(&workspace, patch) {
        Ok(_) => assert!(files(scratch.path()).keys().all(|path| path.starts_with(&work))),
        Err(error) => assert_eq!(files(scratch.path()), before, "{error}"),
    }

    if !text.contains(['\r', '\u{feff}']) && content.len() + patch.len() > 0 {
        let marked = |mark, text: &str| text.lines().map(|it| format!("{mark}{it}\n")).collect();
        let [old, new, removed, added]: [String; 4] =
            [marked("", content), marked("", patch), marked("-", content), marked("+", patch)];
        let scratch = TempDir::new().unwrap();
        fs::write(scratch.path().join("a"), old).unwrap();
        let whole = format!("*** Begin Patch\n*** Update File: a\n{removed}{added}*** End Patch");
        apply_patch(&open(scratch.path()), &whole).unwrap();
        assert_eq!(fs::read_to_string(scratch.path().join("a")).unwrap(), new);
    }
}

fn open(directory: &Path) -> Workspace {
    let mut config = Config::default();
    config.shell.directory = directory.into();
    Workspace::open(&config).unwrap()
}

fn files(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => [(path.to_owned(), fs::read(path).unwrap())].into(),
    }
}
