//! Making, sealing and merging worktrees, in odd repositories and with git cut short.

use dip_workspace::{Error, Merged, Unmerged};

use super::*;

const FILES: &str = "mkdir app lib; seq 20 > app/a; echo l > lib/l; echo .ai/ > .gitignore";

/// Runs `script` in a new worktree, and merges it.
fn fork(
    project: &Project,
    workspace: &Workspace,
    name: &str,
    script: &str,
) -> Result<Merged, Unmerged> {
    let worktree = project.worktree(name);
    project.sh_in(&workspace.enter(&project.work, &worktree).unwrap(), script);
    workspace.seal(&worktree).unwrap();
    workspace.merge(&project.work, &worktree).unwrap()
}

#[test]
fn uncommitted_work_goes_along_and_stays_uncommitted() {
    let project = Project::new(FILES);
    project.sh("echo mine > draft; echo doomed > doomed; echo KEY=k > .env; truncate -s 11M large");
    let workspace = project.open();
    project.sh("sed -i s/^1$/one/ app/a; rm lib/l; mkdir .ai; echo plan > .ai/plan");
    let [left, right] = ["left", "right"].map(|name| project.worktree(name));
    for (worktree, script) in [
        (
            &left,
            "cat draft .ai/plan > seen; test ! -e lib/l -a ! -e .env -a -e large; sed -i s/^10$/ten/ app/a; echo l > .ai/left",
        ),
        (&right, "sed -i s/^20$/twenty/ app/a; rm doomed; echo more >> .ai/plan"),
    ] {
        project.sh_in(&workspace.enter(&project.work, worktree).unwrap(), script);
    }
    for worktree in [&left, &right] {
        assert!(workspace.merge(&project.work, worktree).unwrap().unwrap().left_behind.is_empty());
    }
    assert_eq!(
        project.sh("grep '[a-z]' app/a; cat seen .ai/*"),
        "one\nten\ntwenty\nmine\nplan\nl\nplan\nmore\n"
    );
    assert_eq!(project.sh("git status -s"), " D lib/l\n?? .env\n?? draft\n?? large\n");
    assert_eq!(project.sh("git diff --name-only main~2 dip/run/left"), "app/a\nseen\n");
    assert!(left.is_on_a_branch(&project.git(), &project.store()).unwrap());
}

#[test]
fn the_result_is_whatever_the_worktree_holds() {
    let hostile = "git config status.showUntrackedFiles no; git config core.safecrlf true; git config commit.gpgsign true; \
                   git config merge.ff only; git config core.ignoreStat true; mkdir -p .git/hooks; \
                   for hook in post-checkout reference-transaction post-index-change post-merge; do \
                   printf '#!/bin/sh\\ntouch ~/hook; exit 1' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done";
    let cases = [
        ("", "git checkout -qb feature; echo w > new"),
        ("", "echo w > new; git add new; git commit -qm w; git checkout -q --detach"),
        ("", "git checkout -q --orphan fresh; echo w > new"),
        ("", "git update-index --assume-unchanged lib/l; echo changed > lib/l"),
        (
            "",
            "rm -r lib app/a; echo w > lib; mkdir app/a; echo w > app/a/b; ln -s lib link; chmod +x lib",
        ),
        ("", "git mv lib moved; printf w > \"$(printf 'caf\\351')\""),
        ("echo n > notes", "echo notes >> .gitignore"),
        ("git sparse-checkout set app", "mkdir docs; echo w > docs/new"),
        (hostile, "echo w > new; echo changed > lib/l"),
    ];
    for (before, script) in cases {
        let project = Project::new(FILES);
        project.sh(before);
        fork(&project, &project.open(), "a", script).unwrap();
        assert!(!project.top.join("home/hook").exists());
        assert_eq!(scan(&project.work), scan(&project.worktree("a").root), "{script}");
        assert_eq!(
            project.sh("git --no-optional-locks status -s; git branch --no-merged HEAD"),
            "",
            "{script}"
        );
    }
}

