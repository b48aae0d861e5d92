use dip_syntax::summary::Selector;
use dip_syntax::value::Text;

use super::prelude::*;
use crate::resolve::field_named;

pub static RULE: Rule = Rule {
    code: "DPX014",
    name: "bad-style",
    severity: Severity::Warning,
    stage: Stage::Notice,
    unit: Unit::Graph,
    summary: "A stylesheet rule has a selector or a value that does nothing",
    explanation: "A bare selector is not a kind of node, or a property's value is not one that \
        its field takes. A run ignores it.",
    remedy: "Correct it.",
    bad: "
stylesheet:
  agent
    reasoning_effort: hihg",
    good: "
stylesheet:
  agent
    reasoning_effort: high",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for (rule, spans) in document.summary.stylesheet.iter().zip(&document.spans.stylesheet) {
        if let Selector::Kind(kind) = &rule.selector
            && NodeKind::from_word(kind).is_none()
            && !kind.contains('{')
        {
            findings
                .at(spans.selector, format!("{} is not a kind of node", quoted(kind)))
                .nearest(kind, NodeKind::ALL.map(NodeKind::word))
                .help("A class starts with `.`, and an id with `#`.");
        }
        for (property, spans) in rule.properties.iter().zip(&spans.properties) {
            let (key, value) = (&property.key, Text::unquoted(&property.value, 0.into()).text);
            match NodeKind::ALL.into_iter().find_map(|kind| field_named(kind, key)) {
                // DPX006 reports this one, which stops a run.
                Some(field) if field.key == Key::Backend => {}
                Some(field) if field.ty.read(&value).is_none() => {
                    findings.at(
                        spans.value,
                        format!("`{key}` must be {}, not {}", field.ty.takes(), quoted(&value)),
                    );
                }
                Some(field) if !field.words.is_empty() && !field.words.contains(&&*value) => {
                    findings
                        .at(spans.value, format!("`{key}` cannot be {}", quoted(&value)))
                        .nearest(&value, field.words.iter().copied());
                }
                _ => {}
            }
        }
    }
}
