//! What each node and each model cost.

use dip_engine::Spend;
use maud::{Markup, html};

use super::section;
use crate::view::NodeTotal;
use crate::{History, units, words};

pub fn of(history: &History) -> Markup {
    let view = &history.view;
    let mut nodes = view.by_working_node();
    nodes.sort_by_key(NodeTotal::rank);
    let money = |spend: Spend| {
        let share = 100.0 * spend.cost_usd / view.spend.cost_usd.max(f64::MIN_POSITIVE);
        html! {
            td { @if spend.tokens() > 0 { (units::tokens(spend.tokens())) } }
            td.share style=(format!("--share:{share:.1}%")) { (words::cost(spend)) }
        }
    };
    let content = html! {
        div.scroll {
            table {
                @if !view.spend_by_model.is_empty() {
                    tr { th colspan="3" { "Model" } th { "Tokens" } th { "Cost" } }
                }
                @for (model, spend) in &view.spend_by_model {
                    tr { td colspan="3" { (model) } (money(*spend)) }
                }
                tr { th { "Node" } th { "Visits" } th { "Time" } th { "Tokens" } th { "Cost" } }
                @for total in &nodes {
                    @let first = view.visits_to(&total.node).next().map_or(0, |visit| visit.task);
                    tr {
                        td { a href={ "#v" (first) } { (total.node) } }
                        td { (total.visits) }
                        td { (units::time(total.elapsed_ms)) }
                        (money(total.spend))
                    }
                }
            }
        }
    };
    section("cost", "Cost", content)
}
