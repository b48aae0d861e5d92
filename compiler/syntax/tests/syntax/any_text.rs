//! What holds for every input, however broken.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "workflow W", "dip 2", "agent A", "tool T", "parallel P", "fan_in J", "manager_loop M", "edges",
    "inputs", "vars", "defaults", "else", "branch: A", "prompt:", "params:", "stylesheet:",
    "steer_context:", "timeout:", "reads:", "label:", "A -> B", "when", "on", "loop", "->", "<-",
    "\n", "\n  ", "\n    ", "\n      ", "\n\t", "\r\n  ", "\r", " ", " ", ":", ",", "=", "\"", "'",
    "\\", "#", "[", "(", "-", "é", "完", "\u{a0}", "\u{feff}", "1.5s", "x",
];

fn near_dippin() -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..60).prop_map(|pieces| pieces.concat())
}

fn any_text() -> impl Strategy<Value = String> {
    let in_a_node = near_dippin().prop_map(|text| format!("workflow W\n  agent A\n    {text}"));
    let in_edges = near_dippin().prop_map(|text| format!("workflow W\n  edges\n    A -> B {text}"));
    prop_oneof![any::<String>(), near_dippin(), in_a_node, in_edges]
}

/// Scraps at the ends of lines that often accept them, so that many of these files are valid.
fn odd_lines() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    const PLACES: &[&str] = &[
        "goal:", "goal:\n   ", "requires:", "start:", "agent A\n  prompt:", "agent A\n  reads:", "agent ",
        "agent A\n  params:\n   b:", "agent A\n  params:\n   ", "manager_loop M\n  steer_context:a=",
        "stylesheet:\n  *\n   b:", "vars\n  v", "inputs\n  i:", "parallel P\n  branch:", "parallel P -> A",
        "edges\n  A -> B when ", "edges\n  A -> B label:", "edges\n  else -> B ", "edges\n  A -> ", "#",
    ];
    let line = (select(PLACES), prop::collection::vec(select(PIECES), 0..5));
    let line = line.prop_map(|(place, scraps)| format!(" {place}{}\n", scraps.concat()));
    prop::collection::vec(line, 1..3).prop_map(|lines| format!("workflow W\n{}", lines.concat()))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn printing_the_tree_returns_the_source(text in any_text()) {
        prop_assert_eq!(dip_syntax::parse(&text).syntax().to_string(), text);
    }

    #[test]
    fn every_issue_points_at_whole_characters(text in any_text()) {
        for issue in super::read(&text).issues {
            let edits = issue.replacement.iter().chain(&issue.related).map(|(range, _)| *range);
            for range in edits.chain([issue.range]) {
                prop_assert!(text.get(std::ops::Range::from(range)).is_some(), "{issue:?}");
            }
        }
    }

    #[test]
    fn whatever_can_be_formatted_keeps_its_meaning_and_settles(text in prop_oneof![any_text(), odd_lines()]) {
        if let Ok(formatted) = dip_syntax::format(&text) {
            let after = super::read(&formatted);
            prop_assert!(!after.has_errors(), "{formatted:?}");
            prop_assert_eq!(after.summary.sorted(), super::read(&text).summary.sorted());
            prop_assert_eq!(dip_syntax::format(&formatted), Ok(formatted));
        }
    }

    #[test]
    fn a_quoted_value_reads_back(value in "[^\r\n]*") {
        let text = super::workflow(&format!("goal: {}", dip_syntax::value::quote(&value)));
        let header = super::read(&text).summary.header;
        prop_assert_eq!(header.text(dip_syntax::fields::Key::Goal), value);
    }
}

#[test]
fn deep_indentation_does_not_deepen_the_tree() {
    let text: String = (0..3000).map(|depth| format!("{}agent A\n", " ".repeat(depth))).collect();
    let tree = dip_syntax::parse(&text).syntax();
    assert_eq!(tree.descendants().map(|node| node.ancestors().count()).max(), Some(4));
}
