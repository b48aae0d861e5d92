use dip_scripted_model::Turn;
use serde_json::json;

use super::{Project, write};

const REPORT: &str = ".tracker/review/report.md";

#[test]
fn a_branch_and_its_uncommitted_work_are_reviewed_by_agents_that_cannot_edit() {
    let project = Project::new(vec![
        ("Correctness", Turn::call("read", json!({"path": ".tracker/review/change.diff"}))),
        ("Correctness", Turn::text("greet.sh:1 shouts.")),
        ("Security", write("greet.sh", "spoilt")),
        ("Security", Turn::text("Nothing unsafe.")),
        ("Upkeep", Turn::text("new.txt has no test.")),
        ("Edit", Turn::text("I forgot the file.")),
        ("Edit", write(REPORT, "Verdict: blocked\n\ngreet.sh:1 shouts.\n")),
        ("Edit", Turn::text("Blocked.")),
    ]);
    project.sh("git switch -qc topic; echo new > new.txt; git add .; git commit -qm Add");
    project.files.write("greet.sh", "echo HELO\n");
    let blocked = project.run(&["review-change"], "").exits(1);
    assert!(blocked.stdout.contains(REPORT), "{blocked:?}");

    let read = &project.requests("Correctness")[1];
    assert!(read.mentions("\n+new\n") && read.mentions("\n+echo HELO\n"));
    for finding in ["greet.sh:1 shouts.", "Nothing unsafe.", "new.txt has no test."] {
        assert!(project.requests("Edit")[0].mentions(finding));
    }
    assert_eq!(project.sh("git status --short; cat greet.sh"), " M greet.sh\necho HELO\n");
}

#[test]
fn a_failed_reviewer_stops_the_run_and_is_the_only_one_to_run_again() {
    let mut script = vec![("Security", Turn::error(400, "invalid_request_error", "no"))];
    script.extend(["Correctness", "Security", "Upkeep"].map(|it| (it, Turn::text("Nothing."))));
    script.extend([("Edit", write(REPORT, "Verdict: ready\n")), ("Edit", Turn::text("Ready."))]);
    let project = Project::new(script);
    project.sh("echo new > new.txt; git add .; git commit -qm Add");
    assert!(project.run(&["review-change"], "").exits(0).stdout.contains("no change"));
    project.run(&["review-change", "--param", "base=nowhere"], "").exits(1);
    assert!(project.model.requests().is_empty());

    project.run(&["review-change", "--param", "base=HEAD~1"], "").exits(1);
    assert!(project.files.dip(&["resume"]).exits(0).stdout.contains("Verdict: ready"));
    let calls = ["Correctness", "Security", "Upkeep"].map(|node| project.requests(node).len());
    assert_eq!(calls, [1, 2, 1]);
}
