use serde_json::{Value, json};

use crate::fixture::{Editor, FLOW, list, range, strings};

const WORKFLOW: &str = r#"
# Ships
# things.
workflow Ship
  start: Plan
  exit: Test
  inputs
    topic: text
  defaults
    provider: anthropic
    model: claude-sonnet-4-6
  agent Plan
    max_turns: 3
    prompt:
      🦀 ${inputs.topic}
      now
  agent Test
    model: opus@latest
    prompt: Test it.
  edges
    Plan -> Test  when ctx.outcome = success
--- other/test plan.dip
workflow Other
  agent TestPlan
    label: x
"#;

#[test]
fn the_outline_nests() {
    fn lines(symbols: &Value) -> String {
        let line =
            |it: &Value| format!("{}({})", it["name"].as_str().unwrap(), lines(&it["children"]));
        list(symbols).iter().map(line).collect::<Vec<_>>().join(" ").replace("()", "")
    }
    let outline = Editor::new(WORKFLOW).ask("documentSymbol");
    assert_eq!(lines(&outline), "Ship(inputs(topic) defaults Plan Test edges(Plan -> Test))");
    assert_eq!(outline[0]["children"][4]["children"][0]["detail"], "when ctx.outcome = success");
}

#[test]
fn symbols_are_found_in_files_that_are_not_open() {
    let mut editor = Editor::new(WORKFLOW);
    let found = editor.client.request("workspace/symbol", json!({ "query": "pln" }));
    let locations = list(&found).iter().map(|it| it["location"].clone()).collect();
    assert_eq!(
        editor.show_locations(&locations),
        ["flow.dip: agent «Plan»", "other/test plan.dip: agent «TestPlan»"]
    );
}

#[test]
fn bodies_blocks_and_comments_fold() {
    let folds = Editor::new(WORKFLOW).ask("foldingRange");
    let lines: Vec<_> =
        list(&folds).iter().map(|it| format!("{}-{}", it["startLine"], it["endLine"])).collect();
    assert_eq!(lines, ["0-1", "2-19", "5-6", "7-9", "10-14", "12-14", "15-17", "18-19"]);
}

#[test]
fn semantic_tokens_colour_names_by_their_meaning() {
    let mut editor = Editor::new(WORKFLOW);
    let (data, text) = (editor.ask("semanticTokens/full"), editor.text(FLOW));
    let legend = &editor.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"];
    let (mut line, mut column, mut shown) = (0, 0, Vec::new());
    for token in list(&data["data"]).chunks(5) {
        let [down, right, length, colour] =
            [0, 1, 2, 3].map(|at| token[at].as_u64().unwrap() as usize);
        (line, column) = (line + down, right + if down == 0 { column } else { 0 });
        let units: Vec<_> = text.lines().nth(line).unwrap().encode_utf16().collect();
        let word = String::from_utf16(&units[column..column + length]).unwrap();
        shown.extend(
            matches!(line, 10..=14 | 19)
                .then(|| format!("{word}:{}", legend[colour].as_str().unwrap())),
        );
    }
    assert_eq!(
        shown.join(" "),
        "agent:keyword Plan:function max_turns:property 3:number prompt:property topic:parameter \
         Plan:function ->:operator Test:function when:keyword outcome:variable =:operator success:enumMember"
    );
}

#[test]
fn hints_show_inherited_models_and_resolved_families() {
    let mut editor = Editor::new(WORKFLOW);
    let text = editor.text(FLOW);
    let hints =
        editor.ask_with("inlayHint", json!({ "range": range(&text, 0..text.len()) })).unwrap();
    let labels = strings(list(&hints), "label");
    assert_eq!(labels[0], "model: claude-sonnet-4-6");
    assert_eq!(hints[0]["position"], json!({ "line": 10, "character": 12 }));
    assert!(labels[1].starts_with("= claude-opus-"), "{labels:?}");
}

#[test]
fn formatting_touches_only_the_lines_that_change() {
    let tidy = "workflow W\r\n  start: A\r\n  exit: A\r\n\r\n  agent A\r\n    label: \"🦀\"\r\n";
    let mut editor = Editor::new(&tidy.replace("agent A", "agent    A"));
    let edits = editor.ask("formatting");
    assert_eq!(strings(list(&edits), "newText"), ["  agent A\r\n"]);
    assert_eq!(editor.applied(FLOW, &edits), tidy);

    editor.replace(FLOW, "label:", "lable:");
    assert_eq!(editor.ask("formatting"), Value::Null);
}

#[test]
fn the_graph_follows_unsaved_edits() {
    let mut editor = Editor::new(WORKFLOW);
    let file = json!({ "uri": editor.uri(FLOW) });
    editor.replace(FLOW, "  edges", "  agent Extra\n    label: x\n  edges");
    let graph = editor.client.request("dip/graph", file.clone());
    assert!(graph["svg"].as_str().unwrap().contains(r#"data-node="Extra""#));
    assert_eq!(editor.show(FLOW, &graph["nodes"][2]["range"]), "agent «Extra»");

    editor.replace(FLOW, "label:", "lable:");
    assert_eq!(editor.client.request("dip/graph", file), Value::Null);
}
