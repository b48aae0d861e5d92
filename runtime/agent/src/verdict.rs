//! Finds the `STATUS:` line of a response.

use std::sync::LazyLock;

use regex::Regex;

use crate::Verdict;

/// The last verdict outside code fences. A fence that is never closed hides nothing.
pub fn find(response: &str) -> Option<Verdict> {
    let mut verdict = None;
    let mut fenced = None;
    let mut fence: Option<&str> = None;
    for line in response.lines().map(str::trim) {
        match (fence, opening_fence(line)) {
            (None, Some(opening)) => fence = Some(opening),
            (None, None) => verdict = of_line(line).or(verdict),
            (Some(opening), Some(closing)) if closing == line && closing.starts_with(opening) => {
                (fence, fenced) = (None, None);
            }
            (Some(_), _) => fenced = of_line(line).or(fenced),
        }
    }
    fenced.or(verdict)
}

/// The run of backticks or tildes that makes this line a fence.
fn opening_fence(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let rest = line.trim_start_matches(mark);
    let fence = &line[..line.len() - rest.len()];
    (fence.len() >= 3 && !rest.contains(mark)).then_some(fence)
}

fn of_line(line: &str) -> Option<Verdict> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)^#*[\s`*_~]*status[\s`*_~]*:[\s`*_~]*(success|fail|retry)_*(\W|$)";
        Regex::new(pattern).expect("a valid pattern")
    });
    Some(match LINE.captures(line)?[1].to_ascii_lowercase().as_str() {
        "success" => Verdict::Success,
        "retry" => Verdict::Retry,
        _ => Verdict::Fail,
    })
}
