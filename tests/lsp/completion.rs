use serde_json::{Value, json};

use crate::fixture::{Editor, FLOW, list, strings};

const PROJECT: &str = r#"
workflow Ship
  start: Plan
  exit: Done
  @header

  inputs
    tier: enum
      options: free, paid
    @inputs

  vars
    region: eu

  agent Plan
    writes: steps
    @agent
    prompt:
      Plan it. @first

  tool Test
    marker_grep: "^(green|red)$"
    @tool
    command:
      echo _TRACKER_ROUTE=again @command

  subgraph Review
    ref: parts/review.dip
    params:
      @arguments

  agent Done
    writes: notes
    prompt:
      Sum up. @last

  edges
    Plan -> Test
    Test -> Review
    Review -> Done
    @edges
--- parts/review.dip
workflow Review
  start: Read
  exit: Read
  inputs
    depth: enum
      options: quick, deep
  vars
    tone: kind
  agent Read
    writes: verdict
    prompt: Read it.
--- parts/plan.md
Plan it.
"#;

/// The project, with `typed` and the cursor in place of one slot.
fn editor(slot: &str, typed: &str) -> Editor {
    let typed = if typed.contains('‸') { typed.to_owned() } else { format!("{typed}‸") };
    let filled = PROJECT.replace(&format!("@{slot}"), &typed);
    let lines: Vec<_> = filled.lines().map(|line| line.split('@').next().unwrap()).collect();
    Editor::new(&lines.join("\n"))
}

fn items(editor: &mut Editor) -> Vec<Value> {
    list(&editor.ask("completion")["items"]).to_vec()
}

fn labels(slot: &str, typed: &str) -> String {
    strings(&items(&mut editor(slot, typed)), "label").join(" ")
}

fn item(editor: &mut Editor, label: &str) -> Value {
    items(editor).into_iter().find(|item| item["label"] == label).expect(label)
}

#[track_caller]
fn accepting(slot: &str, typed: &str, label: &str, expected: &str) {
    let mut editor = editor(slot, typed);
    let edits = json!([item(&mut editor, label)["textEdit"]]);
    let text = editor.applied(FLOW, &edits);
    assert!(text.contains(&format!("{expected}\n")), "{text}");
}

#[test]
fn a_workflow_offers_node_kinds_as_snippets() {
    assert_eq!(
        labels("header", "ag"),
        "agent human tool subgraph conditional manager_loop parallel fan_in \
         edges inputs defaults vars goal requires stylesheet"
    );
    let agent = item(&mut editor("header", "ag"), "agent");
    assert_eq!(agent["textEdit"]["newText"], "agent ${1:Name}\n  prompt:\n    $0");
    assert_eq!(agent["insertTextFormat"], 2);
}

#[test]
fn an_editor_without_snippets_gets_plain_text() {
    let mut editor = Editor::with_capabilities("workflow W\n  ‸", json!({}));
    assert_eq!(item(&mut editor, "agent")["textEdit"]["newText"], "agent");
}

#[test]
fn an_empty_file_offers_a_workflow() {
    assert_eq!(strings(&items(&mut Editor::new("‸")), "label"), ["workflow", "dip 2"]);
}

#[test]
fn a_node_offers_the_fields_of_its_kind_that_it_lacks() {
    assert_eq!(
        labels("tool", ""),
        "label class outputs route_required output_limit timeout retry_policy max_retries \
         base_delay retry_target fallback_target reads writes command_file"
    );
    accepting("tool", "tim", "timeout", "    timeout: ");
}

#[test]
fn fields_are_spelt_as_the_version_spells_them() {
    let offered = items(&mut Editor::new("dip 2\nworkflow W\n  subgraph S\n    ‸"));
    let offered = strings(&offered, "label");
    assert!(offered.contains(&"inputs") && offered.contains(&"fallback_retry_target"));
    assert!(!offered.contains(&"params") && !offered.contains(&"fallback_target"));
}

#[test]
fn a_field_offers_its_values() {
    assert_eq!(labels("agent", "backend: "), "native claude-code acp auto");
    assert_eq!(labels("agent", "goal_gate: t"), "true false");
    assert_eq!(labels("agent", "retry_target: "), "Plan Test Review Done");
    assert_eq!(labels("inputs", "size: "), "text number bool enum file secret");
    assert_eq!(labels("header", "parallel Split -> Plan, "), "Split Plan Test Review Done");
    assert_eq!(
        labels("header", "parallel Split -> Plan\n    params:\n      fan_in_policy: "),
        "any all quorum"
    );
    accepting("agent", "fidelity: summary:h", "summary:high", "fidelity: summary:high");
}

