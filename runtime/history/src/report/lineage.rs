//! Who delegated what to whom.

use dip_engine::lineage::{Ledger, Tree};
use dip_engine::{Id, ROOT};
use maud::{Markup, html};

use super::{section, tone};
use crate::words;

pub fn of(ledger: &Ledger, first: Id) -> Markup {
    let tree = Tree::of(ledger);
    let content = html! {
        @if tree.below(ROOT).is_empty() { p.dim { "The run delegated nothing." } }
        div.scroll { (below(&tree, ROOT, first)) }
    };
    section("lineage", "Lineage", content)
}

fn below(tree: &Tree, parent: Id, first: Id) -> Markup {
    html! {
        ul.tree {
            @for edge in tree.below(parent).iter().filter(|edge| edge.finished.as_ref().is_none_or(|it| it.result_seq >= first)) {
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
                    @if !tree.below(spawned.child).is_empty() { (below(tree, spawned.child, first)) }
                }
            }
        }
    }
}
