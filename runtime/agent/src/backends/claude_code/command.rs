//! How `claude` is called.

use dip_llm::{Effort, Endpoint};
use dip_policy::backend::ToolAccess;
use dip_words::PermissionMode;
use serde_json::{Map, Value, json};

use crate::backends::external::{Conversation, Launch, Unready};
use crate::session::Log;
use crate::{Config, Record};

pub const PROGRAM: &str = "claude";

/// `key` pays in place of a subscription, and `schema` is for `claude` to enforce.
pub fn launch(
    conversation: &Conversation,
    key: Option<&Endpoint>,
    schema: Option<&Value>,
) -> Result<Launch, Unready> {
    let (log, config) = (conversation.log, conversation.log.config);
    let words = [PROGRAM, "--print", "--verbose", "--include-partial-messages"];
    let mut launch = Launch::new(config, words.map(String::from).into());
    launch.flag("--output-format", "stream-json");
    launch.flag("--max-turns", conversation.turns_left());
    if let Some(session) = conversation.session() {
        launch.flag("--resume", session);
    }
    if !conversation.system().is_empty() {
        launch.file_flag("--append-system-prompt-file", ".md", conversation.system())?;
    }
    if is_claude(&config.target.model) {
        launch.flag("--model", &config.target.model);
    }
    if let Some(effort) = config.effort {
        launch.flag("--effort", effort.max(Effort::Low));
    }
    if let Some(left) = left_usd(log) {
        launch.flag("--max-budget-usd", format!("{left:.6}"));
    }
    if let Some(schema) = schema {
        launch.flag("--json-schema", schema);
    }
    give_tools(&mut launch, config)?;

    // With no key in sight, `claude` bills the subscription that it is logged in to.
    if !launch.environment().is_on("PASS_API_KEYS") {
        launch.withhold_keys();
    }
    if let Some(endpoint) = key {
        launch.set("ANTHROPIC_API_KEY", endpoint.key().unwrap_or_default());
        launch.set("ANTHROPIC_BASE_URL", &endpoint.address());
    }
    // As root, it bypasses its permissions only if it is told this.
    if config.shell.sandbox.is_some() {
        launch.set("IS_SANDBOX", "1");
    }
    Ok(launch)
}

/// The least that any limit leaves. `claude` takes only an amount above zero.
pub fn left_usd(log: &Log) -> Option<f64> {
    let config = log.config;
    // The run's budget has already had what this session spent before a resume.
    let earlier: f64 = log.past.iter().filter_map(Record::spend).map(|it| it.cost_usd).sum();
    let budget = config.budget_left_usd.map(|left| left + earlier);
    let limits = [config.settings.max_budget_usd, config.allowance_usd(), budget];
    let least = limits.into_iter().flatten().reduce(f64::min)?;
    Some((least - log.spend().cost_usd).max(1e-6))
}

fn is_claude(model: &str) -> bool {
    ["claude", "anthropic", "opus", "sonnet", "haiku"].iter().any(|start| model.starts_with(start))
}

pub fn bypasses_permissions(config: &Config) -> bool {
    permission_mode(config) == PermissionMode::Bypass
}

/// The built-in tools that an agent keeps, if it does not keep them all.
pub fn tools(access: ToolAccess) -> Option<&'static [&'static str]> {
    match access {
        ToolAccess::Full => None,
        ToolAccess::ReadOnly => Some(&["Read", "Grep", "Glob"]),
        ToolAccess::None => Some(&[]),
    }
}

/// A bypass would let `Bash(git log:*)` run any command.
fn permission_mode(config: &Config) -> PermissionMode {
    match config.settings.permission_mode {
        _ if config.tool_access != ToolAccess::Full => PermissionMode::DontAsk,
        PermissionMode::Bypass if !config.settings.allowed_tools.is_empty() => {
            PermissionMode::DontAsk
        }
        mode => mode,
    }
}

fn give_tools(launch: &mut Launch, config: &Config) -> Result<(), Unready> {
    let settings = &config.settings;
    launch.flag("--permission-mode", permission_mode(config));
    if let Some(tools) = tools(config.tool_access) {
        launch.flag("--tools", tools.join(","));
        // A repository's settings can have hooks. The user's may hold the way to log in.
        launch.flag("--setting-sources", "user");
        launch.flag("--settings", json!({"disableAllHooks": true}));
        launch.command.push("--strict-mcp-config".into());
        return Ok(());
    }
    if !settings.allowed_tools.is_empty() {
        // The first flag takes the other tools away, and the second lets these run unasked.
        let names = settings.allowed_tools.iter().filter_map(|rule| rule.split('(').next());
        launch.flag("--tools", names.collect::<Vec<_>>().join(","));
        launch.flag("--allowedTools", settings.allowed_tools.join(","));
    }
    if !settings.disallowed_tools.is_empty() {
        launch.flag("--disallowedTools", settings.disallowed_tools.join(","));
    }
    let servers = settings.mcp_servers.iter();
    let servers: Map<_, _> =
        servers.filter_map(|(name, words)| Some((name.clone(), server(words)?))).collect();
    if !servers.is_empty() {
        launch.file_flag("--mcp-config", ".json", &json!({"mcpServers": servers}).to_string())?;
    }
    Ok(())
}

fn server(words: &[String]) -> Option<Value> {
    let (first, rest) = words.split_first()?;
    if !first.starts_with("http://") && !first.starts_with("https://") {
        return Some(json!({"command": first, "args": rest}));
    }
    let headers = rest.iter().filter_map(|header| header.split_once(':'));
    let headers: Map<_, _> = headers.map(|(name, it)| (name.into(), it.trim().into())).collect();
    Some(json!({"type": "http", "url": first, "headers": headers}))
}
