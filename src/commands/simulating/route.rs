//! A simulated route, for people.

use std::io::{self, Write};

use dip_engine::{Cause, Plan, Status};
use dip_history::words;
use dip_ir::NodeKind;
use dip_models::Catalog;
use dip_simulator::{Simulated, Stubbed, Trace, Visit, why};
use dip_syntax::quoted;

use crate::output::{BAD, BOLD, DIM, GOOD, WARN, count, plain, units};

const KIND_WIDTH: usize = 11;

pub fn print(plan: &Plan, catalog: &Catalog, run: &Simulated) -> io::Result<()> {
    let mut out = Vec::new();
    writeln!(out, "{BOLD}{}{BOLD:#} {DIM}(simulated){DIM:#}\n", plain(&plan.workflow().name))?;
    for assumption in &run.assumptions {
        writeln!(out, "  {WARN}assumed{WARN:#} {}", plain(assumption))?;
    }
    write_visits(&mut out, &run.trace.visits, run)?;
    writeln!(out)?;
    write_ending(&mut out, &run.trace)?;
    if run.trace.halt().is_some_and(|halt| halt.cause == Cause::RestartLimit) {
        let hint = "Script each visit (`-s Node.outcome=fail,success`), or leave loops with --max-node-visits.";
        writeln!(out, "{DIM}{hint}{DIM:#}")?;
    }
    if run.agent_calls() > 0 {
        let calls = count(run.agent_calls(), "agent call");
        writeln!(out, "{calls} on this route, guessed at {}", units::range(run.cost(catalog)))?;
    }
    for model in run.unpriced(catalog) {
        writeln!(out, "{DIM}{} has no known price, and counts as $0{DIM:#}", quoted(model))?;
    }
    anstream::stdout().write_all(&out)
}

/// One of several routes, by its position.
pub fn print_in_list(index: usize, run: &Simulated) -> io::Result<()> {
    let (mut out, verdict) = (anstream::stdout().lock(), run.trace.verdict());
    let style = if verdict.is_success() { GOOD } else { BAD };
    let path = run.trace.path().join(" → ");
    writeln!(out, "{:>3}. {style}{verdict}{style:#}  {}", index + 1, plain(&path))?;
    run.trace
        .halt()
        .map_or(Ok(()), |halt| writeln!(out, "     {DIM}{}{DIM:#}", plain(&halt.message)))
}

pub fn write_visits(out: &mut impl Write, visits: &[Visit], run: &Simulated) -> io::Result<()> {
    let name = |visit: &Visit| format!("{}{}", "│ ".repeat(visit.depth), plain(&visit.node));
    let width = visits.iter().map(|visit| name(visit).chars().count()).max().unwrap_or(0).min(40);
    let mut open: Vec<&Visit> = Vec::new();
    for next in visits.iter().map(Some).chain([None]) {
        while let Some(visit) = open.pop_if(|it| next.is_none_or(|next| next.depth <= it.depth)) {
            write_departure(out, visit)?;
        }
        let Some(visit) = next else { break };
        open.push(visit);
        let (mark, style) = match visit.result() {
            _ if visit.outcome().is_none() && visit.halt.is_none() => ("…", DIM),
            Status::Success => ("✓", GOOD),
            Status::Retry => ("↻", WARN),
            Status::Fail => ("✗", BAD),
        };
        let stub = run.stubs.get(&visit.task);
        let kind = if visit.reopens { "reopened" } else { visit.kind.word() };
        let (kind, result) = (format!("{DIM}{kind}{DIM:#}"), result(visit, stub));
        let column = KIND_WIDTH + format!("{DIM}{DIM:#}").len();
        let line = format!("{:width$}  {kind:column$} {result}", name(visit));
        writeln!(out, "{style}{mark}{style:#} {}", line.trim_end())?;
        for assumption in stub.iter().flat_map(|stub| &stub.assumptions) {
            writeln!(out, "{}{WARN}assumed{WARN:#} {}", margin(visit), plain(assumption))?;
        }
    }
    Ok(())
}

pub fn write_ending(out: &mut impl Write, trace: &Trace) -> io::Result<()> {
    let (verdict, steps) = (trace.verdict(), count(trace.steps().count(), "step"));
    let style = if verdict.is_success() { GOOD } else { BAD };
    let reason = trace.halt().map(|halt| format!(": {}", plain(&halt.message)));
    writeln!(out, "{style}{verdict}{style:#} after {steps}{}", reason.unwrap_or_default())
}

/// What the scenario gave, or else what the stub did by default.
fn result(visit: &Visit, stub: Option<&Stubbed>) -> String {
    let Some(stub) = stub else { return String::new() };
    let given = stub.given.iter().map(|(key, value)| format!("{key} = {}", quoted(value)));
    let outcome = visit.outcome();
    let default = match (visit.kind, outcome.and_then(|it| it.label.as_ref())) {
        _ if !stub.given.is_empty() => return given.collect::<Vec<_>>().join(", "),
        (NodeKind::Human, Some(label)) => format!("answers {}", quoted(label)),
        (NodeKind::Human, None) => "approves".to_owned(),
        _ if visit.result() == Status::Success => "succeeds".to_owned(),
        _ => {
            return outcome
                .and_then(|it| it.error.as_deref())
                .map(plain)
                .unwrap_or_default()
                .into();
        }
    };
    format!("{DIM}assumed: {default}{DIM:#}")
}

/// A node's only edge needs no explaining.
fn write_departure(out: &mut impl Write, visit: &Visit) -> io::Result<()> {
    let margin = margin(visit);
    for step in &visit.moves {
        for guard in step.guards.iter().filter(|guard| !guard.held) {
            writeln!(out, "{margin}{DIM}{}{DIM:#}", why::refused(guard))?;
        }
        if !step.is_obvious() || step.restart.is_some() {
            writeln!(out, "{margin}→ {}", words::step(step))?;
        }
    }
    let Some(halt) = &visit.halt else { return Ok(()) };
    for guard in halt.guards.iter().filter(|guard| !guard.held) {
        writeln!(out, "{margin}{DIM}{}{DIM:#}", why::refused(guard))?;
    }
    if visit.depth > 0 {
        writeln!(out, "{margin}{BAD}halted{BAD:#} {}", plain(&halt.message))?;
    }
    Ok(())
}

fn margin(visit: &Visit) -> String {
    format!("  {}  ", "│ ".repeat(visit.depth))
}
