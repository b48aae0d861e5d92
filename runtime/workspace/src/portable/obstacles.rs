//! What a repository may have that its copy would silently lack, or get wrong.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::disk;
use crate::error::Result;
use crate::name::{listed, path_of};
use crate::repository::{Repository, Standing};
use crate::rules::Rules;
use crate::snapshots::Why;
use crate::survey::{MAX_FILE_BYTES, MAX_KEPT_BYTES, Made, Surveyor};
use crate::trees::Trees;

#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("a fleet carries no submodules, and the repository has {}", listed(.0))]
    Submodules(Vec<PathBuf>),
    #[error(
        "a fleet applies no git filters, such as LFS or git-crypt, and `{}` has `filter={name}`",
        path.display()
    )]
    Filter { name: String, path: PathBuf },
    #[error(
        "a fleet cannot be sent `{}`, as {why}; have git ignore it, or name a commit with `--ref`",
        path.display()
    )]
    Uncommitted { path: PathBuf, why: String },
}

/// Fails at an obstacle in the files of `commit`. They need not be checked out.
pub fn check_commit(repository: &Repository, commit: &str) -> Result<()> {
    let listing = repository.git.call("ls-tree -r -z").arg(commit).bytes()?;
    let files: Vec<_> = listing.split(|&byte| byte == 0).filter_map(entry).collect();
    let submodules = files.iter().filter(|(kind, ..)| *kind == "commit");
    let submodules: Vec<_> = submodules.map(|(.., path)| path.to_path_buf()).collect();
    if !submodules.is_empty() {
        return Err(Obstacle::Submodules(submodules).into());
    }
    // Even a pattern that no file has yet, since the run may make one.
    for (_, id, path) in files.iter().filter(|(.., path)| path.ends_with(".gitattributes")) {
        check_attributes(path, &repository.git.call("cat-file blob").arg(id).text()?)?;
    }
    let own = repository.common.join("info/attributes");
    check_attributes(&own, &std::fs::read_to_string(&own).unwrap_or_default())?;

    // The user's attributes are for every repository, so only those count that a file here has.
    let draft = Trees { repository, scratch: &std::env::temp_dir() }.draft(commit)?;
    let asked = draft.git.call("check-attr --cached -z --stdin filter");
    let found = asked.paths(files.iter().map(|(.., path)| *path)).bytes()?;
    let fields: Vec<_> = found.split(|&byte| byte == 0).collect();
    match fields.chunks_exact(3).find(|it| !matches!(it[2], b"unspecified" | b"unset" | b"set")) {
        Some(found) => {
            let name = String::from_utf8_lossy(found[2]).into();
            Err(Obstacle::Filter { name, path: path_of(found[0]).into() }.into())
        }
        None => Ok(()),
    }
}

/// Fails at an obstacle among the files that are neither committed nor ignored.
pub fn check_uncommitted(repository: &Repository, rules: &Rules) -> Result<()> {
    let (root, git) = (&repository.root, &repository.git);
    let mut made = Made::since(SystemTime::now());
    let survey = Surveyor::new(root, rules, &mut made).repository(git, Path::new(""))?;
    let refuse = |path: &Path, why: String| Err(Obstacle::Uncommitted { path: path.into(), why });
    if let Some((path, _)) = survey.nested().next() {
        refuse(path, Why::Repository.to_string())?;
    }
    for (path, (why, _)) in survey.left_out.iter().filter(|(_, (why, _))| *why != Why::Cache) {
        if git.call("check-ignore --quiet --").arg(path).answer()?.is_none() {
            refuse(path, why.to_string())?;
        }
    }
    for (path, _) in survey.found.iter().filter(|(_, standing)| **standing != Standing::Ignored) {
        let bytes = root.join(path).symlink_metadata().map_or(0, |found| found.len());
        let holds_secret =
            || disk::read(&root.join(path)).is_ok_and(|it| rules.secrets.appear_in(&it));
        if bytes > MAX_KEPT_BYTES {
            refuse(path, "it is larger than 1 GiB".to_owned())?;
        } else if bytes > MAX_FILE_BYTES && holds_secret() {
            // Only a smaller one is searched when it is committed.
            refuse(path, Why::Secret.to_string())?;
        }
    }
    Ok(())
}

/// The type, the id and the path in a line of `git ls-tree`.
fn entry(line: &[u8]) -> Option<(&str, &str, &Path)> {
    let tab = line.iter().position(|&byte| byte == b'\t')?;
    let mut words = str::from_utf8(&line[..tab]).ok()?.split(' ').skip(1);
    Some((words.next()?, words.next()?, path_of(&line[tab + 1..])))
}

fn check_attributes(path: &Path, text: &str) -> Result<(), Obstacle> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words = lines.flat_map(|line| line.split_whitespace().skip(1));
    match words.filter_map(|word| word.strip_prefix("filter=")).find(|name| !name.is_empty()) {
        Some(name) => Err(Obstacle::Filter { name: name.to_owned(), path: path.to_owned() }),
        None => Ok(()),
    }
}
