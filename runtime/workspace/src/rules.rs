//! Which paths are dip's own, which are secret, and which are kept whatever their size.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dip_exec::Secrets;
use globset::{Glob, GlobSet, GlobSetBuilder};

use crate::error::Result;

/// What dip keeps in a `.tracker`. Anything else there is a workflow's, and counts as ignored.
const OWN: [&str; 6] = ["runs", "inputs", "worktrees", "rewinds", "clones", ".gitignore"];

/// Whether a path is passed over. The flag says that it is a directory.
pub type Filter = Arc<dyn Fn(&Path, bool) -> bool + Send + Sync>;

#[derive(Clone, Default)]
pub struct Rules {
    pub secrets: Secrets,
    /// Absolute: the files that secrets were read from.
    pub secret_files: Vec<PathBuf>,
    /// Absolute: the run's other directories, which may lie among its files.
    pub own: Vec<PathBuf>,
    pub filter: Option<Filter>,
    pub keep: Keep,
    /// From the top of the work tree: files that the run began with, and that are saved even if they are large.
    pub inherited: Arc<BTreeSet<PathBuf>>,
}

#[derive(Clone, Default)]
pub struct Keep {
    /// From the top of the work tree to where the patterns start.
    prefix: PathBuf,
    patterns: GlobSet,
    /// Each pattern up to its first wildcard.
    stems: Vec<PathBuf>,
}

impl Rules {
    pub fn passes_over(&self, root: &Path, name: &Path, is_directory: bool) -> bool {
        let last = name.file_name().unwrap_or_default();
        let in_tracker = name.parent().is_some_and(|parent| parent.ends_with(".tracker"));
        last == ".git"
            || (in_tracker && OWN.iter().any(|own| last == *own))
            || (is_directory && self.own.iter().any(|own| is_same(own, root, name)))
            || self.filter.as_ref().is_some_and(|filter| filter(name, is_directory))
    }

    /// By its name alone. A tracked `.env.test` is the project's, where an untracked `.env.local` is someone's keys.
    pub fn is_secret_file(&self, root: &Path, name: &Path, is_tracked: bool) -> bool {
        let last = name.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let is_sample =
            ["example", "sample", "template", "dist"].iter().any(|it| last.ends_with(it));
        last == ".env"
            || (last.starts_with(".env.") && !is_sample && !is_tracked)
            || self.secret_files.iter().any(|file| is_same(file, root, name))
    }
}

fn is_same(absolute: &Path, root: &Path, name: &Path) -> bool {
    absolute.ends_with(name) && absolute == root.join(name)
}

impl Keep {
    pub fn new(prefix: &Path, written: &[String]) -> Result<Self> {
        let (mut patterns, mut stems) = (GlobSetBuilder::new(), Vec::new());
        for pattern in written {
            let pattern =
                pattern.trim_start_matches("./").trim_end_matches("/**").trim_end_matches('/');
            patterns.add(Glob::new(pattern)?);
            let plain = pattern.split('/').take_while(|part| !part.contains(['*', '?', '[', '{']));
            stems.push(prefix.iter().chain(plain.map(OsStr::new)).collect());
        }
        Ok(Self { prefix: prefix.to_owned(), patterns: patterns.build()?, stems })
    }

    pub fn has(&self, name: &Path) -> bool {
        let Ok(inside) = name.strip_prefix(&self.prefix) else { return false };
        !self.stems.is_empty() && inside.ancestors().any(|part| self.patterns.is_match(part))
    }

    /// Whether anything at or under `name` could be kept.
    pub fn reaches(&self, name: &Path) -> bool {
        self.stems.iter().any(|stem| stem.starts_with(name) || name.starts_with(stem))
    }
}
