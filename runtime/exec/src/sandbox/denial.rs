//! Says what to do when the sandbox may have stopped a command.
//!
//! The kernel tells only the command, so its output is all that there is to go by.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Sandbox, real};

const REFUSED: [&str; 4] = ["permission denied", "operation not permitted", "eacces", "eperm"];
const OFFLINE: [&str; 6] = [
    "network is unreachable",
    "enetunreach",
    "eai_again",
    "could not resolve host",
    "name resolution",
    "nodename nor servname",
];

/// How programs end a complaint. A command that succeeded may only have printed a file with the words above in it.
const ENDINGS: [&str; 4] =
    [": Permission denied", ": Operation not permitted", "(os error 13)", "(os error 1)"];

/// For the model and the user alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Denial {
    /// With what to allow, if the command gave a whole path.
    Write(Option<PathBuf>),
    Jail(Vec<String>),
    Hidden(PathBuf),
    /// Nothing can be added to a directory that holds a hidden one.
    Beside(PathBuf),
    Strict,
}

impl Sandbox {
    /// A script can succeed though one of its commands was refused, so its output is read either way.
    pub fn explain_denial(&self, output: &str, has_failed: bool) -> Option<Denial> {
        let says = |phrases: &[&str], text: &str| {
            let text = text.to_lowercase();
            phrases.iter().any(|phrase| text.contains(phrase))
        };
        if has_failed && self.rules.is_offline && says(&OFFLINE, output) {
            return Some(Denial::Strict);
        }
        let lines: Vec<_> = output.lines().collect();
        let is_complaint = |line: &str| match has_failed {
            // ssh uses the same words for a key that is not accepted.
            true => says(&REFUSED, line) && !line.contains("(publickey"),
            false => ENDINGS.iter().any(|ending| line.ends_with(ending)),
        };
        let complaints: Vec<_> = (0..lines.len()).filter(|&at| is_complaint(lines[at])).collect();
        let first = *complaints.first()?;
        let path = complaints.iter().find_map(|&at| path_in(lines[at])).or_else(|| {
            // Cargo gives the path first, and the cause a few lines later.
            let is_cause = lines[first].starts_with(' ');
            lines[..first].iter().rev().take(3).filter(|_| is_cause).find_map(|line| path_in(line))
        });
        self.denial_of(path)
    }

    fn denial_of(&self, path: Option<PathBuf>) -> Option<Denial> {
        let inside = |places: &[PathBuf], path: &Path| places.iter().any(|it| path.starts_with(it));
        let rules = &self.rules;
        let hidden_under = |path: &Path| rules.hidden.iter().find(|it| it.starts_with(path));
        Some(match (path, &self.jail) {
            (Some(path), _) if inside(&rules.hidden, &path) => Denial::Hidden(path),
            // With nothing hidden beside it, the file's own mode is the cause.
            (Some(path), _) if inside(&rules.writable, &path) => {
                Denial::Beside(hidden_under(path.parent()?)?.clone())
            }
            (Some(path), _)
                if inside(rules.home.as_slice(), &path) && !inside(&rules.readable, &path) =>
            {
                Denial::Strict
            }
            (path, Some(jail)) if path.as_ref().is_none_or(|it| it.starts_with(&jail.root)) => {
                Denial::Jail(jail.paths.globs().iter().map(|it| it.as_str().into()).collect())
            }
            (None, _) if let Some(hidden) = hidden_under(&self.directory) => {
                Denial::Beside(hidden.clone())
            }
            // The nearest directory that exists, unless that is as wide as the home directory.
            (path, _) => Denial::Write(path.and_then(|path| {
                let narrow = path.ancestors().take_while(|it| hidden_under(it).is_none());
                narrow.clone().find(|it| it.is_dir()).or(narrow.last()).map(Path::to_owned)
            })),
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
            Self::Write(path) => write!(
                formatter,
                "The sandbox may have refused this: an agent's commands cannot write outside the project, \
                 temporary directories and package caches. The user can allow more by running with \
                 `--sandbox-write {}`, or with `--sandbox off`.",
                path.as_deref().unwrap_or("DIRECTORY".as_ref()).display()
            ),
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
                "The strict sandbox has no network, and reads nothing of the home directory but toolchains. The user \
                 can allow both by running with `--sandbox workspace`.",
            ),
        }
    }
}
