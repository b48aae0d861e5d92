//! Turns a walk into the shortest scenario under which `dip simulate` does the same.

use std::collections::BTreeMap;

use dip_ir::Text;

use super::walk::Walk;
use crate::results::Possible;
use crate::stub::{OUTCOME, Values};
use crate::{Scenario, Simulation, Trace};

pub struct Witness {
    pub scenario: Scenario,
    pub deep: bool,
    pub trace: Trace,
}

impl Witness {
    /// Leaves out as much as it can while the simulation still `shows` what it should.
    pub fn of(blank: &Simulation, walk: &Walk, shows: impl Fn(&Trace) -> bool) -> Option<Self> {
        let mut visits = BTreeMap::<&Text, Vec<&Possible>>::new();
        walk.results().for_each(|(node, result)| visits.entry(node).or_default().push(result));
        let last = walk.results().last().map(|(node, _)| node);
        let scenario = |keeps: &dyn Fn(&Text) -> bool| {
            let kept = visits
                .iter()
                .filter(|(node, all)| keeps(node) || all.iter().any(|it| !it.is_default));
            let mut scenario = Scenario::default();
            kept.for_each(|(node, all)| script(&mut scenario, node, all));
            scenario
        };
        // A node that is not scripted finds an edge by assumption, and so cannot show that it has none.
        let (least, with_last) = (scenario(&|_| false), scenario(&|node| Some(node) == last));
        let attempts = [
            (least, false),
            (with_last.clone(), false),
            (with_last, true),
            (scenario(&|_| true), true),
        ];
        attempts.into_iter().find_map(|(scenario, deep)| {
            let deep = deep && !blank.plan.program.children.is_empty();
            let simulation = Simulation { scenario, deep, ..blank.clone() };
            let trace = simulation.run().trace;
            shows(&trace).then_some(Self { scenario: simulation.scenario, deep, trace })
        })
    }
}

/// A success need not be said where some other key is.
fn script(scenario: &mut Scenario, node: &str, visits: &[&Possible]) {
    let values: Vec<&Values> = visits.iter().map(|it| &it.values).collect();
    scenario.script(node, &values);
    if values.iter().all(|it| it.len() > 1 && it.get(OUTCOME).is_some_and(|it| it == "success")) {
        scenario.0.remove(&format!("{node}.{OUTCOME}"));
    }
}
