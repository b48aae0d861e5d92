//! What an item's worktree starts from.

use super::*;

#[test]
fn later_items_start_from_the_files_as_they_were_when_the_batch_began() {
    let work = tool(
        "Work",
        "cat kept draft > out; test ${params.n} = 2 || until test -e ~/go; do sleep 0.05; done",
    );
    let sandbox = project(&[&work], 2);
    sh(&sandbox, &format!("echo old > kept; {COMMIT}; echo old > draft"));
    batch(&sandbox, &["--parallel", "1", "--detach"]).exits(0);
    sh(&sandbox, &format!("echo new | tee kept > draft; {COMMIT}; touch ~/go"));
    let branch = text(&settled(&sandbox)["items"][1]["branch"]).to_owned();
    let changes = format!("git show {branch}:out; git diff --name-only main~ {branch}");
    assert_eq!(sh(&sandbox, &changes), "old\nold\nout\n");
}

#[test]
fn an_item_can_name_a_repository_and_a_ref() {
    let sandbox = project(&[&tool("Work", "cp name out")], 0);
    sh(
        &sandbox,
        &format!(
            "rm -rf .git; git init -q -b main ~/other; cd ~/other; mkdir sub; echo sub > sub/name
             echo first > name; {COMMIT}; git tag v1; git branch side; git update-ref refs/pull/1/head HEAD
             echo second > name; {COMMIT}; git clone -q --mirror . ~/bare.git; echo uncommitted > name"
        ),
    );
    let (url, short) = (
        format!("file://{}/bare.git", sandbox.home().display()),
        "git -C ~/other rev-parse --short v1",
    );
    let items = [
        (json!({ "repo": "../home/other" }), "second"),
        (json!({ "repo": "../home/other", "ref": "v1" }), "first"),
        (json!({ "repo": "../home/other/sub" }), "sub"),
        (json!({ "repo": "../home/bare.git" }), "second"),
        (json!({ "repo": url, "ref": "side" }), "first"),
        (json!({ "repo": url, "ref": "refs/pull/1/head" }), "first"),
        (json!({ "repo": url, "ref": sh(&sandbox, short).trim() }), "first"),
    ];
    write_items(&sandbox, items.iter().map(|(item, _)| item.clone()));
    let ended = batch(&sandbox, &[]).exits(0).json();
    let work = |item: &Value| {
        let (repository, branch) = (text(&item["repository"]), text(&item["branch"]));
        sh(&sandbox, &format!("git -C '{repository}' show {branch}:./out"))
    };
    for (item, (_, name)) in ended["items"].as_array().unwrap().iter().zip(&items) {
        assert_eq!(work(item).trim(), *name, "{item}");
    }
    sandbox.dip(&["rewind", text(&ended["items"][1]["run_id"]), "Work"]).exits(0);

    sh(&sandbox, &format!("cd ~/other; {COMMIT}; git push -q ~/bare.git main"));
    write_items(&sandbox, [json!({ "repo": url })]);
    assert_eq!(work(&batch(&sandbox, &[]).exits(0).json()["items"][0]), "uncommitted\n");
    sandbox.dip(&["prune", "--older-than", "0"]).exits(0);
    assert_eq!(work(&ended["items"][4]), "first\n");
    assert_eq!(
        sh(&sandbox, "git -C ~/other worktree list | wc -l").trim(),
        "2",
        "the rewind's has work"
    );

    write_items(&sandbox, [json!({})]);
    assert!(batch(&sandbox, &[]).exits(1).stderr.contains("needs a git repository"));
}

#[test]
fn a_branch_in_the_way_of_the_items_is_named_before_any_runs() {
    let sandbox = project(&[&tool("Work", "true")], 1);
    for name in ["dip", "dip-batch"] {
        sh(&sandbox, &format!("git branch {name}"));
        let told = batch(&sandbox, &["--check"]).exits(1).stderr;
        assert!(told.contains(&format!("git branch -m {name} NEW_NAME")), "{told}");
        sh(&sandbox, &format!("git branch -m {name} my-{name}"));
    }
    sh(&sandbox, "git clone -q . ~/other; git -C ~/other branch dip");
    write_items(&sandbox, [json!({}), json!({ "repo": sandbox.home().join("other") })]);
    let told = batch(&sandbox, &[]).exits(1).stderr;
    assert!(told.contains("other` is in the way"), "{told}");
    assert_eq!(dip(&sandbox, &["list"]).json(), json!([]));
}
