//! Which queries run again after an edit.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex};

use dip_check::Compiler;

use crate::{flow, sources};

const FIXTURE: &str = "
parallel Split -> Left, Right
fan_in Join <- Left, Right
agent Left
  writes: notes
  prompt: Look left.
agent Right
  writes: notes
  prompt: Look right.
agent Sum
  reads: notes
  prompt: Sum up ${ctx.notes}
tool Test
  command: echo ok
subgraph Call
  ref: child.dip
edges
  Test -> Split
  Join -> Sum
  Sum -> Call
  Call -> Done
# file: child.dip
agent Inner
  prompt: Work inside.";

const GRAPH_ANALYSES: [&str; 4] = ["topology", "order", "comes_before", "routes"];

/// The queries that linting the entry runs again once `old` has become `new` in `path`.
fn rerun(path: &str, old: &str, new: &str) -> BTreeSet<String> {
    let ran = Arc::new(Mutex::new(BTreeSet::new()));
    let log = ran.clone();
    let files = sources(FIXTURE);
    let edited = files.texts[Path::new(path)].replace(old, new);
    let mut compiler =
        Compiler::observed(files, move |name| _ = log.lock().unwrap().insert(name.to_owned()));
    compiler.lint(flow());
    let first = std::mem::take(&mut *ran.lock().unwrap());
    assert!(
        GRAPH_ANALYSES.iter().chain(&["script", "lint"]).all(|it| first.contains(*it)),
        "{first:?}"
    );
    compiler.set_buffer(Path::new(path), edited);
    compiler.lint(flow());
    ran.lock().unwrap().clone()
}

#[test]
fn rewording_a_prompt_reruns_no_graph_analysis_and_parses_no_command() {
    let ran =
        rerun("flow.dip", "prompt: Look left.", "prompt:\n      Look left,\n      and again.");
    assert!(ran.contains("lint"));
    assert!(!GRAPH_ANALYSES.iter().chain(&["script"]).any(|it| ran.contains(*it)), "{ran:?}");
}

#[test]
fn moving_an_edge_reruns_them() {
    let ran = rerun("flow.dip", "Sum -> Call", "Sum -> Done");
    assert!(GRAPH_ANALYSES.iter().all(|it| ran.contains(*it)), "{ran:?}");
}

#[test]
fn rewording_a_child_does_not_lint_its_caller_again() {
    let ran = rerun("child.dip", "Work inside.", "Work well inside.");
    assert!(ran.contains("tree") && !ran.contains("lint"), "{ran:?}");
    assert!(
        rerun("child.dip", "prompt: Work", "tool_access: none\n    prompt: Work").contains("lint")
    );
}
