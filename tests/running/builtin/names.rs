use dip_sandbox::{Output, sandbox};
use serde_json::json;

const NAMES: [&str; 6] =
    ["ask", "make-change", "fix-tests", "review-change", "compete", "build-from-spec"];
const MINE: &str = "workflow Mine\n  start: A\n  exit: A\n  tool A\n    command: touch mine\n";

#[test]
fn each_is_listed_clean_formatted_and_tested_on_every_edge_by_name_and_as_a_copy() {
    let sandbox = sandbox!();
    let listed = sandbox.dip(&["workflows", "--format", "json"]).exits(0).json();
    assert_eq!(Vec::from_iter(listed.as_array().unwrap().iter().map(|it| &it["name"])), NAMES);
    assert_eq!(sandbox.dip(&["init"]).exits(0).stdout, sandbox.dip(&["workflows"]).stdout);

    let check = |paths: &[&str]| {
        let dip = |command: &[&str]| sandbox.dip(&[command, paths].concat()).exits(0);
        let lint = dip(&["lint"]);
        assert_eq!(lint.stdout + &lint.stderr, "");
        dip(&["explore"]);
        let tested = dip(&["test", "--coverage"]).stdout;
        assert_eq!(tested.matches("edges covered (100.0%)").count(), NAMES.len(), "{tested}");
        assert!(!tested.contains("warning"), "{tested}");
    };
    check(&NAMES);
    for name in NAMES {
        sandbox.dip(&["simulate", name]).exits(0);
        let written = sandbox.dip(&["init", name, "--format", "json"]).exits(0).json();
        assert_eq!(written["files"], json!([format!("{name}.dip"), format!("{name}.test.json")]));
    }
    check(&[]);
    sandbox.dip(&["fmt", "--check"]).exits(0);
}

#[test]
fn a_file_of_the_name_comes_first_and_a_path_is_never_a_built_in() {
    let sandbox = sandbox!();
    sandbox.dip(&["lint", "./compete"]).exits(1);
    sandbox.dip(&["lint", "compete.dip"]).exits(1);
    sandbox.write("compete.dip", MINE).write("compete/notes.txt", "");
    sandbox.dip(&["run", "compete"]).exits(0);
    assert!(sandbox.path("mine").exists());
}

#[test]
fn nothing_is_overwritten_and_a_built_in_is_not_edited() {
    let sandbox = sandbox!();
    sandbox.write("mine.test.json", "mine");
    let refused = sandbox.dip(&["init", "compete", "mine.dip"]).exits(1);
    assert_eq!(refused.stderr, "error: `mine.test.json` exists, so nothing was written\n");
    assert!(!sandbox.path("mine.dip").exists());
    sandbox.dip(&["init", "compete", "mine.test.json"]).exits(2);

    assert!(sandbox.dip(&["init", "fix-test"]).exits(1).stderr.contains("mean `fix-tests`"));
    for rewrite in [["lint", "--fix", "compete"], ["fmt", "--write", "compete"]] {
        assert!(sandbox.dip(&rewrite).stderr.contains("`dip init` makes one"));
    }
}

#[test]
fn trackers_names_never_start_another_workflow() {
    let sandbox = sandbox!();
    let link = sandbox.home().join("tracker");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_dip"), &link).unwrap();
    let tracker = |it: &[&str]| Output::from(sandbox.program(&link).args(it).output().unwrap());
    assert_eq!(tracker(&["workflows"]).exits(0).stdout, sandbox.dip(&["workflows"]).stdout);
    assert!(tracker(&["validate", "compete"]).exits(0).stdout.starts_with("compete: valid ("));
    for arguments in
        [&["build_product"][..], &["validate", "deep_review"], &["init", "deep_review"]]
    {
        assert!(tracker(arguments).exits(1).stderr.contains("does not have Tracker's built-in"));
    }
    assert_eq!(sandbox.dip(&["list", "--format", "json"]).stdout.trim(), "[]");

    sandbox.dip(&["init", "review-change", "deep_review.dip"]).exits(0);
    let after = tracker(&["validate", "deep_review"]).exits(0);
    assert!(after.stdout.starts_with("deep_review.dip: valid") && after.stderr.is_empty());
}

#[test]
fn none_keeps_a_file_that_macos_would_take_for_a_nodes_directory() {
    for builtin in dip::starters::BUILTIN.starters {
        let text = builtin.text.to_lowercase();
        let declarations =
            text.lines().filter(|line| line.starts_with("  ") && !line.starts_with("   "));
        for node in declarations.filter_map(|line| line.split_whitespace().nth(1)) {
            assert!(
                !text.contains(&format!("$tracker_run_dir/{node}\"")),
                "{}: {node}",
                builtin.name
            );
        }
    }
}

#[test]
fn with_no_key_the_advice_is_a_command_that_works_for_a_built_in_and_for_its_bundle() {
    let sandbox = sandbox!();
    sandbox.dip(&["init", "ask", "mine.dip"]).exits(0);
    sandbox.dip(&["pack", "mine.dip"]).exits(0);
    for workflow in ["ask", "mine.dipx"] {
        let refusal = sandbox.dip(&["run", workflow, "--input", "question=Why?"]).exits(1).stderr;
        assert!(refusal.ends_with(&format!("dip simulate {workflow}\n")), "{refusal}");
        sandbox.dip(&["simulate", workflow]).exits(0);
    }
}

#[test]
fn the_help_of_each_command_that_runs_one_says_that_a_name_will_do() {
    for command in ["run", "batch"] {
        let help = sandbox!().dip(&[command, "--help"]).exits(0).stdout;
        assert!(help.contains("built-in workflow"), "{help}");
    }
}
