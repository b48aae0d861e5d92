//! The workflow with the route taken, and each child workflow that the run entered.

use std::collections::BTreeMap;

use dip_convert::picture;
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
                            (PreEscaped(picture::svg(&program.workflow, Some(&dip_simulator::drawn(scope, visits.iter().copied())))))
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
