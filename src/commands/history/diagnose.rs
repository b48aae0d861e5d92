//! `dip diagnose`.

use std::io::{self, Write};
use std::process::ExitCode;

use dip_engine::Tried;
use dip_history::advice::{self, Advice};
use dip_history::batch::{BatchStatus, BatchSummary, ItemSummary, Stage};
use dip_history::diagnosis::{Diagnosis, Seen};
use dip_history::journal::Problem;
use dip_history::{History, words};
use serde_json::json;

use crate::live::batch::summary::items_table;
use crate::output::{
    BAD, BOLD, DIM, GOOD, clipped, count, glimpse, one_line, plain, print_json, status_style, units,
};
use crate::runs::{self, Which};

const LINE_CHARS: usize = 400;
const MOST_PROBLEMS: usize = 20;

pub fn run(which: &Which, as_json: bool) -> anyhow::Result<ExitCode> {
    let is_well = match which.batch_summary()? {
        Some(batch) => of_batch(&batch, as_json)?,
        None => of_run(&History::of(which.find()?)?, None, as_json)?,
    };
    Ok(ExitCode::from(u8::from(!is_well)))
}

/// Lists the items that stopped short of success, and explains the first, a failed one if any is.
fn of_batch(batch: &BatchSummary, as_json: bool) -> anyhow::Result<bool> {
    let is_troubled = |it: &&ItemSummary| match it.stage {
        Stage::Failed | Stage::Stopped | Stage::Waiting => true,
        Stage::Pending => it.message.is_some(),
        Stage::Running | Stage::Succeeded => false,
    };
    let mut troubled: Vec<_> = batch.items.iter().filter(is_troubled).collect();
    troubled.sort_by_key(|item| item.stage != Stage::Failed);
    let first = troubled.iter().find_map(|item| item.run_id.as_deref());
    if !as_json {
        let mut out = anstream::stdout().lock();
        let (id, items) = (&batch.batch_id, count(batch.items.len(), "item"));
        writeln!(out, "{BOLD}Batch {id}{BOLD:#}: of {items}, {}", batch.counts)?;
        if !troubled.is_empty() {
            write!(out, "\n{}", items_table(&troubled[..troubled.len().min(MOST_PROBLEMS)]))?;
        }
        if troubled.len() > MOST_PROBLEMS {
            writeln!(out, "and more, which `dip status {id}` lists")?;
        }
        if first.is_some() {
            writeln!(out, "\nThe first is explained below, and any other by: dip diagnose RUN\n")?;
        }
    }
    match first {
        Some(id) => _ = of_run(&History::of(runs::find(id)?)?, Some(batch), as_json)?,
        None if as_json => print_json(&json!({ "batch": batch }))?,
        None => {}
    }
    Ok(troubled.is_empty() && matches!(batch.status, BatchStatus::Success | BatchStatus::Running))
}

/// `false` if the run has stopped short of success, or its journal has a problem.
fn of_run(history: &History, batch: Option<&BatchSummary>, as_json: bool) -> anyhow::Result<bool> {
    let diagnosis = Diagnosis::of(history);
    let advice = advice::of(history, &diagnosis);
    let is_well = history.view.end.as_ref().map_or(history.is_live, |end| end.status.is_success());
    if as_json {
        let mut data = json!(diagnosis);
        data["advice"] = json!(advice);
        if let Some(batch) = batch {
            data["batch"] = json!(batch);
        }
        print_json(&data)?;
    } else {
        let mut out = anstream::stdout().lock();
        heading(&mut out, history)?;
        integrity(&mut out, diagnosis.integrity)?;
        cause(&mut out, history, &diagnosis)?;
        background(&mut out, &diagnosis)?;
        what_to_try(&mut out, &advice)?;
    }
    Ok(is_well && diagnosis.integrity.is_empty())
}

pub fn heading(out: &mut impl Write, history: &History) -> io::Result<()> {
    let summary = history.summary();
    let (style, status) = (status_style(&summary.status), &summary.status);
    let spend = units::and_spend(summary.spend);
    let name = one_line(&format!("{}: run {}", summary.workflow, summary.run_id));
    let (took, date) = (units::time(summary.elapsed_ms), words::date(summary.started_at));
    writeln!(out, "{BOLD}{name}{BOLD:#}, {date}\n{style}{status}{style:#} after {took}{spend}")?;
    history.run.manifest.origin.iter().try_for_each(|origin| {
        let place = words::path(summary.directory);
        writeln!(out, "{DIM}{}, and working in {place}{DIM:#}", words::origin(origin))
    })
}

