//! From files to a program.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use dip_check::{Compiler, Disk, Sources, compile};
use dip_ir::{Action, Agent, Child, Effort, JoinPolicy, ModelSource, Node, Program, Template};

use crate::{completed, marked, sources};

fn program(fixture: &str) -> Arc<Program> {
    sources(fixture).compile().unwrap().program
}

fn node<'p>(program: &'p Program, name: &str) -> &'p Node {
    program.workflow.nodes.iter().find(|node| &*node.name == name).unwrap()
}

fn agent<'p>(program: &'p Program, name: &str) -> &'p Agent {
    node(program, name).prompted_agent().unwrap()
}

fn text(template: &Option<Template>) -> &str {
    template.as_ref().map_or("", Template::text)
}

/// Why the first call that does not resolve does not.
fn unresolved(program: &Program) -> Option<&str> {
    program.children.values().find_map(|child| match child {
        Child::Resolved(child) => unresolved(child),
        Child::Unresolved { reason } => Some(reason),
    })
}

#[test]
fn a_setting_comes_from_the_field_then_params_then_the_stylesheet_then_defaults() {
    let program = program(
        "
defaults
  model: default
  max_retries: 4
agent Own
  model: own
  max_retries: 0
  params:
    model: param
  prompt: Go.
agent Param
  class: deep
  params:
    model: param
    max_turns: 7
  prompt: Go.
agent Id
  class: deep
  prompt: Go.
agent Class
  class: deep, wide
  prompt: Go.
agent Plain
  prompt: Go.
tool Test
  command: true
stylesheet:
  #Id
    model: id
  .wide
    llm_model: wide
  .deep
    model: deep
    reasoning_effort: high
  *
    reasoning_effort: low
  tool
    timeout: 2m",
    );
    let models =
        ["Own", "Param", "Id", "Class", "Plain"].map(|id| text(&agent(&program, id).model));
    assert_eq!(models, ["own", "param", "id", "deep", "default"]);
    assert_eq!(agent(&program, "Id").model_source, ModelSource::Node);
    assert_eq!(agent(&program, "Plain").model_source, ModelSource::Defaults);
    assert_eq!(agent(&program, "Param").max_turns, Some(7));
    let efforts = ["Id", "Plain"].map(|id| agent(&program, id).reasoning_effort);
    assert_eq!(efforts, [Some(Effort::High), Some(Effort::Low)]);
    assert_eq!(["Own", "Plain"].map(|id| node(&program, id).retry.limit()), [0, 4]);
    let Action::Tool(tool) = &node(&program, "Test").action else { panic!("not a tool") };
    assert_eq!(tool.timeout, Some(Duration::from_secs(120)));
}

#[test]
fn a_prompt_is_prefix_body_include_and_suffix() {
    let program = program(
        "
defaults
  prompt_prefix: Before
  prompt_suffix_file: after.md
  system_prompt_file: system.md
agent Whole
  prompt: Body
  prompt_include: parts/../more.md
agent Bare
  system_prompt: Own
  prompt_file: more.md
  prompt_prefix: none
  prompt_suffix: none
agent Empty
  label: Empty
# file: after.md
After
# file: system.md
System
# file: more.md
One\r\nTwo",
    );
    assert_eq!(text(&agent(&program, "Whole").prompt), "Before\n\nBody\n\nOne\nTwo\n\nAfter");
    assert_eq!(text(&agent(&program, "Bare").prompt), "One\nTwo");
    assert_eq!(
        ["Whole", "Bare"].map(|id| text(&agent(&program, id).system_prompt)),
        ["System", "Own"]
    );
    assert!(node(&program, "Empty").prompted_agent().is_none());
}

#[test]
fn a_fork_keeps_its_branches_and_its_policy() {
    let program = program(
        "
parallel Vote
  branch: Quick
    model: small
    tool_access: none
  branch: Careful
  params:
    fan_in_policy: quorum
    quorum: 2
    isolation: worktree
fan_in Count <- Careful, Quick
edges
  Ask -> Vote
  Count -> Done",
    );
    let Action::Parallel(fork) = &node(&program, "Vote").action else { panic!("not a fork") };
    let branches = fork.branches.iter().map(|it| {
        (
            &*program.workflow[it.target].name,
            text(&it.model),
            it.tool_access == dip_ir::ToolAccess::None,
        )
    });
    assert_eq!(branches.collect::<Vec<_>>(), [("Quick", "small", true), ("Careful", "", false)]);
    assert_eq!((fork.policy(), fork.has_worktrees()), (Some(JoinPolicy::Quorum(2)), true));
}

#[test]
fn load_errors_stop_a_run_and_lint_errors_do_not() {
    let codes = |fixture| {
        sources(fixture)
            .compile()
            .map(drop)
            .map_err(|it| it.errors().map(|it| it.code).collect::<Vec<_>>())
    };
    assert_eq!(codes("agent A\n  backend: codex\n  prompt: Go."), Err(vec!["DPX006"]));
    assert_eq!(codes("manager_loop A\n  stop_condition: done"), Err(vec!["DPX006"]));
    assert_eq!(codes("agent A\n  prompt: ${inputs.missing}"), Ok(()));
    assert_eq!(
        codes("agent A\n  fallback_target: B\n  prompt: Go.\nedges\n  A -> Done\n  B -> Done"),
        Ok(())
    );
}

