//! Why a run went wrong, as far as its records tell.

mod repeats;

use dip_engine::{Cause, Ending, Fault, Halt, Id, Move, Notice, Reason, Tried};
use dip_ir::{NodeKind, Text};
use serde::Serialize;

use crate::History;
use crate::journal::Problem;
use crate::view::{Act, Failure, Said, View, Visit};
pub use repeats::Repeat;

const OUTPUT_LINES: usize = 30;
const LAST_CALLS: usize = 5;
const LAST_DECISIONS: usize = 5;

#[derive(Debug, Serialize)]
pub struct Diagnosis<'h> {
    pub run_id: &'h str,
    pub workflow: &'h str,
    pub status: String,
    /// Why the run stopped. Where it only passes on a branch's or a child's halt, that one.
    pub halt: Option<&'h Halt>,
    /// The visit that the halt is about.
    pub failing: Option<Seen<'h>>,
    /// The failure that sent the run there, or the step before it in a loop.
    pub led_by: Option<Seen<'h>>,
    /// The last choices on the way there, oldest first.
    pub decisions: Vec<Decision<'h>>,
    /// The work that was cut short, or is still going on.
    pub in_flight: Vec<Seen<'h>>,
    /// The other failures, which the run went past.
    pub failures: Vec<&'h Failure>,
    pub repeats: Vec<Repeat<'h>>,
    pub notices: Vec<Noticed<'h>>,
    pub integrity: &'h [Problem],
}

#[derive(Debug, Serialize)]
pub struct Seen<'h> {
    pub node: &'h Text,
    pub visit: usize,
    pub kind: NodeKind,
    pub status: &'static str,
    pub error: Option<&'h str>,
    pub fault: Option<Fault>,
    /// Its last lines.
    pub output: String,
    /// An agent's, oldest first.
    pub last_calls: Vec<Call<'h>>,
}

#[derive(Debug, Serialize)]
pub struct Call<'h> {
    pub name: &'h str,
    pub arguments: &'h str,
}

#[derive(Debug, Serialize)]
pub struct Decision<'h> {
    pub from: &'h Text,
    pub visit: usize,
    pub to: &'h Text,
    pub reason: Reason,
    pub guards: &'h [Tried],
    #[serde(skip)]
    pub step: &'h Move,
}

/// Like notices of one node count as one.
#[derive(Debug, Serialize)]
pub struct Noticed<'h> {
    pub node: &'h Text,
    #[serde(flatten)]
    pub notice: &'h Notice,
    pub times: usize,
}

impl<'h> Diagnosis<'h> {
    pub fn of(history: &'h History) -> Self {
        let (view, summary) = (&history.view, history.summary());
        let stop = stop(view);
        let failing = stop.map(|(_, visit)| visit);
        let way: Vec<_> = failing.into_iter().flat_map(|visit| way_to(view, visit)).collect();
        let failure = way.iter().skip(1).take_while(|visit| visit.has_failed()).last();
        // The check in a loop may give its verdict as a marker, and succeed.
        let is_loop = stop.is_some_and(|(halt, _)| halt.cause == Cause::RestartLimit);
        let led_by = failure.or(way.get(1).filter(|_| is_loop));
        let is_work = |visit: &&Visit| visit.children.is_empty() && visit.error().is_none();
        let unfinished = view.visits().filter(|visit| visit.outcome().is_none());

        Self {
            run_id: summary.run_id,
            workflow: summary.workflow,
            status: summary.status,
            halt: stop.map(|(halt, _)| halt).or(summary.halt),
            failing: failing.map(Seen::of),
            led_by: led_by
                .filter(|it| Some(&it.node) != failing.map(|it| &it.node))
                .map(|it| Seen::of(it)),
            decisions: last_decisions(&way),
            in_flight: unfinished.filter(is_work).map(Seen::of).collect(),
            failures: view.failures_gone_past(),
            repeats: repeats::of(view),
            notices: notices(view),
            integrity: &history.journal.problems,
        }
    }
}

impl<'h> Seen<'h> {
    fn of(visit: &'h Visit) -> Self {
        let output = visit.output();
        let lines: Vec<_> = output.trim_end().lines().collect();
        let calls = visit.transcript.entries.iter().filter_map(|entry| match &entry.act {
            Act::ToolCall { name, arguments, .. } => Some(Call { name, arguments }),
            _ => None,
        });
        let mut last_calls: Vec<_> = calls.rev().take(LAST_CALLS).collect();
        last_calls.reverse();
        Self {
            node: &visit.node,
            visit: visit.number,
            kind: visit.kind,
            status: visit.status(),
            error: visit.error(),
            fault: visit.outcome().and_then(|outcome| outcome.fault),
            output: lines[lines.len().saturating_sub(OUTPUT_LINES)..].join("\n"),
            last_calls,
        }
    }
}

/// The innermost halt and its visit. A stop from outside is no node's fault.
fn stop(view: &View) -> Option<(&Halt, &Visit)> {
    let halt = view.end.as_ref()?.halt.as_ref()?;
    if !halt.cause.is_failure() && halt.cause != Cause::Abandoned {
        return None;
    }
    let visit = view.culprit()?;
    let own = halt_of(view, visit.frame).filter(|own| own.node == visit.node);
    Some((own.unwrap_or(halt), visit))
}

fn halt_of(view: &View, frame: Id) -> Option<&Halt> {
    match view.frames.get(&frame)?.ending.as_ref()? {
        Ending::Halt(halt) => Some(halt),
        _ => None,
    }
}

/// The visit, and then those before it in its frame, latest first.
fn way_to<'h>(view: &'h View, visit: &Visit) -> impl Iterator<Item = &'h Visit> {
    let tasks = view.frames.get(&visit.frame).into_iter().flat_map(|frame| &frame.visits).rev();
    tasks.filter(|&&task| task <= visit.task).filter_map(|&task| view.visit(task))
}

/// One that a loop made again and again is there once.
fn last_decisions<'h>(way: &[&'h Visit]) -> Vec<Decision<'h>> {
    let mut last = Vec::<Decision>::new();
    for decision in way.iter().flat_map(|visit| decisions(visit)) {
        let is_same = |it: &Decision| {
            (it.from, it.to, it.guards) == (decision.from, decision.to, decision.guards)
        };
        if last.len() < LAST_DECISIONS && !last.iter().any(is_same) {
            last.insert(0, decision);
        }
    }
    last
}

/// Latest first, and without the moves that had no alternative.
fn decisions(visit: &Visit) -> impl Iterator<Item = Decision<'_>> {
    visit.moves.iter().rev().filter(|step| !step.is_obvious()).map(|step| Decision {
        from: &visit.node,
        visit: visit.number,
        to: &step.to,
        reason: step.reason,
        guards: &step.guards,
        step,
    })
}

fn notices(view: &View) -> Vec<Noticed<'_>> {
    let mut counted = std::collections::BTreeMap::new();
    for visit in view.visits() {
        for notice in visit.notices() {
            let first = Noticed { node: &visit.node, notice, times: 0 };
            counted.entry((&visit.node, &notice.kind)).or_insert(first).times += 1;
        }
    }
    counted.into_values().collect()
}
