//! How an ACP agent is started. The protocol has no words for a model that the agent does not list,
//! or for taking tools away, so each maker's program is told in its own way.

use dip_llm::Provider;
use dip_policy::backend::ToolAccess;
use serde_json::{Map, Value, json};

use crate::Config;
use crate::backends::claude_code;
use crate::backends::external::{Launch, Maker, Unready};
use crate::session::Log;

const GEMINI_NO_TOOLS: &str = "[[rule]]\ntoolName = '*'\ndecision = 'deny'\npriority = 998\n";
const GEMINI_READING: &str = "[[rule]]\ndecision = 'allow'\npriority = 999\n\
    toolName = ['read_file', 'list_directory', 'glob', 'grep_search']\n";

pub fn command(config: &Config) -> Vec<String> {
    if !config.settings.acp_agent.is_empty() {
        return config.settings.acp_agent.clone();
    }
    let words: &[&str] = match config.target.provider.parse() {
        Ok(Provider::OpenAi) => &["codex-acp"],
        Ok(Provider::Gemini) => &["gemini", "--acp"],
        _ => &["claude-agent-acp"],
    };
    words.iter().copied().map(String::from).collect()
}

pub fn launch(config: &Config) -> Result<Launch, Unready> {
    let mut launch = Launch::new(config, command(config));
    if launch.environment().is_on("STRIP_ACP_KEYS") {
        launch.withhold_keys();
        launch.unset(|name| Provider::MAIN.iter().any(|it| it.url_variable() == name));
    }
    match launch.maker {
        Some(Maker::Claude) => launch.set("ANTHROPIC_MODEL", &config.target.model),
        Some(Maker::Codex) => set_up_codex(&mut launch, config),
        Some(Maker::Gemini) => set_up_gemini(&mut launch, config)?,
        None => {}
    }
    Ok(launch)
}

/// What Claude's adapter passes on to Claude Code when a session is opened.
pub fn session_meta(log: &Log) -> Map<String, Value> {
    let mut options = match claude_code::tools(log.config.tool_access) {
        None => json!({}),
        Some(tools) => json!({
            "tools": tools,
            "settingSources": ["user"],
            "settings": {"disableAllHooks": true},
            "strictMcpConfig": true,
        }),
    };
    // It says nothing of a sub-agent's spending until the end.
    if let Some(left) = claude_code::left_usd(log) {
        options["maxBudgetUsd"] = json!(left);
    }
    // Its errors tell of a subscription's limit only once the model has spoken.
    let wishes = json!({"options": options, "emitRawSDKMessages": [{"type": "rate_limit_event"}]});
    Map::from_iter([("claudeCode".into(), wishes)])
}

fn set_up_codex(launch: &mut Launch, config: &Config) {
    let own = launch.environment().get("CODEX_CONFIG");
    let mut settings: Map<_, _> =
        own.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    if config.names_model {
        settings.insert("model".into(), json!(config.target.model));
    }
    // For a client that takes its failures, it would pay the model to suggest each next prompt.
    launch.set("CODEX_ACP_PROMPT_SUGGESTIONS", "false");
    if config.tool_access != ToolAccess::Full {
        // With no place to run them, it has no commands, patches or local MCP servers.
        launch.set("CODEX_EXEC_SERVER_URL", "none");
        launch.set("INITIAL_AGENT_MODE", "read-only");
        let features = ["shell_tool", "view_image", "apps", "hooks", "plugins", "image_generation"];
        let features = features.map(|name| (name.to_owned(), json!(false)));
        settings.insert("features".into(), Map::from_iter(features).into());
        settings.insert("agents".into(), json!({"enabled": false}));
        settings.insert("web_search".into(), json!("disabled"));
    } else if config.shell.sandbox.is_some() {
        // Its own sandbox cannot start inside ours.
        launch.set("INITIAL_AGENT_MODE", "agent-full-access");
    }
    launch.set("CODEX_CONFIG", &Value::from(settings).to_string());
}

fn set_up_gemini(launch: &mut Launch, config: &Config) -> Result<(), Unready> {
    if config.names_model {
        launch.set("GEMINI_MODEL", &config.target.model);
    }
    let policy = match config.tool_access {
        ToolAccess::Full => return Ok(()),
        ToolAccess::ReadOnly => [GEMINI_NO_TOOLS, GEMINI_READING].concat(),
        ToolAccess::None => GEMINI_NO_TOOLS.into(),
    };
    launch.file_flag("--admin-policy", ".toml", &policy)
}
