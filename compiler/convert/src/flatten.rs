//! Replaces `subgraph` nodes by the nodes of the workflows that they call.

use dip_check::{Compiler, Document};
use dip_ir::keys::GOAL;
use dip_ir::{Child, Program, Template};
use dip_syntax::fields::{self, Key, Scope};
use dip_syntax::summary::{Edge, Entry, Fields, Node, Summary, Value};
use dip_syntax::{MAX_NODES, NodeKind, quoted};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::inline::{self, joined};

/// The defaults that a node can set for itself.
const INHERITED: [Key; 7] = [
    Key::Model,
    Key::Provider,
    Key::RetryPolicy,
    Key::MaxRetries,
    Key::Fidelity,
    Key::CacheTools,
    Key::Compaction,
];

/// The defaults that hold for a whole workflow or not at all.
const WORKFLOW_WIDE: [Key; 5] = [
    Key::MaxRestarts,
    Key::RestartTarget,
    Key::OnResume,
    Key::ToolCommandsAllow,
    Key::ToolDenylistAdd,
];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} {1}")]
    Unreadable(String, dip_check::ReadError),
    #[error("the flat workflow would have more than {MAX_NODES} nodes")]
    TooLarge,
    #[error("two nodes would be named {}; rename one", quoted(.0))]
    SameName(String),
}

/// `program` as one workflow, with its files inlined too. The nodes of `Call`'s child are named
/// `Call_Node`.
///
/// `warnings` gets each way in which the one file may run differently from the several.
pub fn flatten(
    compiler: &Compiler,
    program: &Program,
    warnings: &mut Vec<String>,
) -> Result<Summary, Error> {
    inline_calls(compiler, program, inline::document(&document(compiler, program)?), warnings)
}

fn document<'db>(compiler: &'db Compiler, program: &Program) -> Result<Document<'db>, Error> {
    let path = &program.path;
    compiler.document(path.as_ref()).map_err(|why| Error::Unreadable(path.clone(), why))
}

fn inline_calls(
    compiler: &Compiler,
    program: &Program,
    mut parent: Summary,
    warnings: &mut Vec<String>,
) -> Result<Summary, Error> {
    let members: FxHashSet<_> = parent.nodes.iter().flat_map(|it| it.members.clone()).collect();
    let (mut entries, mut exits) = (FxHashMap::default(), FxHashMap::default());
    let mut edges = Vec::new();
    for call in std::mem::take(&mut parent.nodes) {
        let reference = call.fields.some(Key::Ref).filter(|_| call.kind == NodeKind::Subgraph);
        let child = reference.and_then(|reference| program.children.get(reference));
        if let Some(Child::Unresolved { reason }) = child {
            warnings.push(format!("{} is not inlined: {reason}", quoted(&call.id)));
        }
        let Some(Child::Resolved(child)) = child else {
            parent.nodes.push(call);
            continue;
        };
        // A child's stylesheet cannot come along, so each of its nodes takes what it sets.
        let mut styled = inline::document(&document(compiler, child)?.resolved());
        styled.stylesheet.clear();
        let mut child = inline_calls(compiler, child, styled, warnings)?;
        warnings.extend(losses(&parent, &call, &child));
        bind(&mut child, &call);
        localise(&mut child, &parent);
        let prefixed = |id: &str| Some(format!("{}_{id}", call.id));
        child.nodes.iter_mut().for_each(|it| it.id = prefixed(&it.id).unwrap_or_default());
        child.nodes.iter_mut().flat_map(|it| &mut it.members).for_each(|it| rename(it, prefixed));
        redirect(&mut child, prefixed, prefixed);

        let [start, exit] = [Key::Start, Key::Exit].map(|end| child.header.text(end).to_owned());
        // A fork and its join must list the same node, so that one stays, and leads to the child.
        if members.contains(&call.id) {
            edges.push(Edge { from: call.id.clone(), to: start, ..Edge::default() });
            let fields = Fields::default();
            parent.nodes.push(Node { kind: NodeKind::Conditional, fields, ..call.clone() });
        } else {
            entries.insert(call.id.clone(), start);
        }
        exits.insert(call.id, exit);
        parent.nodes.append(&mut child.nodes);
        edges.append(&mut child.edges);
        if parent.nodes.len() > MAX_NODES {
            return Err(Error::TooLarge);
        }
    }

    let mut seen = FxHashSet::default();
    if let Some(twice) = parent.nodes.iter().find(|node| !seen.insert(&node.id)) {
        return Err(Error::SameName(twice.id.clone()));
    }
    let redundant = parent.redundant_edges();
    for (from, to) in parent.fan_edges() {
        let is_written = |&index: &usize| parent.edges[index].from == from;
        let exit = exits.get(from).filter(|_| !redundant.iter().any(is_written));
        edges.extend(exit.map(|exit| Edge {
            from: exit.clone(),
            to: to.into(),
            ..Edge::default()
        }));
    }
    redirect(&mut parent, |id| exits.get(id).cloned(), |id| entries.get(id).cloned());
    parent.edges.append(&mut edges);
    Ok(parent)
}

