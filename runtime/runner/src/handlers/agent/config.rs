//! From an agent node's fields to a session's configuration.

use std::path::Path;

use dip_agent::{Config, Jail, Schema, Settings};
use dip_engine::AgentWork;
use dip_exec::Shell;
use dip_history::Options;
use dip_ir::{Agent, Backend};
use dip_llm::{Client, DEFAULT_MODEL, DEFAULT_PROVIDER, ResponseFormat, Target};

use crate::{Job, NodeError};

const MOST_TURNS: u32 = 1000;

pub async fn of(job: &Job, work: &AgentWork) -> Result<Config, NodeError> {
    let (context, agent, options) = (&job.context, &work.settings, &job.context.manifest.options);
    let within = job.directory().await?;
    let directory = dip_check::normalize(&within.join(work.working_dir.as_deref().unwrap_or("")));
    let shell = crate::run::sandbox::shell(context, work, &within, &directory)?;
    let (provider, model) = (work.provider.as_deref(), work.model.as_deref());
    let mut outline = outline(agent, provider, model, options, shell, &context.client);
    let max_turns = &mut outline.settings.max_turns;
    *max_turns = turn_override(&within, &work.name).max(*max_turns);
    Ok(Config {
        system_prompt: work.system_prompt.clone().unwrap_or_default(),
        prompt: format!("{}\n\n{}", runtime_block(job, &directory), work.prompt),
        episodes: work
            .episodes
            .as_ref()
            .and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or_default(),
        format: format(agent)?,
        needs_verdict: agent.auto_status,
        spent_usd: work.spent_usd,
        budget_left_usd: work.budget_left_usd,
        cost_limit: job.task.cost_limit,
        jail: agent.writable_paths.clone().map(|globs| Jail { globs, within }),
        secrets: context.secrets.clone(),
        ..outline
    })
}

/// The part of a configuration that says who does the work, and with what.
pub fn outline(
    agent: &Agent,
    provider: Option<&str>,
    model: Option<&str>,
    options: &Options,
    shell: Shell,
    client: &Client,
) -> Config {
    let mut target = target(provider, model, options, client);
    let backend = super::backend::of(agent, &target.provider, options);
    if backend != Backend::Native {
        // Another program knows none of the catalog's other spellings.
        target.model = client.catalog().wire_name(&target.provider, &target.model).into_owned();
    }
    Config {
        backend,
        target,
        names_model: options.model.is_some() || model.is_some(),
        effort: agent.reasoning_effort,
        tool_access: agent.tool_access,
        shell,
        settings: settings(agent),
        ..Config::default()
    }
}

/// A family such as `opus@latest` is resolved here, since no external agent knows that form.
pub fn target(
    provider: Option<&str>,
    model: Option<&str>,
    options: &Options,
    client: &Client,
) -> Target {
    let provider = options.provider.as_deref().or(provider).unwrap_or(DEFAULT_PROVIDER);
    let model = options.model.as_deref().or(model).unwrap_or(DEFAULT_MODEL);
    let (provider, model) = client.catalog().resolve(provider, model);
    Target::new(provider, model)
}

fn settings(agent: &Agent) -> Settings {
    let settings = Settings::default();
    Settings {
        max_turns: agent.max_turns.unwrap_or(settings.max_turns),
        cmd_timeout: agent.cmd_timeout.unwrap_or(settings.cmd_timeout),
        cache_tools: agent.cache_tools.unwrap_or(settings.cache_tools),
        compaction: !matches!(agent.compaction.as_deref(), Some("off" | "none" | "false")),
        compaction_threshold: agent.compaction_threshold.unwrap_or(settings.compaction_threshold),
        params: agent.params.clone(),
    }
}

pub fn format(agent: &Agent) -> Result<ResponseFormat, NodeError> {
    Ok(match agent.response_format {
        None => ResponseFormat::Text,
        Some(dip_ir::ResponseFormat::JsonObject) => ResponseFormat::JsonObject,
        Some(dip_ir::ResponseFormat::JsonSchema) => {
            let text = agent.response_schema.as_deref().ok_or(NodeError::NoSchema)?;
            let schema = serde_json::from_str(text).map_err(NodeError::SchemaSyntax)?;
            Schema::new(&schema)?;
            ResponseFormat::JsonSchema(schema)
        }
    })
}

/// A workflow can give a node more turns for its next attempt, by writing a number to a file.
fn turn_override(directory: &Path, node: &str) -> u32 {
    let path = directory.join(".tracker/turn_overrides").join(node);
    let is_regular = path.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
    let bytes = is_regular.then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
    let turns = encoding_rs::UTF_8.decode(&bytes).0.trim().parse().ok();
    turns.filter(|&turns| turns <= MOST_TURNS).unwrap_or(0)
}

fn runtime_block(job: &Job, directory: &Path) -> String {
    format!(
        "# Runtime\n\n- Working directory: {}. Stay inside it.\n- Date: {}\n- Run: {}\n- Node: {}",
        directory.display(),
        jiff::Zoned::now().date(),
        job.context.manifest.id,
        job.task.node,
    )
}
