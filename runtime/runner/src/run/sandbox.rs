//! The sandbox of a run's agents: proved before the start, and made anew for each session.

use std::path::{Path, PathBuf};

use dip_engine::AgentWork;
use dip_exec::{SandboxError, SandboxMode, SandboxPolicy, Shell};
use dip_history::Manifest;
use dip_ir::{Action, JailMode, Node, Program, ToolAccess, Workflow};
use dip_policy::jail::{GlobError, WritablePaths};

use crate::{Launch, RunContext};

#[derive(Debug, thiserror::Error)]
pub enum Unconfined {
    #[error("`--sandbox {0}` cannot be honoured, since {1}")]
    Mode(SandboxMode, SandboxError),
    #[error(
        "`{0}` has `writable_paths`, but {1}. With `writable_paths_mode: prefer` its commands would run unconfined"
    )]
    Jail(String, SandboxError),
    #[error("`{0}` cannot run: {1}")]
    Node(String, SandboxError),
    #[error(transparent)]
    Glob(#[from] GlobError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
}

/// The policy for the run's agents. `None` if none of them has tools, or if they may do without and must.
pub async fn check(
    program: &Program,
    manifest: &Manifest,
    launch: &Launch,
    warnings: &mut Vec<String>,
) -> Result<Option<SandboxPolicy>, Unconfined> {
    let workflows = || program.with_descendants().into_iter().map(|it| &it.workflow);
    let has_tools =
        |node: &Node| node.prompted_agent().is_some_and(|it| it.tool_access != ToolAccess::None);
    let options = &manifest.options;
    let mode = options.sandbox.unwrap_or_default();
    let jails: Vec<_> = workflows().flat_map(|it| jails(it)).collect();
    let is_wanted = mode != SandboxMode::Off && workflows().flat_map(|it| &it.nodes).any(has_tools);
    if !is_wanted && jails.is_empty() {
        return Ok(None);
    }
    let hidden = key_files(&launch.providers);
    let policy = SandboxPolicy { mode, writable: options.sandbox_write.clone(), hidden };
    let shell = Shell { environment: launch.environment.clone(), ..Shell::default() };
    let Err(missing) = policy.prove(&shell).await else {
        if mode != SandboxMode::Off {
            let mut nodes = workflows().flat_map(|it| &it.nodes).filter(|node| has_tools(node));
            nodes.try_for_each(|node| admit(&policy, node, &manifest.directory))?;
        }
        let absent = policy.writable.iter().filter(|path| !path.exists());
        warnings.extend(absent.map(|path| {
            format!("agents cannot write {} until it exists; create it first", path.display())
        }));
        return Ok(Some(policy));
    };
    if let Some((node, _)) = jails.iter().find(|(_, mode)| *mode != JailMode::Prefer) {
        return Err(Unconfined::Jail(node.name.to_string(), missing));
    }
    match options.sandbox {
        Some(SandboxMode::Off) => {}
        Some(mode) => return Err(Unconfined::Mode(mode, missing)),
        None => warnings.push(format!("agents' commands run unconfined, since {missing}")),
    }
    Ok(None)
}

/// The shell of an agent that works in `directory`, for a task that works in `project`.
pub fn shell(
    context: &RunContext,
    work: &AgentWork,
    project: &Path,
    directory: &Path,
) -> Result<Shell, Unconfined> {
    let mut shell = context.shell(directory.to_owned());
    let Some(mut policy) = context.sandbox.clone() else { return Ok(shell) };
    let agent = &work.settings;
    let jail = agent.writable_paths.as_deref().map(WritablePaths::new).transpose()?;
    // A store that holds the project itself cannot be hidden whole.
    let store = context.stored_at.parent().filter(|store| !project.starts_with(store));
    policy.hidden.push(store.unwrap_or(&context.stored_at).to_owned());
    if jail.is_none() {
        policy.writable.push(context.manifest.artifacts());
    }
    shell.sandbox = match policy.sandbox(&shell, project, jail.as_ref()) {
        // Its model can choose no command and no path.
        Err(SandboxError::Outside(_)) if agent.tool_access == ToolAccess::None => None,
        sandbox => sandbox?,
    };
    Ok(shell)
}

/// A `working_dir` with a value in it is judged when its node is reached.
fn admit(policy: &SandboxPolicy, node: &Node, project: &Path) -> Result<(), Unconfined> {
    let named = node.prompted_agent().and_then(|agent| agent.working_dir.as_ref());
    let Some(known) = named.filter(|it| it.references().is_empty()) else { return Ok(()) };
    let directory = dip_check::normalize(&project.join(known.text()));
    policy.admit(project, &directory).map_err(|why| Unconfined::Node(node.name.to_string(), why))
}

/// A shell like that of the run's agents, for the checks before a start.
pub fn sample(policy: Option<&SandboxPolicy>, launch: &Launch, directory: &Path) -> Shell {
    let (environment, directory) = (launch.environment.clone(), directory.to_owned());
    let shell = Shell { environment, directory, ..Shell::default() };
    let sandbox = policy.and_then(|it| it.sandbox(&shell, &shell.directory, None).ok().flatten());
    Shell { sandbox, ..shell }
}

/// Each node that sets a jail, for itself or for a branch, with the jail's mode.
fn jails(workflow: &Workflow) -> Vec<(&Node, JailMode)> {
    let mut jails = Vec::new();
    for node in &workflow.nodes {
        if let Action::Parallel(parallel) = &node.action {
            jails.extend(parallel.branches.iter().filter_map(|branch| {
                let agent = workflow[branch.target].prompted_agent()?;
                branch.writable_paths.as_ref().or(agent.writable_paths.as_ref())?;
                Some((node, branch.jail_mode.unwrap_or(agent.jail_mode)))
            }));
        }
        let jailed = node.prompted_agent().filter(|agent| agent.writable_paths.is_some());
        jails.extend(jailed.map(|agent| (node, agent.jail_mode)));
    }
    jails
}

/// The user's own, whether or not they exist yet. An agent that wrote one could switch its next sandbox off.
fn key_files(providers: &dip_llm::Settings) -> Vec<PathBuf> {
    let Some(ours) = providers.user_file() else { return Vec::new() };
    let trackers = ours.ancestors().nth(2).map(|config| config.join("tracker/.env"));
    trackers.into_iter().chain([ours]).collect()
}
