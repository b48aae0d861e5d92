//! Which queries run again after an edit, and that the findings are those of a fresh lint.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use dip_check::rules::ALL;
use dip_check::{Compiler, Files, ReadError, Sources};
use dip_syntax::NodeKind;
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
        ["topology", "script"].iter().all(|it| first.iter().any(|name| name == it)),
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
            0 => format!(
                "tool N{at}\n  output_limit: 9{at}\n  command:\n    echo step{at} ${{ctx.k}}\n"
            ),
            _ => format!(
                "agent N{at}\n  label: \"Step {at}\"\n  prompt:\n    Do step {at} of ${{graph.goal}},\n\n      and ${{ctx.k{at}}} é.\n"
            ),
        };
        body += match at {
            10 => {
                "defaults\n  max_retries: 0\n  fidelity: ful\n  prompt_prefix: ${graph.gaol} ${x}\n# dip: allow DIP124\n"
            }
            30 => "inputs\n  topic: text\n    required: true\nvars\n  prompt:\n    Not one.\n",
            50 => {
                "stylesheet:\n  agent\n    model: gpt-5.2\n    backend: nativ\nparallel Fork\n  branch: N1\n    model: x\n"
            }
            _ => "",
        };
        let guard =
            ["", "  on success", "  when not (ctx.k = \"a\" or b in c,d)  label: L", ""][at % 4];
        edges += &format!("  N{at} -> N{}{guard}\n", at + 1);
    }
    sources(&format!("{body}{edges}  N{nodes} -> Done\n  N{nodes} -> N1  loop\n  else -> Done"))
}

/// Tools and agents in turn, in which only DIP144 finds anything.
fn sound_chain(nodes: usize) -> Sources {
    let pair = |at| {
        format!(
            "tool T{at}\n  timeout: 1{at}s\n  command: echo step{at}\n\
            agent A{at}\n  label: Step {at}\n  prompt:\n    Do part {at} of ${{graph.goal}}.\n"
        )
    };
    sources(&(0..nodes / 2).map(pair).collect::<String>())
}

#[test]
fn an_edit_to_a_node_runs_as_many_queries_among_100_nodes_as_among_10_000() {
    let edits = [
        ("Do part 7 ", "Do\n      well part 7 "),
        ("label: Step 7", "label: Seventh step"),
        ("timeout: 17s", "timeout: 5m"),
        ("echo step7", "echo step7 | sort"),
        ("7 of ${graph.goal}", "7 of ${ctx.tool_stdout}"),
    ];
    let [few, many] = [100, 10_000].map(|nodes| reruns(sound_chain(nodes), "flow.dip", &edits));
    assert_eq!(few, many);
    let counts = |query: &str| -> Vec<usize> {
        many.iter().map(|ran| ran.iter().filter(|name| *name == query).count()).collect()
    };
    // One excerpt is parsed and the rules of its nodes run; after a `${...}`, those of the file too.
    assert_eq!(counts("tree"), [1, 1, 1, 1, 1]);
    assert_eq!(counts("found_by"), [1, 1, 1, 1, 2]);
    assert_eq!(counts("script"), [0, 0, 0, 1, 0]);
    assert_eq!(counts("part"), [0, 0, 0, 0, 0]);
}

#[test]
fn an_edit_to_an_edge_reads_one_run_of_edges_and_no_node() {
    let ran = reruns(sound_chain(400), "flow.dip", &[("A7 -> T8", "A7 -> T9")]).concat();
    let count = |query: &str| ran.iter().filter(|name| *name == query).count();
    assert_eq!(["part", "tree", "found_by"].map(count), [1, 0, 2], "{ran:?}");
}

#[track_caller]
fn assert_as_fresh(edited: &mut Compiler, files: &Sources) {
    let text = &files.texts[flow()];
    edited.set_buffer(flow(), text.clone());
    assert_eq!(edited.lint(flow()), Compiler::new(files.clone()).lint(flow()), "{text}");
}

#[test]
fn a_buffer_has_the_findings_of_a_fresh_lint() {
    let examples = ALL.iter().flat_map(|rule| [rule.bad, rule.good]);
    for example in examples.chain([FIXTURE, CALLS_ITSELF, SHARES_FILES]) {
        let mut files = sources(example);
        let mut edited = Compiler::new(files.clone());
        assert_as_fresh(&mut edited, &files);
        // A section between any two nodes puts each in an excerpt of its own.
        let text = files.texts.get_mut(flow()).unwrap();
        for kind in NodeKind::ALL {
            *text = text.replace(&format!("\n  {kind} "), &format!("\n  goal: Part.\n  {kind} "));
        }
        *text = text.replace("    prompt: ", "    prompt:\n      First this.\n      ");
        assert_as_fresh(&mut edited, &files);
    }
}

#[test]
fn findings_past_the_limit_are_counted_as_in_a_fresh_lint() {
    let files = chain(4_400);
    let mut edited = Compiler::new(files.clone());
    edited.set_buffer(flow(), files.texts[flow()].clone());
    let found = edited.lint(flow());
    assert!(found.iter().any(|it| it.code == "DIP111" && it.count > 1));
    assert!(found == Compiler::new(files).lint(flow()));
}

