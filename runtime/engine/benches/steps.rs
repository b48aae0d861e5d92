//! The engine's time for one node, at several sizes of workflow: `cargo bench -p dip-engine`.

#![allow(clippy::disallowed_types, reason = "a benchmark reads the clock")]

use std::fmt::Write;
use std::sync::Arc;
use std::time::Instant;

use dip_engine::{Effect, Engine, Event, Input, Outcome, Plan, Return, Setup, Status};

/// What is run for each figure, whatever the size.
const NODES: usize = 200_000;

fn main() {
    println!("| Nodes | Chain, µs a node | Loops and forks, µs a node |\n|---|---|---|");
    for size in [100, 1_000, 10_000] {
        let [chain, mixed] = [chain(size), mixed(size)].map(|source| {
            let plan =
                Plan::new(dip_check::compile_texts(&[("bench.dip", &source)]).unwrap().program);
            (0..NODES / size).map(|_| microseconds_a_node(&plan)).fold(f64::MAX, f64::min)
        });
        println!("| {size} | {chain:.1} | {mixed:.1} |");
    }
}

/// A node named `Flaky…` fails on every other visit.
fn microseconds_a_node(plan: &Arc<Plan>) -> f64 {
    let (started, mut finished, mut fails) = (Instant::now(), 0, false);
    let (mut engine, mut step) = Engine::start(plan.clone(), Setup::default(), 0);
    let mut tasks = Vec::new();
    loop {
        finished +=
            step.records.iter().filter(|it| matches!(it.event, Event::NodeFinished(_))).count();
        tasks.extend(step.effects);
        let Some(Effect::Run(task)) = tasks.pop() else { break };
        let is_flaky = task.node.starts_with("Flaky");
        fails ^= is_flaky;
        let mut outcome =
            Outcome::new(if is_flaky && fails { Status::Fail } else { Status::Success });
        outcome.set("tool_stdout", "printed");
        step = engine.step(0, Input::Returned { task: task.id, result: Return::Done(outcome) });
    }
    assert!(engine.state().end.as_ref().is_some_and(|end| end.status.is_success()));
    started.elapsed().as_secs_f64() * 1e6 / finished as f64
}

fn chain(size: usize) -> String {
    stages(size, "  tool N#\n    command: true\n", "    N# -> N+\n")
}

fn mixed(size: usize) -> String {
    let tools = ["N", "Flaky", "A", "B"]
        .map(|name| format!("  tool {name}#\n    command: true\n"))
        .concat();
    let edges = "    N# -> Flaky#
    Flaky# -> N# when ctx.outcome = fail loop
    Flaky# -> Fork# when ctx.outcome = success
    Join# -> N+\n";
    stages(
        size / 6,
        &format!("{tools}  parallel Fork# -> A#, B#\n  fan_in Join# <- A#, B#\n"),
        edges,
    )
}

/// `#` stands for a stage's number, and `+` for the next one's.
fn stages(count: usize, nodes: &str, edges: &str) -> String {
    let repeated = |text: &str| {
        (0..count).fold(String::new(), |mut all, at| {
            let _ = write!(
                all,
                "{}",
                text.replace('#', &at.to_string()).replace('+', &(at + 1).to_string())
            );
            all
        })
    };
    let exit = format!("  tool N{count}\n    command: true\n");
    format!(
        "workflow Bench\n  start: N0\n  exit: N{count}\n{}{exit}  edges\n{}",
        repeated(nodes),
        repeated(edges)
    )
}
