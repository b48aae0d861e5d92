use super::dpx011_bad_marker_pattern::check_pattern;
use super::prelude::*;
use crate::lower;

pub static RULE: Rule = Rule {
    code: "DIP158",
    name: "bad-input-constraint",
    severity: Severity::Error,
    stage: Stage::Notice,
    unit: Unit::Graph,
    summary: "An input's constraints cannot work",
    explanation: "An `enum` has a default outside its `options`, `min` is above `max`, `pattern` \
        is not a regular expression, or a constraint is on the wrong type: `options` needs \
        `enum`, `min` and `max` need `number`, and `pattern`, `max_length` and `multiline` need \
        `text` or `secret`.",
    remedy: "Correct the constraint or the type.",
    bad: "
inputs
  depth: enum
    default: deep
    options: quick, thorough",
    good: "
inputs
  depth: enum
    default: quick
    options: quick, thorough",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for (written, spans) in document.inputs() {
        let (input, ty) = (lower::input(written), written.ty.as_str());
        if let Some(default) =
            input.default.as_ref().filter(|it| ty == "enum" && !input.options.contains(it))
        {
            findings
                .at(
                    spans.value(Key::Default),
                    format!("{} is not one of the `options`", quoted(default)),
                )
                .nearest(default, input.options.iter().map(String::as_str));
        }
        if ty == "number" && input.min.zip(input.max).is_some_and(|(min, max)| min > max) {
            findings
                .at(spans.whole_field(Key::Min), "`min` is above `max`, so no number fits")
                .related(spans.whole_field(Key::Max), "the most");
        }
        if let Some(pattern) = document.passage(&written.fields, spans, Key::Pattern) {
            check_pattern(&pattern, findings);
        }
        for (key, types) in CONSTRAINTS {
            let is_set =
                written.fields.is_set(key) && written.fields.int(key).is_none_or(|it| it > 0);
            if is_set && !types.contains(&ty) {
                let (name, types) = (
                    &document.source.text[spans.key(key)],
                    dip_syntax::one_of(types.iter().copied()),
                );
                findings.at(
                    spans.key(key),
                    format!("`{name}` applies only to an input of type {types}"),
                );
            }
        }
    }
}

const TEXTS: &[&str] = &["text", "secret"];
const CONSTRAINTS: [(Key, &[&str]); 6] = [
    (Key::Options, &["enum"]),
    (Key::Min, &["number"]),
    (Key::Max, &["number"]),
    (Key::Pattern, TEXTS),
    (Key::MaxLength, TEXTS),
    (Key::Multiline, TEXTS),
];
