use dip_ir::params::{self, Param};
use dip_syntax::fields::{self, Scope};
use dip_syntax::{TextRange, nearest};

use super::prelude::*;
use crate::resolve::field_named;

pub static RULE: Rule = Rule {
    code: "DPX030",
    name: "misspelt-param",
    severity: Severity::Error,
    stage: Stage::Load,
    unit: Unit::Node,
    summary: "A param's name is nearly one that a run knows",
    explanation: "A run would go on without the limit or the check that was meant. A \
        stylesheet's properties are judged in the same way. DPX002 reports a name that is like no \
        known one.",
    remedy: "Correct the name, or delete the line.",
    bad: "
agent Build
  params:
    verify_after_edits: true
  prompt: Build it.",
    good: "
agent Build
  params:
    verify_after_edit: true
  prompt: Build it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for Unknown { name, range, meant } in unknown_params(document) {
        if meant.is_some() {
            findings.at(range, format!("no setting is named {}", quoted(name))).nearest(name, meant);
        }
    }
}

pub struct Unknown<'db> {
    pub name: &'db str,
    pub range: TextRange,
    pub meant: Option<&'static str>,
}

/// The params and the stylesheet's properties that set nothing.
pub fn unknown_params<'db>(document: &Document<'db>) -> Vec<Unknown<'db>> {
    let mut unknown = Vec::new();
    let mut judge = |name: &'db str, range, kinds: &[NodeKind]| {
        let is_known = |&kind: &NodeKind| {
            field_named(kind, name).is_some() || params::find(params::of(kind), name).is_some()
        };
        if !kinds.iter().any(is_known) {
            let meant = nearest(name, kinds.iter().copied().flat_map(known_names));
            unknown.push(Unknown { name, range, meant });
        }
    };
    for (rule, spans) in document.summary.stylesheet.iter().zip(&document.spans.stylesheet) {
        for (property, spans) in rule.properties.iter().zip(&spans.properties) {
            judge(&property.key, spans.key, &NodeKind::ALL);
        }
    }
    for node in document.nodes().filter(|node| !params::of(node.kind).is_empty()) {
        for (index, param) in node.node.fields.map(Key::Params).iter().enumerate() {
            judge(&param.key, node.spans.body.item(Key::Params, index).key, &[node.kind]);
        }
    }
    unknown.retain(|it| !it.name.starts_with('#'));
    unknown
}

fn known_names(kind: NodeKind) -> impl Iterator<Item = &'static str> {
    let fields = fields::of(Scope::Node(kind)).filter_map(move |it| field_named(kind, it.name));
    params::of(kind).iter().flat_map(Param::names).chain(fields.map(|field| field.name))
}
