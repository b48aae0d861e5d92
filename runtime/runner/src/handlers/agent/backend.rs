//! Which backend runs an agent, and what would stop it, found before the run starts.

use std::collections::BTreeSet;
use std::path::Path;

use dip_agent::Config;
use dip_exec::Shell;
use dip_history::{Manifest, Options};
use dip_ir::{Agent, Backend, Node, Program, Template};
use dip_llm::{Client, Provider};

use super::config;
use crate::Registry;

pub fn of(agent: &Agent, provider: &str, options: &Options) -> Backend {
    match named(agent, options) {
        Backend::Auto if provider.parse() != Ok(Provider::Anthropic) => Backend::Native,
        Backend::Auto => options.auto_backend.unwrap_or_default(),
        backend => backend,
    }
}

/// `auto` gives way to `--backend`.
fn named(agent: &Agent, options: &Options) -> Backend {
    let own = agent.backend.filter(|&backend| backend != Backend::Auto);
    own.or(options.backend).or(agent.backend).unwrap_or_default()
}

/// Settles what `auto` means, unless an earlier start has, and gives what would stop any agent.
pub async fn prepare(
    program: &Program,
    registry: &Registry,
    manifest: &mut Manifest,
    shell: Shell,
    client: &Client,
) -> Vec<String> {
    let nodes = program.with_descendants().into_iter().flat_map(|it| &it.workflow.nodes);
    let nodes = nodes.filter(|node| !registry.replaces_one_named(&node.name));
    let agents = Vec::from_iter(nodes.filter_map(|node| Some((node, node.prompted_agent()?))));
    let options = &mut manifest.options;
    if options.auto_backend.is_none() || options.backend.is_some_and(|it| it != Backend::Auto) {
        options.auto_backend = choose(&agents, options, &shell, client).await;
    }
    problems(&agents, &manifest.options, &shell, client, manifest.argument()).await
}

/// `None` if no agent leaves the choice to us.
async fn choose(
    agents: &[(&Node, &Agent)],
    options: &Options,
    shell: &Shell,
    client: &Client,
) -> Option<Backend> {
    let asking = agents.iter().filter(|(_, agent)| named(agent, options) == Backend::Auto);
    let on_claude = Options { auto_backend: Some(Backend::ClaudeCode), ..options.clone() };
    let configs: Vec<_> = asking.map(|(_, it)| outline(it, &on_claude, shell, client)).collect();
    let can_work = |config: &Config| dip_agent::check_program(config, client).is_ok();
    let takes_claude = configs.iter().any(|config| config.backend == Backend::ClaudeCode)
        && configs.iter().all(can_work)
        && dip_agent::check_claude_login(shell, client).await.is_ok();
    let backend = if takes_claude { Backend::ClaudeCode } else { Backend::Native };
    (!configs.is_empty()).then_some(backend)
}

/// Each problem once, at the first node that has it.
async fn problems(
    agents: &[(&Node, &Agent)],
    options: &Options,
    shell: &Shell,
    client: &Client,
    file: &Path,
) -> Vec<String> {
    let (mut problems, mut seen, mut login_is_checked) = (Vec::new(), BTreeSet::new(), false);
    for &(node, agent) in agents {
        let config = outline(agent, options, shell, client);
        let (name, provider) = (&node.name, &config.target.provider);
        problems
            .extend(config::format(agent).err().map(|problem| format!("in `{name}`, {problem}")));
        // What comes from a param is known only when the node runs.
        if provider.contains("${") || agent.late_params.contains_key("acp_agent") {
            continue;
        }
        if config.backend == Backend::Native {
            let error = client.settings().check(provider).err();
            problems.extend(error.filter(|_| seen.insert(provider.clone())).map(|error| {
                let file = file.display();
                format!("`{name}` needs a model, but {error}\n    To follow the route with no model: dip simulate {file}")
            }));
            continue;
        }
        let mut unready = dip_agent::check_program(&config, client).err();
        if unready.is_none() && config.backend == Backend::ClaudeCode && !login_is_checked {
            login_is_checked = true;
            unready = dip_agent::check_claude_login(shell, client).await.err();
        }
        let reason = unready.map(|it| it.to_string()).filter(|it| seen.insert(it.clone()));
        problems.extend(reason.map(|reason| format!("`{name}` cannot run: {reason}")));
    }
    problems
}

/// As much of a session's configuration as the files give.
fn outline(agent: &Agent, options: &Options, shell: &Shell, client: &Client) -> Config {
    let [provider, model] =
        [&agent.provider, &agent.model].map(|it| it.as_ref().map(Template::text));
    config::outline(agent, provider, model, options, shell.clone(), client)
}
