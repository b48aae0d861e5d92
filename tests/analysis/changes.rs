use serde_json::json;

use super::{cents, project, workflow};

const OLD: &str = "
agent A
  model: claude-sonnet-4-6
  prompt:
    A first line that is long enough to hide a change from whoever reads only its start.
    Be brief.
tool Test
  timeout: 90s
  command: make test
agent Gone
  label: Gone
edges
  A -> Test  when ctx.x = 1
  A -> Done  when ctx.y = 1
  Test -> Gone
  Gone -> Done";

#[test]
fn layout_and_included_files_make_no_difference() {
    let sandbox = project(&OLD.replace("command: make test", "command_file: test.sh"));
    let respelt = workflow(&OLD.replace("90s", "1m30s  # slow"));
    sandbox
        .write("test.sh", "make test\n")
        .write("new.dip", dip_syntax::migrate(&respelt).unwrap());
    let stdout = sandbox.dip(&["diff", "flow.dip", "new.dip"]).exits(0).stdout;
    assert_eq!(stdout, "The workflows do not differ.\n");
}

#[test]
fn every_kind_of_change_is_reported() {
    let new = OLD
        .replace("sonnet", "opus")
        .replace("brief", "ample")
        .replace("90s", "2m")
        .replace("Test -> Gone", "Test -> New  label: next")
        .replace("Gone", "New")
        .replace("  A -> Test  when ctx.x = 1\n", "")
        + "\n  A -> Test  when ctx.x = 1\ndefaults\n  max_cost_cents: 50";
    let sandbox = project(OLD);
    sandbox.write("new.dip", workflow(&new));

    let found = sandbox.dip(&["diff", "flow.dip", "new.dip", "--format", "json"]).exits(0).json();
    assert_eq!(
        (&found["nodes_removed"], &found["nodes_added"]),
        (&json!(["Gone"]), &json!(["New"]))
    );
    let timeout = json!({"field": "timeout", "old_value": "90s", "new_value": "120s"});
    assert_eq!(found["nodes_modified"][1], json!({"node_id": "Test", "changes": [timeout]}));
    assert_eq!(
        found["edges_removed"],
        json!([{"from": "Gone", "to": "Done"}, {"from": "Test", "to": "Gone"}])
    );
    assert!(cents(&found["cost_delta"]["delta"])[1] > 10.0);

    let text = sandbox.dip(&["diff", "flow.dip", "new.dip"]).exits(0).stdout;
    insta::assert_snapshot!(text);
}
