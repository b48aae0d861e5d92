//! The order of lines.

use rowan::TextSize;
use rustc_hash::FxHashSet;

use super::outline::Line;
use crate::ast::{self, AstNode};
use crate::fields::{self, Key, Scope};
use crate::{SyntaxKind as Kind, SyntaxToken};

/// Every sort is stable, so the last of a repeated field still wins.
pub(super) fn sort(line: &mut Line) {
    let scope = line.syntax.as_ref().and_then(ast::scope_of);
    match (line.kind, scope) {
        (Kind::Workflow, _) => {
            line.body.sort_by_cached_key(|item| (part(item), rank(Scope::Workflow, item)));
            line.body.dedup_by(merge_sections);
        }
        (Kind::Vars, _) => line.body.sort_by_cached_key(|var| key(var).map(|it| it.to_string())),
        (Kind::Edges, _) => line.body.sort_by_key(|edge| edge.kind == Kind::Else),
        (_, Some(scope)) => line.body.sort_by_cached_key(|field| rank(scope, field)),
        _ => {}
    }
    line.body.iter_mut().for_each(sort);
}

/// The parts of a workflow, in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Header,
    Inputs,
    Defaults,
    Vars,
    Nodes,
    Stylesheet,
    Edges,
}

pub(super) fn part(item: &Line) -> Part {
    match item.kind {
        Kind::Inputs => Part::Inputs,
        Kind::Defaults => Part::Defaults,
        Kind::Vars => Part::Vars,
        Kind::Node => Part::Nodes,
        Kind::Edges => Part::Edges,
        _ if meaning(Scope::Workflow, item) == Some(Key::Stylesheet) => Part::Stylesheet,
        _ => Part::Header,
    }
}

/// A field's place in its table. Branches have none, and so come first.
fn rank(scope: Scope, field: &Line) -> Option<usize> {
    let key = meaning(scope, field)?;
    fields::of(scope).position(|row| row.key == key)
}

fn meaning(scope: Scope, field: &Line) -> Option<Key> {
    Some(fields::find(scope, key(field)?.text())?.key)
}

fn key(field: &Line) -> Option<SyntaxToken> {
    ast::Field::cast(field.syntax.clone()?)?.key()
}

fn merge_sections(later: &mut Line, earlier: &mut Line) -> bool {
    let repeats = later.kind == earlier.kind && ast::Section::can_cast(later.kind);
    if repeats {
        let mut between = std::mem::replace(&mut earlier.below, std::mem::take(&mut later.below));
        between.append(&mut later.take_heading());
        if let Some(first) = later.body.first_mut() {
            first.above.splice(..0, between);
        }
        earlier.body.append(&mut later.body);
    }
    repeats
}

/// Gives a sorted file its version line, and takes out the edges that start at `redundant`.
pub(super) fn raise(file: &mut Line, redundant: &FxHashSet<TextSize>) {
    if let Some(first) = file.body.first_mut().filter(|first| first.kind != Kind::Version) {
        let above = std::mem::take(&mut first.above);
        file.body.insert(0, Line { above, ..Line::new(Kind::Version, None) });
    }
    let Some(workflow) = file.body.last_mut() else { return };
    if let Some(edges) = workflow.body.last_mut() {
        let start = |edge: &Line| edge.syntax.as_ref().map(|it| it.text_range().start());
        remove(edges, |edge| start(edge).is_some_and(|start| redundant.contains(&start)));
    }
    remove(workflow, |item| item.kind == Kind::Edges && item.body.is_empty());
}

/// The comments of a removed line stay where it stood.
fn remove(parent: &mut Line, goes: impl Fn(&Line) -> bool) {
    let mut orphans = Vec::new();
    parent.body.retain_mut(|line| {
        if !goes(line) {
            line.above.splice(..0, orphans.drain(..));
            return true;
        }
        orphans.append(&mut line.take_heading());
        orphans.append(&mut line.below);
        false
    });
    parent.below.splice(..0, orphans);
}
