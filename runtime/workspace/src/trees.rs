//! Makes, compares and merges git trees, without touching the user's index or files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::disk;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::name::path_of;
use crate::repository::{Repository, Standing};
use crate::rules::Rules;
use crate::survey::{MAX_FILE_BYTES, Survey};

pub type Paths = BTreeSet<PathBuf>;

pub struct Trees<'t> {
    pub repository: &'t Repository,
    /// Where indexes are drafted.
    pub scratch: &'t Path,
}

/// How one path differs between two trees.
pub struct Change {
    pub path: PathBuf,
    pub is_added: bool,
    /// In the second tree. All zeros if the path is gone.
    mode: String,
    id: String,
}

/// The files of a work tree.
pub struct Written {
    pub tree: String,
    /// Those that git would take but must not have, or that cannot be read.
    pub withheld: Paths,
}

/// An index of dip's own, for as long as this lives.
pub struct Draft {
    pub git: Git,
    _place: TempDir,
}

impl Change {
    pub fn is_deleted(&self) -> bool {
        self.mode == "000000"
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

/// Makes the index of `git` follow the changes.
pub fn stage<'c>(git: &Git, changes: impl IntoIterator<Item = &'c Change>) -> Result<()> {
    let mut changes: Vec<_> = changes.into_iter().collect();
    changes.sort_by_key(|change| !change.is_deleted());
    let mut lines = Vec::new();
    for Change { path, mode, id, .. } in changes {
        lines.extend(format!("{mode} {id}\t").bytes());
        lines.extend(path.as_os_str().as_encoded_bytes().iter().chain(b"\0"));
    }
    git.call("update-index -z --index-info").input(lines).run()
}

impl Trees<'_> {
    /// The surveyed files, less the ignored ones, nested repositories, secrets, and those that `is_wanted` refuses.
    pub fn write(
        &self,
        survey: &Survey,
        rules: &Rules,
        is_wanted: impl Fn(&Path, Standing, u64) -> bool,
    ) -> Result<Written> {
        let root = &self.repository.root;
        let (mut present, mut withheld) = (BTreeSet::new(), Paths::new());
        for (name, &standing) in &survey.found {
            let found = root.join(name).symlink_metadata();
            let Some(found) = found.ok().filter(|it| it.is_file() || it.is_symlink()) else {
                continue;
            };
            if standing == Standing::Ignored || survey.is_nested(name) {
                continue;
            }
            let is_tracked = standing != Standing::Untracked;
            let holds_secret = || match disk::open(&root.join(name)) {
                Ok(_) if is_tracked || found.len() > MAX_FILE_BYTES => false,
                _ => disk::read(&root.join(name)).map_or(true, |it| rules.secrets.appear_in(&it)),
            };
            let is_withheld = !is_wanted(name, standing, found.len())
                || rules.is_secret_file(root, name, is_tracked)
                || (found.is_file() && holds_secret());
            if !is_withheld {
                present.insert(name.as_path());
            } else if standing != Standing::Touched {
                withheld.insert(name.clone());
            }
        }
        let is_gone = |name: &&Path| {
            !present.contains(name) && !withheld.contains(*name) && !survey.is_nested(name)
        };
        let gone: Vec<_> = survey.changed.iter().map(PathBuf::as_path).filter(is_gone).collect();
        if let Some(head) = survey.head().filter(|_| present.is_empty() && gone.is_empty()) {
            return Ok(Written { tree: self.tree_of(head)?, withheld });
        }
        let draft = self.draft(survey.head().unwrap_or("--empty"))?;
        if !gone.is_empty() {
            draft.git.call("update-index --force-remove -z --stdin").paths(gone).run()?;
        }
        draft.git.call("update-index --add --remove --replace -z --stdin").paths(present).run()?;
        Ok(Written { tree: draft.write()?, withheld })
    }

    pub fn tree_of(&self, commit: &str) -> Result<String> {
        self.repository.git.call("rev-parse --verify").arg(format!("{commit}^{{tree}}")).text()
    }

