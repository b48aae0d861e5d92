use dip_syntax::fields::{self, Scope};
use dip_syntax::summary::Selector;
use dip_syntax::value::Text;

use super::dpx006_malformed_setting::described;
use super::prelude::*;
use crate::lower::{field_named, loose_value};

pub static RULE: Rule = Rule {
    code: "DPX014",
    name: "bad-style",
    severity: Severity::Warning,
    stage: Stage::Notice,
    summary: "A stylesheet rule has a selector or a value that does nothing",
    explanation: "A bare selector is not a kind of node, a property's name is nearly a field's, \
        or its value is not one that the field takes. A run ignores it.",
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
            && NodeKind::from_keyword(kind).is_none()
            && !kind.contains('{')
        {
            findings
                .at(spans.selector, format!("{} is not a kind of node", quoted(kind)))
                .nearest(kind, NodeKind::ALL.map(NodeKind::keyword))
                .help("A class starts with `.`, and an id with `#`.");
        }
        for (property, spans) in rule.properties.iter().zip(&spans.properties) {
            let (key, value) = (&property.key, Text::unquoted(&property.value, 0.into()).text);
            let names = || fields::of(Scope::Node(NodeKind::Agent)).map(|field| field.name);
            match NodeKind::ALL.into_iter().find_map(|kind| field_named(kind, key)) {
                // Any other name is a param, so only a near miss is a mistake.
                None if dip_syntax::nearest(key, names()).is_some() => {
                    findings
                        .at(spans.key, format!("a stylesheet cannot set {}", quoted(key)))
                        .nearest(key, names().filter(|name| name != key));
                }
                Some(field) if loose_value(field, &value).is_none() => {
                    findings.at(
                        spans.value,
                        format!("`{key}` needs {}, not {}", described(field.ty), quoted(&value)),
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
