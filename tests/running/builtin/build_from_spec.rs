use super::{Project, RIGHT, status, write};

const RUN: [&str; 3] = ["build-from-spec", "--param", "test=sh test.sh"];
const PLAN: &str = "# Plan\n\n## [ ] Greet\nSay hello.\n\n## [ ] Don't $(crash) \\n\nSay bye.\n";

fn specified(project: Project) -> Project {
    project.sh("echo Be polite. > SPEC.md; git add .; git commit -qm Specify");
    project
}

#[test]
fn each_milestone_is_committed_once_it_passes_its_tests_and_review() {
    let project = specified(Project::new(vec![
        ("Plan", status("In which language?", "fail")),
        ("Plan", write("MILESTONES.md", PLAN)),
        ("Plan", status("Planned.", "success")),
        ("Build", status("Nothing to do.", "success")),
        ("Repair", write("greet.sh", RIGHT)),
        ("Repair", status("A typo.", "success")),
        ("Review", status("Good.", "success")),
        ("Build", write("bye.sh", "# TODO\n")),
        ("Build", status("Built.", "success")),
        ("Review", status("bye.sh:1 is a stub.", "fail")),
        ("Repair", write("bye.sh", "echo bye\n")),
        ("Repair", status("Real now.", "success")),
        ("Review", status("Good.", "success")),
        ("Accept", status("All met.", "success")),
    ]));
    project.run(&RUN, "Shell.\nbuild\n").exits(0);

    let (builds, repairs) = (project.requests("Build"), project.requests("Repair"));
    assert!(project.requests("Plan")[1].mentions("Shell."));
    assert!(builds[0].mentions(".tracker/inputs/spec") && builds[0].mentions("Say hello."));
    assert!(!builds[0].mentions("Say bye.") && builds[1].mentions("Say bye."));
    assert!(repairs[0].mentions("wrong greeting") && repairs[2].mentions("is a stub"));
    assert_eq!(project.files.read("MILESTONES.md"), PLAN.replace("[ ]", "[x]"));
    assert_eq!(
        project.sh("git status --short; git log -3 --format=%s --name-only | grep ."),
        "Don't $(crash) \\n\nMILESTONES.md\nbye.sh\nGreet\nMILESTONES.md\ngreet.sh\n\
         Plan the milestones\nMILESTONES.md\n"
    );
}

#[test]
fn unattended_it_gives_up_after_three_repairs_and_commits_none() {
    let mut script = vec![("Plan", write("MILESTONES.md", &PLAN.replace('\n', "\r\n")))];
    let nodes = ["Plan", "Build", "Repair", "Repair", "Repair"];
    script.extend(nodes.map(|node| (node, status("Done.", "success"))));
    let project = specified(Project::new(script));
    let ended = project.run(&[&RUN[..], &["--auto-approve", "--format=json"]].concat(), "");
    assert_eq!(ended.exits(1).json()["halt"]["cause"], "abandoned");
    assert_eq!(project.requests("Repair").len(), 3);
    assert_eq!(project.sh("git log -1 --format=%s"), "Plan the milestones\n");
}

#[test]
fn it_needs_a_spec_and_no_stray_file_that_it_would_commit() {
    let project = Project::new(Vec::new());
    assert!(project.run(&RUN, "").exits(1).stderr.contains("SPEC.md"));
    let project = specified(project);
    project.files.write("private.txt", "");
    assert!(project.run(&RUN, "").exits(1).stdout.contains("?? private.txt"));
    assert!(project.model.requests().is_empty());
}
