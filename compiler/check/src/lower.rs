//! From the workflow as written to the IR. Lowering reports nothing: whatever it has to leave out,
//! some rule reports.

mod nodes;

use std::sync::Arc;
use std::time::Duration;

use dip_ir::{Budget, Edge, Guard, Input, InputType, NodeId, OnResume, Workflow};
use dip_syntax::fields::Key;
use dip_syntax::summary;

pub(crate) use self::nodes::node;
use crate::db::{Db, File};
use crate::{Document, EdgeView};

#[salsa::tracked(no_eq)]
pub(crate) fn workflow(db: &dyn Db, file: File) -> Option<Arc<Workflow>> {
    let document = Document::new(db, file).ok()?.resolved();
    let (summary, shape) = (document.summary, document.shape);
    let (start, exit) = (id(shape.start?), id(shape.exit?));
    let defaults = &summary.defaults;
    let patterns = |key| {
        let patterns = defaults.text(key).split(',').map(str::trim);
        patterns.filter(|pattern| !pattern.is_empty()).map(str::to_owned).collect()
    };
    let nodes = document.nodes().inspect(|_| db.check_interrupt());
    Some(Arc::new(Workflow {
        name: summary.name.clone(),
        goal: summary.header.text(Key::Goal).to_owned(),
        start,
        exit,
        nodes: nodes.map(|written| node(&document, written)).collect(),
        edges: document.edges().filter_map(|written| edge(&document, written)).collect(),
        else_target: shape.otherwise.map(id),
        on_failure: shape.on_failure.map(id),
        restart_target: shape.restart_target.map(id),
        max_restarts: count(defaults.int(Key::MaxRestarts)),
        on_resume: OnResume::from_word(defaults.text(Key::OnResume)).unwrap_or_default(),
        budget: Budget {
            tokens: positive(defaults.int(Key::MaxTotalTokens)),
            cost_cents: positive(defaults.int(Key::MaxCostCents)),
            wall_time: duration(defaults.int(Key::MaxWallTime)),
            stall: duration(defaults.int(Key::StallTimeout)),
        },
        requires: summary.header.list(Key::Requires).to_vec(),
        inputs: summary.inputs.iter().map(input).collect(),
        vars: summary.vars.iter().map(|var| (var.key.clone(), var.value.clone())).collect(),
        allow: patterns(Key::ToolCommandsAllow),
        deny: patterns(Key::ToolDenylistAdd),
    }))
}

fn edge(document: &Document, edge: EdgeView) -> Option<Edge> {
    let text = |text: &str| (!text.is_empty()).then(|| text.into());
    let guard = edge.guard.as_deref().zip(edge.condition());
    Some(Edge {
        from: id(document.shape.find(&edge.from)?),
        to: id(document.shape.find(&edge.to)?),
        guard: guard
            .map(|(text, condition)| Guard { text: text.into(), condition: condition.clone() }),
        label: text(&edge.label),
        choice: text(&edge.choice),
        weight: edge.weight,
        is_loop: edge.is_loop,
        is_override: edge.is_override,
    })
}

pub(crate) fn input(input: &summary::Input) -> Input {
    let fields = &input.fields;
    Input {
        name: input.name.clone(),
        kind: InputType::from_word(&input.ty),
        required: fields.is_set(Key::Required),
        default: fields.get(Key::Default).map(|_| fields.text(Key::Default).to_owned()),
        options: fields.list(Key::Options).to_vec(),
        pattern: fields.some(Key::Pattern).map(str::to_owned),
        min: fields.text(Key::Min).parse().ok(),
        max: fields.text(Key::Max).parse().ok(),
        max_length: positive(fields.int(Key::MaxLength)),
    }
}

fn id(index: usize) -> NodeId {
    NodeId(index as u32)
}

/// A number for which zero means zero.
fn count(number: Option<i64>) -> Option<u32> {
    number.filter(|number| *number >= 0).map(|number| number.try_into().unwrap_or(u32::MAX))
}

/// A number for which zero means "unset".
fn positive<T: TryFrom<i64>>(number: Option<i64>) -> Option<T> {
    number.filter(|number| *number > 0)?.try_into().ok()
}

fn duration(nanoseconds: Option<i64>) -> Option<Duration> {
    positive(nanoseconds).map(Duration::from_nanos)
}
