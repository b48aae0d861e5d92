use dip_ir::Condition;
use dip_policy::backend::Backend;
use dip_syntax::fields::{BACKENDS, Type};
use dip_syntax::summary::Entry;
use dip_syntax::value::{parse_bool, parse_duration};

use super::prelude::*;
use crate::NodeView;
use crate::lower::{field_named, loose_value};

pub static RULE: Rule = Rule {
    code: "DPX006",
    name: "malformed-setting",
    severity: Severity::Warning,
    stage: Stage::Load,
    summary: "A setting has a value that a run cannot use",
    explanation: "A `backend`, a manager's condition, or a param that the engine reads (such as \
        `fan_in_policy`, `quorum`, `max_concurrency`, `branch_timeout`, `isolation` or `merge`) is \
        malformed. Guessing could run the wrong thing.",
    remedy: "Give it one of the values that the message lists.",
    bad: "
parallel Split -> Lint, Test
  params:
    fan_in_policy: every
fan_in Join <- Lint, Test

edges
  Plan -> Split
  Join -> Done",
    good: "
parallel Split -> Lint, Test
  params:
    fan_in_policy: all
fan_in Join <- Lint, Test

edges
  Plan -> Split
  Join -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for node in document.nodes() {
        if let Some(name) = node.fields.some(Key::Backend)
            && let Err(error) = name.parse::<Backend>()
        {
            findings.at(node.spans.body.value(Key::Backend), error.to_string());
        }
        for key in [Key::StopCondition, Key::SteerCondition] {
            if let Some(passage) = document.own(node, &[key])
                && let Err(error) = Condition::parse(passage.text)
            {
                findings.within(&passage, error.range, error.message);
            }
        }
        for (index, param) in node.fields.map(Key::Params).iter().enumerate() {
            if let Some(needs) = needs(node, param) {
                let message =
                    format!("`{}` needs {needs}, not {}", param.key, quoted(&param.value));
                findings.at(node.spans.body.item(Key::Params, index).whole(), message);
            }
        }
    }
}

/// What the param should have been, if it is malformed.
fn needs(node: NodeView, Entry { key, value }: &Entry) -> Option<String> {
    use NodeKind::{Agent, FanIn, Parallel};
    let unless = |is_fine: bool, what: &str| (!is_fine).then(|| what.to_owned());
    let among = |words: &[&str]| {
        unless(words.contains(&value.as_str()), &dip_syntax::one_of(words.iter().copied()))
    };
    let is_count = |text: &str| text.parse::<u32>().is_ok_and(|count| count > 0);
    match (node.kind, key.as_str()) {
        (Parallel | FanIn, "fan_in_policy") if value == "quorum" => {
            let mut params = node.fields.map(Key::Params).iter();
            let has_count = params.any(|param| param.key == "quorum" && is_count(&param.value));
            unless(has_count, "`any`, `all`, or a `quorum:` of 1 or more beside it")
        }
        (Parallel | FanIn, "fan_in_policy") => among(&["any", "all", "quorum"]),
        (Parallel, "max_concurrency") => unless(value.parse::<u32>().is_ok(), "a whole number"),
        (Parallel, "branch_timeout") => unless(parse_duration(value).is_some(), "a duration"),
        (Parallel, "isolation") => among(&["worktree", "none"]),
        (FanIn, "merge") => among(&["sequential", "none"]),
        (Agent, "memoize") => unless(parse_bool(value).is_some(), "`true` or `false`"),
        (Agent, "injection_cap") => unless(value.parse::<i64>().is_ok(), "a whole number"),
        (Agent, "backend") if value.parse::<Backend>().is_err() => among(BACKENDS),
        (Agent, _) => {
            let field = field_named(Agent, key)?;
            unless(loose_value(field, value).is_some(), described(field.ty))
        }
        _ => None,
    }
}

pub fn described(ty: Type) -> &'static str {
    match ty {
        Type::Int => "a whole number",
        Type::Float => "a number",
        Type::Bool => "`true` or `false`",
        Type::Duration => "a duration",
        _ => "text",
    }
}