#[test]
fn a_child_is_found_beside_its_caller_and_then_from_the_root() {
    let program = program(
        "subgraph A\n  ref: lib/a\n# file: lib/a.dip\nsubgraph B\n  ref: b.dip\nsubgraph C\n  ref: lib/c.dip\n\
        # file: lib/b.dip\n\n# file: b.dip\n\n# file: lib/c.dip\n",
    );
    let paths: Vec<_> = program.with_descendants().iter().map(|it| it.path.clone()).collect();
    assert_eq!(paths, ["flow.dip", "lib/a.dip", "lib/b.dip", "lib/c.dip"]);
}

#[test]
fn a_child_that_cannot_be_loaded_says_why() {
    let reason = |child: &str| {
        unresolved(&program(&format!("subgraph A\n  ref: a.dip{child}"))).unwrap().to_owned()
    };
    assert_eq!(reason(""), "`a.dip` does not exist");
    assert_eq!(
        reason("\n# file: a.dip\nsubgraph B\n  ref: flow.dip"),
        "`flow.dip` is part of a cycle of calls"
    );
    assert_eq!(
        reason("\n# file: a.dip\nworkflow A\n  start: B\n  conditional B\n    label: B"),
        "`a.dip` does not compile: a.dip:1:10: error[DIP002]: the workflow has no `exit`"
    );
}

#[test]
fn children_nest_at_most_64_deep_in_whatever_order_they_are_met() {
    let chain = |depth: usize, first_call: usize| {
        let calls =
            (1..depth).map(|n| format!("\n# file: {n}.dip\nsubgraph Next\n  ref: {}.dip", n + 1));
        let entry = format!("subgraph Early\n  ref: {first_call}.dip\nsubgraph Next\n  ref: 1.dip");
        format!("{entry}{}\n# file: {depth}.dip\n", calls.collect::<String>())
    };
    assert_eq!(unresolved(&program(&chain(64, 1))), None);
    assert!(marked("DPX007", &chain(64, 1)).is_empty());
    for too_deep in [chain(65, 1), chain(65, 30)] {
        assert!(unresolved(&program(&too_deep)).unwrap().contains("limit of 64"));
    }
    assert!(!marked("DPX007", &chain(65, 1)).is_empty());
}

#[test]
fn the_stored_sources_give_the_same_program_once_the_files_are_gone() {
    let directory = tempfile::tempdir().unwrap();
    let fixture = "agent A\n  prompt_file: a.md\nsubgraph B\n  ref: b\n# file: a.md\nGo.\n\
        # file: b.dip\n\n# file: dip.toml\n[[models]]\nprovider = \"p\"\nid = \"m\"\n# file: other.md\n";
    for (name, text) in sources(fixture).texts {
        fs::write(directory.path().join(name), text).unwrap();
    }
    let first = compile(Disk::default(), directory.path().join("flow.dip")).unwrap();
    directory.close().unwrap();
    assert_eq!(first.sources.texts.len(), 4);
    let stored: Sources =
        serde_json::from_str(&serde_json::to_string(&first.sources).unwrap()).unwrap();
    let again = stored.compile().unwrap();
    assert_eq!(again.program, first.program);
    assert!(again.settings.catalog().find("p", "m").is_some());
}

#[test]
fn an_included_file_stays_inside_the_workflows_directory() {
    let root = tempfile::tempdir().unwrap();
    let inside = root.path().join("flows");
    fs::create_dir(&inside).unwrap();
    fs::write(root.path().join("outside.md"), "text").unwrap();
    fs::write(inside.join("large.md"), vec![b'x'; (4 << 20) + 1]).unwrap();
    fs::write(inside.join("latin.md"), b"one\ncaf\xe9").unwrap();
    std::os::unix::fs::symlink("../outside.md", inside.join("link.md")).unwrap();
    std::os::unix::fs::symlink("..", inside.join("up")).unwrap();
    let cases = [
        ("/outside.md", "is an absolute path"),
        ("../outside.md", "is outside the workflow's directory"),
        ("up/outside.md", "is outside the workflow's directory"),
        ("link.md", "is a symbolic link"),
        ("missing.md", "does not exist"),
        ("../flows/missing/a.md", "does not exist"),
        ("large.md", "is larger than the limit of 4 MiB"),
        ("latin.md", "is not UTF-8 text: line 2"),
    ];
    for (written, reason) in cases {
        let (mut compiler, path) = (Compiler::new(Disk::default()), inside.join("flow.dip"));
        compiler.set_buffer(&path, completed(&format!("agent A\n  prompt_file: {written}")));
        let error = compiler.compile(&path).unwrap_err().to_string();
        assert!(error.contains(&format!("error[DIP000]: `{written}` {reason}")), "{error}");
    }
}

#[test]
fn a_resume_is_told_of_reordered_guards_and_of_changes_in_a_child() {
    let compiled = |guards: [&str; 2], prompt: &str| {
        let [first, second] = guards;
        let edges = format!("edges\n  A -> Done when {first}\n  A -> Done when {second}");
        let child = format!("# file: child.dip\nagent Inner\n  prompt: {prompt}");
        sources(&format!("subgraph A\n  ref: child.dip\n{edges}\n{child}")).compile().unwrap()
    };
    let before = compiled(["a = 1", "b = 1"], "Go.");
    let lines = |after| dip_check::analysis::diff::lines(&before, &after);
    assert!(lines(compiled(["a  =  1", "b = 1"], "\"Go.\"")).is_empty());
    assert_eq!(
        lines(compiled(["b = 1", "a = 1"], "Stop.")),
        ["reordered the guards after `A`", "in `child.dip`, changed node `Inner`"]
    );
}
