//! The reports about a workflow's gaps, as text.

use dip_check::analysis::coverage::{self, Status};
use dip_check::analysis::doctor;
use dip_syntax::quoted;

use super::page::{PLAIN, Page};
use crate::output::units::range;
use crate::output::{BAD, GOOD, WARN, count};

pub fn coverage(report: &coverage::Report, page: &mut Page) {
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

pub fn doctor(report: &doctor::Report, page: &mut Page) {
    let doctor::Report { grade, score, lint, coverage, .. } = report;
    let style = match grade {
        'A' => GOOD,
        'F' => BAD,
        _ => WARN,
    };
    // Scripts search for this line.
    page.line(style.bold(), format!("Grade: {grade}  Score: {score}/100"));
    page.gap();
    let findings = [(lint.errors, "error"), (lint.warnings, "warning"), (lint.hints, "hint")];
    page.line(PLAIN, format!("Lint      {}", findings.map(|(n, noun)| count(n, noun)).join(", ")));
    let nodes = count(coverage.total_nodes, "node");
    let ends = if coverage.all_terminate { "every path can end" } else { "some paths cannot end" };
    page.line(
        PLAIN,
        format!("Coverage  {} of {nodes} reachable, {ends}", coverage.reachable_nodes),
    );
    page.line(PLAIN, format!("Cost      {}", range(report.cost.total)));
    let row = |it: &doctor::Suggestion| [format!("+{}", it.points), it.message.clone()];
    page.table([">Points", "What to do"], report.suggestions.iter().map(row));
}
