//! The language reference is held to the compiler.

use dip_sandbox::sandbox;
use dip_syntax::NodeKind;
use dip_syntax::fields::{self, Key, Scope};

const REFERENCE: &str = include_str!("../../docs/language.md");

#[test]
fn spec_prints_it() {
    assert_eq!(sandbox!().dip(&["spec"]).exits(0).stdout, REFERENCE);
}

/// A fence may name its file, as in "```dip worker.dip", for other examples to call.
#[test]
fn every_example_is_spotless() {
    let sandbox = sandbox!();
    // The page says that its examples leave failure routes out.
    sandbox.write("dip.toml", "rules.DIP144 = \"allow\"");
    let examples: Vec<_> = REFERENCE.split("\n```dip").skip(1).collect();
    assert!(examples.len() >= 10);
    for (index, example) in examples.into_iter().enumerate() {
        let (name, rest) = example.split_once('\n').unwrap();
        let name = if name.is_empty() { format!("{index}.dip") } else { name.trim().to_owned() };
        sandbox.write(&name, rest.split_once("```").unwrap().0);
    }
    super::assert_spotless(&sandbox);
}

#[test]
fn the_sample_values_read_as_shown() {
    let table = REFERENCE.split_once("| Written | Value | Why |\n|---|---|---|\n").unwrap().1;
    for row in table.lines().take_while(|line| !line.is_empty()) {
        let cells: Vec<_> = row.split('`').collect();
        let text = format!("workflow W\n  goal: {}\n", cells[1]);
        let reading = dip_syntax::summary::read(&dip_syntax::parse(&text), &text);
        assert_eq!(reading.summary.header.text(Key::Goal), cells[3]);
    }
}

#[test]
fn every_field_has_its_row() {
    let others = [Scope::Workflow, Scope::Input, Scope::Defaults, Scope::Branch, Scope::Edge];
    // The one field of `parallel` and `fan_in` has a table of its own.
    let kinds =
        NodeKind::ALL.into_iter().filter(|it| !matches!(it, NodeKind::Parallel | NodeKind::FanIn));
    for field in kinds.map(Scope::Node).chain(others).flat_map(fields::of) {
        let is_its_row = |row: &str| {
            row.starts_with(&format!("| `{}` |", field.name))
                && row.ends_with(&format!("| {} |", field.doc))
                && field.words.iter().all(|word| row.contains(&format!("`{word}`")))
        };
        assert!(REFERENCE.lines().any(is_its_row), "docs/language.md has no row for {field:?}");
    }
}
