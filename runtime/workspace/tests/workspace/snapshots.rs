//! What a snapshot holds, what it leaves out, and what it costs.

use dip_workspace::Why;

use super::*;

fn told(missing: &[Missing]) -> Vec<(&str, Why, bool)> {
    missing.iter().map(|it| (it.path.to_str().unwrap(), it.why.clone(), it.is_loss)).collect()
}

#[test]
fn only_the_ignored_files_that_the_run_wrote_are_saved() {
    let project = Project::new(
        "echo .ai/ > .gitignore; mkdir .ai; echo mine > .ai/private; echo 1 > .ai/log",
    );
    let workspace = project.open();
    workspace.snapshot(1, &[]);
    project.sh("echo plan > .ai/plan; echo 2 >> .ai/log");
    workspace.snapshot(2, &[]);
    project.sh("echo late > .ai/late");
    project.open().snapshot(3, &[]);
    project.sh("rm -r .ai");
    assert_eq!(project.sh_in(&project.restore(2).0, "cat .ai/*"), "1\n2\nplan\n");
    assert_eq!(project.sh_in(&project.restore(3).0, "cat .ai/*"), "late\n1\n2\nplan\n");
}

#[test]
fn caches_and_bulk_are_left_out_unless_they_are_kept() {
    let build = "mkdir -p target/doc deps/x; touch target/CACHEDIR.TAG; echo d > target/doc/index; \
                 (cd deps/x; seq 2100 | xargs touch); truncate -s 11M large model.bin; echo notes > deps/notes.md";
    let mut project = Project::new("printf 'target/\\ndeps/\\n' > .gitignore");
    project.keep = ["target/doc/**", "deps/*.md", "model.bin"].map(String::from).into();
    let workspace = project.open();
    workspace.snapshot(1, &[]);
    project.sh(build);
    workspace.snapshot(2, &[]);
    project.sh("echo e > target/doc/more; echo o > target/object");
    workspace.snapshot(3, &[]);

    let (root, missing) = project.restore(3);
    assert_eq!(told(&missing), [("deps", Why::Bulk, true), ("target", Why::Cache, false)]);
    let files = "./deps/notes.md\n./large\n./model.bin\n./target/doc/index\n./target/doc/more\n";
    assert_eq!(project.sh_in(&root, "find . -type f ! -name '.git*' | sort"), files);

    project.sh("echo >> large; rm model.bin");
    let (root, missing) = project.restore(2);
    assert_eq!(told(&missing)[1], ("large", Why::Large, true));
    assert!(root.join("model.bin").exists());
}

#[test]
fn no_secret_is_stored_in_a_file_a_note_or_a_commit() {
    let project = Project::new("echo a > tracked");
    project
        .sh("echo KEY=other-key > .env; echo KEY=third-key > .env.local; echo encoded-key > token");
    let workspace = project.open();
    workspace.snapshot(1, &[]);
    project.sh(&format!("echo {SECRET} | tee .npmrc tracked > ../notes/key"));
    workspace.snapshot(2, &[]);
    assert!(!workspace.save_work("refs/saved", "Saved").unwrap());
    project.sh("git commit -qam leak; rm .npmrc");
    workspace.snapshot(3, &[]);
    assert_eq!(
        project.sh(&format!("grep -rl -e -key -e {SECRET} ../runs; find ../runs -name '*.pack'")
            .replace("; find", " || find")),
        ""
    );
    let losses: Vec<_> = project.restore(2).1.into_iter().filter(|it| it.is_loss).collect();
    assert_eq!(told(&losses), [(".npmrc", Why::Secret, true)]);
}

#[cfg(target_os = "linux")]
#[test]
fn only_the_first_snapshot_starts_a_process() {
    let project = Project::new("mkdir src; echo a > src/a; echo b > src/b");
    project.before_git("echo >> ~/calls");
    let workspace = project.open();
    let steps = [
        "true",
        "echo c >> src/a",
        "mkdir -p d/e; echo f > d/e/f",
        "mv src lib",
        "rm -r d",
        "true",
    ];
    for (seq, step) in (1..).zip(steps) {
        project.sh(step);
        workspace.snapshot(seq, &[]);
    }
    assert_eq!(project.sh("cat ~/calls"), "\n");
    assert_eq!(scan(&project.restore(6).0), scan(&project.work));
}

#[test]
fn a_large_file_that_changes_each_time_keeps_only_its_latest_versions() {
    let project = Project::new("");
    let workspace = project.open();
    for seq in 1..=7 {
        project.sh(&format!("echo {seq} > data; truncate -s 9M data"));
        workspace.snapshot(seq, &[]);
    }
    assert_eq!(project.sh("ls ../runs/run/objects/large | wc -l").trim(), "5");
    assert_eq!(told(&project.restore(2).1), [("data", Why::Dropped, true)]);
    assert_eq!(project.sh_in(&project.restore(3).0, "head -1 data"), "3\n");
}

#[test]
fn nested_repositories_come_back_with_their_changes() {
    let project =
        Project::new("git init -q lib; (cd lib; echo 1 > a; git add a; git commit -qm a)");
    let workspace = project.open();
    workspace.snapshot(1, &[]);
    project.sh(
        "cd lib; echo 2 > a; git commit -qam b; echo 3 > b; git init -q ../new; echo n > ../new/n",
    );
    workspace.snapshot(2, &[]);
    assert_eq!(project.sh_in(&project.restore(1).0, "cat lib/*; git status -s"), "1\n");
    let (root, missing) = project.restore(2);
    assert_eq!((scan(&root), missing), (scan(&project.work), vec![]));
}

#[test]
fn a_log_and_contents_that_were_cut_short_are_continued() {
    let project = Project::new("");
    project.sh("echo one > a");
    project.open().snapshot(1, &[]);
    project.sh("printf '{\"seq\":2,\"pla' >> ../runs/run/snapshots.jsonl; printf abc >> ../runs/run/contents; echo two > a");
    project.open().snapshot(3, &[]);
    assert_eq!(
        [1, 3].map(|seq| project.sh_in(&project.restore(seq).0, "cat a")),
        ["one\n", "two\n"]
    );
}

#[test]
fn a_fingerprint_follows_content_alone() {
    let project = Project::new("echo a > a");
    let workspace = project.open();
    let after = |script| {
        project.sh(script);
        workspace.fingerprint(&project.work).unwrap()
    };
    let first = after("touch a; mkdir -p cache .tracker/runs; touch cache/CACHEDIR.TAG");
    assert_eq!(after("echo a > a; date > cache/x; date > .tracker/runs/x; git tag v1"), first);
    assert_ne!(after("echo b > a"), first);
    assert_ne!(after("echo a > a; chmod +x a"), first);
    assert_ne!(after("chmod -x a; echo 1 > ../notes/count"), first);
}

#[test]
fn a_deleted_file_stays_deleted_when_another_comes_and_goes_under_its_name() {
    let project = Project::new("echo a > a");
    let workspace = project.open();
    for (seq, step) in (1..).zip(["true", "rm a", "echo b > a; rm a"]) {
        project.sh(step);
        workspace.snapshot(seq, &[]);
    }
    assert!(!project.restore(3).0.join("a").exists());
}