    pub fn empty(&self) -> Result<String> {
        self.repository.git.call("mktree").text()
    }

    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        if from == to {
            return Ok(Vec::new());
        }
        let diff = "diff-tree -r -z --no-renames --no-abbrev --ignore-submodules=none";
        let output = self.repository.git.call(diff).args([from, to]).bytes()?;
        let fields: Vec<_> = output.split(|&byte| byte == 0).collect();
        let change = |pair: &[&[u8]]| {
            let words: Vec<_> = str::from_utf8(pair[0]).ok()?.split(' ').collect();
            let [_, mode, _, id, status] = words[..] else { return None };
            let path = path_of(pair[1]).to_owned();
            Some(Change { path, is_added: status == "A", mode: mode.to_owned(), id: id.to_owned() })
        };
        Ok(fields.chunks_exact(2).filter_map(change).collect())
    }

    pub fn differing(&self, from: &str, to: &str) -> Result<Paths> {
        Ok(self.changes(from, to)?.into_iter().map(|change| change.path).collect())
    }

    /// The files among `changes` that are not as `tree` has them, though git was told to take them for unchanged.
    pub fn hidden_edits(&self, tree: &str, changes: &[Change]) -> Result<Paths> {
        let listing = self.repository.git.call("ls-files -v -z").bytes()?;
        let flagged: Paths = listing
            .split(|&byte| byte == 0)
            .filter_map(|line| match line {
                [b'S' | b'a'..=b'z', b' ', path @ ..] => Some(path_of(path).to_owned()),
                _ => None,
            })
            .collect();
        let mut names: Vec<&Path> = changes.iter().map(|change| change.path.as_path()).collect();
        names.retain(|name| {
            flagged.contains(*name) && disk::digest_of(&self.repository.root, name).is_some()
        });
        if names.is_empty() {
            return Ok(Paths::new());
        }
        let draft = self.draft(tree)?;
        // No object is written, since such a file often holds someone's keys.
        draft.git.call("update-index --add --info-only -z --stdin").paths(names).run()?;
        self.differing(tree, &draft.write()?)
    }

    /// `onto`, with `paths` as `from` has them.
    pub fn graft(&self, onto: &str, from: &str, paths: &Paths) -> Result<String> {
        let changes = self.changes(onto, from)?;
        let draft = self.draft(onto)?;
        stage(&draft.git, changes.iter().filter(|change| paths.contains(&change.path)))?;
        draft.write()
    }

    /// The merged tree, or the paths that conflict.
    pub fn merge(&self, base: &str, ours: &str, theirs: &str) -> Result<Result<String, Paths>> {
        if base == ours {
            return Ok(Ok(theirs.to_owned()));
        }
        // `merge-tree` finds the base from commits.
        let base = self.repository.commit(base, &[], "Base")?;
        let ours = self.repository.commit(ours, &[&base], "Ours")?;
        let theirs = self.repository.commit(theirs, &[&base], "Theirs")?;
        let merge =
            self.repository.git.call("merge-tree --write-tree -z --name-only --no-messages");
        let output = merge.args([ours, theirs]).ending_with(&[0, 1])?;
        let mut fields = output.stdout.split(|&byte| byte == 0).filter(|field| !field.is_empty());
        let tree = String::from_utf8_lossy(fields.next().unwrap_or_default()).into_owned();
        Ok(match output.status.success() {
            true => Ok(tree),
            false => Err(fields.map(|path| path_of(path).to_owned()).collect()),
        })
    }

    pub fn draft(&self, tree: &str) -> Result<Draft> {
        disk::make_directory(self.scratch)?;
        let place = TempDir::new_in(self.scratch).map_err(Error::at("write in", self.scratch))?;
        let git = self.repository.git.clone().with("GIT_INDEX_FILE", place.path().join("index"));
        let git = git.with("GIT_CONFIG_PARAMETERS", "'core.sparseCheckout=false'");
        git.call("read-tree").arg(tree).run()?;
        Ok(Draft { git, _place: place })
    }
}

impl Draft {
    fn write(&self) -> Result<String> {
        // A partial clone lacks the files outside its cone.
        self.git.call("write-tree --missing-ok").text()
    }
}
