//! Generated workflows, run with a real shell and simulated, decide alike.

use std::collections::BTreeSet;

use dip_history::Store;
use dip_models::Catalog;
use dip_sandbox::sandbox;
use dip_simulator::{Scenario, Simulation, Trace};
use fastrand::Rng;

use crate::generator::{TEXTS, generate};

#[test]
fn a_simulation_and_a_replay_make_the_decisions_of_the_real_run() {
    let mut reasons = BTreeSet::new();
    for seed in 0..crate::seeds(40) {
        let mut rng = Rng::with_seed(seed);
        let (generated, sandbox) = (generate(&mut rng, false), sandbox!());
        generated.files.iter().for_each(|(name, text)| _ = sandbox.write(name, text));

        let mut scenario = Scenario::default();
        for tool in &generated.tools {
            let results = [(); 4].map(|()| (rng.usize(..3) == 0, TEXTS[rng.usize(..TEXTS.len())]));
            let lines = results.map(|(fails, text)| format!("{} {text}\n", u8::from(fails)));
            let file = format!("{}.lines", tool.replace('/', "-"));
            sandbox.write(&file, lines.concat() + &lines[3].repeat(200));
            let outcomes = results.map(|(fails, _)| if fails { "fail" } else { "success" });
            for (key, all) in [("outcome", outcomes), ("tool_stdout", results.map(|it| it.1))] {
                scenario.add_flag(&format!("{tool}.{key}={}", all.join(","))).unwrap();
            }
        }

        let ran = sandbox.dip(&["run", "flow.dip"]);
        let case = format!("seed {seed}\n{}\n{}", generated.files[0].1, ran.stderr);
        let run = Store::at(sandbox.home().join(".local/state/dip/runs")).find("").expect(&case);
        let real = Trace::of(&run.read().unwrap().records);
        let catalog = Catalog::builtin();
        let simulation =
            Simulation { scenario, deep: true, ..Simulation::new(&generated.plan, catalog) };
        assert_eq!(decisions(&simulation.run().trace), decisions(&real), "{case}");
        reasons.extend(real.moves().map(|step| format!("{:?}", step.reason)));
        reasons.extend(real.halt().map(|halt| format!("{:?}", halt.cause)));

        let replayed = sandbox.dip(&["replay", "--write-test", "--format", "json"]);
        assert_eq!(replayed.code, Some(0), "{case}{replayed:?}");
        assert_eq!(replayed.json()["replayed"], replayed.json()["recorded"], "{case}");
        sandbox.dip(&["test"]).exits(0);
    }
    for reason in ["Condition", "Fallback", "OnFailure", "Join", "NoEdgeMatches", "RestartLimit"] {
        assert!(reasons.contains(reason), "no generated run had {reason}: {reasons:?}");
    }
}

/// Each visit, with its status, its edge, the reason, and every guard that was tried.
fn decisions(trace: &Trace) -> Vec<String> {
    let visits = trace.visits.iter().map(|visit| {
        let moves =
            visit.moves.iter().map(|it| (&it.to, it.reason, it.edge, it.restart, &it.guards));
        let halt = visit.halt.as_ref().map(|it| (it.cause, &it.guards));
        format!("{} {} {:?} {halt:?}", visit.node, visit.status(), moves.collect::<Vec<_>>())
    });
    visits.chain([trace.verdict().to_string()]).collect()
}
