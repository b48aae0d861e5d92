//! One mistake gives one issue, and this is what it says.

use std::fmt::Write;

use super::{read, workflow};

/// Each case's only issue: its kind, the text that it points at, its message and its replacement.
fn only_issues(cases: impl IntoIterator<Item = String>) -> String {
    let mut shown = String::new();
    for text in cases {
        let issues = read(&text).issues;
        let [issue] = &issues[..] else { panic!("{text}\nhas these issues: {issues:#?}") };
        write!(shown, "{:?} at {:?}: {}", issue.kind, &text[issue.range], issue.message).unwrap();
        if let Some((_, replacement)) = &issue.replacement {
            write!(shown, " => {replacement:?}").unwrap();
        }
        shown.push('\n');
    }
    shown
}

#[test]
fn in_the_outline() {
    let cases = [
        "workflw W\n  goal: g",
        "  goal: g\n  agent A\n    label: a",
        "workflow W",
        "workflow My flow\n  goal: g",
        "workflow W\n  goal: g\nworkflow V\n  goal: h",
        "workflow W\n  goal: g\ndip 2",
        "dip\nworkflow W\n  goal: g",
        "dip 0\nworkflow W\n  goal: g",
        "dip 9\nworkflow W\n  goal: g",
        "---\nworkflow W\n  goal: g",
        "Notes for later\nworkflow W\n  goal: g",
        "workflow W\n  agent A\nlabel: a\n    model: m\n  agent B\n    label: b",
        "workflow W\n  agent A\n\tlabel: a\n    model: m\n  agent B\n    label: b",
        "workflow W\n  goal: g\n    agent A\n    label: a\n  agent B\n    label: b",
        "workflow W\n  tool T\n    command:\n      set -e\nif x; then\n        y\n      fi\n  agent B\n    label: b",
        "# Note\rworkflow W\r  goal: g\r",
        "workflow W\n\u{a0} agent A\n\u{a0} \u{a0} label: a",
        "workflow W\n<<<<<<< HEAD\n  goal: g\n=======\n  goal: h\n>>>>>>> theirs",
        "workflow W\n    goal: g\n  agent A\n    label: a\n  agent B\n    label: b",
        "dip 2\nworkflow W\n  agent A\n    fallback_target: B",
        "dip 2\nworkflow W\n  subgraph A\n    params: a: b",
        "dip 2\nworkflow W\n  parallel P -> A\n  edges\n    P -> A",
    ];
    insta::assert_snapshot!(only_issues(cases.map(str::to_owned)));
}

#[test]
fn in_nodes_and_sections() {
    let cases = [
        "agnt A\n  label: a",
        "step A\n  label: a",
        "agent A:\n  label: a",
        "agent A",
        "agent A\nlabel: a\nmodel: m",
        "agent A\n  label: a\n    model: m\n    provider: p",
        "agent A\n  label: a\n  tool T\n    command: x",
        "agent A\n  prompt\n    Say \"hi\n    twice",
        "agent A\n  prompt: Say hi\n    and then\n    stop",
        "agent A\n  prompt:\n    one\n  # note\n    two",
        "agent A\n  prompt:\n  Say hi\n  and then stop",
        "agent A\n  prompt: |\n    Say hi\n    twice",
        "agent A\n  // why\n  label: a",
        "agent A\n  reads: [a, b]",
        "agent A\n  reads:\n    - a\n    - b",
        "agent A\n  model = m",
        "agent A\n  llm_model: m",
        "agent A\n  retry\n    max: 3",
        "agent A\n  max_turns: many",
        "agent A\n  goal_gate: maybe",
        "agent A\n  prompt: a\n  prompt_file: b",
        "agent A\n  prompt_prefix: Hello",
        "agent A\n  writable_paths: ,",
        "agent A\n  writable_paths: **",
        "agent A\n  writable_paths_mode:",
        "agent A\n  label: a\n  label: b",
        "agent A\n  label: #red",
        "agent A\n  label: 3\" pipe",
        "agent A\n  label: a#b # why",
        "agent A\n  params:\n    a=1,b=2",
        "agent A\n  params:\n    # note: x",
        "agent A\n  params:\n    a: 1\n    a: 2",
        "agent café\n  label: a",
        "tool T\n  command: \"$CC\" -v",
        "tool T\n  timeout: 5",
        "tool T\n  output_limit: -1",
        "human H\n  timeout_action: defualt",
        "manager_loop M\n  steer_context: a=1, b",
        "parallel P -> A B",
        "parallel P -> A,",
        "parallel P\n  label: a\n  branch: A",
        "fan_in J -> A",
        "defaults:\n  model: m",
        "defaults\n  max_retries: 2\nagent A\n  max_retries: 0",
        "vars\n  _tmp: x",
        "inputs\n  a: text\n  a: bool",
        "inputs\n  a: text\n    requird: true",
        "stylesheet:\n  * { model: m }",
        "strat: A",
        "goal \"g\"",
        "goal: \"open",
    ];
    insta::assert_snapshot!(only_issues(cases.map(workflow)));
}

#[test]
fn separate_mistakes_are_each_reported() {
    let items =
        "agent A\nlabel: a\nagent B\n  model m\n  provider p\nagent C\n  label: c\n    model: m";
    assert_eq!(read(&workflow(items)).issues.len(), 4);
}

#[test]
fn a_text_may_hold_what_would_be_damage_elsewhere() {
    let text = workflow("agent A\n  prompt:\n    \u{a0}a\rb\n    <<<<<<< HEAD\n  modle: m");
    let issues = read(&text).issues;
    assert_eq!(Vec::from_iter(issues.iter().map(|it| &text[it.range])), ["modle"]);
}

#[test]
fn in_edges() {
    let cases = [
        "A => B",
        "A --> B",
        "A B",
        "A ->",
        "a:b -> B",
        "A->B",
        "A -> B -> C",
        "A -> B, C",
        "A -> B [label=x]",
        "A -> B whn ctx.a = b",
        "A -> B when",
        "A -> B when ctx.a = \"open",
        "A -> B when ctx.a = -1",
        r#"A -> B label: "a\tb""#,
        "A -> B label: two words",
        "A -> B label x",
        "A -> B weight: heavy",
        "A -> B loop: true",
        "A -> B restart: yes",
        "A -> B on",
        "A -> B on \"fail\"",
        "A -> B on fail when ctx.a = b",
        "H -> B on yes",
        "else B",
        "else -> B label: x",
        "else -> B\n  else -> C",
    ];
    let nodes = "agent A\n  label: a\nhuman H\n  label: h";
    let edges = cases.map(|line| format!("{nodes}\nedges\n  {line}"));
    let misplaced = [format!("{nodes}\nA -> B\nB -> C"), format!("{nodes}\nedges\nA -> B\nB -> C")];
    let cases = edges.iter().chain(&misplaced).map(|items| workflow(items));
    insta::assert_snapshot!(only_issues(cases));
}
