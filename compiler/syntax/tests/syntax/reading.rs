//! What a well-formed file means.

use dip_syntax::fields::Key;
use dip_syntax::summary::{Edge, Selector};
use dip_syntax::value::parse_duration;

use super::{read, workflow};

fn label(line: &str) -> String {
    let reading = read(&workflow(&format!("agent A\n  {line}")));
    assert!(!reading.has_errors(), "{:?}", reading.issues);
    reading.summary.nodes[0].fields.text(Key::Label).to_owned()
}

fn edge(attributes: &str) -> Edge {
    let reading = read(&workflow(&format!("agent A\n  label: a\nedges\n  A -> B {attributes}")));
    assert!(!reading.has_errors(), "{:?}", reading.issues);
    reading.summary.edges[0].clone()
}

#[test]
fn one_line_values() {
    for (line, value) in [
        ("label: summary:low", "summary:low"),
        ("label : spaced ", "spaced"),
        ("label: Bob's turn  # why", "Bob's turn"),
        (r#"label: "No. #4"  # why"#, "No. #4"),
        ("label: a#b # why", "a#b # why"),
        ("label: #red", ""),
        ("label:#red", "#red"),
        (r#"label: "^\d+\n\"\\""#, r#"^\d+\n"\"#),
        ("label: 'it''s'", "it's"),
        ("label: 'tis so", "'tis so"),
        ("label: .", "."),
        ("label: 完了", "完了"),
    ] {
        assert_eq!(label(line), value, "{line}");
    }
}

#[test]
fn a_block_keeps_everything_but_its_indent() {
    let block = "label: # why\n\n      # one \n        \"two\n\n    three\n   \n  # after\n";
    assert_eq!(label(block), "# one \n  \"two\n\nthree");
}

#[test]
fn line_ends_tabs_and_a_bom_change_nothing() {
    let text = "# workflow\ndip 2\nworkflow W\n  tool T\n    command:\n      a\n\n      b\n";
    let plain = read(text);
    assert_eq!(plain.summary.version, 2);
    for saved in [text.replace('\n', "\r\n"), text.replace("  ", "\t"), format!("\u{feff}{text}")] {
        let reading = read(&saved);
        assert_eq!((&reading.summary, reading.issues.len()), (&plain.summary, 0), "{saved:?}");
    }
}

#[test]
fn guards_are_stored_as_tokens() {
    for (written, stored) in [
        ("when ctx.a=='x y' label: go", r#"ctx.a == "x y""#),
        ("when ctx.a endswith .rs loop", "ctx.a endswith .rs"),
        ("when ctx.n = -1", "ctx.n = -1"),
        ("when ctx.a = label", "ctx.a = label"),
        ("when (a in x,y)&&b", "( a in x , y ) && b"),
        ("on fail", "ctx.outcome = fail"),
    ] {
        assert_eq!(edge(written).guard.as_deref(), Some(stored));
    }
}

#[test]
fn edge_attributes() {
    let edge = edge("weight: -1 choice: \"a b\" override: true restart: yes label: café # why");
    assert_eq!((edge.weight, edge.is_override, edge.is_loop), (-1, true, true));
    assert_eq!((edge.choice.as_str(), edge.label.as_str()), ("a b", "café"));
}

#[test]
fn on_works_before_its_source_is_declared() {
    let reading = read(&workflow("edges\n  T -> B on ok\ntool T\n  marker_grep: ok"));
    assert_eq!(reading.summary.edges[0].guard.as_deref(), Some("ctx.tool_marker = ok"));
}

#[test]
fn forks_in_both_forms() {
    let text = "parallel P -> A, \"B c\"\nparallel Q\n  branch: A\n    model: m\n  branch: B\nfan_in J <- A";
    let reading = read(&workflow(text));
    assert_eq!(reading.issues, []);
    let nodes = &reading.summary.nodes;
    assert_eq!(nodes[0].members, ["A", "B c"]);
    assert_eq!(nodes[1].members, ["A", "B"]);
    assert_eq!(nodes[1].branches[0].text(Key::Model), "m");
    assert_eq!(reading.summary.fan_edges().last(), Some(("A", "J")));
}

#[test]
fn maps_and_stylesheets() {
    let text = "manager_loop M\n  steer_context: a=1, b='x:y',\nstylesheet:\n  #M\n    model: a:b";
    let summary = read(&workflow(text)).summary;
    let pairs = summary.nodes[0].fields.map(Key::SteerContext).iter();
    let pairs: Vec<_> = pairs.map(|entry| (&*entry.key, &*entry.value)).collect();
    assert_eq!(pairs, [("a", "1"), ("b", "x:y")]);
    assert_eq!(summary.stylesheet[0].selector, Selector::Id("M".into()));
    assert_eq!(summary.stylesheet[0].properties[0].value, "a:b");
}

#[test]
fn durations() {
    assert_eq!(parse_duration("1h30m"), Some(5_400_000_000_000));
    assert_eq!(parse_duration("-1.5s"), Some(-1_500_000_000));
    assert_eq!(parse_duration(".5µs"), Some(500));
    assert_eq!(parse_duration("0"), Some(0));
    for bad in ["", "5", "s", "1d", "1 s", "1.2.3s", "1m5", "9999999h"] {
        assert_eq!(parse_duration(bad), None, "{bad}");
    }
}

#[test]
fn offsets_in_a_value_lead_back_to_the_source() {
    let text = workflow("agent A\n  label: \"\\\"a\\\" HERE\"\n  prompt:\n    é\n\n      x HERE");
    let text = text.replace('\n', "\r\n");
    let reading = read(&text);
    for key in [Key::Label, Key::Prompt] {
        let at = reading.summary.nodes[0].fields.text(key).find("HERE").unwrap();
        let spans = reading.spans.nodes[0].body.field(key).unwrap();
        assert_eq!(&text[spans.text.range(at..at + 4)], "HERE");
    }
}

#[test]
fn a_broken_line_leaves_its_neighbours_whole() {
    let text =
        "agnt A\n  label a\n  model: m\ntool T\n  command: x\nedges\n  A => T\n  T ->\n  T -> A";
    let summary = read(&workflow(text)).summary;
    assert_eq!(summary.nodes[0].fields.text(Key::Model), "m");
    assert_eq!(summary.nodes[1].fields.text(Key::Command), "x");
    assert_eq!(summary.edges.iter().map(|edge| &*edge.to).collect::<Vec<_>>(), ["T", "A"]);
}
