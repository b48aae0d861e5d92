//! Makes room in the context window by putting one line in the place of each old tool result.

use dip_llm::{ToolCall, ToolResult};

use super::transcript::Transcript;
use crate::tools::Tool;
use crate::{Record, ToolEnd, text};

const SPARED_TURNS: usize = 5;

/// The record that compacts all that can be, if anything can.
pub fn due(transcript: &Transcript) -> Option<Record> {
    let replies = transcript.turns.len().saturating_sub(SPARED_TURNS);
    (replies > transcript.compacted).then_some(Record::Compacted { replies })
}

/// Errors stay as they are: they are short, and say what not to try again.
pub fn summary(call: &ToolCall, end: &ToolEnd) -> ToolResult {
    let ToolResult { call_id, content, is_error } = &end.result;
    if *is_error {
        return end.result.clone();
    }
    let lines = content.lines().count();
    let facts = match Tool::named(&call.name) {
        Some(Tool::Read) => format!("{lines} lines"),
        Some(Tool::GrepSearch) => {
            format!("{} matches", content.lines().filter(|line| !line.trim().is_empty()).count())
        }
        Some(Tool::Bash) => {
            let input = call.input().unwrap_or_default();
            let command = text::brief(input["command"].as_str().unwrap_or_default(), 80);
            format!("`{command}`, {lines} lines{}", verdict(end))
        }
        _ => format!("{} characters", content.chars().count()),
    };
    let content = format!("[An old {} result: {facts}. The tool can be run again.]", call.name);
    ToolResult { call_id: call_id.clone(), content, is_error: false }
}

fn verdict(end: &ToolEnd) -> &'static str {
    const FAILED: &str = ", failed";
    if end.failed() {
        return FAILED;
    }
    let of_line = |line: &&str| {
        let line = line.to_lowercase();
        let words: Vec<&str> = line.trim().split(|c: char| !c.is_alphanumeric()).collect();
        if line.contains("failed") || line.contains("failure") || words.contains(&"error") {
            Some(FAILED)
        } else {
            (line.contains("passed") || words.first() == Some(&"ok")).then_some(", passed")
        }
    };
    let last: Vec<&str> = end.result.content.lines().rev().take(10).collect();
    last.iter().rev().find_map(of_line).unwrap_or_default()
}