pub fn integrity(out: &mut impl Write, problems: &[Problem]) -> io::Result<()> {
    if !problems.is_empty() {
        writeln!(out, "\n{BAD}Integrity problem:{BAD:#} the journal is not as the run wrote it.")?;
    }
    for problem in problems.iter().take(MOST_PROBLEMS) {
        writeln!(out, "  {}", glimpse(&problem.to_string(), LINE_CHARS))?;
    }
    let more = problems.len().checked_sub(MOST_PROBLEMS).filter(|&more| more > 0);
    more.iter().try_for_each(|more| writeln!(out, "  and {more} more"))
}

fn cause(out: &mut impl Write, history: &History, diagnosis: &Diagnosis) -> io::Result<()> {
    match (diagnosis.halt, &history.view.end) {
        (Some(halt), _) => {
            writeln!(out, "\n{BAD}{}{BAD:#}", plain(&halt.message))?;
            guards(out, &halt.guards)?;
        }
        (None, Some(_)) => writeln!(out, "\nThe run reached its exit.")?,
        (None, None) if history.is_live || history.journal.damage().is_some() => {}
        (None, None) if history.run.manifest.is_stopped => {}
        (None, None) => writeln!(out, "\n{BAD}The run's process ended before the run did.{BAD:#}")?,
    }
    let titled = [("Stopped at", &diagnosis.failing), ("Sent there by", &diagnosis.led_by)];
    let titled = titled.into_iter().filter_map(|(title, seen)| Some((title, seen.as_ref()?)));
    let in_flight = diagnosis.in_flight.iter().map(|seen| ("In flight", seen));
    let told = diagnosis.halt.map_or("", |halt| &halt.message);
    titled.chain(in_flight).try_for_each(|(title, seen)| visit(out, title, seen, told))
}

/// The error is left out if it has been `told`.
fn visit(out: &mut impl Write, title: &str, seen: &Seen, told: &str) -> io::Result<()> {
    let (name, kind) = (words::visit(seen.node, seen.visit), seen.kind);
    let error = seen.error.filter(|error| !(told.contains(error) && told.contains(&**seen.node)));
    let error = error.map(|error| format!(": {}", one_line(error))).unwrap_or_default();
    writeln!(out, "\n{BOLD}{title} {name}{BOLD:#} ({kind}){error}")?;
    for call in &seen.last_calls {
        writeln!(
            out,
            "  {DIM}${DIM:#} {}",
            glimpse(&format!("{} {}", call.name, call.arguments), 120)
        )?;
    }
    plain(&seen.output)
        .lines()
        .try_for_each(|line| writeln!(out, "  {DIM}│{DIM:#} {}", clipped(line, LINE_CHARS)))
}

fn guards(out: &mut impl Write, guards: &[Tried]) -> io::Result<()> {
    for tried in guards {
        let (style, verdict) = if tried.held { (GOOD, "true ") } else { (DIM, "false") };
        let guard = one_line(&format!("when {} -> {}", tried.guard, tried.to));
        writeln!(out, "    {style}{verdict}{style:#}  {guard}")?;
        words::saw(tried)
            .iter()
            .try_for_each(|saw| writeln!(out, "           {DIM}{saw}{DIM:#}"))?;
    }
    Ok(())
}

fn background(out: &mut impl Write, diagnosis: &Diagnosis) -> io::Result<()> {
    let is_shown = |node| diagnosis.led_by.as_ref().is_some_and(|seen| seen.node == node);
    let others = diagnosis.failures.iter().copied().filter(|failure| !is_shown(&failure.node));
    crate::live::summary::failures(out, &others.collect::<Vec<_>>(), usize::MAX)?;

    title(out, "Repeated failures", &diagnosis.repeats)?;
    diagnosis
        .repeats
        .iter()
        .try_for_each(|repeat| writeln!(out, "  {}", words::repeated(repeat)))?;

    title(out, "The last decisions", &diagnosis.decisions)?;
    for decision in &diagnosis.decisions {
        let from = words::visit(decision.from, decision.visit);
        writeln!(out, "  {from} -> {}", words::step(decision.step))?;
        guards(out, decision.guards)?;
    }

    title(out, "Warnings", &diagnosis.notices)?;
    diagnosis.notices.iter().try_for_each(|it| {
        let times = if it.times > 1 { format!(" ({} times)", it.times) } else { String::new() };
        writeln!(out, "  {}{times}", one_line(&format!("{}: {}", it.node, it.notice.message)))
    })
}

fn what_to_try(out: &mut impl Write, advice: &[Advice]) -> io::Result<()> {
    title(out, "What to try", advice)?;
    advice.iter().try_for_each(|Advice { text, command }| match command {
        Some(command) => writeln!(out, "  {text}:\n    {BOLD}{command}{BOLD:#}"),
        None => writeln!(out, "  {text}"),
    })
}

fn title<T>(out: &mut impl Write, title: &str, items: &[T]) -> io::Result<()> {
    items.iter().take(1).try_for_each(|_| writeln!(out, "\n{BOLD}{title}{BOLD:#}"))
}
