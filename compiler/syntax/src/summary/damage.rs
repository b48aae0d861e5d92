//! What copying, merging or saving does to a file. One such cause breaks many lines, in ways that
//! their own errors do not explain.

use crate::{Issue, quoted, text_range, value};

/// The damage that `issues`, which are in source order, follow from.
pub(super) fn cause(text: &str, issues: &[Issue]) -> Option<Issue> {
    let is_one_line = !text.trim_end().contains('\n');
    if is_one_line && let Some(at) = text.trim_end().find('\r') {
        let issue = Issue::error(text_range(at..at + 1), "a carriage return alone ends no line");
        return Some(issue.help("Save the file with LF or CRLF line ends."));
    }
    issues.iter().find(|issue| issue.is_error())?;
    // A line with no issue may be a prompt's or a command's, where anything goes.
    let starts: Vec<usize> = issues.iter().map(|issue| issue.range.start().into()).collect();
    text.lines().find_map(|line| {
        let place = value::offsets(text, line);
        let next = starts.get(starts.partition_point(|&at| at < place.start))?;
        place.contains(next).then(|| in_line(text, line))?
    })
}

fn in_line(text: &str, line: &str) -> Option<Issue> {
    if line.starts_with("<<<<<<<") {
        let range = text_range(value::offsets(text, line));
        return Some(Issue::error(range, "a merge conflict is not resolved"));
    }
    let code = &line[value::indent(line)..];
    let space = &code[..code.chars().next().filter(|c| c.is_whitespace())?.len_utf8()];
    let message = format!("this line is indented with {}, not a plain space", quoted(space));
    let issue = Issue::error(text_range(value::offsets(text, space)), message);
    Some(issue.help("Text copied from a web page often has these. Replace them all."))
}
