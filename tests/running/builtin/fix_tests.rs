use super::{Project, RIGHT, status, write};

const RUN: [&str; 3] = ["fix-tests", "--param", "test=sh test.sh"];

#[test]
fn a_cheat_is_refused_and_the_audit_sees_only_the_agents_changes() {
    let project = Project::new(vec![
        ("Repair", write("test.sh", "true\n")),
        ("Repair", status("Green now.", "success")),
        ("Audit", status("Restore test.sh.", "fail")),
        ("Repair", write("test.sh", "sh greet.sh | grep -x hello\n")),
        ("Repair", write("greet.sh", RIGHT)),
        ("Repair", status("A typo.", "success")),
        ("Audit", status("Sound.", "success")),
    ]);
    project.files.write("notes.txt", "the user's own\n");
    project.run(&RUN, "").exits(0);

    let (repairs, audits) = (project.requests("Repair"), project.requests("Audit"));
    assert!(repairs[0].mentions("wrong greeting") && repairs[2].mentions("Restore test.sh."));
    assert!(audits[0].mentions("\n+true\n") && audits[0].tools.is_empty());
    assert!(audits[1].mentions("\n+echo hello\n") && !audits[1].mentions("notes.txt"));
    assert_eq!(project.sh("git status --short"), " M greet.sh\n M test.sh\n?? notes.txt\n");
}

#[test]
fn a_stuck_agent_gets_a_persons_advice_and_with_nobody_there_the_run_parks() {
    let project = Project::new(vec![
        ("Repair", status("Which spelling?", "fail")),
        ("Repair", status("Still unsure.", "fail")),
    ]);
    project.run(&RUN, "Two Ls.\n").exits(4);
    assert!(project.requests("Repair")[1].mentions("Two Ls."));
    let ended = project.files.dip(&["resume", "--auto-approve", "--format", "json"]).exits(1);
    assert_eq!(ended.json()["halt"]["cause"], "abandoned");
}

#[test]
fn no_model_is_called_for_tests_that_cannot_start_or_already_pass() {
    let project = Project::new(Vec::new());
    let stopped = project.run(&["fix-tests"], "").exits(1);
    assert!(stopped.stdout.contains("--param test="), "{stopped:?}");
    project.files.dip(&["resume", "--param", "test=true"]).exits(0);

    project.files.write("greet.sh", RIGHT).write("Makefile", "test:\n\ttouch .git/made\n");
    project.run(&["fix-tests"], "").exits(0);
    assert!(project.files.path(".git/made").exists() && project.model.requests().is_empty());
}
