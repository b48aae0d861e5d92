//! What is checked before a run spends anything.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::Path;

use dip_exec::{Environment, Shell};
use dip_ir::{Action, Child, Node, Program, ToolAccess};

use dip_workspace::Readiness;

use crate::files;

pub fn children(program: &Program) -> impl Iterator<Item = String> {
    program.with_descendants().into_iter().flat_map(|program| {
        program.children.values().filter_map(|child| match child {
            Child::Unresolved { reason } => {
                Some(format!("in `{}`, the child workflow {reason}", program.path))
            }
            Child::Resolved(_) => None,
        })
    })
}

pub fn params(program: &Program, given: &BTreeMap<String, String>) -> Vec<String> {
    let vars = &program.workflow.vars;
    let known = match vars.keys().map(String::as_str).collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => "it has no `vars`".to_owned(),
        names => format!("its `vars` are {names}"),
    };
    let unknown = given.keys().filter(|name| !vars.contains_key(*name));
    unknown.map(|name| format!("the workflow has no param `{name}`: {known}")).collect()
}

/// `requires:`, git aside, the shells that `#!` lines name, and MCP servers.
pub fn programs(program: &Program, environment: &Environment, directory: &Path) -> Vec<String> {
    let is_found = |name| which::which_in(name, environment.get("PATH"), directory).is_ok();
    let missing = required(program).into_iter().filter(|name| *name != "git" && !is_found(*name));
    let missing =
        missing.map(|name| format!("the workflow requires `{name}`, which is not on PATH"));

    let shell =
        Shell { directory: directory.into(), environment: environment.clone(), ..Shell::default() };
    let nodes = program.with_descendants().into_iter().flat_map(|program| &program.workflow.nodes);
    let shells = nodes.filter_map(|node| match &node.action {
        Action::Tool(tool) if tool.command.text().starts_with("#!") => {
            let error = shell.find_interpreter(tool.command.text()).err()?;
            (error.kind() == ErrorKind::NotFound)
                .then(|| format!("`{}` cannot run: {error}", node.name))
        }
        _ => None,
    });
    // One that is given by its path may be built on the way.
    let is_named = |name: &&String| !name.contains(['/', '$']);
    let nodes = program.with_descendants().into_iter().flat_map(|program| &program.workflow.nodes);
    let agents = nodes.filter_map(Node::prompted_agent);
    let agents = agents.filter(|agent| agent.tool_access == ToolAccess::Full);
    let servers = agents.flat_map(|agent| agent.params.mcp_servers.values());
    let servers: BTreeSet<_> = servers.filter_map(|words| words.first()).filter(is_named).collect();
    let servers = servers.into_iter().filter(|name| !is_found(name.as_str()));
    let servers = servers.map(|name| format!("the MCP server `{name}` is not on PATH"));
    missing.chain(shells).chain(servers).collect()
}

#[derive(Debug, thiserror::Error)]
pub enum GitProblem {
    #[error("the run needs git, which is not on PATH")]
    NoGit,
    #[error("`merge: sequential` needs git 2.38 or later")]
    TooOld,
    #[error("the run needs a git repository with a commit, and this one has none yet")]
    NoCommit,
    #[error("the run needs a git repository, and `{}` is not in one", .0.display())]
    NoRepository(std::path::PathBuf),
    #[error("`--git init` makes a repository only in an empty directory that is not your home")]
    NotEmpty,
    #[error(
        "the branch `{name}` of `{}` is in the way, as git cannot have dip's branches `{name}/…` beside it; \
         rename it there with `git branch -m {name} NEW_NAME`",
        repository.display()
    )]
    BranchInTheWay { name: &'static str, repository: std::path::PathBuf },
    #[error(transparent)]
    Init(#[from] dip_workspace::Error),
}

pub fn has_worktrees(program: &Program) -> bool {
    actions(program).any(|action| matches!(action, Action::Parallel(it) if it.has_worktrees()))
}

pub fn git(
    program: &Program,
    check: GitCheck,
    environment: &Environment,
    directory: &Path,
) -> Result<(), GitProblem> {
    let is_needed = match check {
        GitCheck::Off => false,
        GitCheck::Auto | GitCheck::Warn => {
            has_worktrees(program) || required(program).contains("git")
        }
        GitCheck::Require | GitCheck::Init => true,
    };
    if !is_needed {
        return Ok(());
    }
    let git = files::git(directory, environment);
    let merges = actions(program).any(|action| matches!(action, Action::FanIn(it) if it.merges()));
    let is_empty = || directory.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    let is_home = environment.get("HOME").map(Path::new) == Some(directory);
    match git.readiness() {
        Readiness::NoGit => Err(GitProblem::NoGit),
        _ if merges && git.is_too_old_to_merge() => Err(GitProblem::TooOld),
        Readiness::Ready => Ok(()),
        Readiness::NoCommit => Err(GitProblem::NoCommit),
        Readiness::NoRepository if check != GitCheck::Init => {
            Err(GitProblem::NoRepository(directory.into()))
        }
        Readiness::NoRepository if is_empty() && !is_home && directory.parent().is_some() => {
            Ok(git.init()?)
        }
        Readiness::NoRepository => Err(GitProblem::NotEmpty),
    }
}

/// Whether git could make branches that are called `name/…`.
pub fn room_for_branches(
    name: &'static str,
    environment: &Environment,
    repository: &Path,
) -> Result<(), GitProblem> {
    let full = [format!("refs/heads/{name}")];
    match files::git(repository, environment).refs(&full) {
        Ok(found) if found == full => {
            Err(GitProblem::BranchInTheWay { name, repository: repository.into() })
        }
        _ => Ok(()),
    }
}

fn actions(program: &Program) -> impl Iterator<Item = &Action> {
    program
        .with_descendants()
        .into_iter()
        .flat_map(|it| &it.workflow.nodes)
        .map(|node| &node.action)
}

fn required(program: &Program) -> BTreeSet<&str> {
    program
        .with_descendants()
        .into_iter()
        .flat_map(|it| &it.workflow.requires)
        .map(String::as_str)
        .collect()
}

/// A run is stored as JSON, which holds only text.
pub fn paths(manifest: &dip_history::Manifest, sources: &dip_check::Sources) -> Option<String> {
    let others = sources.root.iter().chain(&manifest.options.artifact_dir);
    let mut paths = [&manifest.directory, &manifest.file].into_iter().chain(others);
    let odd = paths.find(|path| path.to_str().is_none())?;
    Some(format!(
        "the path `{}` is not UTF-8, so the run cannot be stored; rename it",
        odd.display()
    ))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GitCheck {
    /// Demands a repository if the workflow needs one.
    #[default]
    Auto,
    Off,
    Warn,
    Require,
    /// Makes one, in an empty directory.
    Init,
}
