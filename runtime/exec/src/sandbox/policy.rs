//! What the operator allows, and the sandbox that follows for one agent.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use dip_policy::jail::WritablePaths;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{Jail, Rules, Sandbox, places, real};
use crate::{CancellationToken, Shell, Tail};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SandboxMode {
    Off,
    /// Commands write only the project, its git data, temporary directories and package caches.
    #[default]
    Workspace,
    /// They also have no network, and read nothing of the home directory but toolchains.
    Strict,
}

#[derive(Clone, Debug, Default)]
pub struct SandboxPolicy {
    pub mode: SandboxMode,
    /// More places that commands may write.
    pub writable: Vec<PathBuf>,
    /// `dip`'s keys and stored runs.
    pub hidden: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error("this machine has no sandbox, which needs Landlock from Linux 6.2 on, or macOS: {0}")]
    Unavailable(io::Error),
    #[error(
        "the agent would work in {0}, which is outside the run's directory; to allow that, run with \
         `--sandbox-write {0}`"
    )]
    Outside(PathBuf),
    #[error("the writable path `{0}` must be a real directory: {1}")]
    NotADirectory(String, io::Error),
    #[error("the sandbox has no temporary directory: {0}")]
    NoTemporary(io::Error),
}

impl SandboxPolicy {
    /// The sandbox for an agent that works in `shell.directory`, for a run that works in `project`. A `jail` can only
    /// narrow it, and holds even when the mode is `off`.
    pub fn sandbox(
        &self,
        shell: &Shell,
        project: &Path,
        jail: Option<&WritablePaths>,
    ) -> Result<Option<Sandbox>, SandboxError> {
        if self.mode == SandboxMode::Off && jail.is_none() {
            return Ok(None);
        }
        let (project, directory) = (real(project), real(&shell.directory));
        let mut granted: Vec<_> = self.writable.iter().map(|path| real(path)).collect();
        self.admit(&project, &directory)?;
        let environment = &shell.environment;
        let is_strict = self.mode == SandboxMode::Strict;
        let mut sandbox = Sandbox::closed()?;
        sandbox.directory.clone_from(&directory);
        let rules = &mut sandbox.rules;
        rules.hidden = self.hidden.iter().map(|path| real(path)).collect();
        (rules.is_strict, rules.is_offline) = (is_strict, is_strict);

        let mut own = places::git_data(&project);
        own.push(project.clone());
        if is_strict {
            rules.home = places::home(environment);
            rules.readable =
                [places::toolchains(environment), own.clone(), granted.clone()].concat();
        }
        if let Some(paths) = jail {
            granted.retain(|path| !path.starts_with(&project) && !project.starts_with(path));
            sandbox.jail = Some(Jail::new(directory, paths.clone())?);
        } else {
            rules.writable.extend(own);
            rules.writable.extend(places::temporary(environment));
            rules.writable.extend(places::package_caches(environment));
        }
        rules.writable.extend(granted);
        if is_strict || jail.is_some() {
            // Programs keep all sorts of things in the user's own, tokens among them.
            sandbox.variables.push(("XDG_CACHE_HOME", sandbox.temporary().join("cache")));
        } else {
            rules.writable.extend(places::general_caches(environment));
        }
        // The usual one is kept where it can be, since later nodes may look for what a command left there.
        let usual = real(environment.get("TMPDIR").unwrap_or("/tmp").as_ref());
        if jail.is_some() || sandbox.rules.hidden.iter().any(|path| path.starts_with(&usual)) {
            sandbox.variables.push(("TMPDIR", sandbox.temporary().to_owned()));
        }
        Ok(Some(sandbox))
    }

    /// Whether an agent may work in `directory`. Otherwise a workflow could open any place by naming it.
    pub fn admit(&self, project: &Path, directory: &Path) -> Result<(), SandboxError> {
        let directory = real(directory);
        let mut allowed = self.writable.iter().map(PathBuf::as_path).chain([project]);
        match allowed.any(|place| directory.starts_with(real(place))) {
            true => Ok(()),
            false => Err(SandboxError::Outside(directory)),
        }
    }

    /// Shows by trial that this machine stops a write outside a sandbox, and allows one inside.
    pub async fn prove(&self, shell: &Shell) -> Result<(), SandboxError> {
        let mut sandbox = Sandbox::closed()?;
        let is_strict = self.mode == SandboxMode::Strict;
        (sandbox.rules.is_strict, sandbox.rules.is_offline) = (is_strict, is_strict);
        let outside = TempDir::with_prefix("dip-trial-").map_err(SandboxError::NoTemporary)?;
        let [allowed, denied] = [sandbox.temporary(), outside.path()].map(|it| it.join("trial"));
        let shell = Shell { directory: "/".into(), sandbox: Some(sandbox), ..shell.clone() };
        let trial = async {
            let script = Path::new(r#"true >"$0"; true >"$1""#);
            let arguments = [Path::new("-c"), script, &allowed, &denied];
            let process = shell.spawn("/bin/sh", arguments, Stdio::null())?;
            let (said, patience) = (Tail::new(500), Some(Duration::from_secs(60)));
            process.follow([&said, &said], patience, &CancellationToken::new()).await?;
            match (allowed.exists(), denied.exists()) {
                (true, false) => Ok(()),
                (_, true) => Err(io::Error::other("a trial write was not stopped")),
                (false, _) => Err(io::Error::other(said.captured().text.trim().to_owned())),
            }
        };
        trial.await.map_err(SandboxError::Unavailable)
    }
}

impl Sandbox {
    /// One that can write only devices and a temporary directory of its own.
    fn closed() -> Result<Self, SandboxError> {
        let temporary = TempDir::with_prefix("dip-").map_err(SandboxError::NoTemporary)?;
        let mut writable = places::devices();
        writable.push(real(temporary.path()));
        Ok(Self {
            rules: Rules { writable, ..Rules::default() },
            directory: temporary.path().to_owned(),
            jail: None,
            variables: Vec::new(),
            temporary: Arc::new(temporary),
            #[cfg(target_os = "linux")]
            cache: Arc::default(),
        })
    }
}
