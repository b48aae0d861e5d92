//! A lane for the workflow and for each branch and child, with a bar for each visit.

use std::collections::BTreeMap;

use dip_engine::{Id, Millis, Role};
use maud::{Markup, html};

use super::{section, tone};
use crate::view::{View, Visit};
use crate::{History, units, words};

/// About the width of a letter, in percent of a lane. A bar with no room for most of its name has none.
const LETTER: f64 = 0.7;

struct Lane<'v> {
    name: String,
    depth: usize,
    visits: Vec<&'v Visit>,
}

pub fn of(history: &History, worked: BTreeMap<Millis, Millis>, first: Id) -> Markup {
    let scale = Scale { worked, total: history.summary().elapsed_ms };
    let bar = |visit: &Visit| {
        let from = scale.percent(visit.started_at);
        let width = visit.ended_at.map_or(100.0, |at| scale.percent(at)) - from;
        let (name, status) = (words::visit(&visit.node, visit.number), history.status_of(visit));
        let short = name.rsplit('/').next().unwrap_or_default();
        html! {
            a.bar.(tone(status)).waits[!visit.children.is_empty()]
                href={ "#v" (visit.task) }
                style=(format!("left:{from:.3}%;width:{:.3}%", width.max(0.0)))
                title={ (name) ": " (status) ", " (units::time(history.elapsed(visit))) }
            { @if width >= LETTER * short.len().min(10) as f64 { (short) } }
        }
    };
    let content = html! {
        div.lanes {
            @for lane in lanes(&history.view) {
                div.name style={ "padding-left:" (lane.depth * 12) "px" } title=(lane.name) { (lane.name) }
                div.lane { @for visit in lane.visits { @if visit.task >= first { (bar(visit)) } } }
            }
        }
        div.axis.dim { @for quarter in 0..=4 { span { (units::time(scale.total.saturating_mul(quarter) / 4)) } } }
        p.dim.note { "Time spent stopped, or waiting only for a person, is left out." }
    };
    section("timeline", "Timeline", content)
}

/// What one lane opens at different times shares lanes, so there are only as many as ran at once.
fn lanes(view: &View) -> Vec<Lane<'_>> {
    let mut paths = BTreeMap::<Id, Vec<Option<usize>>>::new();
    let mut lanes = BTreeMap::new();
    for (&id, frame) in &view.frames {
        let (name, place) = match &frame.role {
            Role::Root => (view.workflow.as_str(), None),
            Role::Branch { target, position, .. } => (&**target, Some(*position)),
            Role::Subgraph { reference } | Role::ManagerChild { reference } => {
                (reference.as_str(), None)
            }
        };
        let mut path = frame.parent.and_then(|id| paths.get(&id)).cloned().unwrap_or_default();
        let first = Lane { name: name.to_owned(), depth: path.len(), visits: Vec::new() };
        path.push(place);
        let lane = lanes.entry(path.clone()).or_insert(first);
        if lane.name != name {
            lane.name =
                place.map_or("children".to_owned(), |place| format!("branch {}", place + 1));
        }
        lane.visits.extend(frame.visits.iter().filter_map(|&task| view.visit(task)));
        paths.insert(id, path);
    }
    lanes.into_values().collect()
}

/// Places a moment by the time that the run had worked until then.
struct Scale {
    worked: BTreeMap<Millis, Millis>,
    total: Millis,
}

impl Scale {
    fn percent(&self, at: Millis) -> f64 {
        let worked = self.worked.get(&at).copied().unwrap_or_default();
        100.0 * worked as f64 / self.total.max(1) as f64
    }
}
