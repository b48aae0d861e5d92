//! The first decision in which two runs differ. Each branch is compared with itself, however they ran in time.

use dip_engine::{Halt, Id, Move};
use dip_ir::{NodeKind, Text};
use serde::Serialize;

use crate::Visit;

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    /// Where it was made. `None` for the start of the run.
    pub node: Option<Text>,
    /// Of the replay's visits to that node, counting from 1.
    pub visit: usize,
    pub recorded: Decision,
    pub replayed: Decision,
    /// The replay's visit.
    #[serde(skip)]
    pub task: Option<Id>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// The first node of the run, of a child, or of each branch.
    Starts(Vec<Text>),
    Moves(Box<Move>),
    Halts(Halt),
    /// At the exit, or where a goal gate might have turned it back.
    GoesOn,
}

pub fn first(recorded: &[Visit], replayed: &[Visit]) -> Option<Change> {
    let mut change = starts(&[recorded], &[replayed]).or_else(|| along(recorded, replayed))?;
    let before = replayed.iter().take_while(|it| Some(it.task) != change.task);
    change.visit += before.filter(|it| Some(&it.node) == change.node.as_ref()).count();
    Some(change)
}

/// Through the visits of one frame.
fn along(recorded: &[Visit], replayed: &[Visit]) -> Option<Change> {
    steps(recorded).zip(steps(replayed)).find_map(|((old, old_inner), (new, new_inner))| {
        let here = |change| Change { node: Some(new.node.clone()), task: Some(new.task), ..change };
        let (mut old_frames, mut new_frames) = (frames(old_inner), frames(new_inner));
        // A run that stopped here may not have started them all, and a child that is missing is one step.
        let is_partial =
            |visit: &Visit| visit.outcome().is_none() || visit.kind != NodeKind::Parallel;
        if is_partial(old) {
            new_frames.truncate(old_frames.len());
        }
        if is_partial(new) {
            old_frames.truncate(new_frames.len());
        }
        let inside = || old_frames.iter().zip(&new_frames).find_map(|(old, new)| along(old, new));
        starts(&old_frames, &new_frames)
            .map(here)
            .or_else(inside)
            .or_else(|| departures(old, new).map(here))
    })
}

fn starts(recorded: &[&[Visit]], replayed: &[&[Visit]]) -> Option<Change> {
    let firsts = |frames: &[&[Visit]]| -> Option<Vec<Text>> {
        frames.iter().map(|visits| Some(visits.first()?.node.clone())).collect()
    };
    let (old, new) = (firsts(recorded)?, firsts(replayed)?);
    (old != new).then(|| Change::between(Decision::Starts(old), Decision::Starts(new)))
}

fn departures(recorded: &Visit, replayed: &Visit) -> Option<Change> {
    let mut pairs = decisions(recorded).zip(decisions(replayed));
    let (old, new) = pairs.find(|pair| match pair {
        (Decision::Moves(old), Decision::Moves(new)) => old.to != new.to,
        (Decision::Halts(old), Decision::Halts(new)) => old.cause != new.cause,
        (Decision::GoesOn, Decision::GoesOn) => false,
        _ => true,
    })?;
    Some(Change::between(old, new))
}

/// If the records stop at this visit, what it would have gone on to decide is unknown.
fn decisions(visit: &Visit) -> impl Iterator<Item = Decision> {
    let moves = visit.moves.iter().map(|step| Decision::Moves(step.clone().into()));
    let last = visit.halt.clone().map(Decision::Halts);
    moves.chain(last.or(visit.is_left.then_some(Decision::GoesOn)))
}

/// Each visit of a frame, with the visits inside it.
fn steps(mut visits: &[Visit]) -> impl Iterator<Item = (&Visit, &[Visit])> {
    std::iter::from_fn(move || {
        let (first, rest) = visits.split_first()?;
        let inner;
        (inner, visits) =
            rest.split_at(rest.iter().take_while(|it| it.depth > first.depth).count());
        Some((first, inner))
    })
}

fn frames(mut visits: &[Visit]) -> Vec<&[Visit]> {
    let mut frames = Vec::new();
    while let Some(first) = visits.first() {
        let own = visits.iter().take_while(|it| it.frame == first.frame || it.depth > first.depth);
        let frame;
        (frame, visits) = visits.split_at(own.count());
        frames.push(frame);
    }
    frames
}

impl Change {
    fn between(recorded: Decision, replayed: Decision) -> Self {
        Self { node: None, visit: 1, recorded, replayed, task: None }
    }
}