#[test]
fn submodules_are_there_and_a_change_to_a_repository_fails_by_name() {
    let project = Project::new(
        "git init -q ../lib; (cd ../lib; echo 1 > a; git add a; git commit -qm a); \
         git -c protocol.file.allow=always submodule -q add ../lib lib",
    );
    project.sh("echo dirty > lib/b");
    let workspace = project.open();
    fork(&project, &workspace, "reads", "cat lib/* > seen").unwrap();
    assert_eq!(project.sh("git show HEAD:seen"), "1\ndirty\n");
    for (name, script) in [("lib", "echo 2 > lib/a"), ("web", "git init -q web; echo n > web/n")] {
        let unmerged = fork(&project, &workspace, name, script).unwrap_err();
        assert!(
            matches!(&unmerged, Unmerged::Repositories(paths) if *paths == [Path::new(name)]),
            "{unmerged}"
        );
        assert!(!project.worktree(name).is_on_a_branch(&project.git(), &project.store()).unwrap());
    }
}

#[test]
fn a_conflict_changes_nothing_and_can_be_settled_in_the_worktree() {
    let project = Project::new(FILES);
    let (workspace, worktree) = (project.open(), project.worktree("a"));
    workspace.enter(&project.work, &worktree).unwrap();
    project.sh("echo ours > lib/l; git commit -qam ours");
    let before = scan(&project.work);
    let unmerged =
        fork(&project, &workspace, "a", "echo theirs > lib/l; echo n > new").unwrap_err();
    assert_eq!(unmerged.to_string(), "conflicts in lib/l");
    assert!(matches!(
        fork(&project, &workspace, "a", "! git merge main"),
        Err(Unmerged::Unresolved(_))
    ));
    assert_eq!(scan(&project.work), before);
    fork(&project, &workspace, "a", "echo both > lib/l").unwrap();
    assert_eq!(project.sh("cat lib/l new; git status -s"), "both\nn\n");
}

#[test]
fn a_merge_overwrites_nothing_that_git_does_not_have() {
    let project = Project::new(
        "printf '.ai/\\nlink\\n' > .gitignore; mkdir .ai; echo mine > .ai/plan; ln -s ../home link",
    );
    let workspace = project.open();
    let script = "mkdir .ai link; echo theirs | tee .ai/plan > link/x; git add -f .ai link";
    assert_eq!(
        fork(&project, &workspace, "a", script).unwrap_err().to_string(),
        "conflicts in .ai/plan, link/x"
    );
    let merged = fork(&project, &workspace, "b", "mkdir .ai; echo theirs > .ai/plan").unwrap();
    assert_eq!(merged.left_behind, [Path::new(".ai/plan")]);
    assert_eq!(project.sh("cat .ai/plan; ls ~"), "mine\n");
    assert!(!project.worktree("b").is_on_a_branch(&project.git(), &project.store()).unwrap());
}

#[test]
fn a_merge_overwrites_no_edit_that_git_was_told_not_to_see() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let project = Project::new(FILES);
        project.sh(&format!("git update-index {flag} app/a lib/l; echo mine > lib/l"));
        let workspace = project.open();
        for (name, script) in [("edits", "echo theirs > lib/l"), ("deletes", "rm lib/l")] {
            let unmerged = fork(&project, &workspace, name, script).unwrap_err();
            assert_eq!(unmerged.to_string(), "conflicts in lib/l", "{flag}");
        }
        fork(&project, &workspace, "other", "echo theirs > app/a").unwrap();
        assert_eq!(project.sh("cat lib/l app/a"), "mine\ntheirs\n");
    }
}

#[test]
fn a_private_file_is_still_private_after_a_merge() {
    let project = Project::new(FILES);
    project.sh("chmod 600 app/a; chmod 640 lib/l");
    fork(&project, &project.open(), "b", "echo 21 >> app/a; chmod +x lib/l").unwrap();
    assert_eq!(project.sh("ls -l app/a lib/l | cut -c-10"), "-rw-------\n-rwxr-x---\n");
}

#[test]
fn a_secret_that_a_branch_writes_is_merged_without_git() {
    let project = Project::new(FILES);
    fork(
        &project,
        &project.open(),
        "a",
        &format!("echo {SECRET} > .npmrc; echo KEY=other-key > .env"),
    )
    .unwrap();
    assert_eq!(project.sh("git status -s"), "?? .env\n?? .npmrc\n");
    let objects = project.sh("git cat-file --batch-all-objects --batch");
    assert!(!objects.contains(SECRET) && !objects.contains("other-key"));
}

