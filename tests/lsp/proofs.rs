//! The explorer's findings in the editor.

use serde_json::{Value, json};

use crate::fixture::{Editor, FLOW, list, strings};

const WORKFLOW: &str = "
workflow Flow
  start: Collect
  exit: Done
  tool Collect
    timeout: 5s
    command: echo working; echo collected
  agent Done
    label: Done
  edges
    Collect -> Done  when ctx.tool_stdout ‸= collected
";

fn editor() -> Editor {
    Editor::with_options(WORKFLOW, json!({ "experimental": { "showRoute": true } }), Value::Null)
}

fn action(editor: &mut Editor, title: &str) -> Value {
    let actions =
        editor.ask_with("codeAction", json!({ "context": { "diagnostics": [] } })).unwrap();
    let found = list(&actions).iter().find(|action| action["title"] == title);
    found.unwrap_or_else(|| panic!("only {:?}", strings(list(&actions), "title"))).clone()
}

#[test]
fn a_finding_follows_the_lint_and_goes_with_its_fix() {
    let mut editor = editor();
    let first = editor.client.next(|it| it["method"] == "textDocument/publishDiagnostics");
    assert!(!strings(list(&first["params"]["diagnostics"]), "code").contains(&"DPX107"));
    let found = editor.expect_code(FLOW, "DPX107", true);
    let guard = found.iter().find(|it| it["code"] == "DPX107").unwrap();
    assert!(editor.show(FLOW, &guard["range"]).ends_with("«ctx.tool_stdout = collected»"));

    let fix = action(&mut editor, "Write `endswith`");
    let mended = editor.applied(FLOW, &fix["edit"]["changes"][editor.uri(FLOW)]);
    assert!(mended.contains("ctx.tool_stdout endswith collected"), "{mended}");
    editor.replace(FLOW, "= collected", "endswith collected");
    editor.expect_code(FLOW, "DPX107", false);
}

#[test]
fn a_route_can_be_drawn_and_saved_as_a_test() {
    let mut editor = editor();
    editor.expect_code(FLOW, "DPX107", true);
    let show = action(&mut editor, "Show the route in the graph");
    let [uri, route] = list(&show["command"]["arguments"]) else { panic!("{show}") };
    let mut draw = |params| editor.client.request("dip/graph", params)["svg"].clone();
    // `Collect` succeeds, and is red because the run halts there.
    let has_red = |svg: Value| svg.as_str().unwrap().contains("stroke=\"#c62828\"");
    assert!(has_red(draw(json!({ "uri": uri, "route": route }))));
    assert!(!has_red(draw(json!({ "uri": uri }))));

    let save = action(&mut editor, "Save the route as a test in `flow.test.json`");
    let [create, write] = list(&save["edit"]["documentChanges"]) else { panic!("{save}") };
    assert_eq!(editor.name(create["uri"].as_str().unwrap()), "flow.test.json");
    editor.sandbox.write("flow.test.json", write["edits"][0]["newText"].as_str().unwrap());
    assert!(editor.sandbox.dip(&["test"]).exits(0).stdout.contains("1 passed"));
}
