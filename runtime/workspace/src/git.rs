//! Runs git for dip's own bookkeeping.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use dip_exec::{Environment, Reaper};

use crate::error::{Error, Result};

/// The settings that could run a program, hide a change or refuse a file. Filters and line endings say what a file's
/// content is, and so stay the user's.
const CONFIG: [&str; 16] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "commit.gpgsign=false",
    "i18n.commitEncoding=UTF-8",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "merge.renames=true",
    "merge.directoryRenames=false",
    "merge.default=text",
];

const VARIABLES: [(&str, &str); 6] = [
    ("GIT_AUTHOR_NAME", "dip"),
    ("GIT_AUTHOR_EMAIL", "dip@localhost"),
    ("GIT_COMMITTER_NAME", "dip"),
    ("GIT_COMMITTER_EMAIL", "dip@localhost"),
    // Or `git status` would lock and rewrite the user's index.
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

/// The variables that say which repository git works on.
const REDIRECTS: &str =
    "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_NAMESPACE";

/// The first with `merge-tree --write-tree`, which merges without touching a file.
const OLDEST_THAT_MERGES: [u32; 2] = [2, 38];

#[derive(Clone, Debug)]
pub struct Git {
    /// Its path, since to search for it a child must be forked, which costs by the size of this process.
    program: PathBuf,
    directory: PathBuf,
    environment: Environment,
    reaper: Reaper,
}

/// How far a directory is from a repository that worktrees can be made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    NoGit,
    NoRepository,
    NoCommit,
    Ready,
}

pub(crate) struct Call<'g> {
    git: &'g Git,
    name: &'static str,
    command: Command,
    input: Vec<u8>,
}

/// Any text, as it can stand in the name of a ref.
pub fn ref_part(text: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric() && c != '-', "_")
}

impl Git {
    pub fn new(directory: &Path, environment: &Environment, reaper: Reaper) -> Self {
        // A hook's `GIT_DIR` or `GIT_INDEX_FILE` would point these commands at another repository.
        let redirects = |name: &str| name.starts_with("GIT_") && !name.starts_with("GIT_CONFIG");
        let mut environment = environment.clone().without_secrets().without(redirects);
        environment.extend(VARIABLES);
        let program = which::which_in("git", environment.get("PATH"), directory);
        Self {
            program: program.unwrap_or("git".into()),
            directory: directory.to_owned(),
            environment,
            reaper,
        }
    }

    /// With the user's credentials and ssh settings. It never asks for any, as it has no terminal.
    pub(crate) fn for_remotes(directory: &Path, environment: &Environment) -> Self {
        let redirects = |name: &str| REDIRECTS.split(' ').any(|it| it == name);
        let askpass = environment.get("SSH_ASKPASS").unwrap_or("false").to_owned();
        let mut environment = environment.clone().without(redirects).with("SSH_ASKPASS", askpass);
        environment.extend(VARIABLES.into_iter().chain([("SSH_ASKPASS_REQUIRE", "force")]));
        let plain = Self::new(directory, &environment, Reaper::default());
        Self { environment, ..plain }
    }

    pub fn readiness(&self) -> Readiness {
        match self.call("rev-parse --verify --quiet HEAD").answer() {
            Ok(Some(_)) => Readiness::Ready,
            Ok(None) => Readiness::NoCommit,
            Err(Error::NoGit(_)) => Readiness::NoGit,
            Err(_) => Readiness::NoRepository,
        }
    }

    pub fn is_too_old_to_merge(&self) -> bool {
        let version = self.call("version").text().unwrap_or_default();
        let numbers = version.split([' ', '.']).filter_map(|part| part.parse::<u32>().ok());
        numbers.lt(OLDEST_THAT_MERGES)
    }

    /// Makes a repository with one empty commit.
    pub fn init(&self) -> Result<()> {
        self.call("init --quiet").run()?;
        self.call("commit --quiet --allow-empty -m Start").run()
    }

    /// The refs that have one of these names, or lie under one.
    pub fn refs(&self, names: &[String]) -> Result<Vec<String>> {
        let found = self.call("for-each-ref --format=%(refname)").args(names).text()?;
        Ok(found.lines().map(str::to_owned).collect())
    }

    pub(crate) fn at(&self, directory: &Path) -> Self {
        Self { directory: directory.to_owned(), ..self.clone() }
    }

    pub(crate) fn with(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.environment = self.environment.with(name, value);
        self
    }

    pub(crate) fn home(&self) -> Option<&Path> {
        self.environment.get("HOME").map(Path::new)
    }

    /// `words` are split at spaces.
    pub(crate) fn call(&self, words: &'static str) -> Call<'_> {
        let mut command = Command::new(&self.program);
        command.stdin(Stdio::null());
        command.args(CONFIG.iter().flat_map(|setting| ["-c", setting])).args(words.split(' '));
        let name = words.split(' ').find(|word| !word.contains('=') && !word.starts_with('-'));
        Call { git: self, name: name.unwrap_or(words), command, input: Vec::new() }
    }
}

impl Call<'_> {
    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        Self { input: input.into(), ..self }
    }

    pub fn reading(mut self, input: File) -> Self {
        self.command.stdin(input);
        self
    }

    /// For `-z --stdin`.
    pub fn paths<'p>(self, paths: impl IntoIterator<Item = &'p Path>) -> Self {
        let ended = paths.into_iter().flat_map(|it| [it.as_os_str().as_encoded_bytes(), b"\0"]);
        self.input(ended.collect::<Vec<_>>().concat())
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    pub fn text(self) -> Result<String> {
        self.bytes().map(|bytes| text_of(&bytes))
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        self.ending_with(&[0]).map(|output| output.stdout)
    }

    /// For a command whose exit code 1 means "no".
    pub fn answer(self) -> Result<Option<String>> {
        let output = self.ending_with(&[0, 1])?;
        Ok(output.status.success().then(|| text_of(&output.stdout)))
    }

    pub fn ending_with(self, codes: &[i32]) -> Result<Output> {
        let Self { git, name, mut command, input } = self;
        tracing::debug!(name, directory = %git.directory.display(), "git");
        let group = git.reaper.group().map_err(Error::NoGit)?;
        command.current_dir(&git.directory).env_clear().envs(git.environment.iter());
        command.process_group(group.id()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| match git.directory.is_dir() {
            true => Error::NoGit(error),
            false => Error::at("work in", &git.directory)(error),
        })?;
        let output = std::thread::scope(|scope| {
            if let Some(mut pipe) = child.stdin.take() {
                // If git stops reading, its exit code says why.
                scope.spawn(move || _ = pipe.write_all(&input));
            }
            child.wait_with_output().map_err(Error::NoGit)
        })?;
        if output.status.code().is_some_and(|code| codes.contains(&code)) {
            return Ok(output);
        }
        let said = Some(text_of(&output.stderr)).filter(|said| !said.is_empty());
        Err(Error::Git { command: name, message: said.unwrap_or(output.status.to_string()) })
    }
}

fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end().to_owned()
}
