use serde_json::{Value, json};

use crate::fixture::{Editor, FLOW, list, strings};

const WORKFLOW: &str = "workflow W
  start: Build
  exit: Review
  tool Build
    command: make
  agent Review
    label: Review  # last
  edges
    Build -> Review
";

fn editor(old: &str, new: &str) -> Editor {
    Editor::new(&WORKFLOW.replace(old, new))
}

fn actions(editor: &mut Editor, kind: &str) -> Vec<Value> {
    let context = json!({ "context": { "diagnostics": [], "only": [kind] } });
    list(&editor.ask_with("codeAction", context).unwrap()).to_vec()
}

/// Applies the action, and gives the new text.
#[track_caller]
fn apply(editor: &mut Editor, kind: &str, title: &str) -> String {
    let offered = actions(editor, kind);
    let action = offered.iter().find(|it| it["title"] == title);
    let action = action.unwrap_or_else(|| panic!("{:?}", strings(&offered, "title")));
    let text = editor.applied(FLOW, &action["edit"]["changes"][editor.uri(FLOW)]);
    editor.edit(FLOW, 0..editor.text(FLOW).len(), &text);
    text
}

#[test]
fn the_compilers_fix_is_offered_first() {
    let mut editor = editor("-> Review", "-> Rev‸eiw");
    let offered = actions(&mut editor, "quickfix");
    assert_eq!(
        strings(&offered, "title"),
        [
            "Write `Review`",
            "Declare agent `Reveiw`",
            "Declare tool `Reveiw`",
            "Declare human `Reveiw`"
        ]
    );
    assert_eq!(offered[0]["diagnostics"][0]["code"], "DIP003");
    assert_eq!(apply(&mut editor, "quickfix", "Write `Review`"), WORKFLOW);
}

#[test]
fn a_missing_node_is_declared_in_the_files_own_style() {
    let text = WORKFLOW.replace("-> Review", "-> Te‸st").replace("  ", "\t").replace('\n', "\r\n");
    let mut editor = Editor::new(&text);
    editor.expect_code(FLOW, "DIP003", true);
    let text = apply(&mut editor, "quickfix", "Declare tool `Test`");
    assert!(text.contains("# last\r\n\r\n\ttool Test\r\n\t\tcommand: true\r\n\tedges"), "{text:?}");
    editor.expect_code(FLOW, "DIP003", false);
}

#[test]
fn fixing_all_makes_only_safe_edits() {
    let mut editor = editor("Build -> Review", "Build->Review\n    Build->Reveiw");
    let text = apply(&mut editor, "source.fixAll", "Apply the safe fixes");
    assert!(text.ends_with("Build ->Review\n    Build ->Reveiw\n"), "{text}");
}

#[test]
fn a_rule_is_allowed_on_a_line_in_a_node_or_in_the_file() {
    let places = [
        ("here", "    # dip: allow DPX002\n    command: ls"),
        ("in this node", "  # dip: allow DPX002\n  tool Build"),
        ("in this file", "# dip: allow DPX002\nworkflow W"),
    ];
    for (place, expected) in places {
        let mut editor = editor("command: make", "com‸mand: ls\n    command: make");
        editor.expect_code(FLOW, "DPX002", true);
        let text = apply(&mut editor, "quickfix", &format!("Allow DPX002 {place}"));
        assert!(text.contains(expected), "{text}");
        editor.expect_code(FLOW, "DPX002", false);
    }
}
