//! Allow comments, and the levels of `dip.toml`.

use dip_check::{Compiler, Severity};

use crate::{completed, flow, lint, marked, sources};

const TWO_TOOLS: &str = "tool A\n  command: true\ntool B\n  command: true";

#[test]
fn a_comment_covers_the_node_that_it_stands_above_or_on() {
    assert_eq!(marked("DIP111", TWO_TOOLS), ["A", "B"]);
    for commented in
        ["# dip: allow DIP111\ntool B", "tool B  # dip: allow DIP104, no-timeout -- quick"]
    {
        assert_eq!(marked("DIP111", &TWO_TOOLS.replace("tool B", commented)), ["A"]);
    }
}

#[test]
fn a_comment_covers_one_edge_or_one_field_with_its_block() {
    let edges = "edges\n  A -> B  weight: 1  # dip: allow DIP151\n  B -> C  weight: 2\n  \
        # dip: allow DIP151\n  C -> Done  weight: 3";
    assert_eq!(marked("DIP151", edges), ["weight: 2"]);
    let field =
        "agent A\n  # dip: allow DIP106\n  prompt:\n    One\n    ${a}\nagent B\n  prompt: ${b}";
    assert_eq!(marked("DIP106", field), ["${b}"]);
}

#[test]
fn a_comment_before_the_workflow_covers_the_file() {
    for version in ["", "dip 2\n"] {
        let file = format!("# dip: allow DIP111\n\n{version}{}", completed(TWO_TOOLS));
        assert_eq!(lint(&file), []);
    }
}

#[test]
fn a_comment_on_a_directive_covers_the_included_file() {
    let fixture = "agent A\n  prompt_file: a.md  # dip: allow DIP106\n# file: a.md\n${a}";
    assert!(marked("DIP106", fixture).is_empty());
    assert!(marked("DPX099", fixture).is_empty());
}

#[test]
fn what_stops_a_run_cannot_be_allowed() {
    let cycle = "edges\n  A -> Done  on success\n  A -> A  # dip: allow DIP005";
    assert_eq!(marked("DIP005", cycle), ["A -> A"]);
    assert_eq!(marked("DPX099", cycle), ["DIP005"]);
    let misplaced = "edges\n  A -> Done  override: true  # dip: allow DPX003";
    assert!(marked("DPX003", misplaced).is_empty());
    assert!(sources(misplaced).compile().is_err());
}

#[test]
fn an_unused_comment_is_deleted_and_its_line_end_kept() {
    let clean = completed("tool A\n  timeout: 1s\n  command: true").replace('\n', "\r\n");
    let commented = clean.replace("tool A", "tool A  # dip: allow DIP111");
    let mut compiler = Compiler::new(sources(""));
    compiler.set_buffer(flow(), format!("# dip: allow DIP104\r\n{commented}"));
    assert_eq!(compiler.fix(flow(), false).text, clean);
    assert_eq!(marked("DPX099", "# dip: allow DIP999\nconditional A\n  label: A"), ["DIP999"]);
}

#[test]
fn levels_change_lint_and_never_what_a_run_accepts() {
    let fixture = "agent A\n  fidelity: most\n  prompt: Go.\n\
        # file: dip.toml\n[rules]\nDIP114 = \"error\"\nno-failure-route = \"allow\"";
    let found: Vec<_> = lint(fixture).iter().map(|it| (it.code, it.severity)).collect();
    assert_eq!(found, [("DIP114", Severity::Error)]);
    assert_eq!(sources(fixture).compile().unwrap().warnings[0].severity, Severity::Warning);
}

#[test]
fn a_fault_in_the_settings_is_reported_at_its_place() {
    let faults = [
        ("version = 2\nnovelty = true", "2"),
        ("exclud = []", "exclud"),
        ("exclude = [\"a[\"]", "\"a[\""),
        ("[rules]\nDIP999 = \"allow\"", "DIP999"),
        ("[rules]\nDIP003 = \"warning\"", "DIP003"),
        ("[rules]\nDIP111 = \"off\"", "\"off\""),
    ];
    for (settings, place) in faults {
        assert_eq!(
            marked("DIP000", &format!("{TWO_TOOLS}\n# file: dip.toml\n{settings}")),
            [place]
        );
    }
}
