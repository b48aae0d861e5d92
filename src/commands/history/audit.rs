//! `dip audit`: every visit of a run, and then what went wrong.

use std::io::{self, Write};
use std::process::ExitCode;

use anstyle::Style;
use dip_engine::{Millis, Reason, timestamp};
use dip_history::view::{Said, Visit};
use dip_history::{History, words};
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::diagnose;
use crate::output::{BOLD, DIM, glimpse, one_line, print_json, status_style, table, units};

pub fn print(history: &History, as_json: bool) -> anyhow::Result<ExitCode> {
    let view = &history.view;
    if as_json {
        let mut data = json!(history.summary());
        data["origin"] = json!(history.run.manifest.origin);
        data["resumed_at"] = view.resumed_at.iter().map(|&at| json!(timestamp(at))).collect();
        data["visits"] = view.visits().map(|visit| described(history, visit)).collect();
        data["integrity"] = json!(history.journal.problems);
        print_json(&data)?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut out = anstream::stdout().lock();
    diagnose::heading(&mut out, history)?;
    diagnose::integrity(&mut out, &history.journal.problems)?;

    let (mut rows, mut resumes) = (Vec::new(), view.resumed_at.iter().peekable());
    let resumed = |&at| {
        let mut row = vec![(DIM, clock(at)), (DIM, "(resumed)".to_owned())];
        row.resize(6, Default::default());
        row
    };
    for visit in view.outline() {
        while let Some(at) = resumes.next_if(|&&at| visit.depth == 0 && at <= visit.started_at) {
            rows.push(resumed(at));
        }
        rows.push(row(history, visit));
    }
    rows.extend(resumes.map(resumed));
    write!(out, "\n{}", table(&["Start", "Node", "Status", ">Time", ">Cost", "Then"], &rows))?;

    section(&mut out, history, "Retries", |visit| {
        let retries =
            visit.moves.iter().filter(|it| matches!(it.reason, Reason::Retry | Reason::GateRetry));
        let told = |it: &dip_engine::Move| {
            format!("{}, after {}", words::step(it), units::time(it.delay_ms))
        };
        retries.map(told).collect()
    })?;
    section(&mut out, history, "Answers", |visit| {
        let by = visit.outcome().map(|outcome| json!(outcome.actor));
        let by = by.as_ref().and_then(Value::as_str).filter(|by| *by != "unknown");
        let by = by.map(|by| format!(" ({by})")).unwrap_or_default();
        let answer = visit.response().filter(|_| visit.kind == dip_ir::NodeKind::Human);
        Vec::from_iter(answer.map(|answer| format!("{}{by}", glimpse(answer, 200))))
    })?;
    section(&mut out, history, "Warnings", |it| {
        it.notices().map(|it| it.message.clone()).collect()
    })?;
    section(&mut out, history, "Errors", |visit| Vec::from_iter(visit.error().map(str::to_owned)))?;
    if let Some(halt) = history.summary().halt {
        writeln!(out, "\n{BOLD}Stopped:{BOLD:#} {}", one_line(&halt.message))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn row(history: &History, visit: &Visit) -> Vec<(Style, String)> {
    let steps: Vec<_> = visit.moves.iter().map(words::step).collect();
    vec![
        (DIM, clock(visit.started_at)),
        (Style::new(), "  ".repeat(visit.depth) + &words::visit(&visit.node, visit.number)),
        (status_style(history.status_of(visit)), history.status_of(visit).to_owned()),
        (Style::new(), units::time(history.elapsed(visit))),
        (Style::new(), words::cost(visit.spend)),
        (DIM, steps.join("; ")),
    ]
}

fn clock(at: Millis) -> String {
    timestamp(at).to_zoned(TimeZone::system()).strftime("%H:%M:%S").to_string()
}

fn section(
    out: &mut impl Write,
    history: &History,
    title: &str,
    lines_of: impl Fn(&Visit) -> Vec<String>,
) -> io::Result<()> {
    let mut title = Some(title);
    for visit in history.view.visits() {
        for line in lines_of(visit) {
            title.take().iter().try_for_each(|title| writeln!(out, "\n{BOLD}{title}{BOLD:#}"))?;
            writeln!(out, "  {}: {}", words::visit(&visit.node, visit.number), one_line(&line))?;
        }
    }
    Ok(())
}

fn described(history: &History, visit: &Visit) -> Value {
    json!({
        "task": visit.task,
        "frame": visit.frame,
        "node": visit.node,
        "visit": visit.number,
        "attempt": visit.attempt,
        "kind": visit.kind,
        "status": history.status_of(visit),
        "started_at": timestamp(visit.started_at),
        "elapsed_ms": history.elapsed(visit),
        "model": visit.transcript.model,
        "spend": visit.spend,
        "error": visit.error(),
        "notices": visit.notices().collect::<Vec<_>>(),
        "moves": visit.moves,
    })
}