/// Renames the nodes that a run leaves by `from`, and those that it goes to by `to`.
fn redirect(
    summary: &mut Summary,
    from: impl Fn(&str) -> Option<String>,
    to: impl Fn(&str) -> Option<String>,
) {
    let field = |fields: &mut Fields, key, name: &dyn Fn(&str) -> Option<String>| {
        if let Some(new) = fields.some(key).and_then(name) {
            fields.set(key, Value::Text(new));
        }
    };
    field(&mut summary.header, Key::Start, &to);
    field(&mut summary.header, Key::Exit, &from);
    for fields in summary.nodes.iter_mut().map(|it| &mut it.fields).chain([&mut summary.defaults]) {
        for key in [Key::RetryTarget, Key::Fallback, Key::OnFailure, Key::RestartTarget] {
            field(fields, key, &to);
        }
    }
    for edge in &mut summary.edges {
        rename(&mut edge.from, &from);
        rename(&mut edge.to, &to);
    }
    summary.otherwise.iter_mut().for_each(|target| rename(target, &to));
}

fn rename(id: &mut String, name: impl Fn(&str) -> Option<String>) {
    if let Some(new) = name(id) {
        *id = new;
    }
}

/// Writes the call's values in place of the child's `${params.*}` and `${inputs.*}`, and the new
/// names of its nodes into `ctx.node.*`.
fn bind(child: &mut Summary, call: &Node) {
    let mut values = FxHashMap::default();
    for input in &child.inputs {
        values.insert(format!("inputs.{}", input.name), input.fields.text(Key::Default).to_owned());
    }
    for Entry { key, value } in child.vars.iter().chain(call.fields.map(Key::Params)) {
        values.insert(format!("graph.params.{key}"), value.clone());
        values.insert(format!("inputs.{key}"), value.clone());
    }
    values.insert(GOAL.to_owned(), child.header.text(Key::Goal).to_owned());
    let scoped: Vec<_> = child.nodes.iter().map(|node| node.id.clone()).collect();
    let rescope = |text: &str| {
        let rename = |text: String, id| {
            text.replace(&format!("ctx.node.{id}."), &format!("ctx.node.{}_{id}.", call.id))
        };
        if text.contains("ctx.node.") {
            scoped.iter().fold(text.into(), rename)
        } else {
            text.into()
        }
    };
    let expand = |text: &str, is_command: bool| {
        let template = Template::parse(rescope(text));
        let value = |reference: &dip_ir::Reference| {
            let is_the_shells = is_command && reference.namespace == dip_ir::Namespace::Bare;
            values.get(&reference.key).filter(|_| !is_the_shells).map(|it| it.as_str().into())
        };
        template.expand(value).into_owned()
    };

    let nodes =
        child.nodes.iter_mut().flat_map(|it| it.branches.iter_mut().chain([&mut it.fields]));
    for fields in nodes.chain([&mut child.defaults]) {
        for (key, value) in fields.clone().iter() {
            let entry = |it: &Entry| Entry { key: it.key.clone(), value: expand(&it.value, false) };
            match value {
                Value::Text(text) => {
                    fields.set(key, Value::Text(expand(text, key == Key::Command)))
                }
                Value::Map(map) => fields.set(key, Value::Map(map.iter().map(entry).collect())),
                _ => {}
            }
        }
    }
    for guard in child.edges.iter_mut().filter_map(|edge| edge.guard.as_mut()) {
        *guard = rescope(guard);
    }
}

