//! Walks a tree on several threads, and says what it left out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use dip_exec::CancellationToken;
use ignore::{IncrementalIgnore, WalkBuilder, WalkState};

use crate::Ending;
use crate::tools::ToolError;
use crate::tools::workspace::{Place, Workspace};

const NAMED_SKIPS: usize = 8;

pub struct Walk<'a> {
    pub workspace: &'a Workspace,
    pub start: &'a Place,
    pub depth: Option<usize>,
    pub cancel: &'a CancellationToken,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skip {
    Ignored,
    Hidden,
    Binary,
    Unreadable,
}

impl Walk<'_> {
    /// Gives each path that is wanted to its thread's visitor. `wants` is also told whether the path is
    /// a regular file. The result is a note of what was skipped.
    pub fn run<V: FnMut(&Path) -> Result<(), Skip> + Send>(
        &self,
        wants: impl Fn(&Path, bool) -> bool + Sync,
        visitor: impl Fn() -> V,
    ) -> Result<String, ToolError> {
        let skipped = Mutex::new(BTreeMap::<Skip, BTreeSet<(usize, String)>>::new());
        let skip = |why, path: &Path, is_dir| {
            // What runs keep for themselves is no part of the project.
            if why == Skip::Ignored && path.starts_with(".tracker") {
                return;
            }
            let name = format!("{}{}", path.display(), if is_dir { "/" } else { "" });
            let mut skipped = skipped.lock().unwrap_or_else(PoisonError::into_inner);
            // Directories first, and the shallowest, since they hide the most.
            let rank = if is_dir { path.iter().count() } else { usize::MAX };
            skipped.entry(why).or_default().insert((rank, name));
        };
        let (root, start) = (self.workspace.root(), self.workspace.absolute(self.start));
        if !start.exists() {
            return Ok(String::new());
        }
        let (rules, wants, skip) = (self.rules(), &wants, &skip);
        let mut walker = WalkBuilder::new(start);
        // The rules are applied below, since the walker would not say what they leave out.
        walker.standard_filters(false).max_depth(self.depth).build_parallel().run(|| {
            let (mut visit, mut rules) = (visitor(), rules.clone());
            Box::new(move |entry| {
                let entry = match entry {
                    _ if self.cancel.is_cancelled() => return WalkState::Quit,
                    Ok(entry) => entry,
                    Err(ignore::Error::WithPath { path, .. }) => {
                        skip(Skip::Unreadable, path.strip_prefix(root).unwrap_or(&path), true);
                        return WalkState::Continue;
                    }
                    Err(_) => return WalkState::Continue,
                };
                let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
                let kind = entry.file_type();
                let is_dir = kind.is_some_and(|kind| kind.is_dir());
                let is_wanted = wants(path, kind.is_some_and(|kind| kind.is_file()));
                let is_entered = is_dir && self.depth != Some(entry.depth());
                if entry.depth() > 0 && entry.file_name() == ".git" || !(is_wanted || is_entered) {
                    return WalkState::Skip;
                }
                let result = if self.workspace.hides(entry.path()) {
                    Err(Skip::Hidden)
                } else if rules.as_mut().is_some_and(|it| it.matched(path, is_dir).is_ignore()) {
                    Err(Skip::Ignored)
                } else if is_wanted {
                    visit(path)
                } else {
                    Ok(())
                };
                let Err(why) = result else { return WalkState::Continue };
                skip(why, path, is_dir);
                WalkState::Skip
            })
        });
        if self.cancel.is_cancelled() {
            return Err(ToolError::Stopped(Ending::Cancelled));
        }
        let skipped = skipped.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(crate::text::lines(skipped.iter().map(|(why, paths)| why.note(paths))))
    }

    /// None apply if they would leave out the very path that was asked for.
    fn rules(&self) -> Option<IncrementalIgnore> {
        let in_repository = self.workspace.repository().is_some();
        let mut builder = WalkBuilder::new(self.workspace.root());
        builder.hidden(false).require_git(in_repository).parents(in_repository);
        let mut rules = builder.build_matchers().pop()?;
        let (start, is_dir) = (self.start.path(), self.workspace.absolute(self.start).is_dir());
        // A directory that ignores `*` is as good as ignored.
        let is_ignored = rules.matched(start, is_dir).is_ignore()
            || (is_dir && rules.matched(start.join("any-name"), false).is_ignore());
        (start.as_os_str().is_empty() || !is_ignored).then_some(rules)
    }
}

impl Skip {
    fn note(self, paths: &BTreeSet<(usize, String)>) -> String {
        let why = match self {
            Self::Ignored => "ignored by git",
            Self::Hidden => "hidden from agents",
            Self::Binary => "binary",
            Self::Unreadable => "unreadable",
        };
        let named: Vec<&str> = paths.iter().take(NAMED_SKIPS).map(|(_, name)| &**name).collect();
        let more = match paths.len() - named.len() {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        format!("[skipped as {why}: {}{more}]", named.join(", "))
    }
}
