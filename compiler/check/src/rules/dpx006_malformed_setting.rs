use dip_ir::params::{AgentParams, BadParam, FanInParams, ParallelParams};
use dip_ir::Backend;
use dip_syntax::{condition, one_of};
use dip_syntax::summary::Entry;

use super::prelude::*;
use crate::NodeView;
use crate::resolve::{field_named, params_of};

pub static RULE: Rule = Rule {
    code: "DPX006",
    name: "malformed-setting",
    severity: Severity::Error,
    stage: Stage::Load,
    unit: Unit::Node,
    summary: "A setting has a value that a run cannot use",
    explanation: "A `backend`, a manager's condition or a param is malformed, on the node or in \
        the stylesheet. Guessing could run the wrong thing.",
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
            && Backend::from_word(name.trim()).is_none()
        {
            let names = || Backend::WORDS.iter().copied();
            findings
                .at(node.spans.body.value(Key::Backend), format!("no backend is named {}", quoted(name)))
                .nearest(name, names())
                .help(format!("Choose {}.", one_of(names())));
        }
        for key in [Key::StopCondition, Key::SteerCondition] {
            if let Some(passage) = document.own(node, &[key])
                && let Err(error) = condition::parse(passage.text)
            {
                findings.within(&passage, error.range, error.message);
            }
        }
        for (index, BadParam { name, value, expected }) in malformed_params(node) {
            let message = format!("`{name}` must be {expected}, not {}", quoted(&value));
            findings.at(node.spans.body.item(Key::Params, index).whole(), message);
        }
    }
}

fn malformed_params(node: NodeView) -> Vec<(usize, BadParam)> {
    let (mut malformed, quorum) = match node.kind {
        NodeKind::Agent => (params_of::<AgentParams>(&node).1, None),
        NodeKind::Parallel => {
            let (params, malformed) = params_of::<ParallelParams>(&node);
            (malformed, params.quorum)
        }
        NodeKind::FanIn => {
            let (params, malformed) = params_of::<FanInParams>(&node);
            (malformed, params.quorum)
        }
        _ => return Vec::new(),
    };
    for (index, Entry { key, value }) in node.fields.map(Key::Params).iter().enumerate() {
        let expected = match field_named(node.kind, key) {
            Some(field) if field.ty.read(value).is_none() => field.ty.takes(),
            _ if node.kind != NodeKind::Agent
                && key == "fan_in_policy"
                && value.eq_ignore_ascii_case("quorum")
                && quorum.is_none()
                && malformed.is_empty() =>
            {
                "`any`, `all`, or have a `quorum` of 1 or more beside it"
            }
            _ => continue,
        };
        let (name, value, expected) = (key.clone(), value.clone(), expected.into());
        malformed.push((index, BadParam { name, value, expected }));
    }
    malformed
}
