use serde_json::json;

use crate::fixture::{Editor, FLOW, list};

const PROJECT: &str = "
workflow W
  start: Ask
  exit: Child
  agent Ask
    prompt_file: ask.md
  subgraph Child
    ref: child.dip
  edges
    Ask -> Child
--- ask.md
Ask.
--- child.dip
workflow Child
  start: A
  exit: A
  agent A
    label: A
--- dip.toml
version = 1
";

#[test]
fn a_broken_file_has_one_error_for_each_mistake() {
    let mut editor = Editor::new(&PROJECT.replace("agent Ask", "agnt Ask").replace("ref:", "rf:"));
    let shown: Vec<_> =
        editor.diagnostics(FLOW).iter().map(|it| editor.show(FLOW, &it["range"])).collect();
    assert_eq!(shown, ["«agnt» Ask", "«rf»: child.dip"]);
}

#[test]
fn a_diagnostic_has_related_places_and_a_link_to_its_rule() {
    let mut editor =
        Editor::new(&PROJECT.replace("  edges", "  tool Ask\n    command: ls\n  edges"));
    let found = editor.diagnostics(FLOW).into_iter().find(|it| it["code"] == "DIP008").unwrap();
    assert_eq!(editor.show(FLOW, &found["range"]), "tool «Ask»");
    assert_eq!(
        editor.show(FLOW, &found["relatedInformation"][0]["location"]["range"]),
        "agent «Ask»"
    );

    let page = editor.sandbox.home().join(".cache/dip/rules/DIP008.md");
    assert_eq!(found["codeDescription"]["href"], format!("file://{}", page.display()));
    assert!(std::fs::read_to_string(page).unwrap().starts_with("### DIP008"));
}

#[test]
fn unsaved_settings_count_until_they_are_closed() {
    let mut editor = Editor::new(PROJECT);
    editor.open("dip.toml");
    editor.replace("dip.toml", "1", "1\nrule = 2");
    let found = editor.expect_code(FLOW, "DIP000", true);
    assert!(found[0]["message"].as_str().unwrap().starts_with("dip.toml:2: "), "{found:?}");
    assert_eq!(
        editor.show_locations(&json!([found[0]["relatedInformation"][0]["location"]])),
        ["dip.toml: «rule» = 2"]
    );
    editor.close("dip.toml");
    editor.expect_code(FLOW, "DIP000", false);
}

#[test]
fn a_change_on_disk_is_seen_when_the_editor_reports_it() {
    let watches =
        json!({ "workspace": { "didChangeWatchedFiles": { "dynamicRegistration": true } } });
    let mut editor =
        Editor::with_capabilities(&PROJECT.replace("file: ask.md", "file: new/ask.md"), watches);
    let request = editor.client.next(|message| message["method"] == "client/registerCapability");
    assert_eq!(request["params"]["registrations"][0]["method"], "workspace/didChangeWatchedFiles");
    editor.expect_code(FLOW, "DIP000", true);

    editor.sandbox.write("new/ask.md", "Ask.");
    let changes = json!({ "changes": [{ "uri": editor.uri("new"), "type": 1 }] });
    editor.client.notify("workspace/didChangeWatchedFiles", changes);
    editor.expect_code(FLOW, "DIP000", false);
}

#[test]
fn closing_a_workflow_clears_its_diagnostics() {
    let mut editor = Editor::new("workflow");
    editor.expect_code(FLOW, "DIP000", true);
    editor.close(FLOW);
    editor.client.report(&editor.uri(FLOW), |report| list(&report["diagnostics"]).is_empty());
}

#[test]
fn an_unsaved_child_counts_for_its_caller() {
    let mut editor = Editor::new(PROJECT);
    editor.expect_code(FLOW, "DPX007", false);
    editor.open("child.dip");
    editor.replace("child.dip", "start: A", "start: B");
    editor.expect_code(FLOW, "DPX007", true);
    editor.close("child.dip");
    editor.expect_code(FLOW, "DPX007", false);
}

#[test]
fn a_fault_in_an_unsaved_prompt_shows_where_it_is_included() {
    let mut editor = Editor::new(PROJECT);
    editor.expect_code(FLOW, "DIP156", false);
    editor.open("ask.md");
    editor.replace("ask.md", "Ask.", "Ask\nabout ${inputs.topic}.");
    let found = editor.expect_code(FLOW, "DIP156", true);
    let found = found.iter().find(|it| it["code"] == "DIP156").unwrap();
    assert_eq!(editor.show(FLOW, &found["range"]), "prompt_file: «ask.md»");
    assert!(found["message"].as_str().unwrap().starts_with("ask.md:2: "), "{found}");
}
