use dip_syntax::TextRange;
use dip_syntax::value::quote;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP010",
    name: "bad-condition",
    severity: Severity::Error,
    stage: Stage::Structure,
    unit: Unit::Graph,
    summary: "A guard is not a condition",
    explanation: "A condition is made of comparisons, `key operator value`, joined by `and`, `or` \
        and `not`. The operators are `=`, `!=`, `contains`, `startswith`, `endswith` and `in`, and \
        all compare text. A value needs quotes if it has spaces or is the word `loop`.",
    remedy: "Rewrite the guard. To compare numbers, do it in a tool and route on what it prints.",
    bad: "
edges
  Build -> Done  when ctx.outcome = success && ctx.last_response contains ready",
    good: "
edges
  Build -> Done  when ctx.outcome = success and ctx.last_response contains ready",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for edge in document.edges() {
        let Some(Err(error)) = edge.parsed else { continue };
        let range = edge.in_guard(error.range.clone());
        let finding = findings.at(range, &error.message);
        let next = edge.spans.body.field(Key::Restart).map(|field| field.name);
        match (&error.replacement, next) {
            (Some(text), _) => {
                // The guard's text has spaces between its tokens that the source may lack.
                let written = &document.source.text[range];
                let text = if text.starts_with('"') {
                    quote(written)
                } else {
                    spaced(document, range, text)
                };
                finding
                    .offer(format!("Write {}", quoted(text.trim())), [Edit::replace(range, text)]);
            }
            (None, Some(next))
                if document.source.text[range.cover(next)]
                    .split_whitespace()
                    .skip(1)
                    .eq(["loop"]) =>
            {
                finding
                    .help("A bare `loop` ends the condition and marks the edge.")
                    .offer("Write `\"loop\"`", [Edit::replace(next, quote("loop"))]);
            }
            _ => {
                _ = finding
                    .help("A comparison reads `key operator value`, as in `ctx.outcome = success`.")
            }
        }
    }
}

/// `word`, with the spaces that it needs to stand in place of `range`.
fn spaced(document: &Document, range: TextRange, word: &str) -> String {
    let text = &document.source.text;
    let gap = |is_there: bool| if is_there { "" } else { " " };
    let before = gap(text[..range.start().into()].ends_with([' ', '\t']));
    let after = gap(text[range.end().into()..].starts_with([' ', '\t']));
    format!("{before}{word}{after}")
}
