//! Hands the task to Anthropic's `claude` program.

mod command;
mod stream;

use dip_exec::Exit;
use dip_llm::{ResponseFormat, Usage};
use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::ChildStdout;

use self::stream::{Block, Line, Summary};
use super::program::{GRACE, Program};
use super::{Answer, Backend, JSON_OBJECT};
use crate::session::Log;
use crate::{Ending, Record, Spend, text};

pub struct ClaudeCode;

impl Backend for ClaudeCode {
    fn converse<'a>(&self, log: &'a Log<'a>) -> BoxFuture<'a, (Ending, Answer)> {
        Box::pin(async move { run(log).await.unwrap_or_else(|ending| (ending, Answer::default())) })
    }
}

async fn run(log: &Log<'_>) -> Result<(Ending, Answer), Ending> {
    let config = log.config;
    // There is a flag only for a schema, and a system prompt would replace `claude`'s own.
    let format = if config.format == ResponseFormat::JsonObject { JSON_OBJECT } else { "" };
    let (system, prompt) = (config.system(""), text::paragraphs([&config.opening(), format]));
    let arguments = command::arguments(config, &system);
    log.append(Record::Opened { system, prompt: prompt.clone() }).await;
    if log.cancel.is_cancelled() {
        return Err(Ending::Cancelled);
    }
    let (mut program, mut stdin, stdout) =
        Program::start(&config.shell, command::environment(config), "claude", &arguments)?;
    // A program that leaves without reading says why in its output.
    tokio::spawn(async move { stdin.write_all(prompt.as_bytes()).await });
    let summary = tokio::select! {
        biased;
        summary = follow(log, stdout) => summary,
        () = log.cancel.cancelled() => return Err(Ending::Cancelled),
        never = async { program.wait().await; std::future::pending().await } => never,
    };
    if let Some(summary) = &summary {
        log.append(Record::Spent(spend(summary))).await;
    }
    let (exit, stderr) = program.finish(GRACE).await;
    let ending = judge(summary.as_ref(), exit, &stderr);
    let Summary { result, structured_output, num_turns, .. } = summary.unwrap_or_default();
    let response = structured_output.map_or(result.unwrap_or_default(), |json| json.to_string());
    Ok((ending, Answer { verdict: crate::verdict::find(&response), response, turns: num_turns }))
}

/// Reads up to the result. Lines that are not understood are skipped.
async fn follow(log: &Log<'_>, stdout: ChildStdout) -> Option<Summary> {
    let mut lines = BufReader::new(stdout).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        let (message, is_own_text) = match serde_json::from_slice(&line) {
            Ok(Line::Result(summary)) => return Some(summary),
            Ok(Line::Assistant { message, parent_tool_use_id }) => {
                (message, parent_tool_use_id.is_none())
            }
            Ok(Line::User { message }) => (message, false),
            Err(_) => continue,
        };
        for block in message.content {
            match block {
                Block::Text { text } if is_own_text => log.show(&format!("{text}\n"), false),
                Block::Thinking { thinking } if is_own_text => log.show(&thinking, true),
                Block::ToolUse { id, name, input } => {
                    log.append(log.tool_started(&id, &name, &input.to_string())).await;
                }
                Block::ToolResult { tool_use_id, content, is_error } => {
                    let is_error = is_error.unwrap_or_default();
                    log.append(log.tool_ended(&tool_use_id, &text_of(&content), is_error)).await;
                }
                _ => {}
            }
        }
    }
    None
}

/// A tool result is a string or a list of blocks.
fn text_of(content: &Value) -> String {
    let blocks = content.as_array().into_iter().flatten();
    text::paragraphs(
        content.as_str().into_iter().chain(blocks.filter_map(|block| block["text"].as_str())),
    )
}

fn spend(Summary { usage, total_cost_usd, .. }: &Summary) -> Spend {
    let count = |name: &str| usage[name].as_u64().unwrap_or_default();
    let usage = Usage {
        input: count("input_tokens"),
        output: count("output_tokens"),
        cache_read: count("cache_read_input_tokens"),
        cache_write: count("cache_creation_input_tokens"),
    };
    Spend { usage, cost_usd: total_cost_usd.unwrap_or_default(), estimated: false }
}

fn judge(summary: Option<&Summary>, exit: Exit, stderr: &str) -> Ending {
    // A program that lingers after its result has still done the work.
    let has_failed = matches!(exit, Exit::Code(code) if code != 0);
    let Some(summary) = summary else {
        return match has_failed {
            true => classify(&format!("{exit}: {stderr}")),
            false => Ending::Transient("claude ended without a result".into()),
        };
    };
    match summary.subtype.as_str() {
        "error_max_turns" => Ending::TurnLimit { verified: false },
        "error_max_budget_usd" => Ending::CostCeiling,
        _ if !summary.is_error && !has_failed => Ending::Finished,
        subtype => {
            // Unless it is marked as an error, the result is the agent's prose, about anything.
            let result = summary.result.iter().filter(|_| summary.is_error);
            let said =
                text::paragraphs(result.chain(&summary.errors).map(String::as_str).chain([stderr]));
            classify(&if said.is_empty() { format!("{subtype}, {exit}") } else { said })
        }
    }
}

fn classify(error: &str) -> Ending {
    let lowercase = error.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lowercase.contains(phrase));
    let message = format!("claude failed: {error}");
    if says(&["credit balance"]) {
        Ending::NotReady(dip_llm::ErrorClass::Billing, message)
    } else if says(&["authentication", "unauthorized", "invalid api key"]) {
        Ending::Fatal(format!("{message}\nRun `claude` once by hand, and log in."))
    } else if says(&["rate limit", "rate_limit", "429", "throttled"]) {
        Ending::Transient(message)
    } else if says(&["budget exceeded", "spending limit"]) {
        Ending::Fatal(message)
    } else if says(&[
        "connection refused",
        "connection reset",
        "network unreachable",
        "network is unreachable",
    ]) {
        Ending::Transient(message)
    } else if says(&["root/sudo"]) {
        Ending::Fatal(format!(
            "{message}\nRun as another user, or set the param `permission_mode`."
        ))
    } else {
        Ending::Fatal(message)
    }
}
