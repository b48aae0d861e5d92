//! A run's progress as plain lines on stderr.

use std::collections::HashMap;
use std::io::Write;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use dip_engine::{Event, Id, Millis, Reason, Record, Status};
use dip_ir::NodeKind;
use dip_runner::{Control, Update};

use super::console::Console;
use crate::output::{BAD, BOLD, DIM, GOOD, WARN, plain};

pub fn follow(run: &str, updates: Receiver<Update>, control: &Control) {
    let mut console = Console::new(control.clone());
    let mut started = HashMap::new();
    for update in updates {
        match update {
            Update::Record(record) => {
                if let Some(line) = line(run, &record, &mut started) {
                    let _ = anstream::stderr().write_all(format!("{line}\n").as_bytes());
                }
            }
            Update::Asked { task, question, .. } => console.ask(task, &question),
            Update::Live { .. } => {}
            Update::Closed => break,
        }
    }
}

fn line(run: &str, record: &Record, started: &mut HashMap<Id, Millis>) -> Option<String> {
    Some(match &record.event {
        Event::RunStarted { workflow, .. } => {
            format!("{BOLD}{}{BOLD:#} {DIM}run {run}{DIM:#}", plain(workflow))
        }
        Event::RunResumed { .. } => format!("{DIM}resuming run {run}{DIM:#}"),
        Event::NodeStarted { node, kind, .. } => {
            started.insert(record.seq, record.at);
            matches!(kind, NodeKind::Agent | NodeKind::Tool)
                .then(|| format!("{DIM}…  {}{DIM:#}", plain(node)))?
        }
        Event::NodeFinished(finish) => {
            let took =
                Duration::from_millis(started.remove(&finish.task).map_or(0, |at| record.at - at));
            let (node, outcome) = (plain(&finish.node), &finish.outcome);
            let mut line = match outcome.status {
                Status::Success => format!("{GOOD}✓{GOOD:#}  {node} {DIM}{took:.1?}{DIM:#}"),
                _ => format!(
                    "{BAD}✗{BAD:#}  {node}: {}",
                    plain(outcome.error.as_deref().unwrap_or("fail"))
                ),
            };
            for notice in
                outcome.notices.iter().filter(|it| Some(&it.message) != outcome.error.as_ref())
            {
                line += &format!("\n   {WARN}{}{WARN:#}", plain(&notice.message));
            }
            line
        }
        Event::Moved(step)
            if step.restart.is_some() || !matches!(step.reason, Reason::Weight | Reason::Join) =>
        {
            let lap = step.restart.map(|count| format!(", restart {count}")).unwrap_or_default();
            format!("   {DIM}→ {} {}{lap}{DIM:#}", plain(&step.to), step.reason.explanation())
        }
        Event::Noticed { node, notice } => {
            format!("{WARN}!  {}: {}{WARN:#}", plain(node), plain(&notice.message))
        }
        _ => return None,
    })
}
