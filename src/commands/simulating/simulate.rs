//! `dip simulate`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::SystemTime;

use dip::load;
use dip_convert::{dot, inline, picture};
use dip_engine::{Plan, Question};
use dip_ir::HumanMode;
use dip_models::Catalog;
use dip_simulator::{Scenario, Simulated, Simulation, events, paths};

use super::route;
use crate::command_lists::ListFlags;
use crate::diagnostics;
use crate::output::{self, BOLD, Format, Usage, count, plain, plain_json};

#[derive(clap::Args)]
pub struct Simulate {
    /// A workflow, or `-`
    path: PathBuf,
    /// What a node returns, such as `Test.outcome=fail,success` or `Child/Ask.preferred_label=ship`
    #[arg(long, short, value_name = "KEY=VALUE")]
    scenario: Vec<String>,
    /// Answer the gates yourself
    #[arg(long, conflicts_with = "all_paths")]
    interactive: bool,
    /// After this many visits, a node that can leave its loop does [default: no limit]
    #[arg(long, value_name = "N")]
    max_node_visits: Option<usize>,
    /// Enter every child workflow
    #[arg(long)]
    deep: bool,
    /// List the different routes
    #[arg(long)]
    all_paths: bool,
    /// The most routes to list
    #[arg(long, value_name = "N", default_value_t = 100, requires = "all_paths")]
    max_paths: usize,
    #[command(flatten)]
    lists: ListFlags,
}

impl Simulate {
    pub fn run(self, asked: Option<Format>) -> anyhow::Result<ExitCode> {
        let format = asked.unwrap_or(Format::Text);
        if self.all_paths && matches!(format, Format::Dot | Format::Svg) {
            return Err(Usage("the --format of --all-paths is text or json".into()).into());
        }
        let is_piped = asked.is_none() && !io::stdout().is_terminal();
        let max_node_visits = self.max_node_visits.unwrap_or(0);
        if self.all_paths && max_node_visits > 0 {
            return Err(Usage("--all-paths does not take --max-node-visits".into()).into());
        }
        let mut scenario = Scenario::default();
        self.scenario
            .iter()
            .try_for_each(|flag| scenario.add_flag(flag))
            .map_err(|error| Usage(error.to_string()))?;

        let opened = load::open(&self.path)?;
        let document = opened.document()?;
        let compiled = opened.compile()?;
        diagnostics::eprint(&compiled.warnings)?;
        let plan = Plan::new(compiled.program.clone());
        let catalog = compiled.settings.catalog();
        let simulation = Simulation {
            scenario,
            deep: self.deep,
            max_node_visits,
            starts_at: SystemTime::UNIX_EPOCH.elapsed()?.as_millis().try_into()?,
            ..Simulation::new(&plan, catalog)
        };
        self.lists.ensure_runnable(&plan, &simulation.params())?;
        let show = |index: usize, run: &Simulated| -> anyhow::Result<()> {
            output::warn_all(run.warnings.iter().filter(|_| index == 0))?;
            match format {
                _ if is_piped || format == Format::Json => {
                    self.print_events(&plan, catalog, index, run)?;
                    if is_piped {
                        summarise(run)?;
                    }
                }
                Format::Dot => {
                    let path: Vec<_> = run.trace.path().into_iter().map(str::to_owned).collect();
                    let options = dot::Options { path: &path, ..Default::default() };
                    output::print(&dot::export(&inline::document(&document), &options))?;
                }
                Format::Svg => {
                    let route = run.trace.drawn();
                    output::print(&picture::svg(plan.workflow(), Some(&route)))?;
                }
                _ if self.all_paths => route::print_in_list(index, run)?,
                _ => route::print(&plan, catalog, run)?,
            }
            Ok(())
        };
        if !self.all_paths {
            show(0, &simulation.run_asking(|it| self.interactive.then(|| ask(it).ok()?)?))?;
            return Ok(ExitCode::SUCCESS);
        }
        let listed = paths::each(&simulation, self.max_paths, show)?;
        let paths = count(listed.count, "path");
        if !is_piped && format != Format::Json {
            writeln!(io::stdout(), "\n{paths}")?;
        }
        if listed.is_cut_off {
            output::warn(&format!(
                "the list is cut off after {paths}; raise --max-paths, or let `dip explore` cover them all"
            ))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn print_events(
        &self,
        plan: &Plan,
        catalog: &Catalog,
        index: usize,
        run: &Simulated,
    ) -> io::Result<()> {
        let id =
            if self.all_paths { format!("sim-path-{:03}", index + 1) } else { "sim-0001".into() };
        let gap = if index > 0 { "\n" } else { "" };
        write!(io::stdout(), "{gap}{}", plain_json(&events::of(plan, catalog, run, &id)))
    }
}

fn summarise(run: &Simulated) -> io::Result<()> {
    let (trace, mut out) = (&run.trace, io::stderr());
    writeln!(
        out,
        "simulation complete: {} ({} nodes visited)",
        trace.verdict(),
        trace.nodes_visited()
    )?;
    writeln!(out, "path: {}", plain(&trace.path().join(" → ")))?;
    trace.halt().map_or(Ok(()), |halt| writeln!(out, "halted: {}", plain(&halt.message)))
}

/// `None` for a blank line or the end of input, which take the default.
fn ask(question: &Question) -> io::Result<Option<String>> {
    let mut out = anstream::stderr();
    writeln!(
        out,
        "{BOLD}{}{BOLD:#}",
        plain(question.text.split("\n\n---\n").next().unwrap_or_default())
    )?;
    for (index, choice) in question.choices.iter().enumerate() {
        let mark = if question.mode == HumanMode::Freeform {
            "-".into()
        } else {
            format!("{})", index + 1)
        };
        writeln!(out, "  {mark} {}", plain(&choice.label))?;
    }
    loop {
        write!(out, "> ")?;
        let lines =
            io::stdin().lines().map_while(Result::ok).take_while(|it| !it.trim().is_empty());
        let wanted = if question.answers_key.is_some() { usize::MAX } else { 1 };
        let answer = lines.take(wanted).collect::<Vec<_>>().join("\n");
        let needs_choice = matches!(question.mode, HumanMode::Choice | HumanMode::YesNo);
        if answer.is_empty()
            || !needs_choice
            || question.choices.is_empty()
            || question.find(&answer).is_some()
        {
            return Ok(Some(answer).filter(|it| !it.is_empty()));
        }
        writeln!(out, "`{}` is not one of the choices", plain(&answer))?;
    }
}
