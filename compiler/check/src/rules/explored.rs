//! The rules that only `dip explore` can check, since they need the engine. They are here for their explanations,
//! their levels and their allow comments. The explorer's own tests run their examples.

use super::prelude::*;

const fn rule(
    code: &'static str,
    name: &'static str,
    severity: Severity,
    words: [&'static str; 5],
) -> Rule {
    let [summary, explanation, remedy, bad, good] = words;
    let (stage, unit, check) = (Stage::Explore, Unit::File, |_: &Document, _: &mut Findings| {});
    Rule { code, name, severity, stage, unit, summary, explanation, remedy, bad, good, check }
}

const RETRIED: &str = "
agent Build
  prompt: Build it.
  fallback_target: Done
edges
  Build -> Done";

const ROUTED: &str = "
tool Test
  command: sh test.sh
edges
  Test -> Done  when ctx.outcome = success
  Test -> Done  when ctx.outcome = fail";

/// In the order of the explorer's kinds.
pub static EXPLORED: [Rule; 11] = [
    rule(
        "DPX101",
        "cannot-run",
        Severity::Error,
        [
            "A run reaches a node that the engine refuses",
            "No edge, retry or fallback applies to such a node, so the run stops there.",
            "Mend the node, as the message says.",
            "
agent Build
  label: Build
tool Test
  command: sh test.sh
edges
  Test -> Build
  Build -> Done",
            ROUTED,
        ],
    ),
    rule(
        "DPX102",
        "halts-at-dead-end",
        Severity::Error,
        [
            "A run reaches a node that has no edge",
            "The node is not the exit, so the run halts there and fails.",
            "Give it an edge.",
            "
tool Test
  command: sh test.sh
tool Report
  command: sh report.sh
edges
  Test -> Done  when ctx.outcome = success
  Test -> Report  when ctx.outcome = fail",
            ROUTED,
        ],
    ),
    rule(
        "DPX103",
        "no-edge-matches",
        Severity::Error,
        [
            "A node can succeed with none of its guards true",
            "The run then halts, although nothing has failed. A script whose output is not known may print anything.",
            "Add an unguarded edge or an `else`, or list what the tool prints in `outputs`.",
            "
tool Test
  command: sh test.sh
edges
  Test -> Done  when ctx.tool_stdout = green",
            "
tool Test
  command: sh test.sh
  outputs: green
edges
  Test -> Done  when ctx.tool_stdout = green",
        ],
    ),
    rule(
        "DPX104",
        "endless-loop",
        Severity::Error,
        [
            "A run enters a loop that only `max_restarts` can end",
            "No result of any node leads from the loop to the exit, so every lap is paid for in vain.",
            "Give the loop a way out.",
            "
tool Test
  command: sh test.sh
tool Fix
  command: sh fix.sh
tool Wait
  command: sleep 1
edges
  Test -> Done  when ctx.outcome = success
  Test -> Fix  when ctx.outcome = fail
  Fix -> Wait
  Wait -> Fix  loop",
            ROUTED,
        ],
    ),
    rule(
        "DPX105",
        "gate-bypassed",
        Severity::Warning,
        [
            "A run can succeed although a goal gate has failed",
            "A restart or a fallback makes the run forget the gate, and nobody overrode it. If the route never came to \
        the gate at all, or the gate is in a branch whose join lets it fail, this is only a note.",
            "Lead the way back through the gate.",
            "
tool Test
  command: sh test.sh
agent Review
  prompt: Review it.
  goal_gate: true
edges
  Test -> Review  when ctx.outcome = success
  Test -> Done  when ctx.outcome = fail
  Review -> Done  on success
  Review -> Test  on fail  loop",
            "
agent Review
  prompt: Review it.
  goal_gate: true
edges
  Review -> Done  on success
  Review -> Review  on fail  loop",
        ],
    ),
    rule(
        "DPX106",
        "never-reached",
        Severity::Warning,
        [
            "No run reaches a node",
            "Some route is written to it, but no run takes that route. An `else` target that is never needed is only a note.",
            "Delete the node, or mend the route.",
            "
defaults
  on_failure: Report
conditional Begin
  label: Begin
tool Report
  command: sh report.sh
edges
  Begin -> Done
  Report -> Done",
            ROUTED,
        ],
    ),
    rule(
        "DPX107",
        "dead-edge",
        Severity::Warning,
        [
            "No run takes an edge",
            "Its guard cannot hold, or another edge always wins. What follows from that is listed under it, and makes it \
        an error if a run then halts. A catch-all behind guards that cover everything is only a note.",
            "Mend the guard, as the message says.",
            "
tool Collect
  command: echo working; echo collected
edges
  Collect -> Done  when ctx.tool_stdout = collected",
            "
tool Collect
  command: echo working; echo collected
edges
  Collect -> Done  when ctx.tool_stdout endswith collected",
        ],
    ),
    rule(
        "DPX108",
        "unrouted-failure",
        Severity::Hint,
        [
            "Nothing routes a node's failure",
            "The run halts, and can be resumed. That is often what the author wants.",
            "If it is not, add an edge `on fail`, a fallback or `on_failure`.",
            "
tool Test
  command: sh test.sh
edges
  Test -> Done",
            ROUTED,
        ],
    ),
    rule(
        "DPX109",
        "restart-limit",
        Severity::Hint,
        [
            "A loop can use up `max_restarts`",
            "The loop has a way out, but a run that never takes it halts.",
            "If the run should go on instead, count the laps in a tool and route on that.",
            "
tool Test
  command: sh test.sh
edges
  Test -> Done  when ctx.outcome = success
  Test -> Test  when ctx.outcome = fail  loop",
            ROUTED,
        ],
    ),
    rule(
        "DPX110",
        "gate-unmet",
        Severity::Hint,
        [
            "A goal gate can stay unmet",
            "The run then fails at its exit, which is what a goal gate is for.",
            "If a person may accept the work anyway, offer an `override: true` edge.",
            "
agent Review
  prompt: Review it.
  goal_gate: true
edges
  Review -> Done  on success
  Review -> Done  on fail",
            RETRIED,
        ],
    ),
    rule(
        "DPX111",
        "retries-exhausted",
        Severity::Hint,
        [
            "A node can run out of retries",
            "With no fallback, the run then halts, and can be resumed.",
            "If it should go on instead, give the node a fallback.",
            "
agent Build
  prompt: Build it.
edges
  Build -> Done",
            RETRIED,
        ],
    ),
];
