use serde_json::json;

use crate::fixture::{Editor, FLOW, list};

const PROJECT: &str = r##"
workflow Ship
  start: Plan
  exit: Done
  inputs
    topic: text
  vars
    region: eu
  defaults
    on_failure: Plan
  stylesheet:
    #Plan
      reasoning_effort: high
  agent Plan
    writes: steps
    prompt: Plan ${inputs.topic} in ${params.region}. # ${inputs.topic}
  parallel Split -> Plan, Review
  subgraph Review
    ref: review.dip
    retry_target: "Plan"
    params:
      depth: ${inputs.topic}
  agent Done
    reads: steps, node.Plan.steps
    prompt_file: done notes.md
    system_prompt:
      🦀 ${ctx.response.Plan} and ${ctx.last_response}, not Plan.
  edges
    Plan -> Review  when ctx.node.Plan.steps != Plan and inputs.topic = x
    Review -> Done
    else -> Plan
--- done notes.md
Plan: ${ctx.node.Plan.steps} ${graph.params.region}
--- review.dip
workflow Review
  inputs
    depth: text
  agent Plan
    prompt: ${ctx.steps} ${inputs.depth}
--- unrelated.dip
workflow Unrelated
  agent Plan
    writes: steps
--- flow.test.json
{"tests": [{"name": "Plan",
  "scenario": {"Pl\u0061n.steps": "Plan", "inputs.topic": "x"},
  "branch": ["Plan"],
  "expect": {"visited": ["Plan", "Planet"], "immediately_after": {"Plan": "Review"}}},
  {"scenario": {"Review/Plan.outcome": "fail"}, "branch": null, "expect": {"path": ["Plan", "Review/Plan"]}}]}
"##;

/// The project, with the cursor where `place` has it.
fn editor(place: &str) -> Editor {
    let plain = place.replace('‸', "");
    assert!(PROJECT.contains(&plain));
    Editor::new(&PROJECT.replacen(&plain, place, 1))
}

fn definition(place: &str) -> Vec<String> {
    let mut editor = editor(place);
    let found = editor.ask("definition");
    editor.show_locations(&found)
}

fn references(place: &str) -> Vec<String> {
    let mut editor = editor(place);
    let found =
        editor.ask_with("references", json!({ "context": { "includeDeclaration": false } }));
    editor.show_locations(&found.unwrap())
}

/// The lines that a rename changes.
fn rename(editor: &mut Editor, name: &str) -> Result<Vec<String>, String> {
    let edit = editor.ask_with("rename", json!({ "newName": name }));
    let edit = edit.map_err(|error| error["message"].as_str().unwrap().to_owned())?;
    let mut files: Vec<_> = edit["changes"].as_object().unwrap().iter().collect();
    files.sort_by_key(|(uri, _)| *uri);
    let mut changed = Vec::new();
    for (uri, edits) in files {
        let name = editor.name(uri);
        let (old, new) = (editor.text(&name), editor.applied(&name, edits));
        let lines = old.lines().zip(new.lines()).filter(|(old, new)| old != new);
        changed.extend(lines.map(|(_, new)| format!("{name}: {}", new.trim())));
    }
    Ok(changed)
}

#[test]
fn definitions() {
    assert_eq!(definition("else -> Pl‸an"), ["flow.dip: agent «Plan»"]);
    assert_eq!(definition("response.‸Plan"), ["flow.dip: agent «Plan»"]);
    assert_eq!(definition("and inputs.topic‸"), ["flow.dip: «topic»: text"]);
    assert_eq!(definition("params.re‸gion"), ["flow.dip: «region»: eu"]);
    assert_eq!(definition("${ctx.st‸eps}"), ["flow.dip: writes: «steps»"]);
    assert_eq!(definition("de‸pth: ${"), ["review.dip: «depth»: text"]);
    assert_eq!(definition("ref: rev‸iew"), ["review.dip: «»workflow Review"]);
    assert_eq!(
        definition("last_res‸ponse"),
        ["flow.dip: agent «Plan»", "flow.dip: subgraph «Review»", "flow.dip: agent «Done»"]
    );
    assert!(definition("not Pl‸an").is_empty());
}

#[test]
fn references_to_a_var_and_to_a_childs_input() {
    assert_eq!(
        references("reg‸ion: eu"),
        [
            "flow.dip: prompt: Plan ${inputs.topic} in ${params.«region»}. # ${inputs.topic}",
            "done notes.md: Plan: ${ctx.node.Plan.steps} ${graph.params.«region»}",
        ]
    );
    assert_eq!(
        references("dep‸th: text"),
        [
            "review.dip: prompt: ${ctx.steps} ${inputs.«depth»}",
            "flow.dip: «depth»: ${inputs.topic}"
        ]
    );
}

#[test]
fn highlights_tell_writes_from_reads() {
    let found = editor("reads: st‸eps").ask("documentHighlight");
    let kinds: Vec<_> = list(&found).iter().map(|it| it["kind"].as_u64().unwrap()).collect();
    assert_eq!(kinds, [3, 2, 2, 2]);
}