#[test]
fn models_are_the_providers_and_have_prices() {
    let mut editor = editor("agent", "provider: anthropic\n    model: ");
    assert!(!strings(&items(&mut editor), "label").iter().any(|label| label.starts_with("gpt")));
    assert_eq!(
        item(&mut editor, "claude-sonnet-4-6")["detail"],
        "$3 in, $15 out per million tokens"
    );
    item(&mut editor, "sonnet@latest");
}

#[test]
fn paths_are_listed_one_directory_at_a_time() {
    assert_eq!(labels("agent", "prompt_include: "), "parts/");
    assert_eq!(labels("agent", "prompt_include: parts/"), "plan.md");
    accepting("header", "subgraph S\n    ref: parts/r", "review.dip", "ref: parts/review.dip");
}

#[test]
fn a_subgraph_offers_its_childs_inputs() {
    assert_eq!(labels("arguments", ""), "depth tone");
    assert_eq!(labels("arguments", "depth: "), "quick deep");
}

#[test]
fn an_edge_offers_each_part_in_turn() {
    assert_eq!(labels("edges", ""), "Plan Test Review Done else");
    assert_eq!(labels("edges", "Test -> P"), "Plan Test Review Done");
    assert_eq!(labels("edges", "Test -> Plan "), "on when loop label");
    assert_eq!(labels("edges", "Review -> Plan loop "), "when label");
    assert_eq!(labels("edges", "Test -> Plan on "), "green red");
    assert_eq!(labels("edges", "Plan -> Done on "), "success fail");
    assert_eq!(labels("edges", "Plan -> Done label: \"two "), "");
}

#[test]
fn an_open_pattern_offers_the_markers_that_the_script_prints() {
    let tool = "workflow W\n  tool T\n    marker_grep: '^state=(\\w+)'\n    command: echo hello; echo state=up";
    let mut editor = Editor::new(&format!("{tool}\n  edges\n    T -> T on ‸"));
    assert_eq!(strings(&items(&mut editor), "label"), ["up"]);
}

#[test]
fn a_guard_offers_keys_then_operators_then_values() {
    assert_eq!(
        labels("edges", "Plan -> Done when "),
        "ctx.last_cost ctx.last_response ctx.last_turns ctx.outcome ctx.steps ctx.node. \
         inputs.tier params.region graph.goal graph.workflow_dir"
    );
    assert_eq!(
        labels("edges", "Plan -> Done when ctx.steps "),
        "= != contains startswith endswith in"
    );
    assert_eq!(labels("edges", "Plan -> Done when not (inputs.tier = "), "free paid");
    assert_eq!(labels("edges", "Review -> Done when ctx.tool_route = "), "again");
    assert_eq!(labels("edges", "Plan -> Done when ctx.outcome = fail "), "and or loop label");
}

#[test]
fn a_reference_offers_only_what_can_have_been_written() {
    assert_eq!(labels("first", "${"), "inputs.tier params.region graph.goal graph.workflow_dir");
    let last = labels("last", "${ctx.");
    for key in ["ctx.steps", "ctx.tool_marker", "ctx.verdict"] {
        assert!(last.contains(key), "{last}");
    }
    assert!(!last.contains("ctx.notes"), "{last}");
    assert!(labels("last", "${ctx.node.").contains("ctx.node.Plan.steps"));
}

#[test]
fn a_loop_makes_later_keys_available() {
    let fixture = "workflow W\n  agent A\n    prompt: ${‸\n  tool B\n    writes: log\n  edges\n    A -> B\n    B -> A loop";
    assert_eq!(item(&mut Editor::new(fixture), "ctx.log")["detail"], "from `B`");
}

#[test]
fn a_command_is_offered_what_a_prompt_is() {
    let offered = labels("command", "${");
    assert!(offered.contains("ctx.outcome") && offered.contains("params.region"), "{offered}");
}

#[test]
fn a_reference_is_closed_once() {
    accepting("last", "${ctx.st", "ctx.steps", "${ctx.steps}");
    accepting("last", "${ctx.st‸}", "ctx.steps", "${ctx.steps}");
}

#[test]
fn prose_and_comments_get_nothing() {
    assert_eq!(labels("last", "the mod"), "");
    assert_eq!(labels("last", "\n      model: "), "");
    assert_eq!(labels("agent", "# mod"), "");
}

#[test]
fn a_stylesheet_offers_selectors_and_properties() {
    assert_eq!(labels("header", "stylesheet:\n    "), "* agent #Plan #Done");
    assert_eq!(labels("header", "stylesheet:\n    *\n      "), "model provider reasoning_effort");
}

#[test]
fn a_declaration_offers_the_names_that_lack_one() {
    assert_eq!(labels("edges", "Done -> Later\n  agent "), "Later");
}
