//! Any text can be linted. One that compiles keeps its IR when formatted, and can be fixed, drawn and simulated.

use std::path::Path;

use dip_check::{Compiler, Sources, compile_texts};
use dip_convert::picture;
use dip_engine::Plan;
use dip_ir::Workflow;
use dip_simulator::Simulation;

use crate::assert_within;

const NAME: &str = "flow.dip";

pub fn check(text: &str) {
    let (path, mut compiler) = (Path::new(NAME), Compiler::new(Sources::of(&[(NAME, text)])));
    for diagnostic in compiler.lint(path) {
        let edits = diagnostic.fixes.iter().flat_map(|fix| &fix.edits).map(|edit| edit.range);
        let source = &diagnostic.span.source.text;
        edits.chain([diagnostic.span.range]).for_each(|range| assert_within(source, range));
    }
    let compiled = match compiler.compile(path) {
        Ok(compiled) => compiled,
        Err(rejected) => return assert!(rejected.errors().count() > 0),
    };
    let workflow = &compiled.program.workflow;

    if let Ok(formatted) = dip_syntax::format(text) {
        let again = compile_texts(&[(NAME, &formatted)]).expect("formatted, it still compiles");
        assert_eq!(unspelt(&again.program.workflow), unspelt(workflow), "{formatted}");
    }
    let fixed = compiler.fix(path, false).text;
    assert!(compiler.compile(path).is_ok(), "{fixed}");

    let pictures = [picture::svg(workflow, None), picture::terminal(workflow, None)];
    assert!(!pictures[0].contains('\0') && !pictures[1].contains('\u{7}'), "{pictures:?}");

    // A workflow may rightly ask for millions of laps.
    if !text.as_bytes().windows(3).any(|digits| digits.iter().all(u8::is_ascii_digit)) {
        Simulation::new(&Plan::new(compiled.program), compiled.settings.catalog()).run();
    }
}

/// Without the spelling of its conditions.
fn unspelt(workflow: &Workflow) -> Workflow {
    let mut workflow = workflow.clone();
    let guards = workflow.edges.iter_mut().filter_map(|edge| edge.guard.as_mut());
    guards.for_each(|guard| guard.text = "".into());
    workflow
}
