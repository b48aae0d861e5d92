//! `dip coverage`.

use std::path::Path;
use std::process::ExitCode;

use dip::load;
use dip_check::analysis::coverage::{self, Status};
use dip_syntax::quoted;

use super::page::{Page, show};
use crate::output::{GOOD, WARN};

pub fn run(path: &Path, is_json: bool) -> anyhow::Result<ExitCode> {
    show(&coverage::of(&load::open(path)?.subject()?.document), is_json, print)
}

fn print(report: &coverage::Report, page: &mut Page) {
    match &report.reachability.unreachable_nodes[..] {
        [] => page.line(GOOD, "A run can reach every node."),
        nodes => page.line(WARN, format!("No run reaches: {}", nodes.join(", "))),
    }
    match &report.termination.sink_nodes[..] {
        [] => page.line(GOOD, "Every path can end at the exit."),
        nodes => page.line(WARN, format!("No path leads to the exit from: {}", nodes.join(", "))),
    }
    let row = |tool: &coverage::Tool| {
        let missing: Vec<_> = tool.missing_edges.iter().map(|output| quoted(output)).collect();
        let (status, detail) = match tool.status {
            Status::NoConditions => ("no conditions", String::new()),
            Status::Unknown => ("unknown", "list what it prints in `outputs`".to_owned()),
            Status::Covered => ("covered", String::new()),
            Status::Partial => ("partial", format!("no edge for {}", missing.join(", "))),
        };
        [tool.node_id.clone(), status.to_owned(), detail]
    };
    page.table(["Tool", "Outputs", ""], report.nodes.iter().map(row));
}
