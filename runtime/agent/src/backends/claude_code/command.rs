//! How `claude` is called.

use dip_exec::Environment;
use dip_llm::{Effort, ResponseFormat};
use dip_words::ToolAccess;
use serde_json::{Map, json};

use crate::Config;
use crate::backends::program::is_provider_key;

pub fn arguments(config: &Config, system: &str) -> Vec<String> {
    let mut arguments = Vec::from(["--print", "--verbose"].map(String::from));
    let mut flag = |name: &str, value: String| {
        if !value.is_empty() {
            arguments.extend([name.into(), value]);
        }
    };
    let settings = &config.settings;
    flag("--output-format", "stream-json".into());
    flag("--max-turns", settings.max_turns.to_string());
    flag("--system-prompt", system.into());
    let model = &config.target.model;
    if model.starts_with("claude") || model.starts_with("anthropic") {
        flag("--model", model.clone());
    }
    if let Some(dollars) = settings.max_budget_usd.or(config.allowance_usd()) {
        flag("--max-budget-usd", dollars.to_string());
    }
    flag("--effort", config.effort.map(effort).unwrap_or_default().into());
    if let ResponseFormat::JsonSchema(schema) = &config.format {
        flag("--json-schema", schema.to_string());
    }
    if config.tool_access != ToolAccess::Full {
        let tools = if config.tool_access == ToolAccess::ReadOnly { "Read,Grep,Glob" } else { "" };
        arguments.extend(["--tools", tools, "--strict-mcp-config"].map(String::from));
        return arguments;
    }
    flag("--permission-mode", settings.permission_mode.to_string());
    flag("--allowedTools", settings.allowed_tools.join(","));
    flag("--disallowedTools", settings.disallowed_tools.join(","));
    let servers = settings.mcp_servers.iter().filter_map(|(name, words)| {
        let (command, args) = words.split_first()?;
        Some((name.clone(), json!({"command": command, "args": args})))
    });
    let servers: Map<_, _> = servers.collect();
    if !servers.is_empty() {
        flag("--mcp-config", json!({"mcpServers": servers}).to_string());
    }
    arguments
}

fn effort(effort: Effort) -> &'static str {
    match effort {
        Effort::None | Effort::Minimal | Effort::Low => "low",
        Effort::Medium => "medium",
        Effort::High => "high",
        Effort::Xhigh => "xhigh",
        Effort::Max => "max",
    }
}

/// With no API key in sight, `claude` bills the subscription that it is logged in to. `CLAUDECODE`
/// would make it refuse to run inside another `claude`.
pub fn environment(config: &Config) -> Environment {
    let environment = config.shell.environment.clone();
    let passes_keys = environment.is_on("PASS_API_KEYS");
    environment.without(|name| name == "CLAUDECODE" || (is_provider_key(name) && !passes_keys))
}
