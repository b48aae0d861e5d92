//! The `STATUS:` line with which an agent judges its own work.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Success,
    Fail,
    Retry,
    /// The run cannot go on.
    Fatal,
    /// The run stops, and can be resumed once the world is ready.
    Pause,
    Cancelled,
}

/// What an agent is told, once, if its answer has no clean verdict.
pub const REQUEST: &str = "Your answer has no clear verdict. Reply with one line, outside any code \
    block: `STATUS: success` if the task is fully done, and otherwise `STATUS: fail`.";

/// The verdict of the last line that tries to give one, if that line is clean. An earlier line
/// never stands in for it, since the agent may have changed its mind.
pub fn find(response: &str) -> Option<Verdict> {
    static ATTEMPT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)^[\W_]*status[\W_]*:|status[\W_]*:[\W_]*(succe|fail|retry|error)";
        Regex::new(pattern).expect("a valid pattern")
    });
    read(unfenced_lines(response).into_iter().rfind(|line| ATTEMPT.is_match(line))?)
}

/// A remark may follow the word, if punctuation sets it apart and it does not take a success back.
fn read(line: &str) -> Option<Verdict> {
    static CLEAN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)^#*[\s`*_]*status[\s`*_]*:[\s`*_]*(success|fail|retry)(?:[\W_--?]*|[\s`*_~]*(?:[(,;:–—]|[-.!]\s)(.*))$";
        Regex::new(pattern).expect("a valid pattern")
    });
    static DOUBT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)\?|n't\b|\b(but|not|except|however|if|unless|partial|fail|retry)";
        Regex::new(pattern).expect("a valid pattern")
    });
    let parts = CLEAN.captures(line)?;
    let remark = parts.get(2).map_or("", |remark| remark.as_str());
    match parts[1].to_ascii_lowercase().as_str() {
        "success" => (!DOUBT.is_match(remark)).then_some(Verdict::Success),
        "retry" => Some(Verdict::Retry),
        _ => Some(Verdict::Fail),
    }
}

/// A fence that is never closed hides nothing.
fn unfenced_lines(text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut open: Option<(&str, usize)> = None;
    for line in text.lines().map(str::trim) {
        match (open, fence(line)) {
            (None, Some(opening)) => open = Some((opening, lines.len())),
            (Some((opening, start)), Some(closing))
                if closing == line && closing.starts_with(opening) =>
            {
                lines.truncate(start);
                open = None;
            }
            _ => lines.push(line),
        }
    }
    lines
}

/// The run of backticks or tildes that makes this line a fence.
fn fence(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let rest = line.trim_start_matches(mark);
    let fence = &line[..line.len() - rest.len()];
    (fence.len() >= 3 && !rest.contains(mark)).then_some(fence)
}
