//! `dip replay`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use dip::load;
use dip_engine::Plan;
use dip_simulator::replay::{Change, Decision, Replayed, replay};
use dip_simulator::{Simulation, Trace, why};
use dip_syntax::quoted;
use serde_json::{Value, json};

use super::{route, suites};
use crate::output::{self, BOLD, DIM, GOOD, WARN, plain};
use crate::runs;

#[derive(clap::Args)]
pub struct Replay {
    /// A run's id, or the start of it [default: the latest run of this directory]
    id: Option<String>,
    /// An edited workflow [default: the one stored with the run]
    file: Option<PathBuf>,
    /// Add a test that expects this route to NAME.test.json, or to FILE
    #[arg(long, value_name = "FILE", require_equals = true)]
    write_test: Option<Option<PathBuf>>,
}

impl Replay {
    pub fn run(self, as_json: bool) -> anyhow::Result<ExitCode> {
        let (id, file) = match (self.id, self.file) {
            (Some(only), None) if is_a_file(&only) => (None, Some(only.into())),
            given => given,
        };
        let run = runs::named_or_latest(id.as_deref(), &runs::directory(None)?)?;
        let (id, journal) = (&run.manifest.id, run.read()?);
        if let Some(damage) = journal.damage() {
            bail!("run {id} cannot be replayed: {damage}");
        }
        output::warn_all(&journal.problems)?;
        let original = run.compile()?;
        let edited = file.as_deref().map(load::compile).transpose()?;
        let compiled = edited.as_ref().unwrap_or(&original);
        let plan = Plan::new(compiled.program.clone());
        let replayed = replay(&journal.records, &Plan::new(original.program.clone()), &plan);

        if as_json {
            output::print_json(&json!({
                "run_id": id,
                "change": replayed.change,
                "recorded": summary(&replayed.recorded),
                "replayed": summary(&replayed.run.trace),
                "unrecorded": replayed.unrecorded,
            }))?;
        } else {
            print(id, &plan, &replayed)?;
        }
        if let Some(named) = self.write_test {
            let workflow = file.unwrap_or_else(|| run.manifest.home().join(&run.manifest.file));
            if named.is_none() && !workflow.exists() {
                bail!(
                    "`{}` is not there, so name the test file: --write-test=FILE",
                    workflow.display()
                );
            }
            let blank = Simulation::new(&plan, compiled.settings.catalog());
            let case = replayed.test(&format!("run {id}"), &blank);
            let case = case.context("no scenario can give this route, so no test was written")?;
            suites::add(&suites::destination(named, &workflow)?, &[case])?;
            if replayed.was_resumed() {
                output::warn(
                    "the run failed and was resumed; the test ends where it first failed",
                )?;
            }
        }
        Ok(ExitCode::from(u8::from(replayed.change.is_some())))
    }
}

/// An id has neither a dot nor a slash.
fn is_a_file(argument: &str) -> bool {
    argument.contains(['.', '/']) || load::is_stream(Path::new(argument))
}

fn summary(trace: &Trace) -> Value {
    let status = trace.end.as_ref().map(|end| end.status);
    json!({ "status": status, "halt": trace.halt(), "path": trace.path() })
}

fn print(id: &str, plan: &Plan, replayed: &Replayed) -> io::Result<()> {
    let (mut out, trace) = (Vec::new(), &replayed.run.trace);
    let name = plain(&plan.workflow().name);
    match &replayed.change {
        Some(change) => write_change(&mut out, change)?,
        None => writeln!(out, "{GOOD}No decision changes.{GOOD:#}")?,
    }
    writeln!(out, "\n{BOLD}{name}{BOLD:#} {DIM}(replay of run {id}){DIM:#}\n")?;
    route::write_visits(&mut out, &trace.visits, &replayed.run)?;
    writeln!(out)?;
    if trace.end.is_some() {
        route::write_ending(&mut out, trace)?;
    } else {
        let nodes: Vec<_> = replayed.unrecorded.iter().map(|node| quoted(node)).collect();
        writeln!(
            out,
            "The recording has no result for {}, so the replay stops there.",
            nodes.join(", ")
        )?;
    }
    if let Some(end) = replayed.recorded.end.as_ref().filter(|_| replayed.recorded.end != trace.end)
    {
        let reason = end.halt.as_ref().map(|halt| format!(": {}", plain(&halt.message)));
        writeln!(out, "The run itself ended as {}{}", end.status, reason.unwrap_or_default())?;
    }
    anstream::stdout().write_all(&out)
}

fn write_change(out: &mut impl Write, change: &Change) -> io::Result<()> {
    let place = match &change.node {
        Some(node) if change.visit > 1 => format!("visit {} to {}", change.visit, quoted(node)),
        Some(node) => quoted(node),
        None => "the start".to_owned(),
    };
    writeln!(out, "{WARN}The first decision that changes is at {place}.{WARN:#}")?;
    for (side, decision) in [("recorded", &change.recorded), ("replayed", &change.replayed)] {
        let (words, guards) = match decision {
            Decision::Starts(nodes) => (format!("starts {}", nodes.join(", ")), &[][..]),
            Decision::Moves(step) => {
                (format!("→ {} {}", step.to, step.explanation()), &*step.guards)
            }
            Decision::Halts(halt) => (format!("halts: {}", halt.message), &*halt.guards),
            Decision::GoesOn => ("nothing turns the run back or halts it".to_owned(), &[][..]),
        };
        writeln!(out, "  {side}  {}", plain(&words))?;
        for guard in guards.iter().filter(|guard| !guard.held) {
            writeln!(out, "            {DIM}{}{DIM:#}", why::refused(guard))?;
        }
    }
    Ok(())
}
