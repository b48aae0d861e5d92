//! `dip optimize`.

use std::path::Path;
use std::process::ExitCode;

use dip::load;
use dip_simulator::forecast::optimize;

use super::page::{Page, show};
use crate::commands::forecast;
use crate::output::units::estimate;
use crate::output::{BOLD, DIM, GOOD};

pub fn run(path: &Path, is_json: bool) -> anyhow::Result<ExitCode> {
    let opened = load::open(path)?;
    let subject = opened.subject()?;
    show(&optimize::of(&subject, &forecast::of(&subject)), is_json, print)
}

fn print(report: &optimize::Report, page: &mut Page) {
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
