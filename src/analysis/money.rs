//! The reports about cost, as text.

use dip_check::analysis::{Dollars, cost, feedback, optimize, unused};

use super::page::{PLAIN, Page};
use crate::output::units::{estimate, range};
use crate::output::{BOLD, DIM, GOOD, WARN, count};

pub fn cost(report: &cost::Report, page: &mut Page) {
    const SHOWN: usize = 15;
    page.line(BOLD, format!("Estimated cost: {}", range(report.total)));
    let mut paid: Vec<_> = report.nodes.iter().filter(|node| node.cost.max > 0.0).collect();
    paid.sort_by(|a, b| b.cost.max.total_cmp(&a.cost.max));
    let cheaper = paid.split_off(SHOWN.min(paid.len()));
    let row = |name: &str, model: &str, cost: Dollars| {
        [name.into(), model.into(), estimate(cost.min), estimate(cost.expected), estimate(cost.max)]
    };
    let rows = paid.iter().map(|node| match node.session.model.as_str() {
        "" => row(&node.node_id, &format!("({})", node.kind), node.cost),
        model => row(&node.node_id, model, node.cost),
    });
    let rest = row(&format!("{} more", cheaper.len()), "", cheaper.iter().map(|it| it.cost).sum());
    let rest = (!cheaper.is_empty()).then_some(rest);
    page.table(["Node", "Model", ">Low", ">Expected", ">High"], rows.chain(rest));
    if report.by_provider.len() > 1 {
        let rows = report.by_provider.iter().map(|(name, cost)| [name.clone(), range(*cost)]);
        page.table(["Provider", "Cost"], rows);
    }
    report.assumptions.iter().for_each(|it| page.line(WARN, format!("Note: {it}.")));
    page.line(DIM, "This is a guess from prompt sizes, not a limit. `max_cost_cents` sets one.");
}

pub fn unused(report: &unused::Report, page: &mut Page) {
    if report.unused_nodes.is_empty() {
        return page.line(GOOD, "Every node that a run can reach leads to the exit.");
    }
    page.line(BOLD, format!("{} cannot reach the exit.", count(report.unused_nodes.len(), "node")));
    let row = |node: &unused::Unused| {
        [node.node_id.clone(), node.kind.to_string(), range(node.wasted_cost)]
    };
    page.table(["Node", "Kind", "Wasted"], report.unused_nodes.iter().map(row));
    page.line(PLAIN, format!("Wasted in all: {}", range(report.total_wasted)));
}

pub fn optimize(report: &optimize::Report, page: &mut Page) {
    let (now, then) =
        (estimate(report.current_cost.expected), estimate(report.optimized_cost.expected));
    if report.suggestions.is_empty() {
        return page.line(GOOD, format!("No suggestions. The expected cost is {now}."));
    }
    page.line(BOLD, format!("Expected cost: {now} now, {then} with the cheaper models"));
    let row = |it: &optimize::Suggestion| {
        let saves =
            if it.savings.expected > 0.0 { estimate(it.savings.expected) } else { String::new() };
        [
            it.node_id.clone(),
            it.current_model.clone(),
            it.suggest_model.into(),
            saves,
            it.message.into(),
        ]
    };
    page.table(["Node", "Model", "Try", ">Saves", "Why"], report.suggestions.iter().map(row));
    page.line(
        DIM,
        "These go by the length and wording of prompts. Test a model before you trust it.",
    );
}

pub fn feedback(report: &feedback::Report, page: &mut Page) {
    match report.nodes.len() {
        0 => page.line(BOLD, "No cost was recorded for any node of this workflow."),
        nodes => page.line(
            BOLD,
            format!("Accuracy: {:.0}% over {}", report.accuracy_pct, count(nodes, "node")),
        ),
    }
    let row = |node: &feedback::Comparison| {
        let outlier = report.outliers.iter().find(|it| it.node_id == node.node_id);
        let remark = outlier.map_or("", |it| it.message).to_owned();
        [node.node_id.clone(), estimate(node.predicted_cost), estimate(node.actual_cost), remark]
    };
    page.table(["Node", ">Expected", ">Actual", ""], report.nodes.iter().map(row));
    if !report.unknown_nodes.is_empty() {
        page.line(WARN, format!("Not in this workflow: {}", report.unknown_nodes.join(", ")));
    }
}