#[test]
fn worktrees_follow_a_project_that_has_moved() {
    let mut project = Project::new(FILES);
    project.sh_in(
        &project.open().enter(&project.work, &project.worktree("a")).unwrap(),
        "echo 1 > new",
    );
    project.sh("mv ../work ../moved");
    project.work = project.top.join("moved");
    fork(&project, &project.open(), "a", "git status; echo 2 >> new").unwrap();
    assert_eq!(project.sh("git show HEAD:new; git worktree prune -v 2>&1"), "1\n2\n");
}

#[test]
fn a_worktree_that_lost_its_git_never_stands_for_the_repository_around_it() {
    let project = Project::new(FILES);
    let (workspace, worktree) = (project.open(), project.worktree("a"));
    project.sh_in(&workspace.enter(&project.work, &worktree).unwrap(), "rm .git; echo w > work");
    assert!(matches!(workspace.seal(&worktree), Err(Error::NotAWorktree(_))));
    assert!(matches!(project.open().enter(&project.work, &worktree), Err(Error::NotAWorktree(_))));
    assert!(worktree.root.join("work").exists());
}

#[test]
fn everything_can_be_cut_short_at_any_git_and_done_again() {
    let outcome = |cut: Option<usize>| {
        let project = Project::new(FILES);
        project.sh("sed -i s/^1$/one/ app/a; echo mine > draft");
        let worktree = project.worktree("a");
        // What a kill leaves inside the last steps: git's locks, and half of a rename.
        let debris = r#"case "$GIT_INDEX_FILE $*" in
            *"update-ref -m"*) touch .git/HEAD.lock .git/refs/heads/main.lock;;
            *index-dip*--index-info) rm -r moved;;
            *index-dip*--refresh) touch .git/index.lock;;
        esac"#;
        let count = "echo >> ~/calls; n=$(wc -l < ~/calls)";
        let cut = cut.map(|at| {
            format!("if [ $n -ge {at} ] && [ ! -e ~/alive ]; then {debris}; kill -9 $$; fi")
        });
        project.before_git(&format!("{count}\n{}", cut.unwrap_or_default()));
        let attempt = || {
            let workspace = project.open();
            let directory = workspace.enter(&project.work, &worktree)?;
            project.sh_in(&directory, "test -e new || { sed -i s/^20$/twenty/ app/a; mv lib moved; rm draft; echo n > new; }");
            workspace.merge(&project.work, &worktree).map(|merged| drop(merged.unwrap()))
        };
        if attempt().is_err() {
            project.sh("touch ~/alive");
            attempt().unwrap();
        }
        let state = project.sh("git status -s; git ls-tree -r HEAD; git rev-list --merges --count HEAD; find .git -name '*.lock'");
        (
            project.sh("wc -l < ~/calls").trim().parse::<usize>().unwrap(),
            (scan(&project.work), state),
        )
    };
    let (calls, undisturbed) = outcome(None);
    // The first few, which make the worktree, and the last few, which change the user's files.
    for cut in (3..=6).chain(calls - 4..=calls) {
        assert_eq!(outcome(Some(cut)).1, undisturbed, "cut at call {cut} of {calls}");
    }
}

#[test]
fn a_deleted_worktree_is_made_again_only_if_its_branch_has_its_work() {
    let project = Project::new(FILES);
    let (workspace, [sealed, unsealed]) =
        (project.open(), ["a", "b"].map(|it| project.worktree(it)));
    for worktree in [&sealed, &unsealed] {
        project.sh_in(&workspace.enter(&project.work, worktree).unwrap(), "echo w > work");
    }
    workspace.seal(&sealed).unwrap();
    project.sh("git clean -qffdx");
    assert!(matches!(workspace.merge(&project.work, &unsealed), Err(Error::Deleted(_))));
    workspace.merge(&project.work, &sealed).unwrap().unwrap();
    assert_eq!(project.sh("cat work"), "w\n");
}
