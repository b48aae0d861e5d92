//! `list`, `audit` and `prune`.

use std::time::{Duration, SystemTime};

use dip_sandbox::wait_until;
use serde_json::json;

use super::*;

/// It fails while there is a file `broken`.
fn project() -> Sandbox {
    flow(&chain(&[tool("Work", "test ! -e broken")]))
}

fn failed_run(sandbox: &Sandbox) -> String {
    sandbox.write("broken", "");
    let id = run(sandbox, 1);
    fs::remove_file(sandbox.path("broken")).unwrap();
    id
}

fn age(sandbox: &Sandbox, id: &str, days: u64) {
    let journal = fs::File::open(stored(sandbox, id).join("journal")).unwrap();
    journal.set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
}

fn listed(sandbox: &Sandbox, flags: &[&str]) -> Value {
    each(&json(sandbox, &[&["list"], flags].concat(), 0), "run_id")
}

#[test]
fn lists_this_directory_newest_first() {
    let sandbox = project();
    assert!(sandbox.dip(&["list"]).exits(0).stdout.starts_with("No run has worked here"));
    let (passed, failed) = (run(&sandbox, 0), failed_run(&sandbox));
    sandbox.write("other/file", "");
    let other = text(&json(&sandbox, &["run", "flow.dip", "-w", "other"], 0)["run_id"]);

    let runs = json(&sandbox, &["list"], 0);
    assert_eq!(each(&runs, "status"), json!(["fail", "success"]));
    assert_eq!(each(&runs, "node"), json!(["Work", null]));
    assert_eq!(listed(&sandbox, &["--all"]), json!([other, failed, passed]));
    assert_eq!(listed(&sandbox, &["-w", "other"]), json!([other]));
    assert_eq!(listed(&sandbox, &["-n", "1"]), json!([failed]));
    let table = sandbox.dip(&["list"]).exits(0).stdout;
    assert!(
        table.lines().nth(1).unwrap().starts_with(&format!("{failed}  Flow      fail     Work")),
        "{table}"
    );
}

#[test]
fn damaged_runs_do_not_hide_the_others() {
    let sandbox = project();
    let [sound, garbled, lost, nameless] = [(); 4].map(|()| run(&sandbox, 0));
    fs::write(stored(&sandbox, &garbled).join("journal"), b"\x1f\x1e\xff{\n\0\n").unwrap();
    fs::remove_file(stored(&sandbox, &lost).join("journal")).unwrap();
    fs::write(stored(&sandbox, &nameless).join("manifest.json"), "{").unwrap();

    let runs = json(&sandbox, &["list"], 0);
    assert_eq!(each(&runs, "run_id"), json!([lost, garbled, sound, nameless]));
    assert_eq!(each(&runs, "status"), json!(["unreadable", "damaged", "success", "unreadable"]));
    assert_eq!(sandbox.dip(&["list"]).exits(0).stderr.matches("warning").count(), 3);
    sandbox.dip(&["prune", &nameless, &lost, &garbled]).exits(0);
    assert_eq!(listed(&sandbox, &[]), json!([sound]));
}

#[test]
fn audit_has_every_visit_with_its_moves_and_errors() {
    let sandbox = flow(&repair_loop("test -e fixed", tool("Fix", "touch fixed")));
    let id = run(&sandbox, 0);
    let visits = &json(&sandbox, &["audit", &id[..5]], 0)["visits"];
    assert_eq!(each(visits, "node"), json!(["Start", "Check", "Fix", "Check", "Done"]));
    assert_eq!(each(visits, "visit"), json!([1, 1, 1, 2, 1]));
    assert_eq!(visits[1]["moves"][0]["guards"][1]["saw"], json!({ "outcome": "fail" }));
    let page = sandbox.dip(&["audit"]).exits(0).stdout;
    assert!(page.contains("Check@2  success"), "{page}");
    assert!(page.ends_with("Errors\n  Check: the command exited with 1\n"), "{page}");
    assert!(
        sandbox
            .dip(&["audit", "zz"])
            .exits(1)
            .stderr
            .contains("no run has an id that starts with `zz`")
    );
}

