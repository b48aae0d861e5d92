//! `dip simulate`.

use insta::assert_snapshot;

use crate::{FIX_LOOP, flow, route, workflow};

const GATE: &str = "\
human Ask
  mode: choice
tool Ship
  command: true
edges
  Start -> Ask
  Ask -> Ship label: ship
  Ask -> Done label: hold
  Ship -> Done";

#[test]
fn a_scenario_scripts_each_visit_and_its_last_value_repeats() {
    let sandbox = flow(FIX_LOOP);
    assert_eq!(route(&sandbox, &[]), "Start Test Done: success");
    assert_eq!(
        route(&sandbox, &["-s", "Test.outcome=fail,fail,success"]),
        "Start Test Fix Test Fix Test Done: success"
    );
    assert_eq!(
        route(&sandbox, &["-s", "Test.outcome=fail"]),
        format!("Start{}: fail", " Test Fix".repeat(6))
    );
    assert_eq!(
        route(&sandbox, &["-s", "Test.outcome=fail", "--max-node-visits", "1"]),
        "Start Test Fix Test Done: success"
    );
}

#[test]
fn the_text_gives_reasons_assumptions_and_cost() {
    let sandbox = flow(FIX_LOOP);
    let price =
        r#"models = [{ provider = "anthropic", id = "claude-haiku-4-5", input = 1, output = 5 }]"#;
    sandbox.write("dip.toml", price);
    let flags = ["simulate", "flow.dip", "--format", "text", "-s", "Test.outcome=fail,success"];
    assert_snapshot!(sandbox.dip(&flags).exits(0).stdout);
}

#[test]
fn time_is_virtual_and_steps_are_not_limited() {
    let sandbox = flow(&format!("defaults\n  max_restarts: 400\n{FIX_LOOP}"));
    let taken = route(&sandbox, &["-s", "Test.outcome=fail", "-s", "Fix.takes=24h"]);
    assert_eq!(taken.matches("Fix").count(), 401);
}

#[test]
fn a_child_is_entered_if_it_is_scripted_or_with_deep() {
    let sandbox =
        flow("subgraph Child\n  ref: child.dip\nedges\n  Start -> Child\n  Child -> Done");
    sandbox.write("child.dip", workflow(FIX_LOOP));
    assert_eq!(route(&sandbox, &[]), "Start Child Done: success");
    assert_eq!(
        route(&sandbox, &["--deep"]),
        "Start Child Child/Start Child/Test Child/Done Done: success"
    );
    assert!(route(&sandbox, &["-s", "Child/Test.outcome=fail,success"]).contains("Child/Fix"));
}

#[test]
fn a_slip_in_a_scenario_gets_a_suggestion() {
    let sandbox = flow(FIX_LOOP);
    for (flag, meant) in [("Tset.outcome=fail", "`Test`"), ("Test.outcom=fail", "`outcome`")] {
        let warned = sandbox.dip(&["simulate", "flow.dip", "-s", flag]).exits(0).stderr;
        assert!(warned.contains(&format!("did you mean {meant}")), "{warned}");
    }
    sandbox.dip(&["simulate", "flow.dip", "-s", "Test.outcome"]).exits(2);
}

#[test]
fn a_person_can_answer_the_gates() {
    let asked = flow(GATE).dip_with_input(&["simulate", "flow.dip", "--interactive"], "nope\n2\n");
    let said = asked.exits(0).stderr;
    assert!(said.contains("`nope` is not one of the choices"), "{said}");
    assert!(said.contains("path: Start → Ask → Done"), "{said}");
}

#[test]
fn a_list_of_paths_says_when_it_is_cut_off() {
    let sandbox = flow(GATE);
    let list = |most| {
        let flags =
            ["simulate", "flow.dip", "--all-paths", "--format", "text", "--max-paths", most];
        sandbox.dip(&flags).exits(0)
    };
    let (whole, cut) = (list("2"), list("1"));
    assert!(whole.stdout.ends_with("2 paths\n") && !whole.stderr.contains("cut off"), "{whole:?}");
    assert!(cut.stderr.contains("cut off after 1 path"), "{cut:?}");
}
