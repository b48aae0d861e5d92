//! Who delegated what to whom.

use dip_engine::lineage::{Ledger, Tree};
use dip_engine::{Id, ROOT};
use maud::{Markup, html};

use super::{section, tone};
use crate::{History, words};

pub fn of(history: &History) -> Markup {
    let ledger = Ledger::of(&history.journal.records);
    let tree = Tree::of(&ledger);
    let content = html! {
        @if tree.below(ROOT).is_empty() { p.dim { "The run delegated nothing." } }
        div.scroll { (below(&tree, ROOT)) }
    };
    section("lineage", "Lineage", content)
}

fn below(tree: &Tree, parent: Id) -> Markup {
    html! {
        ul.tree {
            @for edge in tree.below(parent) {
                @let (spawned, finished) = (&edge.spawned, edge.finished.as_ref());
                @let status = finished.map_or("running".to_owned(), |it| it.status.to_string());
                li {
                    div title=[finished.map(|it| &it.summary)] {
                        span.dot.(tone(&status)) {}
                        b { (spawned.node) }
                        span.dim.fill {
                            (spawned.id) " " (spawned.child_kind) " " (words::delegate(edge))
                            @if let Some(next) = &edge.superseded_by { ", then " (next) }
                        }
                        @if status != "completed" { span.(tone(&status)) { (status) } }
                        span { (words::cost(tree.spend(spawned.child))) }
                    }
                    @if !tree.below(spawned.child).is_empty() { (below(tree, spawned.child)) }
                }
            }
        }
    }
}
