//! `dip doctor` with a file.

use std::path::Path;
use std::process::ExitCode;

use dip::load;
use dip_check::analysis::doctor;
use dip_models::ModelEntry;

use super::page::{PLAIN, Page, show};
use crate::output::units::range;
use crate::output::{BAD, GOOD, WARN, count};

pub fn run(path: &Path, extra_models: &str, is_json: bool) -> anyhow::Result<ExitCode> {
    let mut opened = load::open(path)?;
    opened.compiler = opened.compiler.with_models(ModelEntry::parse_list(extra_models));
    let subject = opened.subject()?;
    show(&doctor::of(&subject, crate::commands::forecast::of(&subject).total), is_json, print)
}

fn print(report: &doctor::Report, page: &mut Page) {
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
