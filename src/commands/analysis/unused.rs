//! `dip unused`.

use std::path::Path;
use std::process::ExitCode;

use dip::load;
use dip_check::analysis::unused;
use dip_simulator::forecast::Session;

use super::page::{PLAIN, Page, show};
use crate::output::units::range;
use crate::output::{BOLD, GOOD, count};

pub fn run(path: &Path, is_json: bool) -> anyhow::Result<ExitCode> {
    let opened = load::open(path)?;
    let subject = opened.subject()?;
    let sessions = Session::of_each_node(&subject.program.workflow, subject.catalog());
    let cost = |node: usize| sessions[node].as_ref().and_then(|it| it.cost(subject.catalog()));
    show(&unused::of(&subject, |node| cost(node).unwrap_or_default()), is_json, print)
}

fn print(report: &unused::Report, page: &mut Page) {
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
