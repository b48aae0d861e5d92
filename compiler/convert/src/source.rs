//! Writes a summary as the text of a `.dip` file.

use std::borrow::Cow;

use dip_syntax::NodeKind;
use dip_syntax::fields::{self, Field, Scope};
use dip_syntax::summary::{Entry, Fields, Node, Summary, Value};
use dip_syntax::value::{quote, word};

/// Some name or text cannot be written so that it reads back the same, for this reason.
#[derive(Debug, thiserror::Error)]
#[error("it has no Dippin form: {0}")]
pub struct NoDippinForm(pub String);

/// In the formatter's layout. Nodes and edges keep their order. Text of several lines loses the
/// blank space at its two ends, which a block cannot hold.
pub fn of(summary: &Summary) -> Result<String, NoDippinForm> {
    dip_syntax::format(&draft(summary)).map_err(|issues| {
        let reasons: Vec<_> = issues.into_iter().map(|issue| issue.message).collect();
        NoDippinForm(reasons.join("; "))
    })
}

fn draft(summary: &Summary) -> String {
    let mut out = Writer { text: String::new(), version: summary.version };
    if summary.version > 1 {
        out.line(0, &format!("dip {}", summary.version));
    }
    out.line(0, &format!("workflow {}", word(&summary.name)));
    out.fields(1, Scope::Workflow, &summary.header);
    out.section("inputs", |out| {
        for input in &summary.inputs {
            out.line(2, &format!("{}: {}", input.name, quote(&input.ty)));
            out.fields(3, Scope::Input, &input.fields);
        }
    });
    out.section("defaults", |out| out.fields(2, Scope::Defaults, &summary.defaults));
    out.section("vars", |out| summary.vars.iter().for_each(|it| out.text(2, &it.key, &it.value)));
    summary.nodes.iter().for_each(|node| out.node(node));
    out.section("stylesheet:", |out| {
        for rule in &summary.stylesheet {
            out.line(2, &rule.selector.to_string());
            rule.properties.iter().for_each(|it| out.line(3, &format!("{}: {}", it.key, it.value)));
        }
    });
    out.section("edges", |out| {
        summary.edges.iter().for_each(|edge| out.line(2, &edge.to_string()));
        summary.otherwise.iter().for_each(|to| out.line(2, &format!("else -> {}", word(to))));
    });
    out.text
}

struct Writer {
    text: String,
    version: u32,
}

impl Writer {
    fn line(&mut self, depth: usize, line: &str) {
        self.text.extend([&"  ".repeat(if line.is_empty() { 0 } else { depth }), line, "\n"]);
    }

    /// Left out if `body` writes nothing.
    fn section(&mut self, heading: &str, body: impl FnOnce(&mut Self)) {
        let before = self.text.len();
        self.line(1, heading);
        let after_heading = self.text.len();
        body(self);
        if self.text.len() == after_heading {
            self.text.truncate(before);
        }
    }

    fn node(&mut self, node: &Node) {
        let members = node.members.iter().map(|id| word(id)).collect::<Vec<_>>().join(", ");
        let list = match node.kind {
            NodeKind::Parallel if node.branches.is_empty() => format!(" -> {members}"),
            NodeKind::FanIn => format!(" <- {members}"),
            _ => String::new(),
        };
        self.line(1, &format!("{} {}{list}", node.kind, word(&node.id)));
        for (target, branch) in node.members.iter().zip(&node.branches) {
            self.text(2, "branch", target);
            self.fields(3, Scope::Branch, branch);
        }
        self.fields(2, Scope::Node(node.kind), &node.fields);
        // A node must have a body.
        if node.members.is_empty() && node.fields.iter().next().is_none() {
            self.text(2, "label", &node.id);
        }
    }

    fn fields(&mut self, depth: usize, scope: Scope, fields: &Fields) {
        for (field, value) in spelt(scope, self.version, fields) {
            match value {
                Value::Text(_) | Value::List(_) => {
                    self.text(depth, field.name, &value_text(field, value))
                }
                Value::Map(entries) => {
                    self.line(depth, &format!("{}:", field.name));
                    for Entry { key, value } in entries {
                        self.line(depth + 1, &format!("{key}: {}", quote(value)));
                    }
                }
                _ => self.line(depth, &format!("{}: {}", field.name, value_text(field, value))),
            }
        }
    }

    fn text(&mut self, depth: usize, key: &str, text: &str) {
        if !text.contains('\n') {
            return self.line(depth, &format!("{key}: {}", quote(text)));
        }
        self.line(depth, &format!("{key}:"));
        text.trim().lines().for_each(|line| self.line(depth + 1, line));
    }
}

/// In the largest unit that holds it exactly.
fn duration(nanos: i64) -> String {
    const SECOND: i64 = 1_000_000_000;
    let units = [(3600 * SECOND, "h"), (60 * SECOND, "m"), (SECOND, "s"), (1_000_000, "ms")];
    let (size, unit) = units.into_iter().find(|(size, _)| nanos % size == 0).unwrap_or((1, "ns"));
    format!("{}{unit}", nanos / size)
}

/// Each of `fields`, as `version` spells it.
pub(crate) fn spelt(
    scope: Scope,
    version: u32,
    fields: &Fields,
) -> impl Iterator<Item = (&'static Field, &Value)> {
    fields.iter().filter_map(move |(key, it)| Some((fields::spelling(scope, key, version)?, it)))
}

/// A value on one line, before quoting.
pub(crate) fn value_text<'v>(field: &Field, value: &'v Value) -> Cow<'v, str> {
    match value {
        Value::Text(text) => text.into(),
        Value::Int(nanos) if field.ty == fields::Type::Duration => duration(*nanos).into(),
        Value::Int(number) => number.to_string().into(),
        Value::Float(number) => number.to_string().into(),
        Value::Bool(flag) => flag.to_string().into(),
        Value::List(items) => items.join(",").into(),
        Value::Map(entries) => {
            let mut pairs: Vec<_> =
                entries.iter().map(|it| format!("{}={}", it.key, it.value)).collect();
            pairs.sort();
            pairs.join(",").into()
        }
    }
}
