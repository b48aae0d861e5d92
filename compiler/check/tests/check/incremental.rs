//! Which queries run again after an edit, and that the findings are those of a fresh lint.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use dip_check::rules::ALL;
use dip_check::{Compiler, Sources};
use dip_syntax::summary::{items, read};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::any_text::SCRAPS;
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

/// For each edit in turn, from an old text to a new one in the buffer of `path`, the queries that
/// linting runs again.
fn reruns(files: Sources, path: &str, edits: &[(&str, &str)]) -> Vec<Vec<String>> {
    let ran = Arc::new(Mutex::new(Vec::new()));
    let (log, mut text) = (ran.clone(), files.texts[Path::new(path)].clone());
    let mut compiler =
        Compiler::observed(files, move |name| log.lock().unwrap().push(name.to_owned()));
    let mut edit = |&(old, new): &(&str, &str)| {
        assert!(text.contains(old), "{old}");
        text = text.replacen(old, new, 1);
        compiler.set_buffer(Path::new(path), text.clone());
        compiler.lint(flow());
        std::mem::take(&mut *ran.lock().unwrap())
    };
    let first = edit(&("", ""));
    assert!(
        ["topology", "script", "lint"].iter().all(|it| first.iter().any(|name| name == it)),
        "{first:?}"
    );
    edits.iter().map(edit).collect()
}

fn rerun(path: &str, old: &str, new: &str) -> BTreeSet<String> {
    reruns(sources(FIXTURE), path, &[(old, new)]).concat().into_iter().collect()
}

/// A chain of agents and tools, with one of each kind of item among them.
fn chain(nodes: usize) -> Sources {
    let (mut body, mut edges) = (String::new(), "edges\n".to_owned());
    for at in 0..nodes {
        body += &match at % 4 {
            0 => format!("tool N{at}\n  command:\n    echo step{at}\n"),
            _ => format!(
                "agent N{at}\n  prompt:\n    Do step {at} of ${{graph.goal}},\n\n      and ${{ctx.k{at}}} é.\n"
            ),
        };
        body += match at {
            10 => "defaults\n  max_retries: 0\n# dip: allow DIP111\n",
            30 => "inputs\n  topic: text\n    required: true\nvars\n  prompt:\n    Not one.\n",
            50 => {
                "stylesheet:\n  agent\n    model: gpt-5.2\nparallel Fork\n  branch: N1\n    model: x\n"
            }
            _ => "",
        };
        let guard =
            ["", "  on success", "  when not (ctx.k = \"a\" or b in c,d)  label: L", ""][at % 4];
        edges += &format!("  N{at} -> N{}{guard}\n", at + 1);
    }
    sources(&format!("{body}{edges}  N{nodes} -> Done\n  N{nodes} -> N1  loop\n  else -> Done"))
}

#[test]
fn an_edit_runs_as_many_queries_among_100_nodes_as_among_10_000() {
    let edits =
        [("Do step 61 ", "Do\n      well step 61 "), ("${ctx.k61}", "${ctx.k61} ${graph.goal}")];
    let [few, many] = [100, 10_000].map(|nodes| reruns(chain(nodes), "flow.dip", &edits));
    assert_eq!(few, many);
    assert!(few[0].is_empty(), "{few:?}");
    assert_eq!(few[1].iter().filter(|name| *name == "part").count(), 1);
}

#[test]
fn a_buffer_has_the_findings_of_a_fresh_lint() {
    let examples = ALL.iter().flat_map(|rule| [rule.bad, rule.good]).chain([FIXTURE, CALLS_ITSELF]);
    for example in examples {
        let mut files = sources(example);
        let text = files.texts.get_mut(flow()).unwrap();
        // Only a prompt that is a block is abridged.
        *text = text.replace("    prompt: ", "    prompt:\n      First this.\n      ");
        let text = text.clone();
        let mut edited = Compiler::new(files.clone());
        edited.set_buffer(flow(), text.clone());
        assert_eq!(edited.lint(flow()), Compiler::new(files).lint(flow()), "{text}");
    }
}

const CALLS_ITSELF: &str = "agent A\n  tool_access: none\n  prompt: Go.\nsubgraph B\n  ref: flow.dip\nsubgraph C\n  ref: c.dip\n\
    # file: c.dip\nagent A\n  prompt: Go.\nsubgraph B\n  ref: flow.dip";

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..<_>::default() })]

    #[test]
    fn after_random_edits_too(
        edits in prop::collection::vec((any::<Index>(), any::<bool>(), 0..4usize, select(SCRAPS)), 1..3),
    ) {
        let mut files = chain(64);
        let mut edited = Compiler::new(files.clone());
        for (at, is_at_line_start, length, scrap) in edits {
            let text = files.texts.get_mut(flow()).unwrap();
            let mut start = text.floor_char_boundary(at.index(text.len()));
            if is_at_line_start {
                start = text[..start].rfind('\n').map_or(0, |end| end + 1);
            }
            text.replace_range(start..text.ceil_char_boundary(start + length), scrap);
            let text = text.clone();
            edited.set_buffer(flow(), text.clone());
            prop_assert_eq!(edited.lint(flow()), Compiler::new(files.clone()).lint(flow()), "{}", text);

            let runs = items::split(&text);
            let version = runs[0].0.read(1).version();
            let parts: Vec<_> = runs.iter().map(|(items, place)| (items.read(version), *place)).collect();
            let joined = items::join(parts.iter().map(|(part, place)| (part, *place)), &text);
            let whole = Some(read(&dip_syntax::parse(&text), &text)).filter(|it| !it.has_errors());
            prop_assert_eq!(joined, whole, "{}", text);
        }
    }
}

#[test]
fn an_interrupted_lint_keeps_what_it_has_read() {
    let (files, ran) = (chain(200), Arc::new(AtomicUsize::new(0)));
    let (text, counted, watched) = (files.texts[flow()].clone(), ran.clone(), ran.clone());
    let count = move |name: &str| _ = counted.fetch_add((name == "part").into(), Ordering::Relaxed);
    let mut compiler = Compiler::observed(files.clone(), count);
    compiler.set_buffer(flow(), text.clone());
    assert_eq!(
        compiler.lint_unless(flow(), Arc::new(move || watched.load(Ordering::Relaxed) == 3)),
        None
    );
    assert_eq!(
        compiler.lint_unless(flow(), Arc::new(|| false)),
        Some(Compiler::new(files).lint(flow()))
    );
    assert_eq!(ran.load(Ordering::Relaxed), items::split(&dip_syntax::abridge(&text).0).len());
}

#[test]
fn changing_a_prompts_placeholders_reruns_no_graph_analysis_and_parses_no_command() {
    let ran = rerun("flow.dip", "prompt: Look left.", "prompt:\n      Look at ${graph.goal}.");
    assert!(ran.contains("lint"));
    assert!(
        !GRAPH_ANALYSES.iter().chain(&["script", "tree"]).any(|it| ran.contains(*it)),
        "{ran:?}"
    );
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
