use super::{Project, RIGHT, status, write};

const RUN: [&str; 5] =
    ["make-change", "--input", "task=Greet properly", "--param", "test=sh test.sh"];

#[test]
fn a_change_is_mended_until_it_passes_and_merged_only_once_its_diff_is_approved() {
    let project = Project::new(vec![
        ("Change", write("greet.sh", "echo hullo\n")),
        ("Change", status("Done.", "success")),
        ("Change", write("greet.sh", RIGHT)),
        ("Change", status("A typo.", "success")),
    ]);
    project.files.write("notes.txt", "the user's own\n");
    let gate = project.run(&RUN, "").exits(4).stdout;
    assert!(gate.contains("\n-echo helo\n+echo hello\n") && !gate.contains("notes.txt"), "{gate}");
    assert_eq!(project.sh("git status --short"), "?? notes.txt\n");
    let asked = project.requests("Change");
    assert!(asked[0].mentions("Greet properly") && asked[2].mentions("wrong greeting"));

    assert!(
        project.files.dip_with_input(&["resume"], "merge\n").exits(0).stdout.contains("Merged")
    );
    assert_eq!(project.files.read("greet.sh"), RIGHT);
    assert_eq!(project.sh("git status --short --branch"), "## main\n?? notes.txt\n");
}

#[test]
fn with_nobody_to_read_the_diff_it_stays_on_its_branch() {
    let project = Project::new(vec![
        ("Change", write("greet.sh", RIGHT)),
        ("Change", status("A typo.", "success")),
    ]);
    project.files.write("Makefile", "test:\n\tsh test.sh\n");
    let summary = project.run(&[&RUN[..3], &["--auto-approve"]].concat(), "").exits(0).stdout;
    assert_eq!(project.files.read("greet.sh"), "echo helo\n");
    project.sh(summary.lines().find_map(|line| line.split_once("To take it: ")).unwrap().1);
    assert_eq!(project.files.read("greet.sh"), RIGHT);
}

#[test]
fn no_tests_no_change_and_an_agent_that_gives_up_each_fail_the_run() {
    let project = Project::new(vec![
        ("Change", status("Greet whom?", "fail")),
        ("Change", status("It is right already.", "success")),
    ]);
    assert!(project.run(&RUN[..3], "").exits(1).stdout.contains("--param test="));
    assert!(project.model.requests().is_empty());
    project.files.write("greet.sh", RIGHT);
    let gave_up = project.run(&RUN, "").exits(1);
    assert!(gave_up.stdout.contains("Greet whom?"), "{gave_up:?}");
    assert!(project.run(&RUN, "").exits(1).stdout.contains("changed nothing"));
}
