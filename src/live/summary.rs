//! What is printed when a run ends.

use std::io::{self, Write};
use std::iter::once;

use dip_engine::{Cause, Halt, Limit, RunEnd, RunStatus, Spend};
use dip_history::Manifest;
use dip_history::advice::larger_budget;
use dip_history::view::{Failure, NodeTotal, Said, View, Visit};
use dip_ir::NodeKind;

use super::gates;
use crate::output::{
    BAD, BOLD, DIM, GOOD, WARN, clipped, count, glimpse, one_line, plain, shell_word, table, units,
    unstyled,
};

const MOST_NODES: usize = 20;
const MOST_FAILURES: usize = 10;
const OUTPUT_LINES: usize = 12;
const FAILURE_LINES: usize = 5;
const LINE_CHARS: usize = 400;

/// `saved` is the git ref of the uncommitted work, or why there is none.
pub fn print(
    out: &mut dyn Write,
    manifest: &Manifest,
    view: &View,
    saved: Option<&Result<String, dip_runner::Error>>,
) -> io::Result<()> {
    let id = &manifest.id;
    let halt = view.halt();
    failures(out, &view.failures_gone_past(), FAILURE_LINES)?;
    match (&view.end, halt) {
        (None, _) if manifest.is_stopped => {}
        (None, _) => writeln!(out, "\n{BAD}the run's process ended before the run did{BAD:#}")?,
        (_, Some(halt)) => cause(out, view, halt)?,
        // The exit has the workflow's last word.
        _ if let Some(exit) = view.exit() => match exit.kind {
            NodeKind::Tool => last_output(out, exit)?,
            NodeKind::Agent => reply(out, exit)?,
            _ => {}
        },
        _ => {}
    }
    if view.end.as_ref().is_none_or(RunEnd::is_resumable) {
        let finished = view.finished_steps();
        writeln!(out, "\nThe run is saved, with {}.", count(finished, "finished step"))?;
        match saved {
            Some(Ok(reference)) => writeln!(out, "Uncommitted work is in the git ref {reference}")?,
            Some(Err(problem)) => writeln!(
                out,
                "Uncommitted work could not be saved to git: {}",
                plain(&problem.to_string())
            )?,
            None => {}
        }
        let parked: Vec<_> = view.parked_gates().filter(|_| !manifest.is_stopped).collect();
        gates::print(out, id, &parked)?;
        if halt.is_some_and(|halt| halt.cause == Cause::Unanswered) {
            writeln!(
                out,
                "Or be asked at a terminal, or pass `--auto-approve`, with: dip resume {id}"
            )?;
        } else if halt.is_some_and(needs_an_edit) {
            let file = shell_word(&manifest.argument().to_string_lossy());
            let command = format!("dip run {file} --resume {id}");
            if let Some(name) = manifest.uncopied_builtin() {
                writeln!(
                    out,
                    "The workflow is built in, so copy it: {BOLD}dip init {name}{BOLD:#}"
                )?;
            }
            writeln!(out, "Edit the workflow, and continue with: {BOLD}{command}{BOLD:#}")?;
        } else {
            let flag = halt.and_then(|halt| larger_budget(view, halt.limit?)).unwrap_or_default();
            writeln!(out, "Continue with: {BOLD}dip resume {id}{flag}{BOLD:#}")?;
        }
        if halt.is_some_and(is_failure) {
            writeln!(out, "Look closer with: dip diagnose {id}")?;
        }
    }
    if manifest.on_fleet {
        writeln!(out, "\nTake its work with: {BOLD}dip pull {id}{BOLD:#}")?;
    } else if let Some(isolation) = &manifest.isolation {
        let place = dip_history::words::path(&manifest.directory);
        match view.end.as_ref().is_none_or(RunEnd::is_resumable) {
            true => writeln!(out, "Its work so far is in {}", plain(&place))?,
            false => writeln!(out, "\nIts work is on the git branch {}", isolation.branch)?,
        }
    }
    totals(out, view)?;
    let (style, status) = match &view.end {
        Some(end) if end.status.is_success() => (GOOD, end.status.to_string()),
        Some(end) if end.status == RunStatus::PausedGate => (WARN, end.status.to_string()),
        Some(end) => (BAD, end.status.to_string()),
        None => (BAD, manifest.unended().to_owned()),
    };
    let spend = units::and_spend(view.spend);
    let took = units::time(view.elapsed());
    writeln!(out, "\n{style}{status}{style:#} in {took}{spend} {DIM}(run {id}){DIM:#}")
}

