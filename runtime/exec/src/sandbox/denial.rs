//! Says what to do when the sandbox may have stopped a command.
//!
//! The kernel tells only the command, so its output is all that there is to go by.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Sandbox, real};

const REFUSED: [&str; 4] = ["permission denied", "operation not permitted", "eacces", "eperm"];
const OFFLINE: [&str; 4] =
    ["network is unreachable", "enetunreach", "could not resolve", "name resolution"];

/// For the model and the user alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Denial {
    /// With the path that the command complained of, if it gave a whole one.
    Write(Option<PathBuf>),
    Jail(Vec<String>),
    Hidden(PathBuf),
    /// Nothing can be added to a directory that holds a hidden one.
    Beside(PathBuf),
    Strict,
}

impl Sandbox {
    pub fn explain_denial(&self, output: &str) -> Option<Denial> {
        let says = |phrases: &[&str], line: &str| {
            let line = line.to_lowercase();
            phrases.iter().any(|phrase| line.contains(phrase))
        };
        if self.rules.is_offline && says(&OFFLINE, output) {
            return Some(Denial::Strict);
        }
        // ssh uses the same words for a key that is not accepted.
        let lines =
            output.lines().filter(|line| says(&REFUSED, line) && !line.contains("(publickey"));
        let complaints: Vec<_> = lines.take(20).collect();
        let complaint = complaints.iter().find_map(|line| path_in(line));
        if complaints.is_empty() {
            return None;
        }
        let inside = |places: &[PathBuf], path: &Path| places.iter().any(|it| path.starts_with(it));
        let rules = &self.rules;
        Some(match (complaint, &self.jail) {
            (Some(path), _) if inside(&rules.hidden, &path) => Denial::Hidden(path),
            (Some(path), _) if inside(&rules.writable, &path) => {
                // Otherwise the file's own mode is the cause.
                let parent = path.parent()?;
                Denial::Beside(rules.hidden.iter().find(|it| it.starts_with(parent))?.clone())
            }
            (Some(path), Some(jail)) if !path.starts_with(&jail.root) => Denial::Write(Some(path)),
            (_, Some(jail)) => {
                Denial::Jail(jail.paths.globs().iter().map(|it| it.as_str().into()).collect())
            }
            (path, None) => Denial::Write(path),
        })
    }
}

/// The last absolute path, since the first is often the program's own.
fn path_in(line: &str) -> Option<PathBuf> {
    let mut words = line.rsplit(|c: char| c.is_whitespace() || "'\"`‘’:,()".contains(c));
    let path = words.find(|word| word.starts_with('/') && !word.starts_with("//"))?;
    // As in `/bin/bash: line 1: notes.txt: Permission denied`.
    let is_speaker = line.starts_with(path) && line.matches(':').count() > 1;
    (!is_speaker).then(|| real(Path::new(path)))
}

impl fmt::Display for Denial {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write(path) => {
                let directory = path.as_deref().and_then(|path| path.ancestors().find(|it| it.is_dir()));
                write!(
                    formatter,
                    "The sandbox may have refused this: an agent's commands cannot write outside the project, \
                     temporary directories and package caches. The user can allow more by running with \
                     `--sandbox-write {}`, or with `--sandbox off`.",
                    directory.unwrap_or("DIRECTORY".as_ref()).display()
                )
            }
            Self::Jail(globs) => write!(
                formatter,
                "The sandbox may have refused this: this agent's commands can write only `{}` and $TMPDIR. Outside a \
                 `dir/**`, a file can be written in place but not renamed or deleted, and a new one may need a file \
                 tool. The user can allow more in the agent's `writable_paths`.",
                globs.join("`, `")
            ),
            Self::Hidden(path) => write!(
                formatter,
                "The sandbox keeps an agent's commands from {}, which is among dip's own keys and runs.",
                path.display()
            ),
            Self::Beside(hidden) => write!(
                formatter,
                "The sandbox hides {}, so an agent's commands cannot add to or remove from the directories above it. \
                 Work in a subdirectory or in $TMPDIR. The user can move it, or run with `--sandbox off`.",
                hidden.display()
            ),
            Self::Strict => formatter.write_str(
                "The strict sandbox has no network. The user can allow it by running with `--sandbox workspace`.",
            ),
        }
    }
}
