//! The knobs of a session, and how they are read from text.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

use dip_llm::Target;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub max_turns: u32,
    /// For a `bash` call that names none.
    pub cmd_timeout: Duration,
    pub compaction: bool,
    /// The share of the context window at which compaction begins.
    pub compaction_threshold: f64,
    pub reflect_on_error: bool,
    pub verify_after_edit: bool,
    pub verify_command: Option<String>,
    pub max_verify_retries: usize,
    /// Fractions of `max_turns`. `None` leaves the choice to the session.
    pub turn_checkpoints: Option<Vec<f64>>,
    /// `turn_breach_policy` is `guard`: a passing `verify_command` excuses the turn limit.
    pub guard_turn_limit: bool,
    pub max_cost_usd: Option<f64>,
    pub retry_over_cost: bool,
    pub no_progress_turns: Option<usize>,
    pub cache_tools: bool,
    pub plan: bool,
    pub commit_only: bool,
    pub spawn_agent: bool,
    pub fallbacks: Vec<Target>,
    pub claude_code: ClaudeCodeSettings,
    /// The ACP program and its arguments. If empty, it follows from the provider.
    pub acp_agent: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClaudeCodeSettings {
    pub permission_mode: Option<&'static str>,
    pub allowed_tools: Vec<String>,
    pub disallowed_tools: Vec<String>,
    pub max_budget_usd: Option<f64>,
    /// Each server's program and arguments, by name.
    pub mcp_servers: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{key}` is `{value}`, but must be {expected}")]
pub struct BadSetting {
    pub key: String,
    pub value: String,
    pub expected: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_turns: 80,
            cmd_timeout: Duration::from_secs(10),
            compaction: true,
            compaction_threshold: 0.6,
            reflect_on_error: true,
            verify_after_edit: false,
            verify_command: None,
            max_verify_retries: 2,
            turn_checkpoints: None,
            guard_turn_limit: true,
            max_cost_usd: None,
            retry_over_cost: true,
            no_progress_turns: None,
            cache_tools: false,
            plan: false,
            commit_only: false,
            spawn_agent: false,
            fallbacks: Vec::new(),
            claude_code: ClaudeCodeSettings::default(),
            acp_agent: Vec::new(),
        }
    }
}

impl Settings {
    /// Reads one setting. A blank value, or a key that is not a setting, changes nothing.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), BadSetting> {
        let value = value.trim();
        if value.is_empty() {
            return Ok(());
        }
        self.read(key, value).map_err(|expected| BadSetting {
            key: key.into(),
            value: value.into(),
            expected,
        })
    }

    fn read(&mut self, key: &str, value: &str) -> Result<(), Expected> {
        let claude = &mut self.claude_code;
        match key {
            "reflect_on_error" => self.reflect_on_error = switch(value)?,
            "verify_after_edit" => self.verify_after_edit = switch(value)?,
            "verify_command" => self.verify_command = Some(value.into()),
            "max_verify_retries" => self.max_verify_retries = count(value)?,
            "turn_checkpoints" => self.turn_checkpoints = Some(fractions(value)?),
            "turn_breach_policy" => {
                self.guard_turn_limit = one_of(value, &["guard", "fail"])? == "guard";
            }
            "max_cost_usd" => self.max_cost_usd = dollars(value)?,
            "cost_exceeded_action" => {
                self.retry_over_cost = one_of(value, &["retry", "fail"])? == "retry";
            }
            "no_progress_turns" => self.no_progress_turns = Some(count(value)?).filter(|&n| n > 0),
            "plan_before_execute" | "plan" => self.plan = switch(value)?,
            "commit_only" => self.commit_only = switch(value)?,
            "spawn_agent" => self.spawn_agent = switch(value)?,
            "llm_fallbacks" => self.fallbacks = list(value, "a list of `provider/model`")?,
            "permission_mode" => claude.permission_mode = Some(one_of(value, &PERMISSION_MODES)?),
            "allowed_tools" if !claude.disallowed_tools.is_empty() => {
                return Err("left out, since `disallowed_tools` is set".into());
            }
            "disallowed_tools" if !claude.allowed_tools.is_empty() => {
                return Err("left out, since `allowed_tools` is set".into());
            }
            "allowed_tools" => claude.allowed_tools = list(value, "a list")?,
            "disallowed_tools" => claude.disallowed_tools = list(value, "a list")?,
            "max_budget_usd" => claude.max_budget_usd = dollars(value)?,
            "mcp_servers" => claude.mcp_servers = servers(value)?,
            "acp_agent" => self.acp_agent = words(value).ok_or("a program and its arguments")?,
            _ => {}
        }
        Ok(())
    }
}

/// Completes "must be".
type Expected = String;

const PERMISSION_MODES: [&str; 6] =
    ["bypassPermissions", "default", "acceptEdits", "plan", "dontAsk", "auto"];

fn one_of(value: &str, words: &[&'static str]) -> Result<&'static str, Expected> {
    let found = words.iter().copied().find(|word| word.eq_ignore_ascii_case(value));
    found.ok_or_else(|| format!("one of `{}`", words.join("`, `")))
}

fn switch(value: &str) -> Result<bool, Expected> {
    match value.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err("`true` or `false`".into()),
    }
}

fn count(value: &str) -> Result<usize, Expected> {
    value.parse().map_err(|_| "a whole number, zero or more".into())
}

/// Zero is no limit.
fn dollars(value: &str) -> Result<Option<f64>, Expected> {
    match value.parse::<f64>() {
        Ok(amount) if amount.is_finite() && amount >= 0.0 => Ok((amount > 0.0).then_some(amount)),
        _ => Err("a number of dollars, such as `2.50`".into()),
    }
}

fn list<T: FromStr>(value: &str, expected: &str) -> Result<Vec<T>, Expected> {
    let items = value.split(',').map(str::trim).filter(|item| !item.is_empty());
    items.map(|item| item.parse().map_err(|_| expected.into())).collect()
}

fn fractions(value: &str) -> Result<Vec<f64>, Expected> {
    const EXPECTED: &str = "`none`, or fractions between 0 and 1 such as `0.5,0.75`";
    let fractions: Vec<f64> = if value == "none" { Vec::new() } else { list(value, EXPECTED)? };
    let valid = fractions.iter().all(|fraction| (0.0..=1.0).contains(fraction));
    if valid { Ok(fractions) } else { Err(EXPECTED.into()) }
}

fn words(command: &str) -> Option<Vec<String>> {
    shlex::split(command).filter(|words| !words.is_empty())
}

fn servers(value: &str) -> Result<BTreeMap<String, Vec<String>>, Expected> {
    let server = |line: &str| {
        let (name, command) = line.split_once('=').filter(|(name, _)| !name.trim().is_empty())?;
        Some((name.trim().to_owned(), words(command)?))
    };
    let lines = value.lines().filter(|line| !line.trim().is_empty());
    lines.map(server).collect::<Option<_>>().ok_or_else(|| "lines of `name=command args`".into())
}
