use dip_sandbox::{Output, Sandbox};

use crate::{command, flow, halt, path, run};

fn git(sandbox: &Sandbox, arguments: &str) -> String {
    let mut git = sandbox.program("git");
    git.args(["-c", "user.name=A", "-c", "user.email=a@example.com"]).args(arguments.split(' '));
    Output::from(git.output().unwrap()).exits(0).stdout
}

fn committed(sandbox: Sandbox) -> Sandbox {
    sandbox.write("shared", "base\n");
    ["init -q", "add .", "commit -qm base"]
        .iter()
        .for_each(|arguments| drop(git(&sandbox, arguments)));
    sandbox
}

fn isolated(a: &str, b: &str) -> Sandbox {
    flow(&format!(
        "parallel Fork -> A, B, C\n  params:\n    isolation: worktree
tool A\n  command: {a}\ntool B\n  command: {b}\ntool C\n  command: echo c > c; false
fan_in Join <- A, B, C\n  params:\n    merge: sequential
conditional Conflict\n  label: x
edges\n  Start -> Fork\n  Join -> Done when ctx.outcome = success\n  Join -> Conflict when ctx.outcome = fail
  Conflict -> Done"
    ))
}

#[test]
fn successful_branches_are_merged_in_declared_order() {
    let sandbox = committed(isolated("sleep 0.2; test ! -e b && echo a > a", "echo b > b"));
    run(&sandbox, &[]).exits(0);
    assert_eq!(git(&sandbox, "ls-files"), "a\nb\nflow.dip\nshared\n");
    let merges = git(&sandbox, "log --first-parent --merges --format=%s");
    assert!(merges.find("-2-B").unwrap() < merges.find("-1-A").unwrap(), "{merges}");
    assert_eq!(git(&sandbox, "status --porcelain"), "");
}

#[test]
fn a_conflict_can_be_routed_and_loses_nothing() {
    let sandbox = committed(isolated("echo a > shared", "echo b > shared"));
    run(&sandbox, &[]).exits(0);
    assert!(path(&sandbox).ends_with("Join Conflict Done"));
    assert_eq!(
        (sandbox.read("shared").as_str(), git(&sandbox, "status --porcelain").as_str()),
        ("a\n", "")
    );
    let unmerged = git(&sandbox, "branch --no-merged HEAD --format=%(refname)");
    let kept: Vec<_> = unmerged
        .lines()
        .zip(["shared", "c"])
        .map(|(it, file)| git(&sandbox, &format!("show {it}:{file}")))
        .collect();
    assert_eq!(kept, ["b\n", "c\n"]);
}

#[test]
fn worktrees_need_a_repository_before_anything_runs() {
    assert!(
        run(&isolated("true", "true"), &[])
            .exits(1)
            .stderr
            .contains("the run needs a git repository")
    );
}

#[test]
fn git_init_works_only_in_an_empty_directory() {
    let sandbox = command("", "git log");
    run(&sandbox, &["--git", "init"]).exits(2);
    run(&sandbox, &["--git", "init", "--allow-init"]).exits(1);
    std::fs::create_dir(sandbox.path("new")).unwrap();
    run(&sandbox, &["--git", "init", "--allow-init", "-w", "new"]).exits(0);
}

#[test]
fn a_failure_saves_uncommitted_work_and_touches_nothing() {
    let sandbox = committed(command("", "echo changed > shared; echo new > 'é new'; false"));
    assert!(halt(run(&sandbox, &[])).starts_with("`A` failed"));
    let saved = git(&sandbox, "for-each-ref --format=%(refname) refs/tracker/wip");
    assert_eq!(
        git(&sandbox, &format!("diff --name-only -z HEAD {}", saved.trim())),
        "shared\0é new\0"
    );
    assert_eq!(git(&sandbox, "status --porcelain -z"), " M shared\0?? é new\0");
}