/// Moves what the child says of all its nodes into each of them.
fn localise(child: &mut Summary, parent: &Summary) {
    let Summary { header, defaults, nodes, edges, otherwise, .. } = child;
    for node in nodes.iter_mut() {
        let is_end = [Key::Start, Key::Exit].iter().any(|&end| header.text(end) == node.id);
        if is_end && node.kind == NodeKind::Agent && !node.fields.is_set(Key::Prompt) {
            node.kind = NodeKind::Conditional;
        }
        let inherited = INHERITED.iter().filter_map(|&key| Some((key, defaults.get(key)?.clone())));
        let on_failure = defaults.some(Key::OnFailure).filter(|target| *target != node.id);
        let fallback = on_failure.map(|target| (Key::Fallback, Value::Text(target.to_owned())));
        let settings: Vec<_> = inherited.chain(fallback).collect();
        for (key, value) in settings {
            if node.fields.get(key).is_none() && node.kind != NodeKind::Conditional {
                node.fields.set(key, value);
            }
        }
        if node.kind == NodeKind::Agent && node.fields.is_set(Key::Prompt) {
            wrap_prompt(&mut node.fields, defaults, &parent.defaults);
        }
    }
    if let Some(target) = otherwise {
        let unguarded: FxHashSet<_> =
            edges.iter().filter(|it| it.guard.is_none()).map(|it| &it.from).collect();
        let mut seen = FxHashSet::default();
        let sources = edges
            .iter()
            .map(|it| &it.from)
            .filter(|it| !unguarded.contains(it) && seen.insert(*it));
        let guard = Some("ctx.outcome != fail".to_owned());
        let edge = |from: &String| Edge {
            from: from.clone(),
            to: target.clone(),
            guard: guard.clone(),
            ..Edge::default()
        };
        let others: Vec<_> = sources.map(edge).collect();
        edges.extend(others);
    }
    let redundant = child.redundant_edges();
    redundant.iter().rev().for_each(|&index| drop(child.edges.remove(index)));
}

/// Gives the prompt its own workflow's prefix and suffix, and keeps the parent's off it.
fn wrap_prompt(fields: &mut Fields, own: &Fields, parent: &Fields) {
    let [prefix, suffix] = [Key::PromptPrefix, Key::PromptSuffix].map(|key| {
        let text = if fields.remove(key).is_some() { "" } else { own.text(key) };
        if parent.is_set(key) {
            fields.set(key, Value::Text("none".to_owned()));
        }
        text
    });
    fields.set(Key::Prompt, Value::Text(joined([prefix, fields.text(Key::Prompt), suffix])));
}

fn losses(parent: &Summary, call: &Node, child: &Summary) -> Vec<String> {
    let name = |scope, key| fields::spelling(scope, key, parent.version).map_or("", |it| it.name);
    let mut losses = Vec::new();
    for key in
        WORKFLOW_WIDE.into_iter().filter(|&key| child.defaults.get(key) != parent.defaults.get(key))
    {
        losses.push(format!("its nodes get their caller's `{}`", name(Scope::Defaults, key)));
    }
    for key in INHERITED.into_iter().chain([Key::OnFailure]) {
        if parent.defaults.is_set(key) && child.defaults.get(key).is_none() {
            losses.push(format!("its nodes may inherit `{}`", name(Scope::Defaults, key)));
        }
    }
    let own =
        call.fields.iter().filter(|(key, _)| !matches!(key, Key::Ref | Key::Params | Key::Label));
    losses.extend(
        own.map(|(key, _)| format!("its own `{}` is left out", name(Scope::Node(call.kind), key))),
    );
    let guards = || child.edges.iter().filter_map(|edge| edge.guard.as_deref());
    let others = [
        (
            child.nodes.iter().any(|it| it.fields.is_set(Key::GoalGate)),
            "its goal gates are judged at the caller's exit",
        ),
        (
            child.nodes.iter().any(|it| it.kind == NodeKind::ManagerLoop),
            "its `subgraph_ref` is now relative to another file",
        ),
        (
            guards().any(|it| it.contains("params.") || it.contains("inputs.")),
            "its guards read the caller's params and inputs",
        ),
        (!parent.stylesheet.is_empty(), "the caller's stylesheet applies to its nodes"),
        (
            parent.otherwise.is_some() && child.otherwise.is_none(),
            "the caller's `else` applies to its nodes",
        ),
    ];
    losses.extend(others.into_iter().filter(|it| it.0).map(|it| it.1.to_owned()));
    losses.iter().map(|loss| format!("once {} is inlined, {loss}", quoted(&call.id))).collect()
}