#[test]
fn takes_trackers_spellings() {
    let sandbox = project();
    let id = failed_run(&sandbox);
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_dip"), sandbox.home().join("tracker")).unwrap();
    let tracker = |words: &str| sh(&sandbox, &format!("cd; ./tracker {words} -w ../work"));
    assert_eq!(tracker("list"), tracker("audit"));
    assert!(tracker("list").contains(&id));
    assert_eq!(tracker(&format!("list {id}")), tracker(&format!("audit {id}")));
    assert!(tracker(&format!("audit {id}")).contains("Errors\n  Work:"));
    assert!(tracker("diagnose").contains("Stopped at Work"));
    let summary = fs::read_to_string(tracker("run-json").trim_end()).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&summary).unwrap()["run_id"], id);
}

#[test]
fn prune_takes_only_old_finished_runs_unless_told() {
    let sandbox = project();
    let (old, failed, recent) = (run(&sandbox, 0), failed_run(&sandbox), run(&sandbox, 0));
    [(&old, 31), (&failed, 31), (&recent, 29)]
        .into_iter()
        .for_each(|(id, days)| age(&sandbox, id, days));
    let pruned =
        |flags: &[&str]| each(&json(&sandbox, &[&["prune"], flags].concat(), 0)["runs"], "run_id");

    assert_eq!(pruned(&["--dry-run", "--older-than", "4w"]), json!([recent, old]));
    assert_eq!(pruned(&["--dry-run", "--older-than", "0", "--keep", "1"]), json!([old]));
    assert!(sandbox.path(".tracker/runs").join(&old).exists());
    assert_eq!(pruned(&[]), json!([old]));
    assert!(!sandbox.path(".tracker/runs").join(&old).exists() && !stored(&sandbox, &old).exists());
    assert_eq!(pruned(&["--unfinished"]), json!([failed]));
    sandbox.dip(&["prune", &recent, "zz"]).exits(1);
    sandbox.dip(&["prune", ""]).exits(2);
    sandbox.dip(&["prune", "--older-than=-1d"]).exits(2);
    assert_eq!(listed(&sandbox, &[]), json!([recent]));
}

#[test]
fn prune_spares_a_live_run() {
    let sandbox =
        flow(&chain(&[tool("Wait", "touch began; until test -e go; do sleep 0.02; done")]));
    let mut live = sandbox.command(&["run", "flow.dip"]).spawn().unwrap();
    wait_until("the tool runs", || sandbox.path("began").exists());
    let runs = json(&sandbox, &["list"], 0);
    let swept = json(&sandbox, &["prune", "--older-than", "0", "--unfinished"], 0);
    let named = sandbox.dip(&["prune", &text(&runs[0]["run_id"])]);
    sandbox.write("go", "");
    assert!(live.wait().unwrap().success());
    assert_eq!((&runs[0]["status"], &runs[0]["node"]), (&json!("running"), &json!("Wait")));
    assert_eq!(swept["runs"], json!([]));
    assert!(named.exits(1).stderr.contains("is running"));
}

#[test]
fn prune_leaves_saved_work_in_git_and_says_so() {
    let sandbox = project();
    commit_all(&sandbox);
    let id = failed_run(&sandbox);
    let saved = format!("refs/tracker/wip/{id}/Work");
    assert_eq!(json(&sandbox, &["prune", &id], 0)["runs"][0]["git_refs"], json!([saved]));
    sh(&sandbox, &format!("git cat-file -e {saved}:broken"));
}

#[test]
fn prune_asks_git_once_and_gives_each_run_its_own_refs() {
    let sandbox = project();
    commit_all(&sandbox);
    let ids = [(); 3].map(|()| failed_run(&sandbox));
    let flags = ["prune", "--older-than", "0", "--unfinished", "--format", "json"];
    let pruned = sandbox.env("DIP_LOG", "1").dip(&flags).exits(0);
    let saved = ids.iter().rev().map(|id| [format!("refs/tracker/wip/{id}/Work")]);
    assert_eq!(each(&pruned.json()["runs"], "git_refs"), json!(Vec::from_iter(saved)));
    assert_eq!(pruned.stderr.matches("dip_workspace::git").count(), 1, "{pruned:?}");
}
