//! Whatever is typed, the server agrees with a fresh `dip lint`, and no request fails.

use serde_json::{Value, json};

use crate::fixture::{Editor, FLOW, list, range, span};

const PROJECT: &str = r#"
workflow Ship
  goal: "Ship 🦀"
  start: Plan
  exit: Done
  inputs
    topic: text
  defaults
    provider: anthropic
    model: claude-sonnet-4-6
  agent Plan
    writes: steps
    prompt_file: plan.md
  parallel Split -> Test, Review
  tool Test
    marker_grep: "^(green|red)$"
    command:
      echo green
  subgraph Review
    ref: child.dip
    params:
      depth: ${inputs.topic}
  fan_in Join <- Test, Review
  agent Done
    reads: steps
    prompt: é ${ctx.node.Plan.steps}
  edges
    Plan -> Split  on success
    Join -> Plan  when ctx.tool_marker = "red" and not (ctx.steps in a,b)  loop
    else -> Done
    Join -> Done
--- plan.md
Plan ${inputs.topic}.
--- child.dip
workflow Child
  start: A
  exit: A
  inputs
    depth: text
  agent A
    prompt: ${inputs.depth}
"#;

const FILES: [&str; 5] = [FLOW, FLOW, FLOW, "plan.md", "child.dip"];
const PIECES: [&str; 16] = [
    "",
    "",
    "x",
    "🦀",
    " ",
    "\n",
    "\r\n",
    "\n    ",
    ":",
    "\"",
    "#",
    " -> ",
    "${",
    "${inputs.x}",
    ".",
    " when ",
];
const REQUESTS: [&str; 14] = [
    "completion",
    "hover",
    "definition",
    "references",
    "documentHighlight",
    "documentLink",
    "prepareRename",
    "rename",
    "codeAction",
    "formatting",
    "documentSymbol",
    "foldingRange",
    "semanticTokens/full",
    "inlayHint",
];
const REFUSED: i64 = -32803;

#[test]
fn after_random_edits() {
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut editor = Editor::new(PROJECT);
        FILES[3..].iter().for_each(|name| editor.open(name));
        for _ in 0..15 {
            // Most damage is mended again, so that not every check meets a syntax error.
            let name = random.choice(FILES).unwrap();
            let before = editor.text(name);
            let typed =
                (0..random.usize(1..3)).map(|_| edit(&mut editor, name, &mut random)).last();
            if name == FLOW {
                ask_everything(&mut editor, typed.unwrap());
            }
            agrees_with_lint(&mut editor, seed);
            if random.usize(..5) > 0 {
                editor.edit(name, 0..editor.text(name).len(), &before);
            }
        }
    }
}

/// Gives the cursor's new place.
fn edit(editor: &mut Editor, name: &str, random: &mut fastrand::Rng) -> usize {
    // A lone CR ends a line for an editor and not for `dip lint`, so none is made.
    let text = editor.text(name);
    let place = |at| {
        let at = text.floor_char_boundary(at);
        at - usize::from(text[..at].ends_with('\r'))
    };
    let start = place(random.usize(..=text.len()));
    let (end, piece) = (place(start + random.usize(..4)), random.choice(PIECES).unwrap());
    editor.edit(name, start..end, piece);
    start + piece.len()
}

fn ask_everything(editor: &mut Editor, at: usize) {
    let text = editor.text(FLOW);
    let params = json!({
        "position": range(&text, at..at)["start"],
        "range": range(&text, 0..text.len()),
        "context": { "includeDeclaration": true, "diagnostics": [], "triggerKind": 1 },
        "newName": "Other",
    });
    for method in REQUESTS {
        if let Err(error) = editor.ask_with(method, params.clone()) {
            assert_eq!(error["code"], REFUSED, "{method} at {at} of:\n{text}");
        }
    }
}

fn agrees_with_lint(editor: &mut Editor, seed: u64) {
    // An empty edit gives a version to wait for.
    editor.edit(FLOW, 0..0, "");
    let published = editor.diagnostics(FLOW);
    for name in FILES {
        editor.sandbox.write(name, editor.text(name));
    }
    let path = editor.sandbox.path(FLOW).display().to_string();
    let linted = editor.sandbox.dip(&["lint", "--format", "json", &path]).json();
    let text = editor.text(FLOW);
    assert_eq!(published.len(), list(&linted).len(), "seed {seed}:\n{text}");
    for (published, linted) in published.iter().zip(list(&linted)) {
        let severity =
            ["", "error", "warning", "", "hint"][published["severity"].as_u64().unwrap() as usize];
        assert_eq!(
            (&published["code"], severity),
            (&linted["code"], linted["severity"].as_str().unwrap())
        );
        assert!(
            published["message"].as_str().unwrap().contains(linted["message"].as_str().unwrap())
        );
        if linted["location"]["file"] == path {
            let shown = span(&text, &published["range"]);
            let [line, column] = line_and_column(&text[..shown.start]);
            let [end_line, end_column] = line_and_column(&text[..shown.end]);
            let location = json!({ "file": path, "line": line, "column": column, "end_line": end_line, "end_column": end_column });
            assert_eq!(location, linted["location"], "seed {seed}:\n{text}");
        }
    }
}

fn line_and_column(before: &str) -> [Value; 2] {
    let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
    [before.split('\n').count().into(), column.into()]
}
