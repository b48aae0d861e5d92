//! `dip cost`.

use std::path::Path;
use std::process::ExitCode;

use dip::load;
use dip_check::analysis::{Dollars, cost};

use super::page::{Page, show};
use crate::output::units::{estimate, range};
use crate::output::{BOLD, DIM, WARN};

pub fn run(path: &Path, is_json: bool) -> anyhow::Result<ExitCode> {
    show(&load::open(path)?.subject()?.cost(), is_json, print)
}

fn print(report: &cost::Report, page: &mut Page) {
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
