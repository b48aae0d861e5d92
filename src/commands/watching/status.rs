//! `dip status`: what a run is doing now.

use std::io::{self, Write};
use std::process::ExitCode;

use dip_engine::Question;
use dip_history::story::{self, Tone};
use dip_history::view::{Summary, Visit};
use dip_history::{History, StoredRun};
use dip_runner::remote::Link;
use serde_json::json;

use crate::live::{console, summary};
use crate::output::{BOLD, DIM, WARN, glimpse, one_line, plain, print_json, units};

pub fn print(run: &StoredRun, as_json: bool) -> anyhow::Result<ExitCode> {
    let History { view, is_live, .. } = History::recent(run.clone())?;
    let gates = Link::Remote(run.clone().into()).questions().unwrap_or_default();
    let running: Vec<&Visit> = view.running().filter(|_| is_live).collect();
    let (summary, now) = (Summary::of(&run.manifest, &view, is_live), dip_history::now());
    if as_json {
        let mut data = json!(summary);
        let visit = |it: &&Visit| json!({ "node": it.node, "kind": it.kind, "elapsed_ms": it.elapsed(now), "doing": doing(it) });
        data["running"] = running.iter().map(visit).collect();
        data["gates"] = (gates.iter())
            .map(|(_, node, it)| json!({ "node": node, "mode": it.mode, "text": it.text, "choices": it.choices, "default": it.default, "questions": it.items }))
            .collect();
        print_json(&data)?;
        return Ok(ExitCode::SUCCESS);
    }
    let (mut out, id) = (anstream::stdout().lock(), &run.manifest.id);
    writeln!(out, "{BOLD}{}: run {id}{BOLD:#}", one_line(&run.manifest.workflow))?;
    if !is_live {
        summary::print(&mut out, &run.manifest, &view, None)?;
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
    for (_, node, question) in &gates {
        let node = one_line(node);
        writeln!(out, "\n{WARN}`{node}` waits for an answer:{WARN:#}")?;
        ask(&mut out, question)?;
        let flag = if gates.len() > 1 { format!(" --node {node}") } else { String::new() };
        let answers = vec!["ANSWER"; question.items.len().max(1)].join(" ");
        writeln!(out, "Answer with: {BOLD}dip answer {id}{flag} {answers}{BOLD:#}")?;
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

fn ask(out: &mut impl Write, question: &Question) -> io::Result<()> {
    writeln!(out, "{}", plain(&question.text))?;
    write!(out, "{}", console::choices(question))?;
    for (number, item) in (1..).zip(&question.items) {
        let options = Some(item.options.join(", ")).filter(|options| !options.is_empty());
        let options = options.map(|options| format!(" ({options})")).unwrap_or_default();
        writeln!(out, "  {number}. {}", one_line(&format!("{}{options}", item.text)))?;
    }
    question.default.iter().try_for_each(|it| writeln!(out, "The default is: {}", one_line(it)))
}
