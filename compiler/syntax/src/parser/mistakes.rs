//! Words for what the grammar found wrong with a line.

use std::ops::Range;

use rowan::TextRange;

use super::grammar::{Expected, Mark, Marking};
use crate::fields::{self, Scope};
use crate::lexer::Token;
use crate::{Issue, SyntaxKind as Kind, nearest, quoted};

/// The first thing wrong with a line; whatever else is wrong is likely its echo.
pub(super) fn first(words: &[Token], marks: &[Mark]) -> Option<Issue> {
    if let Some(open) = words.iter().find(|word| word.kind == Kind::Unclosed) {
        let issue = Issue::error(open.range(), "this quote is never closed");
        return Some(issue.help("Close it on this line. Longer text goes in an indented block."));
    }
    marks.iter().find_map(|mark| match mark.what {
        Marking::Expected(expected) => Some(describe(expected, words, mark.words.clone())),
        _ => None,
    })
}

fn describe(expected: Expected, words: &[Token], at: Range<usize>) -> Issue {
    let before = &words[at.start.saturating_sub(1)];
    let found = words.get(at.start);
    let gap = TextRange::empty(before.range().end());
    let range = match &words[at.clone()] {
        [] => found.unwrap_or(before).range(),
        wrong => wrong[0].range().cover(wrong[wrong.len() - 1].range()),
    };
    let expected_after = |what: &str| match found {
        Some(found) => format!("expected {what}, found {}", quoted(found.text)),
        None => format!("expected {what} after {}", quoted(before.text)),
    };
    match expected {
        Expected::Name if found.is_some_and(|it| it.kind == Kind::Key) => {
            Issue::error(range, "expected an edge, found a field")
                .help("An edge is `A -> B`. A name with a colon in it needs quotes.")
        }
        Expected::Name => Issue::error(range, expected_after("a name")),
        Expected::Version => Issue::error(range, expected_after("a version, such as `2`,")),
        Expected::Value => Issue::error(range, expected_after("a value")),
        Expected::Outcome => Issue::error(range, expected_after("an outcome or a marker")),
        Expected::Comma => Issue::error(range, expected_after("a comma")).replace(gap, ","),
        Expected::Colon if before.text == "retry" => {
            Issue::error(before.range(), "there is no `retry` block").help(
                "Put `retry_policy`, `max_retries` and `retry_target` beside the other fields.",
            )
        }
        Expected::Colon if before.text.starts_with("//") => {
            let slashes = TextRange::at(before.range().start(), 2.into());
            Issue::error(slashes, "a comment starts with `#`").replace(slashes, "#")
        }
        Expected::Colon => {
            let message = format!("expected `:` after {}", quoted(before.text));
            let equals = found.filter(|found| found.text == "=");
            let edit = equals.map_or(gap, |equals| gap.cover(equals.range()));
            Issue::error(before.range(), message).replace(edit, ":")
        }
        Expected::Arrow | Expected::BackArrow => {
            let arrow = if expected == Expected::Arrow { "->" } else { "<-" };
            if at.is_empty() {
                return Issue::error(range, expected_after(&quoted(arrow)));
            }
            let drawn: String = words[at].iter().map(|word| word.text).collect();
            let issue =
                Issue::error(range, format!("expected `{arrow}`, found {}", quoted(&drawn)));
            issue.replace(range, arrow)
        }
        Expected::BareLoop => Issue::error(range, "`loop` takes no value")
            .help("Write `loop` alone on an edge that goes back, and leave it off any other."),
        Expected::NoAttributes => Issue::ineffective(range, "`else` takes no attributes")
            .help("They are ignored. Only an ordinary edge can have a guard or a label."),
        Expected::Attribute => stray_attribute(words, at.start),
        Expected::LineEnd => leftover(before, &words[at.start], range),
    }
}

fn stray_attribute(words: &[Token], at: usize) -> Issue {
    let found = &words[at];
    let error = |message: &str| Issue::error(found.range(), message);
    match found.kind {
        Kind::Bracket => {
            return error("an edge's attributes take no brackets")
                .help("Write them after the target: `A -> B  when ctx.x = y  label: \"Text\"`.");
        }
        Kind::Arrow => return error("edges cannot be chained").help("Write one edge per line."),
        Kind::Comma => {
            return error("an edge takes no commas")
                .help("It has one target, and spaces separate its attributes.");
        }
        _ => {}
    }
    let issue = error(&format!("{} is not an edge attribute", quoted(found.text)));
    let keys = fields::of(Scope::Edge).map(|field| field.name);
    let follows_value = at >= 2 && words[at - 2].kind == Kind::Colon;
    let meant = if found.text == "if" {
        Some("when")
    } else {
        nearest(found.text, ["when", "on", "loop"].into_iter().chain(keys))
    };
    match meant {
        Some(meant) => issue.suggest(meant),
        None if follows_value => issue.help("On an edge, a value of several words needs quotes."),
        None => issue.help(
            "An edge takes `when`, `on`, `loop`, `label:`, `choice:`, `weight:` and `override:`.",
        ),
    }
}

fn leftover(before: &Token, found: &Token, range: TextRange) -> Issue {
    match found.kind {
        Kind::Leftover => Issue::error(range, "text follows the closing quote").help(
            "Put the whole value in one pair of quotes, or in an indented block. A list needs none: `a, b`.",
        ),
        Kind::Colon => {
            let message = format!("{} takes no colon", quoted(before.text));
            Issue::error(found.range(), message).replace(found.range(), "")
        }
        _ => Issue::error(range, format!("expected the line to end after {}", quoted(before.text)))
            .help("A name of several words needs quotes, and fields go on the lines below."),
    }
}
