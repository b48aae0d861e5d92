//! The nodes that fail again and again, and whether anything changes in between.

use dip_engine::{Cause, without_noise};
use dip_ir::{NodeKind, Text};
use serde::Serialize;

use crate::view::{Said, View, Visit};

#[derive(Debug, Serialize)]
pub struct Repeat<'h> {
    pub node: &'h Text,
    /// How many of its visits, up to the last, failed or sent the run round a loop.
    pub times: usize,
    /// How many of those, up to the last, had the same error and output.
    pub alike: usize,
    pub first_visit: usize,
    pub error: Option<&'h str>,
    /// The other agents that ran between the last two.
    pub between: Vec<&'h Text>,
}

pub fn of(view: &View) -> Vec<Repeat<'_>> {
    let works = |visit: &&Visit| matches!(visit.kind, NodeKind::Tool | NodeKind::Agent);
    let firsts = view.visits().filter(|visit| visit.number == 1).filter(works);
    let mut repeats: Vec<_> = firsts.filter_map(|first| repeat(view, &first.node)).collect();
    // Where something does fail, a node that succeeds is only on the way round.
    if repeats.iter().any(|repeat| repeat.error.is_some()) {
        repeats.retain(|repeat| repeat.error.is_some());
    }
    repeats
}

fn repeat<'h>(view: &'h View, node: &'h Text) -> Option<Repeat<'h>> {
    let ended =
        || view.visits_to(node).rev().filter(|it| it.outcome().is_some() || it.has_failed());
    let failed = ended().next()?.has_failed();
    // A check that prints a marker and exits with 0 fails only by where a guard sends the run.
    let goes_round = |visit: &Visit| visit.kind == NodeKind::Tool && is_sent_round(view, visit);
    let streak: Vec<_> = ended()
        .take_while(|visit| if failed { visit.has_failed() } else { goes_round(visit) })
        .collect();
    let [last, before, ..] = streak[..] else { return None };
    let alike = streak.iter().take_while(|visit| gist(visit) == gist(last)).count();
    let mut between: Vec<_> = (view.visits())
        .filter(|it| it.frame == last.frame && (before.task + 1..last.task).contains(&it.task))
        .filter(|visit| visit.transcript.prompt.is_some())
        .map(|visit| &visit.node)
        .collect();
    between.dedup();
    let (times, first_visit) = (streak.len(), streak[streak.len() - 1].number);
    (failed || alike > 1).then(|| Repeat {
        node,
        times,
        alike,
        first_visit,
        error: last.error(),
        between,
    })
}

/// A guard chose its way, and its frame ended at the limit of a loop.
fn is_sent_round(view: &View, visit: &Visit) -> bool {
    let halt = super::halt_of(view, visit.frame);
    let at_limit = halt.filter(|halt| halt.cause == Cause::RestartLimit);
    at_limit.is_some_and(|halt| {
        (halt.node == visit.node && !halt.guards.is_empty())
            || visit.moves.iter().any(|step| !step.guards.is_empty())
    })
}

fn gist(visit: &Visit) -> String {
    let said = format!("{}\n{}", visit.error().unwrap_or_default(), visit.output());
    without_noise(&said).into_owned()
}
