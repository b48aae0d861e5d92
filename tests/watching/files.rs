use dip_sandbox::Output;
use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::{AGENT, artifact, chain, id, status, tool, with_model};

#[test]
fn a_nodes_files_are_there_for_the_next_node_and_the_runs_at_its_end() {
    let model = ScriptedModel::start([
        Turn::call("bash", json!({ "command": "echo hi" })),
        Turn::text("A poem."),
    ]);
    let copy = tool("Copy", r#"cp "$TRACKER_RUN_DIR/Write/response.md" seen.md"#);
    let sandbox = with_model(chain(&[AGENT, &copy]), &model);
    sandbox.dip(&["run", "flow.dip"]).exits(0);
    let seen = sandbox.read("seen.md");
    assert!(seen.contains("TOOL CALL: bash\n") && seen.ends_with("TEXT:\nA poem.\n"), "{seen}");
    assert!(artifact(&sandbox, "Write/prompt.md").contains("Write a poem."));
    assert_eq!(artifact(&sandbox, "workflow.dip"), sandbox.read("flow.dip"));

    let data = |name| serde_json::from_str::<Value>(&artifact(&sandbox, name)).unwrap();
    assert_eq!(data("Copy/status.json")["outcome"], "success");
    assert_eq!(
        data("checkpoint.json")["completed_nodes"],
        json!(["Start", "Write", "Copy", "Done"])
    );
    assert_eq!(data("run.json")["models"]["anthropic/claude-sonnet-4-6"]["input_tokens"], 200);
    assert_eq!(data("workflow.ir.json"), sandbox.dip(&["parse", "flow.dip"]).json());
}

#[test]
fn a_resumed_run_has_the_files_of_both_its_parts() {
    let sandbox = chain(&[&tool("First", "true"), &tool("Second", "test -e go")]);
    sandbox.dip(&["run", "flow.dip"]).exits(1);
    std::fs::remove_dir_all(sandbox.path(".tracker")).unwrap();
    sandbox.write("go", "").dip(&["resume"]).exits(0);
    assert!(artifact(&sandbox, "First/status.json").contains("success"));
    assert_eq!(artifact(&sandbox, "activity.jsonl").matches("pipeline_started").count(), 2);
}

#[test]
fn a_link_in_the_runs_directory_is_not_followed() {
    let sandbox =
        chain(&[&tool("Link", r#"mkdir outside; ln -s "$PWD/outside" "$TRACKER_RUN_DIR/Link""#)]);
    assert!(sandbox.dip(&["run", "flow.dip"]).exits(0).stderr.contains("cannot write"));
    assert_eq!(sandbox.path("outside").read_dir().unwrap().count(), 0);
}

#[test]
fn a_bundle_has_a_commit_for_each_node_and_what_commands_left() {
    let sandbox =
        chain(&[&tool("Note", r#"echo kept > "$TRACKER_RUN_DIR/note""#), &tool("Fail", "false")]);
    sandbox.dip(&["run", "flow.dip", "--export-bundle", "absent/run.bundle"]).exits(1);
    assert!(!sandbox.path(".tracker").exists());

    sandbox.dip(&["run", "flow.dip", "--export-bundle", "run.bundle"]).exits(1);
    assert_eq!(status(&sandbox)["status"], "fail");
    let script =
        "git clone -q run.bundle copy; cd copy; git log --reverse --format=%s; git tag; cat note";
    let said =
        Output::from(sandbox.program("sh").args(["-ec", script]).output().unwrap()).exits(0).stdout;
    assert_eq!(
        said.replace(&id(&sandbox), "ID"),
        "run(ID): started\nnode(Note): tool outcome=success\nnode(Fail): tool outcome=fail\nrun(ID): fail\n\
         checkpoint/ID/Fail\ncheckpoint/ID/Note\nkept\n"
    );
}
