//! One work tree of a git repository: where its data is, what git says of it, and its refs.

use std::fs;
use std::path::{Path, PathBuf};

use crate::disk::{self, Stamp};
use crate::error::{Error, Result};
use crate::git::Git;
use crate::name::path_of;

#[derive(Clone, Debug)]
pub struct Repository {
    /// The top of the work tree.
    pub root: PathBuf,
    pub git: Git,
    /// Holds this work tree's `HEAD` and index.
    pub own: PathBuf,
    /// Holds the objects and the branches.
    pub common: PathBuf,
}

/// What git makes of a path that is not as `HEAD` has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Changed,
    /// It has been written to, though git sees no change.
    Touched,
    Untracked,
    Ignored,
}

#[derive(Default)]
pub struct Status {
    /// `None` before the first commit.
    pub head: Option<String>,
    /// An untracked or ignored directory stands for all that is in it.
    pub paths: Vec<(PathBuf, Standing)>,
    pub unmerged: Vec<PathBuf>,
}

/// Equal for as long as `HEAD` stays at one commit.
#[derive(PartialEq)]
pub struct HeadStamp([Option<Vec<u8>>; 2], [Option<Stamp>; 3]);

/// The top of the work tree that `directory` is in.
pub fn top_of(directory: &Path) -> Option<&Path> {
    directory.ancestors().find(|around| is_top(around))
}

pub fn is_top(directory: &Path) -> bool {
    let data = directory.join(".git");
    data.metadata().is_ok_and(|found| found.is_file() || data.join("HEAD").exists())
}

/// The way from the top of its work tree down to `directory`.
pub fn prefix_of(directory: &Path) -> &Path {
    top_of(directory).and_then(|top| directory.strip_prefix(top).ok()).unwrap_or(Path::new(""))
}

impl Repository {
    pub fn around(git: &Git, directory: &Path) -> Result<Self> {
        let top = top_of(directory).ok_or_else(|| Error::NoCommit(directory.to_owned()))?;
        Ok(Self::at(git, top))
    }

    pub fn at(git: &Git, root: &Path) -> Self {
        let pointed = |file: &Path, label: &[u8]| {
            let text = fs::read(file).ok()?;
            Some(file.parent()?.join(path_of(text.strip_prefix(label)?.trim_ascii_end())))
        };
        let own = pointed(&root.join(".git"), b"gitdir: ").unwrap_or(root.join(".git"));
        let common = pointed(&own.join("commondir"), b"").unwrap_or(own.clone());
        // Or, were its `.git` deleted, git would take up the repository around it.
        let git = git.at(root).with("GIT_CEILING_DIRECTORIES", root.parent().unwrap_or(root));
        Self { root: root.to_owned(), git, own, common }
    }

    /// Of the files under `scope`.
    pub fn status(&self, scope: &Path) -> Result<Status> {
        let call = self.git.call(
            "--literal-pathspecs status --porcelain=v2 -z --branch --no-ahead-behind --no-renames \
             --untracked-files=normal --ignored=matching --ignore-submodules=dirty --",
        );
        let output = call.args(Some(scope).filter(|it| *it != Path::new(""))).bytes()?;
        let mut status = Status::default();
        for line in output.split(|&byte| byte == 0) {
            let (fields, standing) = match line {
                [b'1', ..] => (9, Standing::Changed),
                [b'u', ..] => (11, Standing::Changed),
                [b'?', ..] => (2, Standing::Untracked),
                [b'!', ..] => (2, Standing::Ignored),
                _ => {
                    if let Some(id @ [b'0'..=b'f', ..]) = line.strip_prefix(b"# branch.oid ") {
                        status.head = Some(String::from_utf8_lossy(id).into());
                    }
                    continue;
                }
            };
            let path = line.splitn(fields, |&byte| byte == b' ').last().unwrap_or_default();
            let path = path_of(path.strip_suffix(b"/").unwrap_or(path));
            if line.starts_with(b"u") {
                status.unmerged.push(path.to_owned());
            }
            status.paths.push((path.to_owned(), standing));
        }
        Ok(status)
    }

    pub fn head_stamp(&self) -> HeadStamp {
        let branch = self.branch().and_then(|branch| fs::read(self.common.join(branch)).ok());
        let tables = "reftable/tables.list";
        let stores =
            [self.common.join("packed-refs"), self.common.join(tables), self.own.join(tables)];
        HeadStamp([fs::read(self.own.join("HEAD")).ok(), branch], stores.map(|it| Stamp::at(&it)))
    }

    /// The ref that `HEAD` names, where refs are files.
    pub fn branch(&self) -> Option<PathBuf> {
        let head = fs::read(self.own.join("HEAD")).ok()?;
        Some(path_of(head.strip_prefix(b"ref: ")?.trim_ascii_end()).to_owned())
    }

    pub fn resolve(&self, revision: &str) -> Result<Option<String>> {
        self.git.call("rev-parse --verify --quiet").arg(revision).answer()
    }

    /// Whether the commit or tree is here with all its files.
    pub fn has_whole(&self, id: &str) -> bool {
        let walk = "rev-list --quiet --objects --no-walk --missing=allow-promisor";
        self.git.call(walk).arg(id).run().is_ok()
    }

    pub fn commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let parents = parents.iter().flat_map(|parent| ["-p", parent]);
        self.git.call("commit-tree").args([tree, "-m", message]).args(parents).text()
    }

    /// For a ref that is one run's alone, so that a lock on it can only be left from that run's former life.
    pub fn set_own_ref(&self, name: &str, commit: &str) -> Result<()> {
        self.unlock_own_ref(name)?;
        self.git.call("update-ref").args([name, commit]).run()
    }

    pub fn unlock_own_ref(&self, name: &str) -> Result<()> {
        disk::remove(&self.common.join(format!("{name}.lock")))
    }
}
