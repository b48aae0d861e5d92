//! `dip graph`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use dip::load;
use dip_convert::picture;
use dip_engine::Plan;
use dip_history::text::defused;
use dip_ir::Workflow;
use dip_simulator::{Scenario, Simulation, Trace};

use crate::output::{self, Format, Usage};
use crate::{files, runs};

#[derive(Args)]
pub struct Graph {
    /// A .dip, .dot or .dipx file, or `-`
    #[arg(required_unless_present = "run", conflicts_with = "run")]
    path: Option<PathBuf>,
    /// Mark the route that a simulation takes
    #[arg(long, conflicts_with = "run")]
    simulate: bool,
    /// Mark the route of this scenario, given as for `dip simulate`
    #[arg(long, short, value_name = "KEY=VALUE", conflicts_with = "run")]
    scenario: Vec<String>,
    /// Draw the workflow of a real run, and its route [default: the latest run of this directory]
    #[arg(long, value_name = "ID")]
    run: Option<Option<String>>,
    /// Only the names, by layer, on one line
    #[arg(long, conflicts_with_all = ["simulate", "scenario", "run"])]
    compact: bool,
}

impl Graph {
    pub fn run(self, format: Format) -> anyhow::Result<ExitCode> {
        match &self.path {
            None => self.recorded(format),
            Some(path) if self.simulate || !self.scenario.is_empty() => {
                self.simulated(path, format)
            }
            Some(path) => {
                // A picture helps most while the graph is wrong, so only the syntax has to be right.
                let opened = load::open(path)?;
                let workflow = opened.readable()?.workflow();
                self.draw(
                    workflow.context("a picture needs a `start` and an `exit`")?,
                    None,
                    format,
                )
            }
        }
    }

    fn recorded(&self, format: Format) -> anyhow::Result<ExitCode> {
        let id = self.run.as_ref().and_then(Option::as_deref);
        let run = runs::named_or_latest(id, &runs::directory(None)?)?;
        let journal = run.read()?;
        output::warn_all(&journal.problems)?;
        let trace = Trace::of(&journal.records);
        self.draw(&run.compile()?.program.workflow, Some(&trace), format)
    }

    fn simulated(&self, path: &Path, format: Format) -> anyhow::Result<ExitCode> {
        let mut scenario = Scenario::default();
        self.scenario
            .iter()
            .try_for_each(|flag| scenario.add_flag(flag))
            .map_err(|error| Usage(error.to_string()))?;
        let compiled = files::program(path)?;
        let plan = Plan::new(compiled.program.clone());
        let run =
            Simulation { scenario, ..Simulation::new(&plan, compiled.settings.catalog()) }.run();
        output::warn_all(&run.warnings)?;
        self.draw(plan.workflow(), Some(&run.trace), format)
    }

    fn draw(
        &self,
        workflow: &Workflow,
        trace: Option<&Trace>,
        format: Format,
    ) -> anyhow::Result<ExitCode> {
        let route = trace.map(|trace| trace.drawn());
        let print_text =
            |text: String| anstream::stdout().write_all(defused(text.into()).as_bytes());
        match format {
            Format::Svg => return output::print(&picture::svg(workflow, route.as_ref())),
            Format::Json => {
                let mut json = serde_json::json!({ "layers": picture::layers(workflow) });
                trace.iter().for_each(|trace| json["path"] = trace.path().into());
                output::print_json(&json)?
            }
            _ if self.compact => print_text(picture::compact(workflow))?,
            _ => print_text(picture::terminal(workflow, route.as_ref()))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
