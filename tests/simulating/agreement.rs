//! Generated workflows, run with a real shell and simulated, decide alike.

use std::collections::BTreeSet;

use dip_history::Store;
use dip_ir::NodeKind;
use dip_models::Catalog;
use dip_sandbox::sandbox;
use dip_simulator::{Scenario, Simulation, Trace};
use fastrand::Rng;

use crate::generator::{HANGS, TEXTS, generate};

#[test]
fn a_simulation_and_a_replay_make_the_decisions_of_the_real_run() {
    let mut reasons = BTreeSet::new();
    for seed in 0..crate::seeds(60) {
        let mut rng = Rng::with_seed(seed);
        let (generated, sandbox) = (generate(&mut rng, false), sandbox!());
        generated.files.iter().for_each(|(name, text)| _ = sandbox.write(name, text));

        let mut scenario = Scenario::default();
        for tool in &generated.tools {
            let mut result = || {
                let outcome = match rng.usize(..24) {
                    ..4 if tool.ends_with(HANGS) => "timeout",
                    ..8 => "fail",
                    _ => "success",
                };
                (outcome, TEXTS[rng.usize(..TEXTS.len())])
            };
            let mut results = [(); 4].map(|()| result());
            // The last one repeats, and a timeout takes real time.
            results[3].0 = if results[3].0 == "timeout" { "fail" } else { results[3].0 };
            let lines = results.map(|(outcome, text)| format!("{outcome} {text}\n"));
            let file = format!("{}.lines", tool.replace('/', "-"));
            sandbox.write(&file, lines.concat() + &lines[3].repeat(200));
            let outcomes = results.map(|it| it.0);
            for (key, all) in [("outcome", outcomes), ("tool_stdout", results.map(|it| it.1))] {
                scenario.add_flag(&format!("{tool}.{key}={}", all.join(","))).unwrap();
            }
        }

        // A command that only the child, or only one node, has.
        let denied = ["*Call-N1.visits", "*N4.visits", "nothing", "nothing"][rng.usize(..4)];
        let dip = |command| sandbox.dip(&[command, "flow.dip", "--tool-denylist-add", denied]);
        let ran = dip("run");
        if let Some((_, refusal)) =
            ran.stderr.split_once("error: ").filter(|_| ran.stdout.is_empty())
        {
            for command in ["simulate", "explore"] {
                assert!(dip(command).exits(1).stderr.ends_with(refusal), "seed {seed}: {refusal}");
            }
            assert!(!sandbox.path("N1.visits").exists() && !sandbox.path(".tracker").exists());
            reasons.insert("a refusal".to_owned());
            continue;
        }
        dip("simulate").exits(0);
        let case = format!("seed {seed}\n{}\n{}", generated.files[0].1, ran.stderr);
        let run = Store::at(sandbox.home().join(".local/state/dip/runs")).find("").expect(&case);
        let real = Trace::of(&run.read().unwrap().records);
        let catalog = Catalog::builtin();
        let simulation =
            Simulation { scenario, deep: true, ..Simulation::new(&generated.plan, catalog) };
        assert_eq!(decisions(&simulation.run().trace), decisions(&real), "{case}");
        reasons.extend(real.moves().map(|step| format!("{:?}", step.reason)));
        for visit in &real.visits {
            let failure = visit.outcome().filter(|_| visit.has_failed());
            reasons.extend(failure.filter(|it| it.timed_out()).map(|_| "a timeout".to_owned()));
            let passed_on = failure.filter(|_| visit.kind == NodeKind::Conditional);
            reasons.extend(passed_on.map(|_| "a failure at a conditional".to_owned()));
        }
        reasons.extend(real.halt().map(|halt| format!("{:?}", halt.cause)));

        let replayed = sandbox.dip(&["replay", "--write-test", "--format", "json"]);
        assert_eq!(replayed.code, Some(0), "{case}{replayed:?}");
        assert_eq!(replayed.json()["replayed"], replayed.json()["recorded"], "{case}");
        sandbox.dip(&["test"]).exits(0);
    }
    for reason in [
        "Condition",
        "Fallback",
        "OnFailure",
        "Join",
        "NoEdgeMatches",
        "RestartLimit",
        "a refusal",
        "a timeout",
        "a failure at a conditional",
    ] {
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
