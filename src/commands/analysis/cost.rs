//! `dip cost`.

use std::path::Path;
use std::process::ExitCode;

use dip::load;
use dip_check::analysis::Dollars;
use dip_simulator::forecast::Forecast;

use super::page::{Page, show};
use crate::commands::forecast;
use crate::output::units::{estimate, range};
use crate::output::{BOLD, DIM, WARN};

pub fn run(path: &Path, is_json: bool) -> anyhow::Result<ExitCode> {
    show(&forecast::of(&load::open(path)?.subject()?), is_json, print)
}

fn print(report: &Forecast, page: &mut Page) {
    const SHOWN: usize = 15;
    let (median, high) = (estimate(report.total.expected), estimate(report.total.max));
    page.line(
        BOLD,
        format!("Estimated cost: {median} at the median, and at most {high} in 9 runs of 10"),
    );
    let mut paid: Vec<_> = report.nodes.iter().filter(|node| node.cost.max > 0.0).collect();
    paid.sort_by(|a, b| b.cost.max.total_cmp(&a.cost.max));
    let cheaper = paid.split_off(SHOWN.min(paid.len()));
    let rows = paid.iter().map(|node| {
        let model = match node.session.model.as_str() {
            "" => format!("({})", node.kind),
            model => model.to_owned(),
        };
        let basis = if node.is_measured { "measured" } else { "guessed" };
        let Dollars { expected, max, .. } = node.cost;
        [node.node_id.clone(), model, estimate(expected), estimate(max), basis.into()]
    });
    let rest = [
        format!("{} more", cheaper.len()),
        String::new(),
        String::new(),
        String::new(),
        String::new(),
    ];
    let rest = (!cheaper.is_empty()).then_some(rest);
    page.table(["Node", "Model", ">Median", ">90th", ""], rows.chain(rest));
    if report.by_provider.len() > 1 {
        let rows = report.by_provider.iter().map(|(name, cost)| [name.clone(), range(*cost)]);
        page.table(["Provider", "Cost"], rows);
    }
    report.assumptions.iter().for_each(|it| page.line(WARN, format!("Note: {it}.")));
    page.line(DIM, "This is a forecast, not a limit. `max_cost_cents` sets one.");
}