/// With the same workflow, a resume would make the same decision.
fn needs_an_edit(halt: &Halt) -> bool {
    matches!(
        halt.cause,
        Cause::NoEdgeMatches | Cause::DeadEnd | Cause::RestartLimit | Cause::UnknownModel
    )
}

fn is_failure(halt: &Halt) -> bool {
    halt.cause.is_failure() || halt.limit == Some(Limit::Laps)
}

fn cause(out: &mut dyn Write, view: &View, halt: &Halt) -> io::Result<()> {
    let style = if is_failure(halt) { BAD } else { WARN };
    writeln!(out, "\n{style}{}{style:#}", plain(&halt.message))?;
    for tried in &halt.guards {
        let saw = tried.saw.iter().map(|(key, value)| match value {
            Some(value) => format!("{key} is {:?}", glimpse(value, 60)),
            None => format!("{key} is not set"),
        });
        let saw = saw.collect::<Vec<_>>().join(", ");
        writeln!(out, "  {}", one_line(&format!("`{}`, to {}: {saw}", tried.guard, tried.to)))?;
    }
    let Some(visit) = view.culprit().filter(|_| halt.cause.is_failure()) else { return Ok(()) };
    let node = one_line(&visit.node);
    if let Some(error) = visit.error().filter(|error| !halt.message.contains(error)) {
        writeln!(out, "`{node}` failed: {}", plain(error))?;
    }
    last_output(out, visit)
}

/// Each with the last `lines` of its output.
pub fn failures(out: &mut dyn Write, failures: &[&Failure], lines: usize) -> io::Result<()> {
    if !failures.is_empty() {
        writeln!(out, "\n{BOLD}Failures that the run went past{BOLD:#}")?;
    }
    for failure in failures.iter().take(MOST_FAILURES) {
        let style = if failure.mended { DIM } else { WARN };
        writeln!(out, "{style}{}{style:#}", failure.headline())?;
        quote(out, &failure.output, lines)?;
    }
    match failures.len().saturating_sub(MOST_FAILURES) {
        0 => Ok(()),
        more => writeln!(out, "and {more} more, which `--format json` lists"),
    }
}

/// Whole, since it is what the run was for.
fn reply(out: &mut dyn Write, visit: &Visit) -> io::Result<()> {
    match plain(&visit.output()).trim_end() {
        "" => Ok(()),
        reply => writeln!(out, "\n{reply}"),
    }
}

fn last_output(out: &mut dyn Write, visit: &Visit) -> io::Result<()> {
    let output = visit.output();
    if !plain(&output).trim_end().is_empty() {
        writeln!(out, "\nThe last output of `{}`:", one_line(&visit.node))?;
    }
    quote(out, &output, OUTPUT_LINES)
}

fn quote(out: &mut dyn Write, output: &str, most: usize) -> io::Result<()> {
    let output = plain(output);
    let lines: Vec<&str> = output.trim_end().lines().collect();
    for line in &lines[lines.len().saturating_sub(most)..] {
        writeln!(out, "  {DIM}│{DIM:#} {}", clipped(line, LINE_CHARS))?;
    }
    Ok(())
}

/// The nodes that did work, or the dearest and slowest of many, and then the models.
fn totals(out: &mut dyn Write, view: &View) -> io::Result<()> {
    let mut nodes = view.by_working_node();
    let mut rest = Vec::new();
    if nodes.len() > MOST_NODES {
        nodes.sort_by_key(NodeTotal::rank);
        rest = nodes.split_off(MOST_NODES - 1);
    }
    let others = rest.len();
    nodes.extend(rest.into_iter().reduce(|mut sum, total| {
        sum.node = format!("{others} others").into();
        (sum.visits, sum.elapsed_ms) =
            (sum.visits + total.visits, sum.elapsed_ms + total.elapsed_ms);
        sum.spend += total.spend;
        sum
    }));

    let money = |spend: Spend| match spend == Spend::default() {
        true => Default::default(),
        false => [units::tokens_of(spend), units::dollars(spend.cost_usd)],
    };
    let nodes = nodes.iter().map(|it| {
        let work = [it.node.to_string(), it.visits.to_string(), units::time(it.elapsed_ms)];
        unstyled(work.into_iter().chain(money(it.spend)))
    });
    let models = view.spend_by_model.iter();
    let models =
        models.map(|(model, spend)| unstyled(once(model.to_string()).chain(money(*spend))));
    let mut show = |headings: &[&str], rows: Vec<_>| match rows.is_empty() {
        true => Ok(()),
        false => write!(out, "\n{}", table(headings, &rows)),
    };
    show(&["Node", ">Visits", ">Time", ">Tokens", ">Cost"], nodes.collect())?;
    show(&["Model", ">Tokens", ">Cost"], models.collect())
}
