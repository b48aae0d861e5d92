//! Whatever is done to a workflow, the compiler answers.

use dip_check::Compiler;
use dip_check::rules::ALL;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::{flow, sources};

pub const SCRAPS: &[&str] = &[
    "",
    "\n",
    "\r\n",
    " ",
    "\t",
    "\"",
    "'",
    "#",
    ":",
    ",",
    "(",
    ")",
    "é",
    "完",
    "${",
    "}",
    "\\",
    " -> ",
    " loop",
    " when ",
    " not ",
    " on ",
    " in a,b",
    "-1",
    "${ctx.node.",
    "  # dip: allow DIP144\n",
    "\u{feff}",
    "\0",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn spans_are_sound_and_fixes_break_nothing(
        example in select(ALL.iter().flat_map(|rule| [rule.bad, rule.good]).collect::<Vec<_>>()),
        edits in prop::collection::vec((any::<Index>(), 0..4usize, select(SCRAPS)), 1..4),
    ) {
        let mut files = sources(example);
        let text = files.texts.get_mut(flow()).unwrap();
        for (at, length, scrap) in edits {
            let start = text.floor_char_boundary(at.index(text.len()));
            text.replace_range(start..text.ceil_char_boundary(start + length), scrap);
        }
        let mut compiler = Compiler::new(files);
        for diagnostic in compiler.lint(flow()) {
            let text = &diagnostic.span.source.text;
            let edits = diagnostic.fixes.iter().flat_map(|fix| &fix.edits).map(|edit| edit.range);
            for range in edits.chain([diagnostic.span.range]) {
                prop_assert!(text.get(std::ops::Range::<usize>::from(range)).is_some(), "{diagnostic}");
            }
        }
        match compiler.compile(flow()) {
            Err(rejected) => prop_assert!(rejected.errors().count() > 0),
            Ok(compiled) => {
                dip_ir::Graph::new(&compiled.program.workflow);
                compiler.fix(flow(), false);
                prop_assert!(compiler.compile(flow()).is_ok());
            }
        }
        let was_readable = compiler.document(flow()).unwrap().is_readable();
        compiler.fix(flow(), true);
        prop_assert!(compiler.document(flow()).unwrap().is_readable() >= was_readable);
        prop_assert_eq!(compiler.fix(flow(), true).count, 0);
    }
}
