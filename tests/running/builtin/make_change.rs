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
    let parked = project.run(&RUN, "").exits(4);
    assert!(!parked.stderr.contains("+echo hello"), "the diff is shown once: {parked:?}");
    let gate = parked.stdout;
    assert!(gate.contains("\n-echo helo\n+echo hello\n") && !gate.contains("notes.txt"), "{gate}");
    assert_eq!(project.sh("git status --short"), "?? notes.txt\n");
    let asked = project.requests("Change");
    assert!(asked[0].mentions("Greet properly") && asked[2].mentions("wrong greeting"));

    assert!(
        project.files.dip_with_input(&["resume"], "merge\n").exits(0).stdout.contains("Merged")
    );
    assert_eq!(project.files.read("greet.sh"), RIGHT);
    assert_eq!(project.sh("git status --short --branch"), "## main\n?? notes.txt\n");
    assert_eq!(project.sh("git log --format=%s"), "Greet properly\nBegin\n");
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

fn mending(times: usize) -> Project {
    let turns = || [("Change", write("greet.sh", RIGHT)), ("Change", status("A typo.", "success"))];
    Project::new((0..times).flat_map(|_| turns()).collect())
}

#[test]
fn the_branch_that_a_batch_or_an_isolated_run_names_has_the_change_and_no_other_commit() {
    let project = mending(3);
    project.files.write("items", "{}\n");
    let json = [&RUN[..], &["--format", "json"]].concat();
    let batch = [&["batch"], &json[..], &["--each", "items", "--auto-approve"]].concat();
    let isolated = [&json[..], &["--worktree"]].concat();
    let results = [
        project.files.dip(&batch).exits(0).json()["items"][0].clone(),
        project.run(&isolated, "keep\n").exits(0).json(),
        project.run(&isolated, "merge\n").exits(0).json(),
    ];
    for result in results {
        let branch = result["branch"].as_str().unwrap();
        assert_eq!(project.sh(&format!("git show {branch}:greet.sh")), RIGHT);
        assert_eq!(project.sh(&format!("git log --format=%s main..{branch}")), "Greet properly\n");
    }
    assert_eq!(project.files.read("greet.sh"), "echo helo\n");
}

#[test]
fn uncommitted_edits_in_the_files_that_change_are_not_the_agents_and_do_not_stop_the_merge() {
    let project = Project::new(vec![
        ("Change", write("greet.sh", "# mine\necho hello\n")),
        ("Change", write("new *.txt", "mine\ntheirs\n")),
        ("Change", status("A typo.", "success")),
    ]);
    project.files.write("greet.sh", "# mine\necho helo\n").write("new *.txt", "mine\n");
    project.sh("echo other > 'new one.txt'; echo >> test.sh; git add test.sh");
    let gate = project.run(&RUN, "").exits(4).stdout;
    assert!(gate.contains("\n # mine\n-echo helo\n+echo hello\n"), "{gate}");
    assert!(gate.contains("\n mine\n+theirs\n") && !gate.contains("test.sh"), "{gate}");

    project.files.dip_with_input(&["resume"], "merge\n").exits(0);
    assert_eq!(project.files.read("greet.sh"), "# mine\necho hello\n");
    assert_eq!(project.sh("git status --short"), "M  test.sh\n?? \"new one.txt\"\n");
    let log = project.sh("git log --format=%s");
    assert_eq!(log, "Greet properly\nEdits that the next change builds on\nBegin\n");
}

#[test]
fn a_run_out_of_tries_says_so_and_its_advice_gets_it_further() {
    let wrong = |n| [write("greet.sh", &format!("echo {n}\n")), status("Done.", "success")];
    let turns = (0..4).flat_map(wrong).chain([write("greet.sh", RIGHT), status("Now.", "success")]);
    let project = Project::new(turns.map(|turn| ("Change", turn)).collect());
    let summary = project.run(&RUN, "").exits(1).stdout;
    assert!(summary.contains("`max_restarts`") && !summary.contains("policy any"), "{summary}");
    assert!(summary.contains("dip init make-change\n"), "{summary}");

    let advice = || project.files.dip(&["diagnose", "--format", "json"]).exits(1).json();
    assert_eq!(advice()["advice"][0]["command"], "dip init make-change");
    project.files.dip(&["init", "make-change"]).exits(0);
    let copy = project.files.read("make-change.dip");
    project.files.write("make-change.dip", copy.replace("max_restarts: 3", "max_restarts: 4"));
    let after = advice();
    assert!(!after.to_string().contains("dip init"), "{after}");
    project
        .run(&["make-change", "--resume", after["run_id"].as_str().unwrap()], "merge\n")
        .exits(0);
    assert_eq!(project.files.read("greet.sh"), RIGHT);
}

#[test]
fn a_batch_is_diagnosed_by_its_failed_item_though_a_later_one_succeeded() {
    let project = Project::new(vec![
        ("Change", status("Greet whom?", "fail")),
        ("Change", write("greet.sh", RIGHT)),
        ("Change", status("A typo.", "success")),
    ]);
    project.files.write("items", "{\"id\": \"vague\"}\n{\"id\": \"clear\"}\n");
    let flags = ["--each", "items", "--auto-approve", "--parallel", "1"];
    project.files.dip(&[&["batch"], &RUN[..], &flags].concat()).exits(1);
    let text = project.files.dip(&["diagnose"]).exits(1).stdout;
    assert!(text.contains("vague") && text.contains("Greet whom?"), "{text}");
    let data = project.files.dip(&["diagnose", "--format", "json"]).exits(1).json();
    assert_eq!(data["run_id"], data["batch"]["items"][0]["run_id"]);
    let id = data["batch"]["batch_id"].as_str().unwrap();
    assert_eq!(project.files.dip(&["diagnose", id]).exits(1).stdout, text);
}

#[test]
fn the_task_is_the_message_whatever_it_holds_and_git_need_not_know_the_user() {
    let project = mending(1);
    project.files.write("../home/.gitconfig", "[user]\nuseConfigOnly = true\n");
    let task = "task=-Say \"$(touch spoilt)\"\nand mean it";
    project.run(&["make-change", "--input", task, RUN[3], RUN[4]], "merge\n").exits(0);
    assert_eq!(project.sh("git log -1 --format=%B"), "-Say \"$(touch spoilt)\"\n\nand mean it\n\n");
    assert_eq!(project.sh("git status --short"), "");
}