#[test]
fn links_lead_to_children_and_included_files() {
    let mut editor = editor("‸start");
    let links = editor.ask("documentLink");
    let shown = list(&links)
        .iter()
        .map(|it| (editor.show(FLOW, &it["range"]), editor.name(it["target"].as_str().unwrap())));
    assert_eq!(
        shown.map(|(range, target)| format!("{range} {target}")).collect::<Vec<_>>(),
        ["ref: «review.dip» review.dip", "prompt_file: «done notes.md» done notes.md"]
    );
}

#[test]
fn renaming_a_node_reaches_prompts_and_tests() {
    assert_eq!(
        rename(&mut editor("start: P‸lan"), "Draft").unwrap(),
        [
            "done notes.md: Plan: ${ctx.node.Draft.steps} ${graph.params.region}",
            "flow.dip: start: Draft",
            "flow.dip: on_failure: Draft",
            "flow.dip: #Draft",
            "flow.dip: agent Draft",
            "flow.dip: parallel Split -> Draft, Review",
            r#"flow.dip: retry_target: "Draft""#,
            "flow.dip: reads: steps, node.Draft.steps",
            "flow.dip: 🦀 ${ctx.response.Draft} and ${ctx.last_response}, not Plan.",
            "flow.dip: Draft -> Review  when ctx.node.Draft.steps != Plan and inputs.topic = x",
            "flow.dip: else -> Draft",
            r#"flow.test.json: "scenario": {"Draft.steps": "Plan", "inputs.topic": "x"},"#,
            r#"flow.test.json: "branch": ["Draft"],"#,
            r#"flow.test.json: "expect": {"visited": ["Draft", "Planet"], "immediately_after": {"Draft": "Review"}}},"#,
            r#"flow.test.json: {"scenario": {"Review/Plan.outcome": "fail"}, "branch": null, "expect": {"path": ["Draft", "Review/Plan"]}}]}"#,
        ]
    );
}

#[test]
fn a_test_names_a_childs_node_through_its_caller() {
    assert_eq!(
        rename(&mut editor("agent P‸lan\n    prompt: ${ctx"), "Read").unwrap(),
        [
            r#"flow.test.json: {"scenario": {"Review/Read.outcome": "fail"}, "branch": null, "expect": {"path": ["Plan", "Review/Read"]}}]}"#,
            "review.dip: agent Read",
        ]
    );
    let renamed = rename(&mut editor("subgraph Rev‸iew"), "Check").unwrap();
    assert!(renamed.last().unwrap().ends_with(r#"["Plan", "Check/Plan"]}}]}"#), "{renamed:?}");
}

#[test]
fn renaming_a_key_reaches_the_workflows_that_share_its_run() {
    assert_eq!(
        rename(&mut editor("${ctx.st‸eps}"), "tasks").unwrap(),
        [
            "done notes.md: Plan: ${ctx.node.Plan.tasks} ${graph.params.region}",
            "flow.dip: writes: tasks",
            "flow.dip: reads: tasks, node.Plan.tasks",
            "flow.dip: Plan -> Review  when ctx.node.Plan.tasks != Plan and inputs.topic = x",
            r#"flow.test.json: "scenario": {"Pl\u0061n.tasks": "Plan", "inputs.topic": "x"},"#,
            "review.dip: prompt: ${ctx.tasks} ${inputs.depth}",
        ]
    );
}

#[test]
fn renaming_an_input_reaches_its_callers() {
    assert_eq!(
        rename(&mut editor("inputs.de‸pth"), "effort").unwrap(),
        [
            "flow.dip: effort: ${inputs.topic}",
            "review.dip: effort: text",
            "review.dip: prompt: ${ctx.steps} ${inputs.effort}",
        ]
    );
}

#[test]
fn a_rename_that_would_break_something_is_refused() {
    let refusal = |place, name| rename(&mut editor(place), name).unwrap_err();
    assert_eq!(refusal("start: P‸lan", "Done"), "the name `Done` is already taken");
    assert_eq!(refusal("writes: s‸teps", "outcome"), "the name `outcome` is already taken");
    assert_eq!(
        refusal("last_res‸ponse", "x"),
        "`last_response` is built in, and cannot be renamed"
    );
    assert!(refusal("start: P‸lan", "a.b").starts_with("`a.b` cannot be a name here"));
    assert!(refusal("st‸art", "x").starts_with("only a node"));

    let mut editor = editor("start: P‸lan");
    editor.sandbox.write("flow.test.json", "{\n  oops");
    assert!(
        rename(&mut editor, "Draft")
            .unwrap_err()
            .contains("flow.test.json: key must be a string at line 2")
    );
    editor.sandbox.write("flow.test.json", b"\"caf\xe9\"");
    assert!(rename(&mut editor, "Draft").unwrap_err().contains("is not UTF-8 text"));
}

#[test]
fn preparing_a_rename_selects_only_the_name() {
    let mut editor = editor("ctx.node.P‸lan.steps !=");
    let prepared = editor.ask("prepareRename");
    assert_eq!(prepared["placeholder"], "Plan");
    assert!(editor.show(FLOW, &prepared["range"]).contains("ctx.node.«Plan».steps"));
}
