//! `report`, `list` and `prune`, and a batch that an earlier release stored.

use super::budget::{cents, taking};
use super::*;

#[test]
fn a_report_groups_failures_and_compares_two_batches() {
    let model = taking(|seen| if seen.mentions("task 4.") { 3 } else { 1 });
    let build = tool("Build", "test ${params.n} != ${params.api_key}");
    let sandbox =
        with_model(project(&[AGENT, &build, &tool("Test", "test ${params.n} -gt 2")], 0), &model);
    write_items(
        &sandbox,
        (1..=4).map(|n| json!({ "id": format!("<i>{n}"), "params": { "n": n } })),
    );
    let [first, second] =
        ["api_key=3", "api_key=4"].map(|it| batch(&sandbox, &["--param", it]).exits(1).json());
    let (first, second) = (text(&first["batch_id"]), text(&second["batch_id"]));

    let report = dip(&sandbox, &["report", second, "--against", first]).exits(0).json();
    assert_eq!(report["success_rate"], 0.25);
    assert_eq!(
        report["tokens"],
        json!({ "min": 6e3, "median": 6e3, "mean": 9e3, "p90": 18e3, "max": 18e3 })
    );
    let group = |it: &Value| json!([it["node"], it["cause"], it["items"]]);
    let groups: Value = report["failures"].as_array().unwrap().iter().map(group).collect();
    assert_eq!(
        groups,
        json!([["Test", "node_failed", ["<i>1", "<i>2"]], ["Build", "node_failed", ["<i>4"]]])
    );
    assert_eq!(
        json!([report["against"]["better"], report["against"]["worse"]]),
        json!([["<i>3"], ["<i>4"]])
    );

    let told = sandbox.dip(&["report", second, "--against", first]).exits(0).stdout;
    let told = told.replace(first, "FIRST_BATCH_").replace(second, "SECOND_BATCH");
    let untimed = told.lines().filter(|line| !line.starts_with("Time") && !line.contains("Median"));
    let squeezed = untimed.map(|line| Vec::from_iter(line.split_whitespace()).join(" ") + "\n");
    insta::assert_snapshot!(String::from_iter(squeezed), @r"
    Results
    Batch Workflow Models Items Success Cost
    SECOND_BATCH Flow anthropic/claude-haiku-4-5 1 succeeded, 3 failed 25.0% $0.06
    FIRST_BATCH_ Flow anthropic/claude-haiku-4-5 1 succeeded, 3 failed 25.0% $0.06

    For each item that has ended
    Cost SECOND_BATCH $0.01 $0.01 $0.01 $0.03 $0.03
    Cost FIRST_BATCH_ $0.01 $0.01 $0.01 $0.03 $0.03
    Tokens SECOND_BATCH 6000 6000 9000 18.0k 18.0k
    Tokens FIRST_BATCH_ 6000 6000 9000 18.0k 18.0k

    Failures
    Batch Node Cause Count Items First message
    SECOND_BATCH Test node_failed 2 <i>1, <i>2 the command exited with 1
    SECOND_BATCH Build node_failed 1 <i>4 the command exited with 1
    FIRST_BATCH_ Test node_failed 2 <i>1, <i>2 the command exited with 1
    FIRST_BATCH_ Build node_failed 1 <i>3 the command exited with 1

    Of the 4 that ended in both
    Succeeded only in Count Items
    SECOND_BATCH 1 <i>3
    FIRST_BATCH_ 1 <i>4
    ");
    let page = sandbox.dip(&["report", "-o", "-"]).exits(0).stdout;
    assert!(
        page.contains(second) && page.contains("&lt;i&gt;4") && !page.contains("<i>"),
        "{page}"
    );
}

#[test]
fn a_batch_is_listed_and_pruned_as_one_and_a_pruned_item_still_counts() {
    let model = taking(|_| 1);
    let sandbox = with_model(project(&[AGENT, &tool("Save", "touch out")], 3), &model);
    sandbox.write("draft", "uncommitted");
    let ended = batch(&sandbox, &[]).exits(0).json();
    let (id, run) = (text(&ended["batch_id"]), text(&ended["items"][0]["run_id"]));
    let listed = sandbox.dip(&["list"]).exits(0).stdout;
    assert!(
        listed.contains(id) && listed.contains("3 succeeded") && listed.lines().count() == 2,
        "{listed}"
    );
    assert_eq!(dip(&sandbox, &["list"]).json()[2]["batch"]["batch"], id);
    assert!(sandbox.dip(&["audit", id]).exits(1).stderr.contains("is a batch"));

    sandbox.dip(&["prune", run]).exits(0);
    assert_eq!(dip(&sandbox, &["resume", id]).exits(0).json(), ended);
    assert_eq!(model.requests().len(), 3);
    assert!(sandbox.dip(&["prune"]).exits(0).stdout.contains("Deleted 0 runs"));
    sandbox.dip(&["prune", id]).exits(0);
    let left = "git worktree list | wc -l; git branch --list 'dip/*' | wc -l; find ~/.local -type f | wc -l";
    assert_eq!(sh(&sandbox, left).split_whitespace().collect::<Vec<_>>(), ["1", "3", "0"]);
}

/// Its first item has ended and is pruned, its second has an answer that is queued, and its third is pending.
#[test]
fn a_batch_of_format_1_goes_on() {
    let model = taking(|_| 1);
    let sandbox = with_model(dip_sandbox::sandbox!(), &model);
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/running/batch-format-1");
    sh(
        &sandbox,
        &format!(
            "git init -q -b main; git fast-import --quiet < '{fixture}/repository.fast-export'; git reset -q --hard
             mkdir -p ~/.local/state/dip; cp -R '{fixture}/runs' ~/.local/state/dip
             for f in $(find ~/.local -name '*.json'); do sed \"s|/PROJECT|$(pwd -P)|g\" $f > ~/new; mv ~/new $f; done"
        ),
    );
    let stored = dip(&sandbox, &["status"]).exits(0).json();
    assert_eq!(column(&stored, "stage"), json!(["succeeded", "waiting", "pending"]));
    assert_eq!((text(&stored["status"]), cents(&stored)), ("budget_exceeded", 2));
    let ended = dip(&sandbox, &["resume", "--max-cost", "10"]).exits(4).json();
    assert_eq!(column(&ended, "stage"), json!(["succeeded", "succeeded", "waiting"]));
    assert_eq!(cents(&ended), 3);
}
