//! The forecast after 20 runs, against the runs that follow.

use std::sync::Mutex;

use dip_scripted_model::{ScriptedModel, Turn};
use fastrand::Rng;
use serde_json::json;

use super::{project, report};

const FLOW: &str = "agent A\n  prompt: Plan.\nagent Build\n  prompt: Build.
agent Review\n  auto_status: true\n  prompt: Judge.
edges\n  A -> Build\n  Build -> Review\n  Review -> Build  on fail  loop\n  Review -> Done  on success";

/// `DIP_TEST_RUNS=200` compares with more runs, and `DIP_TEST_SEED` with others.
#[test]
fn twenty_runs_foretell_the_rest() {
    let setting =
        |name, usual| std::env::var(name).map_or(usual, |it| it.parse().expect("a number"));
    let rng = Mutex::new(Rng::with_seed(setting("DIP_TEST_SEED", 1)));
    let model = ScriptedModel::answering(move |seen| {
        let mut rng = rng.lock().unwrap();
        let turn = match (rng.usize(..4) > seen.results().len(), rng.f64() < 0.3) {
            (true, _) => Turn::call("report_status", json!({"status": rng.u32(..).to_string()})),
            (_, true) => Turn::text("STATUS: fail"),
            _ => Turn::text("STATUS: success"),
        };
        turn.usage(1000 * seen.items.len() as u64, rng.u64(100..2000))
    });
    let sandbox =
        model.env().into_iter().fold(project(FLOW), |it, (name, value)| it.env(&name, value));
    let run = |_| sandbox.dip(&["run", "flow.dip", "--format", "json"]);
    (0..20).for_each(|number| _ = run(number));
    let total = report(&sandbox, "cost")["total"].clone();
    let further = setting("DIP_TEST_RUNS", 40);
    (0..further).for_each(|number| _ = run(number));

    let runs = sandbox.dip(&["list", "--format", "json", "--limit", &further.to_string()]).json();
    let cost = |run: &serde_json::Value| run["spend"]["cost_usd"].as_f64().unwrap();
    let mut costs: Vec<f64> = runs.as_array().unwrap().iter().map(cost).collect();
    costs.sort_by(f64::total_cmp);
    let ratio = total["expected"].as_f64().unwrap() / costs[costs.len() / 2];
    let covered = costs.partition_point(|&it| it <= total["max"].as_f64().unwrap());
    let covered = covered as f64 / costs.len() as f64;
    println!(
        "the median is {ratio:.2} of the real one, and the 90th percentile covers {covered:.2}"
    );
    assert!((0.8..=1.2).contains(&ratio) && (0.8..=0.97).contains(&covered), "{ratio} {covered}");
}
