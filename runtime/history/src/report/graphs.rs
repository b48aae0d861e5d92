//! The workflow with the route taken, and each child workflow that the run entered.

use std::collections::BTreeMap;

use dip_convert::picture::{self, Route};
use dip_engine::visits::Visit;
use dip_ir::Program;
use maud::{Markup, PreEscaped, html};

use super::section;
use crate::History;

pub fn of(history: &History) -> Markup {
    // The visits of each workflow, by what scopes its nodes' names.
    let mut scopes = BTreeMap::<&str, Vec<&Visit<_>>>::from([("", Vec::new())]);
    for visit in history.view.visits() {
        let scope = visit.node.rfind('/').map_or("", |slash| &visit.node[..=slash]);
        scopes.entry(scope).or_default().push(visit);
    }
    let content = match history.run.compile() {
        Err(error) => html! { p.dim { "It cannot be drawn: " (error) } },
        Ok(compiled) => html! {
            label.dim { input #actual type="checkbox"; " Actual size" }
            div.canvas {
                @for (scope, visits) in &scopes {
                    @if let Some(program) = called(&compiled.program, scope) {
                        @if !scope.is_empty() { h3 { "Inside " (scope.trim_end_matches('/')) } }
                        figure data-scope=(scope) {
                            (PreEscaped(picture::svg(&program.workflow, Some(&route(scope, visits.iter().copied())))))
                        }
                    }
                }
            }
        },
    };
    section("route", "Route", content)
}

fn called<'p>(program: &'p Program, scope: &str) -> Option<&'p Program> {
    scope.split_terminator('/').try_fold(program, |program, name| {
        let node = program.workflow.nodes.iter().find(|node| *node.name == *name)?;
        Some(&**program.child(node.child_reference()?)?)
    })
}

/// What to mark on a picture of the workflow whose nodes' names begin with `scope`.
pub fn route<'v, T: 'v>(scope: &str, visits: impl IntoIterator<Item = &'v Visit<T>>) -> Route {
    let visits = Vec::from_iter(visits);
    let local = |name: &str| name.strip_prefix(scope).unwrap_or(name).to_owned();
    let last: BTreeMap<_, _> =
        visits.iter().map(|visit| (&visit.node, visit.has_failed())).collect();
    let steps = visits.iter().flat_map(|visit| &visit.moves);
    Route {
        visits: visits
            .iter()
            .filter(|visit| !visit.reopens)
            .map(|visit| local(&visit.node))
            .collect(),
        steps: steps.map(|step| (local(&step.from), local(&step.to))).collect(),
        failed: last
            .into_iter()
            .filter(|(_, failed)| *failed)
            .map(|(node, _)| local(node))
            .collect(),
    }
}
