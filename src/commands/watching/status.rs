//! `dip status`: what a run or a batch is doing now.

use std::io::Write;
use std::process::ExitCode;

use dip_engine::timestamp;
use dip_history::batch::BatchSummary;
use dip_history::story::{self, Tone};
use dip_history::view::{Summary, Visit};
use dip_history::{History, StandIn, StoredRun};
use serde_json::json;

use crate::live::{batch, gates, summary};
use crate::output::{BOLD, DIM, glimpse, one_line, print_json, units};

pub fn print(run: &StoredRun, as_json: bool) -> anyhow::Result<ExitCode> {
    // From the journal alone, since the run's process may be suspended.
    let history = History::recent(run.clone())?;
    let (view, is_live, gates) = (&history.view, history.is_live, history.waiting_gates());
    let running: Vec<&Visit> = view.running().filter(|_| is_live).collect();
    let (summary, now) = (Summary::of(&run.manifest, view, is_live), dip_history::now());
    if as_json {
        let mut data = json!(summary);
        let visit = |it: &&Visit| json!({ "node": it.node, "kind": it.kind, "elapsed_ms": it.elapsed(now), "doing": doing(it) });
        data["running"] = running.iter().map(visit).collect();
        data["gates"] = (gates.iter())
            .map(|(visit, it)| json!({ "node": visit.node, "deadline": it.deadline.map(timestamp), "mode": it.mode, "text": it.text, "choices": it.choices, "default": it.default, "questions": it.items }))
            .collect();
        print_json(&data)?;
        return Ok(ExitCode::SUCCESS);
    }
    let (mut out, id) = (anstream::stdout().lock(), &run.manifest.id);
    writeln!(out, "{BOLD}{}: run {id}{BOLD:#}", one_line(&run.manifest.workflow))?;
    if !is_live {
        summary::print(&mut out, &run.manifest, view, None)?;
        return Ok(ExitCode::SUCCESS);
    }
    let state = if view.stopping.is_some() { "stopping" } else { "running" };
    let spend = units::and_spend(view.spend);
    writeln!(out, "{state} for {}{spend}\n", units::time(summary.elapsed_ms))?;
    for visit in running {
        let (node, took) = (one_line(&visit.node), units::time(visit.elapsed(now)));
        let doing = doing(visit).map(|doing| format!(": {doing}")).unwrap_or_default();
        writeln!(out, "▸ {node}  {DIM}{}, {took}{DIM:#}{doing}", visit.kind)?;
    }
    gates::print(&mut out, id, &gates)?;
    Ok(ExitCode::SUCCESS)
}

pub fn print_batch(
    summary: &BatchSummary,
    stand_in: Option<StandIn>,
    as_json: bool,
) -> anyhow::Result<ExitCode> {
    if as_json {
        print_json(summary)?;
    } else {
        let mut out = anstream::stdout().lock();
        writeln!(out, "{BOLD}{}: batch {}{BOLD:#}", one_line(&summary.workflow), summary.batch_id)?;
        batch::summary::print(&mut out, summary, stand_in, usize::MAX)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// An agent's latest words or call.
fn doing(visit: &Visit) -> Option<String> {
    let mut messages =
        visit.transcript.entries.iter().rev().filter_map(|entry| story::acted(&visit.node, entry));
    messages
        .find(|message| matches!(message.tone, Tone::Text | Tone::Call))
        .map(|it| glimpse(&it.text, 100))
}
