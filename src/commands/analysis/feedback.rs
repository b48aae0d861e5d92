//! `dip feedback`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use dip::load;
use dip_check::Compiler;
use dip_check::analysis::Subject;
use dip_engine::Event;
use dip_history::StoredRun;
use dip_simulator::forecast::feedback;

use super::page::{Page, show};
use crate::commands::forecast;
use crate::output::units::estimate;
use crate::output::{BOLD, Usage, WARN, count, warn_all};

#[derive(Args)]
pub struct Feedback {
    /// A run's id [default: the latest run here], or else a workflow
    #[arg(value_name = "RUN|FILE")]
    subject: Option<PathBuf>,
    /// After a workflow: a run's id, or lines of JSON with `node` and `actual_cost`
    #[arg(value_name = "RUN|TELEMETRY")]
    spent: Option<PathBuf>,
}

impl Feedback {
    pub fn run(self, is_json: bool) -> anyhow::Result<ExitCode> {
        show(&self.report()?, is_json, print)
    }

    fn report(self) -> anyhow::Result<feedback::Report> {
        if let (Some(workflow), Some(spent)) = (&self.subject, &self.spent) {
            let opened = load::open(workflow)?;
            let subject = opened.subject()?;
            if let Some(id) = run_id(spent) {
                return compare(&subject, &crate::runs::find(id)?);
            }
            let spent = feedback::read_telemetry(&load::source(spent)?.text)
                .with_context(|| format!("`{}`", spent.display()))?;
            return Ok(feedback::of(&forecast::of(&subject), spent));
        }
        let alone =
            || Usage("give a run's id, or a workflow and then a run's id or telemetry".into());
        let id = self.subject.as_deref().map(|it| run_id(it).ok_or_else(alone)).transpose()?;
        let run = crate::runs::named_or_latest(id, &std::env::current_dir()?)?;
        let sources = run.sources()?;
        let (entry, compiler) = (sources.entry.clone(), Compiler::new(sources));
        compare(
            &Subject::new(&compiler, &entry)
                .map_err(|why| dip::Error::rejected(&entry, why.diagnostics))?,
            &run,
        )
    }
}

/// With the forecast that could have been made as the run began.
fn compare(subject: &Subject, run: &StoredRun) -> anyhow::Result<feedback::Report> {
    Ok(feedback::of(&forecast::before(subject, run.manifest.started_at), spent_by(run)?))
}

/// Hex digits that name no file.
fn run_id(argument: &Path) -> Option<&str> {
    argument.to_str().filter(|it| it.bytes().all(|b| b.is_ascii_hexdigit()) && !argument.exists())
}

fn spent_by(run: &StoredRun) -> anyhow::Result<Vec<(String, f64)>> {
    let mut spent = Vec::new();
    let journal = run.stream(|record| {
        if let Event::Worked { node, spend, .. } = record.event {
            spent.push((node.to_string(), spend.cost_usd));
        }
    })?;
    warn_all(&journal.problems)?;
    Ok(spent)
}

fn print(report: &feedback::Report, page: &mut Page) {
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
