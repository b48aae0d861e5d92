//! Budgets against what the service bills, over random forks, children, retries and broken streams.

use std::sync::Mutex;

use dip_sandbox::sandbox;
use dip_scripted_model::{ScriptedModel, Turn};
use fastrand::Rng;
use serde_json::json;

/// The most tokens that one reply is billed for.
const REPLY: u64 = 3_000;
/// A dollar for each thousand tokens of any kind, so that one limit stands for the other.
const PRICES: &str = r#"models = [{ provider = "anthropic", id = "claude-sonnet-4-6", input = 1000, output = 1000, cache_write = 1000 }]"#;

const AGENT: &str = "auto_status: true\n    base_delay: 1ms\n    prompt: Work.";

fn model(seed: u64) -> ScriptedModel {
    let rng = Mutex::new(Rng::with_seed(seed));
    ScriptedModel::answering(move |_| {
        let mut rng = rng.lock().unwrap();
        let turn = match rng.u8(..20) {
            0..12 => Turn::call("report_status", json!({"status": rng.u32(..).to_string()})),
            12..16 => Turn::text("And then").failing(),
            16..19 => Turn::text("STATUS: retry"),
            _ => Turn::text("STATUS: success"),
        };
        let [input, output, written] = [(); 3].map(|()| rng.u64(100..=REPLY / 3));
        turn.usage(input, output).cached(0, written)
    })
}

/// A fork of agents and calls to `child.dip`, or one of them alone.
fn workflow(name: &str, defaults: &str, calls: &[bool]) -> String {
    let nodes: Vec<String> = (0..calls.len()).map(|number| format!("N{number}")).collect();
    let declare = |(node, &is_call): (&String, _)| match is_call {
        true => format!("  subgraph {node}\n    ref: child.dip\n"),
        false => format!("  agent {node}\n    {AGENT}\n"),
    };
    let (declared, all): (String, _) =
        (nodes.iter().zip(calls).map(declare).collect(), nodes.join(", "));
    let (start, exit, fork) = match nodes.len() {
        1 => ("N0", "N0", String::new()),
        _ => ("Fork", "Join", format!("  parallel Fork -> {all}\n  fan_in Join <- {all}\n")),
    };
    format!("workflow {name}\n  start: {start}\n  exit: {exit}\n{defaults}{declared}{fork}")
}

#[test]
fn no_limit_is_passed_by_more_than_a_reply_each_and_every_token_is_reported() {
    let (mut breaches, mut exact) = (0, 0);
    for seed in 0..std::env::var("DIP_TEST_SEEDS").map_or(24, |it| it.parse().unwrap()) {
        let rng = &mut Rng::with_seed(seed);
        let (limit, is_in_child) = (rng.u64(5..30) * 1000, rng.bool());
        let defaults = match rng.bool() {
            true => format!("  defaults\n    max_total_tokens: {limit}\n"),
            false => format!("  defaults\n    max_cost_cents: {}\n", limit / 10),
        };
        let calls: Vec<bool> = (0..rng.usize(1..=3)).map(|_| is_in_child || rng.bool()).collect();
        let inner = vec![false; rng.usize(1..=2)];
        let (own, childs) = if is_in_child { ("", &*defaults) } else { (&*defaults, "") };
        let (flow, child) = (workflow("Flow", own, &calls), workflow("Child", childs, &inner));

        let model = model(seed);
        let sandbox =
            model.env().into_iter().fold(sandbox!(), |it, (name, value)| it.env(&name, value));
        sandbox.write("flow.dip", &flow).write("child.dip", &child).write("dip.toml", PRICES);
        sandbox.dip(&["run", "flow.dip"]);
        let spend = sandbox.dip(&["list", "--format", "json"]).exits(0).json()[0]["spend"].clone();
        let case = format!("seed {seed}: {spend}\n{flow}\n{child}");

        let billed = model.billed();
        let billed = billed.input + billed.output + billed.cache_write;
        let agents: u64 =
            calls.iter().map(|&is_call| if is_call { inner.len() as u64 } else { 1 }).sum();
        let limits = limit * if is_in_child { calls.len() as u64 } else { 1 };
        assert!(billed <= limits + agents * REPLY, "{billed} were billed; {case}");
        breaches += u32::from(billed > limit);

        let kinds = ["input_tokens", "output_tokens", "cache_write_tokens"];
        let reported: u64 = kinds.iter().map(|kind| spend[kind].as_u64().unwrap()).sum();
        if spend["estimated"] == true {
            // A request that the breach cancelled never told its usage, and is guessed at.
            assert!(agents > 1 && reported.abs_diff(billed) < agents * REPLY, "{billed}; {case}");
        } else {
            assert_eq!(reported, billed, "{case}");
            assert_eq!(
                (spend["cost_usd"].as_f64().unwrap() * 1000.0).round() as u64,
                billed,
                "{case}"
            );
            exact += 1;
        }
    }
    assert!(breaches >= 8 && exact >= 4, "only {breaches} breaches, and {exact} exact counts");
}
