use dip_scripted_model::Turn;
use serde_json::json;

use super::{Project, RIGHT, write};

const RUN: [&str; 5] = ["compete", "--input", "task=Greet properly", "--param", "test=sh test.sh"];
const WINNER: &str = ".tracker/compete/winner";

/// Only `Robust` passes the tests, though the judge first names another.
fn contest() -> Project {
    Project::new(vec![
        ("Minimal", write("greet.sh", "echo hullo\n")),
        ("Minimal", Turn::text("One word.")),
        ("Robust", write("greet.sh", RIGHT)),
        ("Robust", Turn::call("bash", json!({"command": "sh \"$TRACKER_RUN_DIR/test.sh\""}))),
        ("Robust", Turn::text("Tested.")),
        ("Rethink", Turn::error(400, "invalid_request_error", "no")),
        ("Judge", write(WINNER, "Minimal\n")),
        ("Judge", Turn::text("The smallest.")),
        ("Judge", Turn::call("read", json!({"path": ".tracker/compete/Robust.diff"}))),
        ("Judge", write(WINNER, "Robust\n")),
        ("Judge", Turn::text("It alone works.")),
    ])
}

#[test]
fn only_a_candidate_that_passes_the_tests_is_merged() {
    let project = contest();
    let summary = project.run(&RUN, "merge\n").exits(0).stdout;
    assert!(summary.lines().any(|line| line.contains("Not merged") && line.ends_with("Minimal")));

    let tested = &project.requests("Robust")[2];
    assert!(tested.mentions("Greet properly") && tested.results()[1].trim() == "hello");
    let judged = project.requests("Judge").pop().unwrap();
    for fact in ["Minimal fails", "Robust passes", "Rethink changed nothing", "\n+echo hello\n"] {
        assert!(judged.mentions(fact), "{fact}");
    }
    assert_eq!(project.files.read("greet.sh"), RIGHT);
    let left = project.sh("git status --short; git worktree list | wc -l; git branch | wc -l");
    assert_eq!(Vec::from_iter(left.split_whitespace()), ["1", "4"]);
}

#[test]
fn it_works_below_the_root_of_a_repository_and_may_merge_nothing() {
    let project = contest();
    project.sh("mkdir app; git mv *.sh app; git commit -qm Move");
    project.run(&[&RUN[..], &["-w", "app"]].concat(), "keep\n").exits(0);
    assert!(project.requests("Judge")[0].mentions("Robust passes"));
    assert_eq!(project.sh("cat app/greet.sh; git status --short"), "echo helo\n");
}

#[test]
fn nobody_is_paid_while_work_is_uncommitted_or_the_tests_cannot_start() {
    let project = Project::new(Vec::new());
    assert!(project.run(&RUN[..3], "").exits(1).stdout.contains("--param test="));
    project.files.write("greet.sh", RIGHT);
    assert!(project.run(&RUN, "").exits(1).stdout.contains("Commit or stash"));
    assert!(project.model.requests().is_empty());
}
