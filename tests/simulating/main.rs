//! `dip simulate`, `test`, `explore` and `replay`.

mod agreement;
mod brute_force;
mod explore;
mod generator;
mod manual;
mod moves;
mod replay;
mod routes;
mod suites;

use dip_sandbox::{Sandbox, sandbox};

/// `Test` sends the run round through `Fix` until it passes.
const FIX_LOOP: &str = "\
tool Test
  command: sh check
agent Fix
  prompt: Fix it
  model: claude-haiku-4-5
edges
  Start -> Test
  Test -> Done when ctx.outcome = success
  Test -> Fix when ctx.outcome = fail
  Fix -> Test loop";

/// It runs from `Start` to `Done`, with `body` between them.
fn workflow(body: &str) -> String {
    let head = "workflow Flow\n  start: Start\n  exit: Done\n";
    let ends = "  agent Start\n    label: Start\n  agent Done\n    label: Done\n";
    body.lines().fold(format!("{head}{ends}"), |text, line| format!("{text}  {line}\n"))
}

fn flow(body: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("flow.dip", workflow(body));
    sandbox
}

/// The path and the status that `dip simulate flow.dip` gives.
#[track_caller]
fn route(sandbox: &Sandbox, flags: &[&str]) -> String {
    let output = sandbox.dip(&[&["simulate", "flow.dip"], flags].concat()).exits(0);
    let path = output.stderr.lines().find_map(|line| line.strip_prefix("path: ")).expect("a path");
    let end = output.json_lines().pop().expect("an event");
    format!("{}: {}", path.replace(" → ", " "), end["status"].as_str().expect("a status"))
}

/// How many workflows a property test generates. `DIP_TEST_SEEDS` asks for a longer search.
fn seeds(usual: u64) -> u64 {
    std::env::var("DIP_TEST_SEEDS").map_or(usual, |it| it.parse().expect("a number"))
}