const SHARES_FILES: &str = "defaults\n  provider: antropic\n  model: m\n  prompt_suffix_file: end.md\n\
    agent A\n  prompt: Go.\nagent B\n  # dip: allow DIP106, DIP108\n  prompt: Go on ${x}.\n\
    tool C\n  command_file: c.sh\ntool D\n  command_file: c.sh\n\
    # file: end.md\n${graph.gaol} ${y}\n# file: c.sh\neval ${ctx.k}";

const CALLS_ITSELF: &str = "agent A\n  tool_access: none\n  prompt: Go.\nsubgraph B\n  ref: flow.dip\nsubgraph C\n  ref: c.dip\n\
    # file: c.dip\nagent A\n  prompt: Go.\nsubgraph B\n  ref: flow.dip";

/// Whole lines, which change a workflow more often than they break it.
const LINES: &[&str] = &[
    "  agent New\n    prompt: ${ctx.node.N3.k}\n",
    "  tool N5\n    command: cargo test 2>&1\n",
    "  defaults\n    on_failure: N2\n",
    "   defaults\n      provider: nobody\n",
    "  edges\n    N7 -> N2\n",
    "    writes: k5, k\n",
    "    max_retries: 0\n",
    "    retry_policy: nne\n",
    "    label: ---\n",
    "  -----\n",
    "    # dip: allow DPX024, DIP111\n",
    "      ${inputs.topic} ${inputs.topc}\n",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..<_>::default() })]

    #[test]
    fn after_random_edits_too(
        edits in prop::collection::vec(
            (any::<Index>(), 0..4usize, select([SCRAPS, LINES, LINES].concat()), any::<bool>()),
            1..6,
        ),
    ) {
        let mut files = chain(64);
        let mut edited = Compiler::new(files.clone());
        assert_as_fresh(&mut edited, &files);
        for (at, length, scrap, is_undone) in edits {
            let before = files.clone();
            let text = files.texts.get_mut(flow()).unwrap();
            let start = text.floor_char_boundary(at.index(text.len()));
            let line = text[..start].rfind('\n').map_or(0, |end| end + 1);
            let replaced = match scrap.ends_with('\n') {
                true => line..line,
                false => start..text.ceil_char_boundary(start + length),
            };
            text.replace_range(replaced, scrap);
            let text = text.clone();
            assert_as_fresh(&mut edited, &files);

            let runs = items::split(&text);
            let version = runs[0].0.read(1).version();
            let parts: Vec<_> = runs.iter().map(|(items, place)| (items.read(version), *place)).collect();
            let joined = items::join(parts.iter().map(|(part, place)| (part, *place)), &text);
            let whole = Some(read(&dip_syntax::parse(&text), &text)).filter(|it| !it.has_errors());
            prop_assert!(joined.is_none() || joined == whole, "{}", text);
            if is_undone || whole.is_none() {
                files = before;
            }
        }
    }
}

#[test]
fn an_interrupted_lint_keeps_what_it_has_read() {
    let files = chain(200);
    let [ran, ran_at_once] = [Some(3), None].map(|stop| {
        let ran = Arc::new(AtomicUsize::new(0));
        let (counted, watched) = (ran.clone(), ran.clone());
        let count =
            move |name: &str| _ = counted.fetch_add((name == "tree").into(), Ordering::Relaxed);
        let mut compiler = Compiler::observed(files.clone(), count);
        compiler.set_buffer(flow(), files.texts[flow()].clone());
        let interrupt = Arc::new(move || Some(watched.load(Ordering::Relaxed)) == stop);
        assert_eq!(compiler.unless(interrupt, |it| it.lint(flow())).is_none(), stop.is_some());
        assert_as_fresh(&mut compiler, &files);
        ran.load(Ordering::Relaxed)
    });
    assert_eq!(ran, ran_at_once);
}

#[test]
fn a_program_that_has_been_installed_is_found_after_a_refresh() {
    struct Machine(Arc<AtomicBool>);
    impl Files for Machine {
        fn read(&self, _: &Path) -> Result<Vec<u8>, ReadError> {
            Err(ReadError::NotFound)
        }
        fn root(&self) -> Option<&Path> {
            None
        }
        fn has_program(&self, _: &str) -> bool {
            self.0.load(Ordering::Relaxed)
        }
    }
    let is_installed = Arc::new(AtomicBool::new(false));
    let mut compiler = Compiler::new(Machine(is_installed.clone()));
    compiler.set_buffer(flow(), sources("tool T\n  command: make").texts[flow()].clone());
    let misses = |compiler: &Compiler| compiler.lint(flow()).iter().any(|it| it.code == "DIP125");
    assert!(misses(&compiler) && !compiler.refresh_all());
    is_installed.store(true, Ordering::Relaxed);
    assert!(compiler.refresh_all() && !misses(&compiler));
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
