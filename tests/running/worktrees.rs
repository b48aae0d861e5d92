use dip_sandbox::{Output, Sandbox};

use crate::{command, flow, halt, path, run, sh};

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
fn an_isolated_run_names_the_branches_whose_work_its_own_lacks() {
    let sandbox = committed(isolated("echo a > a", "true"));
    let warnings = run(&sandbox, &["--worktree"]).exits(0).stderr;
    let (_, named) = warnings.split_once("lacks the work on ").expect(&warnings);
    let (branch, _) = named.split_once(", which no node merged").unwrap();
    assert_eq!(git(&sandbox, &format!("show {branch}:c")), "c\n");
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

#[test]
fn a_whole_run_in_a_worktree_ends_on_a_branch_and_prune_removes_the_worktree() {
    let sandbox = committed(command("", "cat shared draft > result; test -e ~/ready"));
    sandbox.write("draft", "mine\n");
    let id = run(&sandbox, &["--worktree"]).exits(1).json()["run_id"].as_str().unwrap().to_owned();
    sh(&sandbox, "touch ~/ready");
    assert!(sandbox.dip(&["resume"]).exits(0).stdout.contains(&format!("git branch dip/{id}")));
    assert_eq!(sh(&sandbox, "git status --porcelain"), "?? draft\n");

    sandbox.dip(&["prune", &id]).exits(0);
    assert_eq!(sh(&sandbox, "ls .tracker/worktrees; git worktree list | wc -l | xargs"), "1\n");
    git(&sandbox, &format!("merge dip/{id}"));
    assert_eq!(sh(&sandbox, "cat result; git status --porcelain"), "base\nmine\n?? draft\n");
}

#[test]
fn a_run_in_a_worktree_can_fork() {
    let sandbox = committed(isolated("echo a > a", "echo b > b"));
    let summary = run(&sandbox, &["--worktree"]).exits(0).json();
    let branch = summary["branch"].as_str().unwrap();
    assert_eq!(git(&sandbox, &format!("diff --name-only HEAD {branch}")), "a\nb\n");
    sandbox.dip(&["prune", summary["run_id"].as_str().unwrap()]).exits(0);
    assert_eq!(sh(&sandbox, "ls; git worktree list | wc -l | xargs"), "flow.dip\nshared\n1\n");
}

#[test]
fn prune_keeps_a_worktree_whose_work_is_on_no_branch() {
    let sandbox = committed(isolated("echo a > a", "echo b > b"));
    let id = run(&sandbox, &[]).exits(0).json()["run_id"].as_str().unwrap().to_owned();
    sh(&sandbox, "cd .tracker/worktrees/*/*-B; echo later > b");
    let pruned = sandbox.dip(&["prune", &id]).exits(0).stdout;
    assert_eq!(pruned.matches("on no branch").count(), 1, "{pruned}");
    assert_eq!(sh(&sandbox, "cat .tracker/worktrees/*/*/b"), "later\n");
}

#[test]
fn a_run_goes_on_in_a_project_that_has_moved() {
    for flags in [&[][..], &["--worktree"]] {
        let sandbox = flow(
            "parallel Fork -> A\n  params:\n    isolation: worktree
tool A\n  command: echo one >> a; test -e ~/ready
fan_in Join <- A\n  params:\n    merge: sequential\nedges\n  Start -> Fork\n  Join -> Done",
        );
        sh(
            &sandbox,
            "git init -q old; git -C old -c user.name=t -c user.email=t@t commit -qm a --allow-empty",
        );
        assert!(halt(run(&sandbox, &[&["-w", "old"], flags].concat())).contains("`A` failed"));
        sh(&sandbox, "mv old new; touch ~/ready");
        let summary = sandbox.dip(&["resume", "-w", "new", "--format", "json"]).exits(0).json();
        let branch = summary["branch"].as_str().unwrap_or("HEAD");
        assert_eq!(
            sh(&sandbox, &format!("git -C new show {branch}:a; test ! -e old")),
            "one\none\n"
        );
    }
}

#[test]
fn a_branch_called_dip_is_named_before_anything_runs() {
    let refused = |output: Output| {
        let told = output.exits(1).stderr;
        assert!(told.contains("git branch -m dip NEW_NAME"), "{told}");
    };
    let forking = committed(isolated("true", "true"));
    git(&forking, "branch dip");
    refused(run(&forking, &[]));

    let plain = committed(command("", "echo ran >> ~/ran"));
    git(&plain, "branch dip");
    refused(run(&plain, &["--worktree"]));
    let ended = run(&plain, &[]).exits(0).json();
    refused(plain.dip(&["rewind", ended["run_id"].as_str().unwrap(), "A"]));
    assert_eq!(sh(&plain, "cat ~/ran"), "ran\n");

    git(&plain, "branch -m dip dip/mine");
    run(&plain, &["--worktree"]).exits(0);
}
